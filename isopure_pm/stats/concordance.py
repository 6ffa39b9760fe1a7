"""Harrell's concordance, with the standard error that scikit-survival leaves out."""

import numpy as np

from isopure_pm.arrays import Bools, Floats

_TIED = 1e-8


def concordance(risk: Floats, time: Floats, event: Bools) -> tuple[float, float]:
    """The C-index and its infinitesimal-jackknife standard error; NaN if no pair can be compared."""
    pairs, right = np.zeros(time.size), np.zeros(time.size)
    for patient in np.flatnonzero(event):
        outlived = (time > time[patient]) | ((time == time[patient]) & ~event)
        gap = risk[patient] - risk[outlived]
        credit = np.where(np.abs(gap) <= _TIED, 0.5, gap > 0)
        pairs[outlived] += 1
        right[outlived] += credit
        pairs[patient] += credit.size
        right[patient] += credit.sum()
    if not pairs.any():
        return np.nan, np.nan
    index = right.sum() / pairs.sum()
    # Each pair was counted once for each of its patients.
    return float(index), float(np.linalg.norm(right - index * pairs) / (pairs.sum() / 2))
