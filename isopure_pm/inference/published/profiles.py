"""Step 2 for one tumour: its cancer profile c and normal mixture, given α and the prior's strength.

The problem is concave. Given h = θB and the multiplier λ of Σc = 1, each c_g is the positive root of
x_g·α/(α·c_g + h_g) + a_g/c_g = λ, where a = k·m − 1. So Newton's method runs on λ and θ alone.
"""

import numpy as np
from numba import njit

from isopure_pm.arrays import Floats
from isopure_pm.inference.published.simplex import add_prior, mix, prior_step, weighted_gram, working_set

_SMALL_STEP_NATS = 1e-4
_MAX_STEPS = 100
_MAX_HALVINGS = 30


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
def solve_profile(
    x: Floats, B: Floats, a: Floats, excess: Floats, alpha: float, weights: Floats, c: Floats
) -> float:
    """Fill `c`, improve the host's `weights` in place, and return the nats left. `excess` is ν − 1."""
    h, ratio = np.empty(x.size), np.empty(x.size)
    gene_weights, coupling = np.empty(x.size), np.empty(x.size)
    multiplier, value = _evaluate(x, B, a, excess, alpha, weights, alpha * x.sum() + a.sum(), h, c)
    for _ in range(_MAX_STEPS):
        slack = 0.0
        for gene in range(x.size):
            expected = alpha * c[gene] + h[gene]
            ratio[gene] = x[gene] / expected
            stiffness, prior_stiffness = ratio[gene] / expected, a[gene] / (c[gene] * c[gene])
            give = 1 / (alpha * alpha * stiffness + prior_stiffness)
            gene_weights[gene] = stiffness * prior_stiffness * give
            coupling[gene] = alpha * stiffness * give
            slack += give
        gradient = np.dot(B, ratio)
        add_prior(weights, excess, gradient)
        rows = working_set(weights, gradient)
        curvature = weighted_gram(B, rows, gene_weights)
        through_sum = np.dot(B, coupling)
        for i in range(rows.size):
            for j in range(rows.size):
                curvature[i, j] += through_sum[rows[i]] * through_sum[rows[j]] / slack
        step = prior_step(weights, gradient, curvature, rows, excess)
        promised = np.sum(step * (gradient - np.mean(gradient)))
        small = promised < _SMALL_STEP_NATS
        for _ in range(_MAX_HALVINGS):
            multiplier, reached = _evaluate(x, B, a, excess, alpha, weights + step, multiplier, h, c)
            if small or reached >= value:
                break
            step /= 2
        weights += step
        value = reached
        if small:
            break
    return promised / 2


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
def _evaluate(
    x: Floats,
    B: Floats,
    a: Floats,
    excess: Floats,
    alpha: float,
    weights: Floats,
    multiplier: float,
    h: Floats,
    c: Floats,
) -> tuple[float, float]:
    """Fill h and the best c for these weights; return λ and the objective, less a constant."""
    h[:] = 0
    mix(B, weights, h)
    total, too_low, too_high = 1.0, 0.0, 1e300
    for _ in range(_MAX_STEPS):
        total, slope = 0.0, 0.0
        for gene in range(x.size):
            linear = alpha * (x[gene] + a[gene]) - multiplier * h[gene]
            root = np.sqrt(linear * linear + 4 * multiplier * alpha * a[gene] * h[gene])
            # Two forms of one root, each free of cancellation on its side.
            above = linear + root if linear > 0 else 2 * a[gene] * h[gene]
            c[gene] = above / (2 * multiplier * alpha if linear > 0 else root - linear)
            total += c[gene]
            slope += c[gene] * (alpha * c[gene] + h[gene]) / root
        if abs(total - 1) < 1e-11 or too_high - too_low < 1e-15 * multiplier:
            break
        too_low, too_high = (multiplier, too_high) if total > 1 else (too_low, multiplier)
        # Σc is close to a multiple of 1/λ, so Newton's method is applied to its inverse.
        multiplier += total * (total - 1) / slope
        if not too_low <= multiplier <= too_high:
            # With next to no cancer and no prior, Σc is nearly a step, and only bisection finds it.
            multiplier = (too_low + too_high) / 2
    c /= total
    depth, prior_depth = x.sum() + x.size, a.sum()
    value = add_prior(weights, excess, np.zeros(weights.size))
    for gene in range(x.size):
        value += x[gene] * np.log((alpha * c[gene] + h[gene]) * depth / (x[gene] + 1))
        value += a[gene] * np.log(c[gene] * prior_depth / a[gene])
    return multiplier, value
