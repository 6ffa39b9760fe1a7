"""A weighted regression for each gene, of what composition leaves unexplained on the label.

Each non-tumour component's level is free to move from the fit's, below zero too. So a level that is wrong, or
purities that are all stretched or shifted, cost some power but make no false positives.
"""

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.differential.design import Comparison
from isopure_pm.differential.mixtures import Expected

# Prior SDs: of a non-tumour level, over that level plus the gene's; and of how much more a covariate moves
# the cancer than the other cells.
_NON_TUMOR_SD, _COVARIATE_SD = 2.0, 0.5
_FLAT_PRIOR_SD = 30.0
_TINY = 1e-12
CEILING = 10 * np.log(2)
"""The largest log fold change that is looked for: between two groups, or over the range of a number."""
_MOST_STEPS, _CLOSE, _FLAT = 30, 1e-3, 1e-9


class Regression:
    """Arrays have a gene first, and last a row: a sample, or a difference within a patient.

    Rows are scaled to a noise of about 1, and columns so that each coefficient has a standard normal prior.
    """

    def __init__(self, expected: Expected, comparison: Comparison, hidden: Floats | None = None) -> None:
        """`hidden` is gene × factor × row: more columns to adjust for."""
        self.expected, self.comparison = expected, comparison
        genes, covariates, components = expected.genes, comparison.covariates.T, expected.fractions.shape[1]
        level_sd = _NON_TUMOR_SD * (genes.levels + genes.typical)
        level_sd[:, :1] = _FLAT_PRIOR_SD * genes.typical
        # A change is an amount that the cancer adds, so the test holds where it has none of the gene too.
        by_level = level_sd[:, :, None] * expected.fractions.T / expected.total[:, None]
        columns = [
            by_level,
            _FLAT_PRIOR_SD * expected.above_floor[:, None] * covariates,
            _COVARIATE_SD * expected.cancer_share[:, None] * covariates[: len(covariates) * (components > 1)],
            by_level[:, :1] * comparison.label.T,
        ]
        centred = expected.residuals - expected.residuals.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.mean(comparison.within(centred / expected.noise) ** 2, axis=1) + 1e-4)
        self.sd = spread[:, None] * expected.noise
        self.unit = 1 / np.mean(self.sd**-2.0, axis=1)
        """The variance of a log value that a row's variance of 1 stands for."""
        slopes = comparison.within(np.concatenate(columns, axis=1) / self.sd[:, None])
        if hidden is not None:
            slopes = np.concatenate(
                [slopes[:, :components], _FLAT_PRIOR_SD * hidden, slopes[:, components:]], axis=1
            )
        self.values = comparison.within(expected.residuals / self.sd)

        inverse = np.linalg.inv(slopes @ slopes.transpose(0, 2, 1) + np.eye(slopes.shape[1]))
        influence, terms = inverse @ slopes, comparison.label.shape[1]
        coefficients = np.einsum("gcr,gr->gc", influence, self.values)
        self.residuals = self.values - np.einsum("gc,gcr->gr", coefficients, slopes)
        self._one_less_leverage = np.maximum(1 - np.einsum("gcr,gcr->gr", influence, slopes), 1e-6)
        # The trace of (1 − hat)². That of 1 − hat would overstate it where the rows are few.
        self.df = slopes.shape[2] - slopes.shape[1] + np.sum(inverse**2, axis=(1, 2))
        self.variance = np.sum(self.residuals**2, axis=1) / self.df + _TINY
        self._influence, self._covariance = influence[:, -terms:], inverse[:, -terms:, -terms:]
        scale = np.log(expected.fractions.sum(axis=1))
        moved = np.einsum("gk,gks->gs", coefficients[:, :components], by_level)
        self.by_composition = np.log(expected.total) + moved - scale
        """gene × sample: the log values that composition alone would give."""

    def label_directions(self) -> Floats:
        """gene × term × row: orthonormal directions that span what the other columns leave of the label."""
        return np.linalg.inv(np.linalg.cholesky(self._covariance)) @ self._influence

    def direction(self, weights: Floats | None) -> Floats:
        """gene × row: that of a contrast of the label's terms; or with None, that which the gene follows."""
        if weights is not None:
            return weights @ self._influence / np.sqrt(weights @ self._covariance @ weights)[:, None]
        directions = self.label_directions()
        projections = np.einsum("gtr,gr->gt", directions, self.values)
        projections /= np.linalg.norm(projections, axis=1, keepdims=True) + _TINY
        return np.einsum("gt,gtr->gr", projections, directions)

    def measure(self, direction: Floats) -> tuple[Floats, Floats]:
        """The values' projection on a direction, and its variance over `variance`.

        Where the samples that decide it scatter more than the rest, as when a small group holds an outlier,
        their own scatter counts.
        """
        weights = direction**2 + _TINY
        own = np.sum(weights * self.residuals**2 / self._one_less_leverage, axis=1) / weights.sum(axis=1)
        return np.sum(direction * self.values, axis=1), np.maximum(own / self.variance, 1)


def log_fold_change(fitted: Regression, direction: Floats, coding: Floats) -> tuple[Floats, Floats]:
    """Each gene's change for a step of 1 in `coding`, and the slope of the test's projection there.

    It is the change that, once undone in the cancer's part of each value, brings that projection to 0.
    """
    genes, used = fitted.expected.genes, coding != 0
    weights = fitted.comparison.by_sample(direction) / fitted.sd
    projection = np.sum(weights * fitted.expected.residuals, axis=1)
    weights, coding = weights[:, used], coding[used]
    cancer, measured = genes.cancer[:, used], genes.values[:, used] + 1

    def left(change: Floats, rows: Ints) -> tuple[Floats, Floats]:
        undone = cancer[rows] * np.exp(-change[:, None] * coding)
        total = measured[rows] - cancer[rows] + undone
        moved = np.sum(weights[rows] * np.log(total / measured[rows]), axis=1)
        return projection[rows] + moved, np.maximum((weights[rows] * undone / total) @ coding, _FLAT)

    change, rows = CEILING * np.sign(projection), np.arange(len(projection))
    low, high = np.minimum(change, 0), np.maximum(change, 0)
    rest, slope = left(change, rows)
    rows = rows[rest * projection <= 0]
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
