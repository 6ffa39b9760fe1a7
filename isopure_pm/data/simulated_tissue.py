"""Real genes, and immune and stromal cells, for simulated cohorts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, shares
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.errors import InputError

_FEWEST_GENES = 200
_EPITHELIAL = ["KRT8", "KRT18", "KRT19", "EPCAM", "CLDN4"]
_GENES_PER_MARKER, _FEWEST_MARKERS = 75, 4
_HOUSEKEEPING_SHARE, _FEWEST_STEADY = 0.15, 60
# How far a study's cells lie from the atlas's, and a tissue's genes from their typical level, as log SDs.
_STUDY_SD, _TISSUE_SD = 0.25, 1.0
_HOUSEKEEPING_CALM = 0.25
_ACTIVITY_SD = 0.15

# These three are in the order of COMPARTMENTS.
STROMA_OF_NORMALS = np.array([0.015, 0.005, 0.04, 0.04, 0.03])
_USUAL_INFILTRATE = np.array([0.2, 0.12, 0.26, 0.3, 0.12])
_RNA_PER_CELL = np.array([0.4, 0.7, 0.7, 0.8, 0.7])
_RNA_PER_NORMAL_CELL, _RNA_PER_CANCER_CELL_SD = 0.8, 0.15
_SPLIT_CONCENTRATION, _INFILTRATE_CONCENTRATION = 6.0, 8.0


@dataclass(frozen=True)
class SimulatedTissue:
    """An organ's usual cells on some of the atlas's genes. Profiles are logs of read counts."""

    genes: pd.DataFrame
    epithelium: Floats
    compartments: Floats
    """compartment × gene."""

    @classmethod
    def draw(cls, rng: np.random.Generator, n_genes: int) -> SimulatedTissue:
        genes = _some_genes(rng, n_genes)
        marker, housekeeping = genes["marker"].notna().to_numpy(), genes["steady"].to_numpy() > 0
        calm = np.where(housekeeping, _HOUSEKEEPING_CALM, 1)
        epithelium = genes["typical"].to_numpy() + calm * rng.normal(0, _TISSUE_SD, n_genes) - 6 * marker
        cells = np.log(genes[list(COMPARTMENTS)].to_numpy().T + 0.01)
        cells = cells + rng.normal(0, _STUDY_SD, cells.shape)
        logs = np.vstack([epithelium, cells]) + genes["length_effect"].to_numpy() / 2
        logs = _evenly_deep(logs, fixed=marker | housekeeping)
        return cls(genes, logs[0], logs[1:])

    @property
    def response(self) -> Floats:
        """How far each gene follows a change: housekeeping genes a little, and markers not at all."""
        return np.where(self.genes["steady"] > 0, _HOUSEKEEPING_CALM, self.genes["marker"].isna())

    @property
    def lengths(self) -> Floats:
        return np.rint(np.exp(7.7 + self.genes["length_effect"].to_numpy()))

    def cancer(self, shift: Floats) -> Floats:
        """It stays epithelial, and has as much RNA for each housekeeping gene as the other cells."""
        response = self.response * np.where(self.genes.index.isin(_EPITHELIAL), _HOUSEKEEPING_CALM, 1)
        logs, free = self.epithelium + response * shift, response == 1
        return logs + free * np.log(np.exp(self.epithelium[free]).sum() / np.exp(logs[free]).sum())

    def activity(self, rng: np.random.Generator, people: int, compartment: str) -> Floats:
        """people × gene: a person's cells express all their markers more, or all less."""
        return rng.normal(0, _ACTIVITY_SD, (people, 1)) * (self.genes["marker"] == compartment).to_numpy()


def draw_host(rng: np.random.Generator, people: int, infiltrate: float) -> Floats:
    """people × (normal tissue, compartments): the shares of what is not cancer."""
    odds = _INFILTRATE_CONCENTRATION * np.array([infiltrate, 1 - infiltrate]) + 1e-9
    total = rng.beta(odds[0], odds[1], (people, 1))
    split = rng.dirichlet(_SPLIT_CONCENTRATION * _USUAL_INFILTRATE + 0.5, people)
    return np.hstack([1 - total, total * split])


def share_of_cells(rng: np.random.Generator, composition: pd.DataFrame) -> pd.Series:
    """The cancer's. Its cells hold more RNA than the others do, by a factor that differs between tumours."""
    cells = composition / np.r_[_RNA_PER_NORMAL_CELL, _RNA_PER_CELL, 1]
    cells["cancer"] /= rng.lognormal(0, _RNA_PER_CANCER_CELL_SD, len(cells))
    return (cells["cancer"] / cells.sum(axis=1)).rename("cell_purity")


def _some_genes(rng: np.random.Generator, n_genes: int) -> pd.DataFrame:
    atlas = shipped_atlas().genes
    if not _FEWEST_GENES <= n_genes <= len(atlas):
        raise InputError(f"A simulated cohort with infiltrate has {_FEWEST_GENES} to {len(atlas):,} genes.")
    # The weakest markers first: among few genes, a collagen would be most of a fibroblast's RNA.
    count = max(n_genes // _GENES_PER_MARKER, _FEWEST_MARKERS)
    first = list(_EPITHELIAL)
    for name in COMPARTMENTS:
        first.extend(atlas.loc[atlas["marker"] == name, name].nsmallest(count).index)
    shuffled = atlas.iloc[rng.permutation(len(atlas))]
    first.extend(
        shuffled.index[shuffled["steady"] > 0][: max(int(_HOUSEKEEPING_SHARE * n_genes), _FEWEST_STEADY)]
    )
    chosen = pd.Index([*first, *shuffled.index[shuffled["marker"].isna()]]).unique()[:n_genes]
    return atlas.loc[chosen.sort_values()].rename_axis("gene")


def _evenly_deep(logs: Floats, fixed: Bools) -> Floats:
    """Scale each profile's other genes to one total, so that a share of these genes is a share of all RNA."""
    values = np.exp(logs)
    held = values[:, fixed].sum(axis=1, keepdims=True)
    total = max(np.median(values.sum(axis=1)), 1.5 * held.max())
    values[:, ~fixed] = shares(values[:, ~fixed]) * (total - held)
    return np.log(values)
