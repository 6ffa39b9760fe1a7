"""Variation that many genes share, and that goes with the label no more than chance would have it.

Genes move in programmes. When one leans toward a group by chance, hundreds of genes lean together, and a list
that is right on average is mostly wrong that time. Each such factor is found in the residuals; how far it
leans is read from all the genes' effects; and it is adjusted for. A factor that leans beyond chance is a
finding, and is left in.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from isopure_pm.arrays import Floats

_MOST, _FREEDOM_EACH = 10, 6
_ABOVE_NOISE = 1.15
_CHANCE = 0.01
_HUBER = 1.5


@dataclass(frozen=True)
class HiddenFactors:
    scores: Floats
    """factor × row, each of length 1, and at right angles to the label."""
    leans: Floats
    """Each factor's length along the label."""

    def __len__(self) -> int:
        return len(self.leans)

    def columns(self, label: Floats) -> Floats:
        """gene × factor × row, from what each gene's model leaves of the label."""
        direction = label / (np.linalg.norm(label, axis=1, keepdims=True) + 1e-300)
        return self.scores + self.leans[:, None] * direction[:, None]


def find_hidden_factors(residuals: Floats, along_label: Floats, freedom: float) -> HiddenFactors:
    """From a regression of each gene: its residuals, and its length along the label."""
    sd = np.sqrt((residuals**2).sum(axis=1) / freedom) + 1e-12
    residuals, t = residuals / sd[:, None], along_label / sd
    strengths, scores = np.linalg.eigh(residuals.T @ residuals)
    # Marchenko and Pastur's edge: the largest singular value of pure noise.
    strong = strengths > (_ABOVE_NOISE * (np.sqrt(len(t)) + np.sqrt(freedom))) ** 2
    size = int(min(strong.sum(), freedom // _FREEDOM_EACH, _MOST))
    scores = scores.T[::-1][:size]
    loadings, weights, leans = residuals @ scores.T, np.ones(len(t)), np.zeros(size)
    for _ in range(8 * bool(size)):
        leans = np.linalg.lstsq(loadings * weights[:, None], t * weights)[0]
        weights = 1 / np.maximum(np.abs(t - loadings @ leans) / _HUBER, 1)
    by_chance = np.abs(leans) * np.sqrt(freedom) < stdtrit(freedom, 1 - _CHANCE / (2 * max(size, 1)))
    return HiddenFactors(scores[by_chance], leans[by_chance])
