"""The label's coefficient in a gene's model, linearised where it was fitted.

Here each host's level is free to move either way, below zero too. So a reference that is wrong, or purities
that are all stretched or shifted, cost some power but make no false finds.
"""

from typing import NamedTuple

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.differential.gene_model import EFFECT_SD, Terms
from isopure_pm.differential.hidden_factors import HiddenFactors

# Prior SDs: of a host's level, over that level plus the gene's; and of how much more a covariate moves the
# cancer than the host.
_HOST_SD, _COVARIATE_SD = 1.0, 0.5
_FREE = 30.0


class Contrast(NamedTuple):
    """A value for each gene."""

    estimate: Floats
    unscaled: Floats
    """The estimate's variance, over `variance`."""
    variance: Floats
    freedom: Floats
    """Of `variance`."""


class Regression:
    """A ridge regression for each gene, whose last column is the label's.

    Rows are samples, or the differences within pairs, and are scaled to a noise of about 1. Columns are
    scaled so that each coefficient has a standard normal prior.
    """

    def __init__(
        self, terms: Terms, cancer: Floats, label: Floats, pairs: Ints | None, hidden: HiddenFactors | None
    ) -> None:
        fits, covariates = terms.fits, terms.fits.samples.covariates.T.copy()
        columns = [
            terms.host_slopes(_HOST_SD * (fits.host_levels + fits.genes.level)),
            _FREE * cancer[:, None],
            _FREE * (terms.cancer + terms.host)[:, None] * covariates,
            _COVARIATE_SD
            * terms.cancer[:, None]
            * covariates[: len(covariates) * bool(fits.samples.host.size)],
            (label * fits.samples.label)[:, None],
        ]
        variances = terms.variances()
        sd, self._unit = np.sqrt(variances), 1 / np.mean(1 / variances, axis=1)
        slopes, values = np.concatenate(columns, axis=1, dtype=float) / sd[:, None], terms.residuals / sd
        prior = np.eye(slopes.shape[1])
        if pairs is not None:
            # A pair's mean says nothing of the label, but still tells of the levels.
            means = slopes[..., pairs].mean(axis=-2) * (np.arange(len(prior)) < len(prior) - 1)[:, None]
            prior = prior + means @ means.transpose(0, 2, 1)
            slopes, values = (rows[..., pairs[1]] - rows[..., pairs[0]] for rows in (slopes, values))
            noise = np.sqrt(values.var(axis=1, ddof=1) + 0.05)
            slopes, values, self._unit = (
                slopes / noise[:, None, None],
                values / noise[:, None],
                self._unit * noise**2,
            )
        self._solve(slopes, values, prior)
        if hidden is not None and len(hidden):
            size = len(hidden)
            wider = np.zeros((len(values), size + slopes.shape[1], size + slopes.shape[1]))
            wider[:, :size, :size], wider[:, size:, size:] = np.eye(size) / _FREE**2, prior
            self._solve(np.concatenate([hidden.columns(self._influence), slopes], axis=1), values, wider)

    def _solve(self, slopes: Floats, values: Floats, prior: Floats) -> None:
        inverse = np.linalg.inv(slopes @ slopes.transpose(0, 2, 1) + prior)
        influence = inverse @ slopes
        coefficients = influence @ values[:, :, None]
        self.residuals = values - (coefficients.transpose(0, 2, 1) @ slopes)[:, 0]
        self._free = np.maximum(1 - np.einsum("gcr,gcr->gr", influence, slopes), 1e-6)
        self._estimate, self._unscaled = coefficients[:, -1, 0], inverse[:, -1, -1]
        self._influence = influence[:, -1]

    @property
    def along_label(self) -> Floats:
        """The length of the values along the label, in the unit of `residuals`."""
        return self._estimate / np.sqrt(self._unscaled)

    def contrast(self) -> Contrast:
        squares, freedom = self.residuals**2, self._free.sum(axis=1)
        variance = squares.sum(axis=1) / freedom + 1e-12
        # Where the samples that decide the estimate scatter more than the rest, as when a small group holds
        # an outlier, their own scatter counts.
        weight = self._influence**2 + 1e-300
        own = (weight * squares / self._free).sum(axis=1) / weight.sum(axis=1)
        unscaled = self._unscaled * np.maximum(own / variance, 1) / self._unit
        return Contrast(self._estimate, unscaled, variance * self._unit, freedom)


def score_regression(null: Terms, pairs: Ints | None, hidden: HiddenFactors | None = None) -> Regression:
    """For the test, in the model without the label. It is additive, so it holds where the cancer has none."""
    added = null.slope * null.fits.samples.purity * null.fits.genes.level
    return Regression(null, added, _FREE * added, pairs, hidden)


def effect_contrast(fitted: Terms, pairs: Ints | None, hidden: HiddenFactors | None) -> Contrast:
    """For the log fold change, in the model with the label."""
    found = Regression(fitted, fitted.cancer, EFFECT_SD * fitted.cancer, pairs, hidden).contrast()
    step = np.clip(EFFECT_SD * found.estimate, -1, 1)
    return found._replace(estimate=fitted.fits.effect + step, unscaled=EFFECT_SD**2 * found.unscaled)
