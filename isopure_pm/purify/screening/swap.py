"""Which side is the cancer?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.purify.checks.distances import correlations
from isopure_pm.purify.checks.levels import spaced
from isopure_pm.purify.checks.sides import REPLICATES, distances, in_atlas_units, logs_of_sides

_SOME_SIGN, _SURE_SIGN = 0.15, 0.35
_MOST_COMPARED = 30
_LOPSIDED_WEIGHT, _WITHOUT_ATLAS = 0.2, 0.2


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
        sides = logs_of_sides(tumors, spaced(normals))
        # More samples have nearer neighbours, so the two sides are compared at one size.
        if (size := min(len(tumors), len(normals), _MOST_COMPARED)) >= 3:
            some = (logs[np.linspace(0, len(logs) - 1, size).astype(int)] for logs in sides)
            nearest = [float(np.median(distances(logs).min(axis=1))) for logs in some]
            variety = nearest[1] / nearest[0] if min(nearest) > REPLICATES / 2 else 0.0
        change = np.median(sides[0], axis=0) - np.median(sides[1], axis=0)
        lopsided = float(np.quantile(change - np.median(change), [0.01, 0.99]).sum())
        return cls(
            like_cancer, variety, lopsided, bool(np.std(sides[0] @ change) > np.std(sides[1] @ change))
        )

    @property
    def is_swapped(self) -> bool:
        """Cancers lose and gain the same genes, and differ from one another more than normal tissues do."""
        sign, variety = self.like_cancer or 0.0, self.panel_variety
        if variety == 0 or sign > _SOME_SIGN:
            return False
        if variety is None or sign < -_SURE_SIGN:
            return sign < -_SURE_SIGN
        if sign < -_SOME_SIGN and variety > 1:
            return True
        evidence = np.log(variety) - _LOPSIDED_WEIGHT * self.lopsided
        return bool(evidence > _WITHOUT_ATLAS) and not self.spread_in_purity
