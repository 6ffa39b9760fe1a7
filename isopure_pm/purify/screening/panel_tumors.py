"""Find tumours in the panel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from isopure_pm.arrays import Bools, Floats
from isopure_pm.purify.checks.distances import correlations, spread
from isopure_pm.purify.checks.levels import scatter, spaced_rows
from isopure_pm.purify.checks.pairing import by_organ
from isopure_pm.purify.checks.sides import REPLICATES, distances, logs_of_sides

_TOWARD_TUMORS, _AMONG_TUMORS = 0.55, 0.85
_SAME_DIRECTION, _SDS_APART = 0.45, 3.0
_MOST_MODES, _GAP_SLACK = 5, 1.5
_CLEAR_CONTRAST = 1.5


@dataclass(frozen=True)
class Intruders:
    found: Bools
    """By normal."""
    contrast: float = 0.0
    """How far the typical tumour lies from the plainest normals, over how far those lie from their mean."""

    @property
    def is_clear(self) -> bool:
        return self.contrast > _CLEAR_CONTRAST

    @classmethod
    def of(cls, tumors: Floats, normals: Floats) -> Intruders:
        """Organ by organ: beside another organ's normals, a cancer's own lie most of the way to it."""
        found, contrast = np.zeros(len(normals), dtype=bool), 0.0
        logs, least = logs_of_sides(tumors, normals), np.full(len(normals), np.inf)
        for ours, rows in by_organ(tumors, normals):
            some = cls._in_one_organ(tumors[ours], normals[rows])
            # A sample in several pairs is judged beside the cancer that is most like it.
            gaps = cdist(logs[1][rows], logs[0][np.isin(spaced_rows(tumors), ours)]).min(axis=1)
            found[rows] = np.where(gaps < least[rows], some.found, found[rows])
            least[rows] = np.minimum(gaps, least[rows])
            contrast = max(contrast, some.contrast * some.found.any())
        return cls(found, contrast)

    @classmethod
    def _in_one_organ(cls, tumors: Floats, normals: Floats) -> Intruders:
        """A normal that goes most of the way to the median tumour, and stands clear of its fellows."""
        nobody = cls(np.zeros(len(normals), dtype=bool))
        # Of two samples that differ, neither is the odd one.
        if min(len(normals), len(tumors)) < 3:
            return nobody
        tumors, logs = logs_of_sides(tumors, normals)
        cancer = np.median(tumors, axis=0)
        plainest = logs[
            np.argsort(logs @ (cancer - logs.mean(axis=0)), kind="stable")[: (len(logs) + 1) // 2]
        ]
        core = plainest.mean(axis=0)
        axis = cancer - core
        if spread(axis) < REPLICATES:
            return nobody
        # What sets normals apart from one another, such as fat or RNA decay, is no sign of cancer.
        modes = np.linalg.svd(plainest - core, full_matrices=False)[2][: min(len(plainest) // 4, _MOST_MODES)]
        direction = axis - modes.T @ (modes @ axis)
        position = (logs - core) @ direction / (axis @ direction)
        # One that is farther from the tumours than they are from one another is a cell type of its own.
        gaps = cdist(logs, tumors).min(axis=1) / np.sqrt(logs.shape[1])
        found = gaps < _GAP_SLACK * distances(tumors).min(axis=1).max()
        found &= correlations(logs - core, axis) > _SAME_DIRECTION
        contrast = float(spread(axis) / max(np.median(spread(plainest - core)), 1e-9))
        found &= position > (_TOWARD_TUMORS if contrast > _CLEAR_CONTRAST else _AMONG_TUMORS)
        if found.all():
            return nobody
        rest = position[~found]
        return cls(found & (position > np.median(rest) + _SDS_APART * scatter(rest)), contrast)
