"""From a share of RNA to the share of cells that DNA would show. scripts/atlas_cells.py fits the constants.

Apart from normal tissue, two predictions of it are averaged: one from the compartments' shares of RNA, and a
ridge regression on the genes' log levels.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import kinds_of, panel_error
from isopure_pm.model.platform import Platform

NORMAL_CELLS = 0.6
"""The part of the normal tissue's share that counts against cells. The rest is often the cancer's genes."""
LARGEST_Z = 2.5
"""No gene counts for more SDs than this, so that one which a new cancer type switches on cannot decide."""

_FLOOR_CPM = 0.3
_REGRESSION_WEIGHT, _HALVED_AT = 0.9, 0.25
_ROOT_VARIANCE = 0.007
"""Of the regression's error, which its square would otherwise lack."""
# A cancer cell is taken to hold between an eighth of another cell's RNA and eight times it.
_LEAST_RNA, _MOST_RNA = 0.125, 8.0
_ARRAY_ERROR = 0.12
_BLOCK = 256


@dataclass(frozen=True)
class Signs:
    """What the calibration reads from each tumour."""

    purity: Floats
    normal: Floats
    """The share of normal tissue; without a panel of the same study, partly that of a usual tumour."""
    infiltrate: Floats
    """The compartments' share of what is not normal tissue."""

    @classmethod
    def of(cls, data: ModelData, parts: Floats, usual_normal: float) -> "Signs":
        kinds = kinds_of(data)
        normal, others = parts[:, kinds.normals].sum(axis=1), parts[:, kinds.compartments].sum(axis=1)
        trust = 0 if not len(data.panel) else 0.5 if panel_error(data) else 1
        return cls(kinds.purity(parts), trust * normal + (1 - trust) * usual_normal, others / (1.02 - normal))


def log_levels(data: ModelData, rows: slice, genes: Ints, platform: Platform) -> Floats:
    """These tumours' log CPM at these genes, on the atlas's platform."""
    tumors = data.tumors[rows]
    cpm = (
        tumors[:, genes]
        / tumors.sum(axis=1, keepdims=True)
        / platform.subset(rows).unit(data.gene_table, genes)
    )
    return np.log(cpm + _FLOOR_CPM)


def from_compartments(infiltrate: Floats, factor: float, power: float) -> Floats:
    return 1 / (1 + factor * infiltrate**power)


def combine(signs: Signs, from_genes: Floats, covered: float, calibration: Mapping[str, float]) -> Floats:
    """`from_genes` is the regression's square root, and `covered` the part of its weights that had a gene."""
    weight = _REGRESSION_WEIGHT * covered / (covered + _HALVED_AT * (1 - covered))
    plain = from_compartments(signs.infiltrate, calibration["factor"], calibration["power"])
    regressed = np.minimum(from_genes.clip(0) ** 2 + _ROOT_VARIANCE, 1)
    cells = (weight * regressed + (1 - weight) * plain) * (1 - NORMAL_CELLS * signs.normal)
    least, most = (
        signs.purity / (signs.purity + rna * (1 - signs.purity)) for rna in (_MOST_RNA, _LEAST_RNA)
    )
    return cells.clip(least, most)


def cell_purity(
    data: ModelData, parts: Floats, platform: Platform, calibration: Mapping[str, float]
) -> tuple[Floats, Floats]:
    """Each tumour's share of cells, and how far its 90% interval reaches on either side."""
    assert data.gene_table is not None
    used = np.flatnonzero(data.gene_table["cell_weight"].notna())
    weights, centre, scale = data.gene_table[["cell_weight", "cell_centre", "cell_scale"]].to_numpy()[used].T
    covered = min(max(np.abs(weights).sum() / calibration["total_weight"], 1e-3), 1)
    from_genes, distance = np.zeros((2, len(parts)))
    for rows in (slice(start, start + _BLOCK) for start in range(0, len(parts) * bool(used.size), _BLOCK)):
        levels = log_levels(data, rows, used, platform)
        # An array bends the scale, so only its order of the genes is kept.
        arrays = platform.is_array[rows]
        levels[arrays] = np.sort(centre)[levels[arrays].argsort(axis=1).argsort(axis=1)]
        z = (levels - centre) / scale
        from_genes[rows], distance[rows] = z.clip(-LARGEST_Z, LARGEST_Z) @ weights, np.mean(z**2, axis=1)
    signs = Signs.of(data, parts, calibration["usual_normal"])
    cells = combine(signs, calibration["intercept"] + from_genes / covered, covered, calibration)

    reach = calibration["reach" if len(data.panel) and not panel_error(data) else "reach_unseen"]
    unlike = np.sqrt(np.maximum(distance / calibration["usual_distance"], 1)).clip(max=3)
    missing = calibration["reach_missing"] ** 2 * (1 - covered)
    return cells, np.sqrt(reach**2 * unlike + missing + _ARRAY_ERROR**2 * platform.is_array)
