"""Negative binomial GLMs, Cox-Reid adjusted likelihoods and edgeR's test (McCarthy, Chen and Smyth 2012).

`terms` is the design transposed, with the intercept first; `offset` is each sample's log size.
The variance is μ + φ·μ² for dispersion φ.
"""

import math

import numpy as np
from numba import njit
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar

from isopure_pm.arrays import Bools, Floats

MAX_STEPS = 100
TOLERANCE = 1e-8
# A group of zeros has no information; this keeps its determinant finite.
RIDGE = 1e-6
PRIOR_DF = 10
LOG2_GRID = np.linspace(-6, 6, 11)
# The common dispersion only centres the grid, so a sample of the genes is enough.
GENES_FOR_COMMON = 1000


@njit(cache=True, nogil=True, fastmath=True)
def _factorise(terms: Floats, weight: Floats, ridge: float, factor: Floats) -> None:
    for a in range(terms.shape[0]):
        for b in range(a + 1):
            total = ridge if a == b else 0.0
            for i in range(weight.size):
                total += terms[a, i] * terms[b, i] * weight[i]
            for c in range(b):
                total -= factor[a, c] * factor[b, c]
            factor[a, b] = math.sqrt(max(total, ridge)) if a == b else total / factor[b, b]


@njit(cache=True, nogil=True, fastmath=True)
def _maximise(
    y: Floats, terms: Floats, dispersion: float, beta: Floats, link: Floats, mean: Floats, factor: Floats
) -> float:
    """Newton's method from `beta`, `link` and `mean`, which it updates.

    Leaves the Cholesky factor of the Fisher information in `factor`, and returns the part of the
    log-likelihood that depends on the mean.
    """
    p, n = terms.shape
    weight, score, move = np.empty(n), np.empty(n), np.empty(p)
    for _ in range(MAX_STEPS):
        for i in range(n):
            shrink = 1 / (1 + dispersion * mean[i])
            score[i] = (y[i] - mean[i]) * shrink
            weight[i] = mean[i] * (1 + dispersion * y[i]) * shrink * shrink
        _factorise(terms, weight, 1e-10, factor)
        decrement = 0.0
        for a in range(p):
            total = 0.0
            for i in range(n):
                total += terms[a, i] * score[i]
            for b in range(a):
                total -= factor[a, b] * move[b]
            move[a] = total / factor[a, a]
            decrement += move[a] ** 2
        if decrement < TOLERANCE:
            break
        score[:] = 0.0
        for a in range(p - 1, -1, -1):
            for b in range(a + 1, p):
                move[a] -= factor[b, a] * move[b]
            move[a] /= factor[a, a]
            for i in range(n):
                score[i] += move[a] * terms[a, i]
        longest = 0.0
        for i in range(n):
            longest = max(longest, abs(score[i]))
        # The third derivative is bounded by the second, so a step this short cannot overshoot.
        step = 1.0 if longest <= 1.5 else math.log1p(longest) / longest
        for a in range(p):
            beta[a] += step * move[a]
        for i in range(n):
            link[i] += step * score[i]
            mean[i] = math.exp(link[i])
    likelihood = 0.0
    for i in range(n):
        weight[i] = mean[i] / (1 + dispersion * mean[i])
        likelihood += y[i] * link[i] - (y[i] + 1 / dispersion) * math.log(1 + dispersion * mean[i])
    _factorise(terms, weight, RIDGE, factor)
    return likelihood


@njit(cache=True, nogil=True)
def _start(y: Floats, offset: Floats, p: int) -> tuple[Floats, Floats, Floats]:
    beta, sizes = np.zeros(p), np.exp(offset)
    rate = max(y.sum(), 1e-3) / sizes.sum()
    beta[0] = math.log(rate)
    return beta, offset + beta[0], sizes * rate


@njit(cache=True, nogil=True)
def _gamma_terms(y: Floats, dispersion: float) -> float:
    """The part of the log-likelihood that depends on the dispersion alone."""
    size, log_dispersion = 1 / dispersion, math.log(dispersion)
    base, total = math.lgamma(size), 0.0
    for count in y:
        if count > 0:
            total += math.lgamma(count + size) - base + count * log_dispersion
    return total


@njit(cache=True, nogil=True)
def fit_genes(counts: Floats, terms: Floats, offset: Floats, dispersions: Floats) -> tuple[Floats, Floats]:
    """Coefficients, and log-likelihoods up to a constant."""
    genes, p = len(counts), len(terms)
    coefficients, likelihoods, factor = np.empty((genes, p)), np.empty(genes), np.zeros((p, p))
    for g in range(genes):
        beta, link, mean = _start(counts[g], offset, p)
        likelihoods[g] = _maximise(counts[g], terms, dispersions[g], beta, link, mean, factor)
        coefficients[g] = beta
    return coefficients, likelihoods


@njit(cache=True, nogil=True)
def adjusted_profile(counts: Floats, terms: Floats, offset: Floats, dispersions: Floats) -> Floats:
    """The adjusted profile log-likelihood, as genes × dispersions."""
    p = len(terms)
    profile, factor = np.empty((len(counts), dispersions.size)), np.zeros((p, p))
    for g in range(len(counts)):
        beta, link, mean = _start(counts[g], offset, p)
        for k in range(dispersions.size):
            value = _maximise(counts[g], terms, dispersions[k], beta, link, mean, factor)
            for a in range(p):
                value -= math.log(factor[a, a])
            profile[g, k] = value + _gamma_terms(counts[g], dispersions[k])
    return profile


@njit(cache=True, nogil=True)
def _two_group_posterior(
    y: Floats, mean: Floats, labels: Bools, log_dispersion: float, centre: float, precision: float
) -> float:
    dispersion = math.exp(log_dispersion)
    value, first, second = _gamma_terms(y, dispersion), 0.0, 0.0
    for i in range(y.size):
        spread = 1 + dispersion * mean[i]
        value -= (y[i] + 1 / dispersion) * math.log(spread)
        if labels[i]:
            second += mean[i] / spread
        else:
            first += mean[i] / spread
    return value - 0.5 * math.log(first * second) - 0.5 * precision * (log_dispersion - centre) ** 2


@njit(cache=True, nogil=True)
def two_group_dispersions(
    counts: Floats, means: Floats, labels: Bools, centres: Floats, precision: float, low: float, high: float
) -> Floats:
    """Maximise the adjusted likelihood at fixed means, with a normal prior on log φ, by golden section."""
    golden, best = (math.sqrt(5) - 1) / 2, np.empty(len(counts))
    for g in range(len(counts)):
        near, far = math.log(low), math.log(high)
        inner = near + golden * (far - near)
        top = _two_group_posterior(counts[g], means[g], labels, inner, centres[g], precision)
        while abs(far - near) > 5e-3:
            trial = far + golden * (near - far)
            value = _two_group_posterior(counts[g], means[g], labels, trial, centres[g], precision)
            if value > top:
                far, inner, top = inner, trial, value
            else:
                near, far = far, trial
        best[g] = math.exp(inner)
    return best


def tagwise_dispersions(counts: Floats, terms: Floats, offset: Floats) -> Floats:
    """Each maximises its gene's adjusted likelihood plus a weight of the genes' average."""
    by_abundance = np.argsort(counts.sum(axis=1), kind="stable")
    some = counts[by_abundance[:: max(len(counts) // GENES_FOR_COMMON, 1)]]
    common = minimize_scalar(
        lambda log: -adjusted_profile(some, terms, offset, np.exp([log])).sum(),
        bounds=np.log([1e-5, 100]),
        options={"xatol": 0.01},
    )
    profile = adjusted_profile(counts, terms, offset, np.exp(common.x) * 2**LOG2_GRID)
    profile += PRIOR_DF / (terms.shape[1] - terms.shape[0]) * profile.mean(axis=0)
    fine = np.linspace(LOG2_GRID[0], LOG2_GRID[-1], 601)
    spline = CubicSpline(LOG2_GRID, np.eye(len(LOG2_GRID)))(fine).T
    peaks = [np.argmax(block @ spline, axis=1) for block in np.array_split(profile, len(profile) // 500 + 1)]
    return np.exp(common.x) * 2 ** fine[np.concatenate(peaks)]


def likelihood_ratios(counts: Floats, design: Floats, library_sizes: Floats) -> tuple[Floats, Floats]:
    """edgeR's statistic for the design's last column, and that column's coefficient."""
    counts, terms, offset = (
        np.ascontiguousarray(counts),
        np.ascontiguousarray(design.T),
        np.log(library_sizes),
    )
    dispersions = tagwise_dispersions(counts, terms, offset)
    coefficients, full = fit_genes(counts, terms, offset, dispersions)
    _, reduced = fit_genes(counts, terms[:-1], offset, dispersions)
    return 2 * (full - reduced), coefficients[:, -1]
