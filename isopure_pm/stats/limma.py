"""limma's linear models: moderated variances (Smyth 2004) and voom's weights (Law et al. 2014)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

from isopure_pm.arrays import Floats

# Of voom's lowess.
SPAN, ANCHORS, ROBUST_ROUNDS = 0.5, 100, 3


def design_matrix(covariates: Floats, labels: Floats) -> Floats:
    """Samples × (intercept, an orthonormal basis of the covariates, label).

    Covariates that are constant or repeat each other among these samples drop out.
    """
    centred = covariates - covariates.mean(axis=0)
    centred = centred[:, np.ptp(covariates, axis=0) > 0]
    basis, strength, _ = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), full_matrices=False)
    design = np.column_stack([np.ones(len(labels)), basis[:, strength > 1e-7], labels])
    if design.shape[1] >= len(labels):
        raise ValueError("the covariates leave no residual degrees of freedom")
    if np.linalg.matrix_rank(design, tol=1e-7) < design.shape[1]:
        raise ValueError("the covariates determine the label")
    return design


def residuals(values: Floats, design: Floats) -> Floats:
    basis = np.linalg.qr(design)[0]
    return values - (values @ basis) @ basis.T


def moderated_t(values: Floats, design: Floats, weights: Floats | None = None) -> Floats:
    """Each gene's moderated t for the design's last column."""
    n, p = design.shape
    if weights is None:
        inverse = np.linalg.inv(design.T @ design)
        coefficients = values @ design @ inverse
        squares = ((values - coefficients @ design.T) ** 2).sum(axis=1)
    else:
        products = (design[:, :, None] * design[:, None, :]).reshape(n, p * p)
        inverse = np.linalg.inv((weights @ products).reshape(-1, p, p))
        coefficients = np.einsum("gab,gb->ga", inverse, (weights * values) @ design)
        squares = (weights * (values - coefficients @ design.T) ** 2).sum(axis=1)
    return coefficients[:, -1] / np.sqrt(inverse[..., -1, -1] * shrink_variances(squares / (n - p), n - p)[0])


def shrink_variances(variances: Floats, df: float) -> tuple[Floats, float]:
    """Posterior variances, and their prior's degrees of freedom, from the moments of log s²."""
    floored = np.maximum(variances, max(1e-5 * np.median(variances), 1e-12))
    logs = np.log(floored) - digamma(df / 2) + np.log(df / 2)
    excess = logs.var(ddof=1) - polygamma(1, df / 2) if len(logs) > 1 else 0.0
    if excess < 1e-7:
        return np.full_like(variances, floored.mean()), np.inf
    half = brentq(lambda value: polygamma(1, value) - excess, 1e-6, 1e8)
    prior = np.exp(logs.mean() + digamma(half) - np.log(half))
    return (2 * half * prior + df * variances) / (2 * half + df), 2 * half


def voom_log_cpm(counts: Floats, library_sizes: Floats) -> Floats:
    return np.log2((counts + 0.5) / (library_sizes + 1) * 1e6)


def voom_weights(log_cpm: Floats, library_sizes: Floats, design: Floats) -> Floats:
    """The inverse of the variance that the trend predicts at each fitted count."""
    to_counts = np.log2((library_sizes + 1) / 1e6)
    left = residuals(log_cpm, design)
    root_sd = ((left**2).sum(axis=1) / (design.shape[0] - design.shape[1])) ** 0.25
    anchors, trend = _lowess(log_cpm.mean(axis=1) + to_counts.mean(), root_sd)
    return np.square(np.square(1 / np.interp(log_cpm - left + to_counts, anchors, np.maximum(trend, 1e-3))))


def _lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Cleveland's (1979) robust local line, at evenly spaced anchors."""
    anchors = np.linspace(x.min(), x.max(), ANCHORS)
    distance = np.abs(x - anchors[:, None])
    neighbour = min(max(int(SPAN * len(x)), 2), len(x)) - 1
    distance /= np.maximum(np.partition(distance, neighbour, axis=1)[:, [neighbour]], 1e-12)
    np.minimum(distance, 1, out=distance)
    tricube = 1 - distance * distance * distance
    tricube *= tricube * tricube
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y])
    robustness = np.ones_like(x)
    for _ in range(ROBUST_ROUNDS + 1):
        sums = (tricube @ (terms * robustness[:, None])).T + 1e-12 * terms.mean(axis=0)[:, None]
        mean_x, mean_y, mean_xx, mean_xy = sums[1:] / sums[0]
        slope = (mean_xy - mean_x * mean_y) / (mean_xx - mean_x**2 + 1e-9)
        trend = mean_y + slope * (anchors - mean_x)
        error = np.abs(y - np.interp(x, anchors, trend))
        robustness = (1 - np.minimum(error / max(6 * np.median(error), 1e-12), 1) ** 2) ** 2
    return anchors, trend
