"""DESeq2's Wald test between two conditions (Love, Huber and Anders 2014).

Median-of-ratios size factors; dispersions shrunk toward the trend a₀ + a₁/mean; counts that Cook's distance
marks as outliers replaced, and their genes fitted again.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.optimize import nnls
from scipy.special import polygamma

from isopure_pm.arrays import Bools, Floats
from isopure_pm.stats.negative_binomial import fit_genes, two_group_dispersions

MIN_DISPERSION = 1e-8
MIN_MEAN = 0.5
MIN_GROUP_TO_REPLACE = 7


@dataclass(frozen=True)
class _Groups:
    labels: Bools
    sizes: Floats

    def dispersions(self, counts: Floats, centres: Floats | None = None, precision: float = 0.0) -> Floats:
        scaled = counts / self.sizes
        first, second = (scaled[:, side].mean(axis=1, keepdims=True) for side in (~self.labels, self.labels))
        means = np.maximum(np.where(self.labels, second, first) * self.sizes, MIN_MEAN)
        centres = np.zeros(len(counts)) if centres is None else centres
        largest = max(10.0, len(self.labels))
        return two_group_dispersions(counts, means, self.labels, centres, precision, MIN_DISPERSION, largest)

    def wald(self, counts: Floats, dispersions: Floats) -> tuple[Floats, Floats]:
        """The statistics and the fitted means. A group's mean is held at half a count or so, never zero."""
        log_rates, variance = [], np.zeros(len(counts))
        for side in (~self.labels, self.labels):
            sizes, group = self.sizes[side], np.ascontiguousarray(counts[:, side])
            log_rate = fit_genes(group, np.ones((1, len(sizes))), np.log(sizes), dispersions)[0]
            low = np.flatnonzero(np.exp(log_rate[:, 0]) * sizes.min() < MIN_MEAN)
            for _ in range(20):
                mean = np.maximum(np.exp(log_rate[low]) * sizes, MIN_MEAN)
                working = np.log(mean / sizes) + group[low] / mean - 1
                weight = mean / (1 + dispersions[low, None] * mean)
                log_rate[low] = np.average(working, axis=1, weights=weight, keepdims=True)
            mean = np.maximum(np.exp(log_rate) * sizes, MIN_MEAN)
            variance += 1 / (mean / (1 + dispersions[:, None] * mean)).sum(axis=1)
            log_rates.append(log_rate)
        means = np.exp(np.where(self.labels, log_rates[1], log_rates[0])) * self.sizes
        return (log_rates[1] - log_rates[0])[:, 0] / np.sqrt(variance), means

    def outliers(self, counts: Floats, means: Floats, dispersions: Floats) -> Bools:
        """Counts whose Cook's distance passes the 99th percentile of F(2, n − 2)."""
        scaled, weight = counts / self.sizes, np.maximum(means, MIN_MEAN)
        weight /= 1 + dispersions[:, None] * weight
        leverage, variance = np.empty_like(weight), np.zeros(len(counts))
        for side in (~self.labels, self.labels):
            leverage[:, side] = weight[:, side] / weight[:, side].sum(axis=1, keepdims=True)
            variance = np.maximum(variance, _trimmed_variance(scaled[:, side]))
        level = scaled.mean(axis=1)
        robust = np.maximum((variance - level) / level**2, 0.04)[:, None]
        pearson = (counts - means) ** 2 / (means + robust * means**2)
        return pearson / 2 * leverage > stats.f.ppf(0.99, 2, len(self.labels) - 2) * (1 - leverage) ** 2


def _trimmed_variance(values: Floats) -> Floats:
    """A trimmed mean of squared deviations, scaled to be consistent for normal data."""
    trim = 1 / 8 if values.shape[1] > 23 else 1 / 4
    squares = (values - stats.trim_mean(values, trim, axis=1)[:, None]) ** 2
    expected = np.diff(stats.chi2.cdf(stats.chi2.ppf([trim, 1 - trim], 1), 3))[0] / (1 - 2 * trim)
    return stats.trim_mean(squares, trim, axis=1) / expected


def size_factors(counts: Floats) -> Floats:
    complete = counts[(counts > 0).all(axis=1)]
    if not len(complete):
        raise ValueError("every gene has a zero count, so there are no size factors")
    logs = np.log(complete)
    return np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))


def _trend(levels: Floats, dispersions: Floats) -> Floats:
    """(a₀, a₁) by gamma regression, leaving out the genes far from the last fit."""
    basis, fit = np.column_stack([np.ones_like(levels), 1 / levels]), np.array([0.1, 1.0])
    for _ in range(50):
        ratio = dispersions / (basis @ fit)
        near = (ratio > 1e-4) & (ratio < 15)
        previous, fit = fit, nnls(basis[near] / (basis[near] @ fit)[:, None], ratio[near])[0] + MIN_DISPERSION
        if np.allclose(fit, previous, rtol=1e-4):
            break
    return fit


def wald_statistics(counts: Floats, labels: Bools) -> tuple[Floats, Bools]:
    """And the genes with an outlier in a group that is too small for it to be replaced."""
    counts, labels = np.ascontiguousarray(counts), np.array(labels)
    groups = _Groups(labels, size_factors(counts))
    genewise, levels = groups.dispersions(counts), (counts / groups.sizes).mean(axis=1)
    overdispersed = genewise > 100 * MIN_DISPERSION
    if not overdispersed.any():
        raise ValueError("no gene varies more than Poisson counts do")
    constant, slope = _trend(levels[overdispersed], genewise[overdispersed])
    scatter = np.log(genewise / (constant + slope / levels))[overdispersed]
    spread = stats.median_abs_deviation(scatter, scale="normal")
    precision = 1 / max(spread**2 - float(polygamma(1, (len(labels) - 2) / 2)), 0.25)

    def shrunken(counts: Floats, genewise: Floats) -> Floats:
        centres = np.log(constant + slope / (counts / groups.sizes).mean(axis=1))
        return np.where(
            np.log(genewise) > centres + 2 * spread, genewise, groups.dispersions(counts, centres, precision)
        )

    dispersions = shrunken(counts, genewise)
    statistic, means = groups.wald(counts, dispersions)
    outliers = groups.outliers(counts, means, dispersions)
    group_size = np.where(labels, labels.sum(), (~labels).sum())
    replaced = outliers & (group_size >= MIN_GROUP_TO_REPLACE)
    typical = np.floor(stats.trim_mean(counts / groups.sizes, 0.2, axis=1)[:, None] * groups.sizes)
    cleaned = np.where(replaced, typical, counts)
    statistic[replaced.any(axis=1)] = 0
    again = replaced.any(axis=1) & cleaned.any(axis=1)
    if again.any():
        cleaned = cleaned[again]
        statistic[again] = groups.wald(cleaned, shrunken(cleaned, groups.dispersions(cleaned)))[0]
    return statistic, (outliers & ~replaced & (group_size >= 3)).any(axis=1)
