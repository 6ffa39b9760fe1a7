"""Harrell's concordance, with the standard error that scikit-survival leaves out."""

import numpy as np

from isopure_pm.arrays import Bools, Floats

_TIED = 1e-8


def concordance(risk: Floats, time: Floats, event: Bools) -> tuple[float, float]:
    """The C-index and its infinitesimal-jackknife standard error; NaN if no pair can be compared."""
    return share_of_pairs(*concordant_pairs(risk, time, event))


def concordant_pairs(risk: Floats, time: Floats, event: Bools) -> tuple[Floats, Floats]:
    """For each patient: the pairs that `risk` orders rightly, and all that can be compared."""
    pairs, right = np.zeros(time.size), np.zeros(time.size)
    for patient in np.flatnonzero(event):
        outlived = (time > time[patient]) | ((time == time[patient]) & ~event)
        gap = risk[patient] - risk[outlived]
        credit = np.where(np.abs(gap) <= _TIED, 0.5, gap > 0)
        pairs[outlived] += 1
        right[outlived] += credit
        pairs[patient] += credit.size
        right[patient] += credit.sum()
    return right, pairs


def share_of_pairs(right: Floats, pairs: Floats) -> tuple[float, float]:
    """With its standard error. Given the difference of two scores' `right`, it is that of their C-indices."""
    if not pairs.any():
        return np.nan, np.nan
    index = right.sum() / pairs.sum()
    # Each pair was counted once for each of its patients.
    return float(index), float(np.linalg.norm(right - index * pairs) / (pairs.sum() / 2))
