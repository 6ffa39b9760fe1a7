"""A weighted regression for each gene, of what composition leaves unexplained on the label.

Each host's level is free to move from the fit's, below zero too. So a level that is wrong, or purities that
are all stretched or shifted, cost some power but make no false finds.
"""

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.differential.comparison import Comparison
from isopure_pm.differential.expected import Expected

# Prior SDs: of a host's level, over that level plus the gene's; and of how much more a covariate moves the
# cancer than the host.
_HOST_SD, _COVARIATE_SD = 2.0, 0.5
_FREE = 30.0
_TINY = 1e-12


class Regression:
    """Arrays have a gene first, and last a row: a sample, or a difference within a patient.

    Rows are scaled to a noise of about 1, and columns so that each coefficient has a standard normal prior.
    """

    def __init__(self, expected: Expected, comparison: Comparison, hidden: Floats | None = None) -> None:
        """`hidden` is gene × factor × row: more columns to adjust for."""
        self.expected, self.comparison = expected, comparison
        genes, covariates, kinds = expected.genes, comparison.covariates.T, expected.amounts.shape[1]
        level_sd = _HOST_SD * (genes.levels + genes.typical)
        level_sd[:, :1] = _FREE * genes.typical
        # A change is an amount that the cancer adds, so the test holds where it has none of the gene too.
        by_level = level_sd[:, :, None] * expected.amounts.T / expected.total[:, None]
        columns = [
            by_level,
            _FREE * expected.above_floor[:, None] * covariates,
            _COVARIATE_SD * expected.cancer_share[:, None] * covariates[: len(covariates) * (kinds > 1)],
            by_level[:, :1] * comparison.label.T,
        ]
        centred = expected.residuals - expected.residuals.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.mean(comparison.within(centred / expected.noise) ** 2, axis=1) + 1e-4)
        self.sd = spread[:, None] * expected.noise
        self.unit = 1 / np.mean(self.sd**-2.0, axis=1)
        """The variance of a log value that a row's variance of 1 stands for."""
        slopes = comparison.within(np.concatenate(columns, axis=1) / self.sd[:, None])
        if hidden is not None:
            slopes = np.concatenate([slopes[:, :kinds], _FREE * hidden, slopes[:, kinds:]], axis=1)
        self.values = comparison.within(expected.residuals / self.sd)

        inverse = np.linalg.inv(slopes @ slopes.transpose(0, 2, 1) + np.eye(slopes.shape[1]))
        influence, terms = inverse @ slopes, comparison.label.shape[1]
        coefficients = np.einsum("gcr,gr->gc", influence, self.values)
        self.residuals = self.values - np.einsum("gc,gcr->gr", coefficients, slopes)
        self._free = np.maximum(1 - np.einsum("gcr,gcr->gr", influence, slopes), 1e-6)
        # The trace of (1 − hat)². That of 1 − hat would overstate it where the rows are few.
        self.freedom = slopes.shape[2] - slopes.shape[1] + np.sum(inverse**2, axis=(1, 2))
        self.variance = np.sum(self.residuals**2, axis=1) / self.freedom + _TINY
        self._influence, self._covariance = influence[:, -terms:], inverse[:, -terms:, -terms:]
        scale = np.log(expected.amounts.sum(axis=1))
        moved = np.einsum("gk,gks->gs", coefficients[:, :kinds], by_level)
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
        lengths = np.einsum("gtr,gr->gt", directions, self.values)
        lengths /= np.linalg.norm(lengths, axis=1, keepdims=True) + _TINY
        return np.einsum("gt,gtr->gr", lengths, directions)

    def measure(self, direction: Floats) -> tuple[Floats, Floats]:
        """The values' length in a direction, and its variance over `variance`.

        Where the samples that decide it scatter more than the rest, as when a small group holds an outlier,
        their own scatter counts.
        """
        weights = direction**2 + _TINY
        own = np.sum(weights * self.residuals**2 / self._free, axis=1) / weights.sum(axis=1)
        return np.sum(direction * self.values, axis=1), np.maximum(own / self.variance, 1)
