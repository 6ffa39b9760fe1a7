"""Negative binomial log-linear models and Cox-Reid adjusted likelihoods (McCarthy, Chen and Smyth 2012).

`terms` is the design transposed, with the intercept first; `offset` is each sample's log size.
The variance is μ + φ·μ² for dispersion φ.
"""

import math

import numpy as np
from numba import njit

from isopure_pm.arrays import Bools, Floats

MAX_STEPS = 100
TOLERANCE = 1e-8
# A group of zeros has no information; this keeps its determinant, and its standard error, finite.
RIDGE = 1e-6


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
        reach = 0.0
        for i in range(n):
            reach = max(reach, abs(score[i]))
        # The third derivative is bounded by the second, so a step this short cannot overshoot.
        step = 1.0 if reach <= 1.5 else math.log1p(reach) / reach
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
def fit_genes(
    counts: Floats, terms: Floats, offset: Floats, dispersions: Floats
) -> tuple[Floats, Floats, Floats]:
    """Coefficients, log-likelihoods up to a constant, and the last coefficient's standard errors."""
    genes, p = len(counts), len(terms)
    coefficients, likelihoods, errors = np.empty((genes, p)), np.empty(genes), np.empty(genes)
    factor = np.zeros((p, p))
    for g in range(genes):
        beta, link, mean = _start(counts[g], offset, p)
        likelihoods[g] = _maximise(counts[g], terms, dispersions[g], beta, link, mean, factor)
        coefficients[g], errors[g] = beta, 1 / factor[p - 1, p - 1]
    return coefficients, likelihoods, errors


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
