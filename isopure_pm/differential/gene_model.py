"""Each gene's measured values as the sum of what the cancer and each kind of host give.

    value = exp(covariates · γ) · (purity · cancer · exp(label · β) + Σ amount · host)

with normal noise on the log of value + floor. The noise is made of the cancer's variation between patients,
the host's, and counting, each in proportion to its part in the value. Arrays have a row for each gene, and
those with a value for each sample too are in single precision.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats

# SDs of natural logs. The panel is of this very study, and the compartments' levels are from another.
_NORMAL_SD, _COMPARTMENT_SD, _CANCER_SD = 0.7, 1.5, 3.0
EFFECT_SD = 3.0
# A level that a reference gives as 0 starts at this share of the gene's, from where the data can raise it.
_LEAST_LEVEL = 0.03
_LONGEST_STEP = 1.5
_NOISE_FREEDOM = 5.0
_FIRST_NOISE = np.array([0.2, 0.1, 0.2])
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class Samples:
    """What all genes share."""

    purity: Floats
    host: Floats
    """sample × kind."""
    label: Floats
    """−0.5 or 0.5."""
    covariates: Floats
    """sample × covariate, centred, each with an SD of 1."""
    noise: tuple[float, ...] = tuple(_FIRST_NOISE)
    """The typical gene's variances: of the cancer, of the host and of counting."""


@dataclass(frozen=True)
class Genes:
    """Values are in units of the floor."""

    logged: Floats
    """gene × sample: log(value + 1)."""
    reference: Floats
    """gene × kind: the host's levels, by the panel and the fit."""
    own_normal: Floats | None
    """gene × sample: each sample's normal tissue, the first kind, over the cohort's."""

    @property
    def level(self) -> Floats:
        return np.maximum(np.expm1(self.logged.mean(axis=1, keepdims=True)), 0.3)


@dataclass(frozen=True)
class GeneFits:
    """The model at one value of its unknowns."""

    genes: Genes
    samples: Samples
    unknowns: Floats
    """gene × (the log of each host's level, the log of the cancer's, γ, β)."""
    noise: Floats
    """gene × 3, as `Samples.noise`."""

    @property
    def effect(self) -> Floats:
        return self.unknowns[:, -1]

    @property
    def host_levels(self) -> Floats:
        return np.exp(self.unknowns[:, : self.samples.host.shape[1]])

    def without_effect(self) -> "GeneFits":
        return replace(self, unknowns=np.column_stack([self.unknowns[:, :-1], np.zeros(len(self.unknowns))]))


class Terms:
    """What a fit expects in each sample. Slopes are those of the expected log."""

    def __init__(self, fits: GeneFits) -> None:
        self.fits, samples, kinds = fits, fits.samples, fits.samples.host.shape[1]
        unknowns, own = fits.unknowns.astype(np.float32), fits.genes.own_normal
        purity, label, amounts = (
            a.astype(np.float32) for a in (samples.purity, samples.label, samples.host.T.copy())
        )
        self.cancer_levels = np.exp(unknowns[:, kinds, None] + unknowns[:, -1:] * label)
        levels = np.exp(unknowns[:, :kinds])
        cancer, host = purity * self.cancer_levels, np.dot(levels, amounts)
        if own is not None:
            host += levels[:, :1] * amounts[0] * (own - 1)
        gain = np.exp(np.dot(unknowns[:, kinds + 1 : -1], samples.covariates.T.astype(np.float32)))
        total = gain * (cancer + host) + 1
        self.expected = np.log(total)
        self.residuals = fits.genes.logged - self.expected
        self.slope = gain / total
        """Against anything that is added to the mixture."""
        self.cancer, self.host, self.counting = cancer * self.slope, host * self.slope, (total - 1) / total**2

    def host_slopes(self, scales: Floats, amounts: Floats | None = None) -> Floats:
        """gene × kind × sample: against each host's level, in units of `scales`."""
        amounts = self.fits.samples.host if amounts is None else amounts
        slopes: Any = scales.astype(np.float32)[:, :, None] * amounts.T.astype(np.float32, order="C")
        slopes *= self.slope[:, None]
        if self.fits.genes.own_normal is not None:
            slopes[:, 0] *= self.fits.genes.own_normal
        return slopes

    def sources(self) -> Floats:
        """gene × 3 × sample: what each variance is multiplied by."""
        return np.stack([self.cancer**2, self.host**2, self.counting], axis=1)

    def variances(self, sources: Floats | None = None) -> Floats:
        sources = self.sources() if sources is None else sources
        return (self.fits.noise.astype(np.float32)[:, None] @ sources)[:, 0] + np.float32(_LEAST_VARIANCE)


def first_guess(genes: Genes, samples: Samples) -> GeneFits:
    centres, _ = _priors(genes, samples)
    host = np.exp(centres[:, : samples.host.shape[1]]) @ samples.host.mean(axis=0)
    cancer = np.maximum(genes.level[:, 0] - host, 0.2 * genes.level[:, 0]) / samples.purity.mean()
    centres[:, samples.host.shape[1]] = np.log(cancer)
    return GeneFits(genes, samples, centres, np.tile(samples.noise, (len(centres), 1)))


def improve(fits: GeneFits, steps: int, *, with_effect: bool) -> GeneFits:
    """Gauss-Newton steps toward the posterior mode, each with a step of the variances."""
    centres, precisions = _priors(fits.genes, fits.samples)
    label, covariates = (
        a.astype(np.float32, order="C") for a in (fits.samples.label, fits.samples.covariates.T)
    )
    for step in range(steps):
        terms = Terms(fits)
        sources, cancer = terms.sources(), terms.cancer[:, None]
        if step:
            fits = terms.fits = replace(fits, noise=_better_noise(terms, sources))
        columns = [terms.host_slopes(fits.host_levels), cancer, (cancer + terms.host[:, None]) * covariates]
        slopes = np.concatenate([*columns, cancer * label * with_effect], axis=1)
        weighted = slopes / terms.variances(sources)[:, None]
        curvature = weighted @ slopes.transpose(0, 2, 1) + np.diag(precisions)
        # Rounding in single precision must not outweigh the priors.
        curvature *= 1 + 1e-4 * np.eye(len(precisions))
        pull = weighted @ terms.residuals[:, :, None] + (precisions * (centres - fits.unknowns))[:, :, None]
        move = np.linalg.solve(curvature, pull)[:, :, 0]
        fits = replace(fits, unknowns=fits.unknowns + move.clip(-_LONGEST_STEP, _LONGEST_STEP))
    return fits


def _priors(genes: Genes, samples: Samples) -> tuple[Floats, Floats]:
    level, others = genes.level, samples.covariates.shape[1] + 1
    centres = [np.log(genes.reference + _LEAST_LEVEL * level), np.log(level), np.zeros((len(level), others))]
    host_sd = np.full(samples.host.shape[1], _COMPARTMENT_SD)
    host_sd[: genes.own_normal is not None] = _NORMAL_SD
    return np.hstack(centres, dtype=float), np.array([*host_sd, _CANCER_SD, *[EFFECT_SD] * others]) ** -2.0


def _better_noise(terms: Terms, sources: Floats) -> Floats:
    """A fixed-point step, under inverse-gamma priors around the typical gene's variances."""
    noise, samples, variances = terms.fits.noise, terms.fits.samples, terms.variances(sources)
    size = len(samples.label)
    kept = max(size - 2 - samples.covariates.shape[1] - samples.host.shape[1] / 2, size / 3) / size
    seen = (sources @ (terms.residuals / variances)[:, :, None] ** 2)[:, :, 0] * noise
    expected = (sources @ (kept / variances)[:, :, None])[:, :, 0] * noise
    return (noise * seen + _NOISE_FREEDOM * np.array(samples.noise)) / (expected + _NOISE_FREEDOM)
