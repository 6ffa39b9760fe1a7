"""The change that, once undone in the cancer's part of each value, leaves the test nothing to find."""

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.differential.regression import Regression

CEILING = 10 * np.log(2)
"""The largest log fold change that is looked for: between two groups, or over the range of a number."""
_MOST_STEPS, _CLOSE, _FLAT = 30, 1e-3, 1e-9


def log_fold_change(fitted: Regression, direction: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Each gene's change for a step of 1 in `sides`, and how fast the test's length falls with it there."""
    genes, used = fitted.expected.genes, sides != 0
    weights = fitted.comparison.by_sample(direction) / fitted.sd
    length = np.sum(weights * fitted.expected.residuals, axis=1)
    weights, sides = weights[:, used], sides[used]
    cancer, measured = genes.cancer[:, used], genes.values[:, used] + 1

    def left(change: Floats, rows: Ints) -> tuple[Floats, Floats]:
        undone = cancer[rows] * np.exp(-change[:, None] * sides)
        total = measured[rows] - cancer[rows] + undone
        moved = np.sum(weights[rows] * np.log(total / measured[rows]), axis=1)
        return length[rows] + moved, np.maximum((weights[rows] * undone / total) @ sides, _FLAT)

    change, rows = CEILING * np.sign(length), np.arange(len(length))
    low, high = np.minimum(change, 0), np.maximum(change, 0)
    rest, slope = left(change, rows)
    rows = rows[rest * length <= 0]
    change[rows] = 0
    # Newton's method, kept between the points where the rest was last seen to have each sign.
    for _ in range(_MOST_STEPS):
        now = change[rows]
        rest, slope[rows] = left(now, rows)
        low[rows], high[rows] = np.where(rest > 0, now, low[rows]), np.where(rest > 0, high[rows], now)
        new = now + rest / slope[rows]
        change[rows] = np.where((low[rows] <= new) & (new <= high[rows]), new, (low + high)[rows] / 2)
        rows = rows[np.abs(change[rows] - now) > _CLOSE]
        if not rows.size:
            break
    return change, slope
