"""How well scores separate two classes. A score above 0 calls a sample positive."""

import math

import numpy as np
from scipy import stats
from scipy.optimize import brentq

from isopure_pm.arrays import Bools, Floats

MEASURES = ("auc", "accuracy", "sensitivity", "specificity", "ppv", "npv", "mcc")
_Z_95 = 1.959964


def auc(scores: Floats, labels: Bools) -> float:
    """The chance that a positive outscores a negative, ties counting half."""
    negatives, positives = np.sort(scores[~labels]), scores[labels]
    wins = negatives.searchsorted(positives, "left").sum() + negatives.searchsorted(positives, "right").sum()
    return _ratio(wins / 2, len(negatives) * len(positives))


def measure(scores: Floats, labels: Bools) -> tuple[float, ...]:
    """The `MEASURES`. A ratio without cases is NaN, except the MCC, which is 0 by convention."""
    tn, fp, fn, tp = np.bincount(2 * labels + (scores > 0), minlength=4).tolist()
    margins = math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return (
        auc(scores, labels),
        _ratio(tp + tn, len(labels)),
        _ratio(tp, tp + fn),
        _ratio(tn, tn + fp),
        _ratio(tp, tp + fp),
        _ratio(tn, tn + fn),
        (tp * tn - fp * fn) / margins if margins else 0.0,
    )


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def auc_interval(area: float, negatives: int, positives: int) -> tuple[float, float]:
    """A 95% score interval on Hanley and McNeil's variance, made symmetric in the classes (Newcombe 2006).

    DeLong's and the bootstrap's have no width at an AUC of 1, which small validation sets often reach.
    """
    if math.isnan(area):
        return math.nan, math.nan
    others = (negatives + positives) / 2 - 1

    def excess(value: float) -> float:
        variance = value * (1 - value) * (1 + others * ((1 - value) / (2 - value) + value / (1 + value)))
        return (value - area) ** 2 - _Z_95**2 * variance / (negatives * positives)

    inside = min(max(area, 1e-9), 1 - 1e-9)
    return (brentq(excess, 0, inside) if area > 0 else 0.0, brentq(excess, inside, 1) if area < 1 else 1.0)


def consistency(distinct: Floats, total: Floats, splits: Floats) -> Floats:
    """1 if every split chose the same genes, 0 if no gene was chosen twice, and NaN for a single split.

    `total` sums the sets' real sizes, so that a sparse selector earns nothing by returning fewer genes.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        size = total / splits
        return np.where(splits > 1, 1 - (distinct - size) / (total - size), np.nan)


def corrected_resampled_test(differences: Floats, folds: int) -> tuple[float, float, float]:
    """The p-value and 95% interval of a mean difference over repeated k-fold cross-validation.

    Training sets overlap, so the variance of the mean is s²·(1/J + n_test/n_train), not s²/J
    (Nadeau and Bengio; Bouckaert and Frank).
    """
    mean, degrees = float(differences.mean()), differences.size - 1
    error = float(np.sqrt(differences.var(ddof=1) * (1 / differences.size + 1 / (folds - 1))))
    if error < 1e-12:
        return (1.0, 0.0, 0.0) if abs(mean) < 1e-12 else (np.nan, np.nan, np.nan)
    margin = float(stats.t.ppf(0.975, degrees)) * error
    return float(2 * stats.t.sf(abs(mean) / error, degrees)), mean - margin, mean + margin
