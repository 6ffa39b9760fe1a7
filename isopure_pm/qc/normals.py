"""Do the normals suit the tumours? They may be swapped, hold tumours, or be of another tissue or platform."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.qc import limits
from isopure_pm.qc.metrics import correlations, distances, logs_of_both, scatter, spaced, spaced_rows, spread
from isopure_pm.qc.panel import PanelView, by_organ, in_atlas_units

_MOST_COMPARED, _LOPSIDED_WEIGHT = 30, 0.2
_MOST_MODES, _GAP_SLACK = 5, 1.5
_OWN_GENES, _FEWEST_OWN_GENES, _OWN_FOLD = 0.005, 20, 5.0
_LEAST_STROMA = 0.003


@dataclass(frozen=True)
class Direction:
    like_cancer: float | None
    """The correlation of log(tumours / normals) with the change that cancers usually show."""
    panel_variety: float | None
    """How far a normal lies from its nearest fellow, over the same for a tumour. None for too few samples,
    and 0 for replicates, as of mixtures made in a tube."""
    lopsided: float
    """Positive if the tumours have genes that the panel lacks, more than the other way round."""
    spread_in_purity: bool
    """Whether the tumours are more spread out than the panel along the line between the two."""

    @classmethod
    def of(cls, tumors: Floats, normals: Floats, atlas: pd.DataFrame | None) -> Direction:
        like_cancer = variety = None
        if atlas is not None:
            ours, theirs, floor = in_atlas_units(tumors, normals, atlas)
            change = np.log((np.median(ours, axis=0) + floor) / (np.median(theirs, axis=0) + floor))
            known = atlas["fall"].notna().to_numpy()
            like_cancer = float(correlations(change[known], atlas["fall"].to_numpy()[known]))
        sets = logs_of_both(tumors, spaced(normals))
        # More samples have nearer neighbours, so the two sets are compared at one size.
        if (size := min(len(tumors), len(normals), _MOST_COMPARED)) >= 3:
            some = (logs[np.linspace(0, len(logs) - 1, size).astype(int)] for logs in sets)
            nearest = [float(np.median(distances(logs).min(axis=1))) for logs in some]
            variety = nearest[1] / nearest[0] if min(nearest) > limits.REPLICATES / 2 else 0.0
        change = np.median(sets[0], axis=0) - np.median(sets[1], axis=0)
        lopsided = float(np.quantile(change - np.median(change), [0.01, 0.99]).sum())
        return cls(like_cancer, variety, lopsided, bool(np.std(sets[0] @ change) > np.std(sets[1] @ change)))

    @property
    def is_swapped(self) -> bool:
        """Cancers lose and gain the same genes, and differ from one another more than normal tissues do."""
        sign, variety = self.like_cancer or 0.0, self.panel_variety
        if variety == 0 or sign > limits.SOME_SIGN_OF_SWAP:
            return False
        if variety is None or sign < -limits.SURE_SIGN_OF_SWAP:
            return sign < -limits.SURE_SIGN_OF_SWAP
        if sign < -limits.SOME_SIGN_OF_SWAP and variety > 1:
            return True
        evidence = np.log(variety) - _LOPSIDED_WEIGHT * self.lopsided
        return bool(evidence > limits.SWAP_WITHOUT_ATLAS) and not self.spread_in_purity


@dataclass(frozen=True)
class TumorsInPanel:
    found: Bools
    """By normal."""
    contrast: float = 0.0
    """How far the typical tumour lies from the plainest normals, over how far those lie from their mean."""

    @property
    def is_clear(self) -> bool:
        return self.contrast > limits.CLEAR_CONTRAST

    @classmethod
    def of(cls, tumors: Floats, normals: Floats) -> TumorsInPanel:
        """Organ by organ: beside another organ's normals, a cancer's own lie most of the way to it."""
        found, contrast = np.zeros(len(normals), dtype=bool), 0.0
        logs, least = logs_of_both(tumors, normals), np.full(len(normals), np.inf)
        for ours, rows in by_organ(tumors, normals):
            some = cls._in_one_organ(tumors[ours], normals[rows])
            # A sample in several pairs is judged beside the cancer that is most like it.
            gaps = cdist(logs[1][rows], logs[0][np.isin(spaced_rows(tumors), ours)]).min(axis=1)
            found[rows] = np.where(gaps < least[rows], some.found, found[rows])
            least[rows] = np.minimum(gaps, least[rows])
            contrast = max(contrast, some.contrast * some.found.any())
        return cls(found, contrast)

    @classmethod
    def _in_one_organ(cls, tumors: Floats, normals: Floats) -> TumorsInPanel:
        """A normal that goes most of the way to the median tumour, and stands clear of its fellows."""
        nobody = cls(np.zeros(len(normals), dtype=bool))
        # Of two samples that differ, neither is the odd one.
        if min(len(normals), len(tumors)) < 3:
            return nobody
        tumors, logs = logs_of_both(tumors, normals)
        cancer = np.median(tumors, axis=0)
        plainest = logs[
            np.argsort(logs @ (cancer - logs.mean(axis=0)), kind="stable")[: (len(logs) + 1) // 2]
        ]
        core = plainest.mean(axis=0)
        axis = cancer - core
        if spread(axis) < limits.REPLICATES:
            return nobody
        # What sets normals apart from one another, such as fat or RNA decay, is no sign of cancer.
        modes = np.linalg.svd(plainest - core, full_matrices=False)[2][: min(len(plainest) // 4, _MOST_MODES)]
        direction = axis - modes.T @ (modes @ axis)
        position = (logs - core) @ direction / (axis @ direction)
        # One that is farther from the tumours than they are from one another is a cell type of its own.
        gaps = cdist(logs, tumors).min(axis=1) / np.sqrt(logs.shape[1])
        found = gaps < _GAP_SLACK * distances(tumors).min(axis=1).max()
        found &= correlations(logs - core, axis) > limits.TUMOR_DIRECTION
        contrast = float(spread(axis) / max(np.median(spread(plainest - core)), 1e-9))
        found &= position > (
            limits.TOWARD_TUMORS if contrast > limits.CLEAR_CONTRAST else limits.AMONG_TUMORS
        )
        if found.all():
            return nobody
        rest = position[~found]
        return cls(found & (position > np.median(rest) + limits.SDS_FROM_NORMALS * scatter(rest)), contrast)


def tissue_share(tumors: Floats, normals: Floats, atlas: pd.DataFrame) -> float | None:
    """The level of the panel's own genes, as a share of the panel's, in the tumours that have most of them.

    None where that says nothing: the panel has no genes of its own, or the tumours are cell lines or
    xenografts, which hold no host of any kind.
    """
    ours, theirs, floor = in_atlas_units(tumors, normals, atlas)
    panel = np.median(theirs, axis=0)
    stroma = atlas[list(COMPARTMENTS)].max(axis=1).to_numpy()
    markers = atlas["marker"].isin(["myeloid", "fibroblast", "endothelial"]).to_numpy()
    if markers.any() and np.median(ours[:, markers] / stroma[markers]) < _LEAST_STROMA:
        return None
    common = np.maximum(np.exp(atlas["typical"].to_numpy()), stroma / 4)
    fold = np.nan_to_num((panel + floor) / (common + floor))
    own = np.argsort(-fold, kind="stable")[: max(_FEWEST_OWN_GENES, int(_OWN_GENES * fold.size))]
    if np.median(fold[own]) < _OWN_FOLD:
        return None
    # One profile has genes that are high in it by accident, so it is judged by those that the tumours share.
    by_tumor = np.quantile(
        ours[:, own] / np.maximum(panel[own], 1e-9), 0.5 if len(normals) > 2 else 0.9, axis=1
    )
    return float(np.quantile(by_tumor, 0.9))


def platform_gap(data: ModelData, view: PanelView, atlas: pd.DataFrame | None) -> float:
    """How far the two differ, where 1 is the limit. `view` is of some of the tumours.

    Across platforms even the steadiest genes differ, and even in the tumours nearest the panel.
    """
    gap, few = 0.0, 1 + 1 / min(len(view.tumors), 4 * len(view.normals))
    if atlas is not None:
        ours, theirs = (_length_bias(values, atlas) for values in (data.tumors, data.panel))
        gap = abs(ours - theirs) / (few * limits.PANEL_LENGTH_BIAS)
    if len(view.tumors) >= 3 and len(data.genes) >= limits.FEWEST_GENES_TO_JUDGE:
        housekeeping = view.stable_genes()
        nearest = np.quantile(scatter(view.tumor_ratios[:, housekeeping]), 0.1)
        among = np.median(scatter(view.normal_ratios[:, housekeeping])) if len(view.normal_ratios) else 0.0
        gap = max(
            gap, nearest / max(few * limits.PANEL_SCATTER / np.log(2), limits.TIMES_AMONG_NORMALS * among)
        )
    return float(gap)


def _length_bias(values: Floats, atlas: pd.DataFrame) -> float:
    return float(np.median(Platform.of(spaced(values), atlas).length_bias))
