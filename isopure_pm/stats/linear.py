"""A linear model for each gene, with variances moderated by empirical Bayes (Smyth 2004)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

from isopure_pm.arrays import Floats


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


def shrink_variances(variances: Floats, freedom: float) -> tuple[Floats, float]:
    """Posterior variances, and the freedom of their inverse chi-square prior, from the moments of log s²."""
    floored = np.maximum(variances, max(1e-5 * np.median(variances), 1e-12))
    logs = np.log(floored) - digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - polygamma(1, freedom / 2) if len(logs) > 1 else 0.0
    if excess < 1e-7:
        return np.full_like(variances, floored.mean()), np.inf
    half = brentq(lambda value: polygamma(1, value) - excess, 1e-6, 1e8)
    prior = np.exp(logs.mean() + digamma(half) - np.log(half))
    return (2 * half * prior + freedom * variances) / (2 * half + freedom), 2 * half
