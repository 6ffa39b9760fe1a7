"""Precision weights for log counts from their mean-variance trend (Law et al. 2014)."""

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.stats.linear import residuals

SPAN = 0.5
ANCHORS = 100
ROBUST_ROUNDS = 3


def voom_log_cpm(counts: Floats, library_sizes: Floats) -> Floats:
    return np.log2((counts + 0.5) / (library_sizes + 1) * 1e6)


def voom_weights(log_cpm: Floats, library_sizes: Floats, design: Floats) -> Floats:
    """The inverse of the variance that the trend predicts at each fitted count."""
    to_counts = np.log2((library_sizes + 1) / 1e6)
    left = residuals(log_cpm, design)
    root_sd = ((left**2).sum(axis=1) / (design.shape[0] - design.shape[1])) ** 0.25
    anchors, trend = _lowess(log_cpm.mean(axis=1) + to_counts.mean(), root_sd)
    return np.square(np.square(1 / np.interp(log_cpm - left + to_counts, anchors, np.maximum(trend, 1e-3))))


def _lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Cleveland's (1979) robust local line, at evenly spaced anchors."""
    anchors = np.linspace(x.min(), x.max(), ANCHORS)
    distance = np.abs(x - anchors[:, None])
    neighbour = min(max(int(SPAN * len(x)), 2), len(x)) - 1
    distance /= np.maximum(np.partition(distance, neighbour, axis=1)[:, [neighbour]], 1e-12)
    np.minimum(distance, 1, out=distance)
    nearness = 1 - distance * distance * distance
    nearness *= nearness * nearness
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y])
    trust = np.ones_like(x)
    for _ in range(ROBUST_ROUNDS + 1):
        sums = (nearness @ (terms * trust[:, None])).T + 1e-12 * terms.mean(axis=0)[:, None]
        mean_x, mean_y, mean_xx, mean_xy = sums[1:] / sums[0]
        slope = (mean_xy - mean_x * mean_y) / (mean_xx - mean_x**2 + 1e-9)
        trend = mean_y + slope * (anchors - mean_x)
        error = np.abs(y - np.interp(x, anchors, trend))
        trust = (1 - np.minimum(error / max(6 * np.median(error), 1e-12), 1) ** 2) ** 2
    return anchors, trend
