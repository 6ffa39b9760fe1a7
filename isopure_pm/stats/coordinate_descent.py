"""The elastic-net logistic path by coordinate descent.

Follows Friedman, Hastie and Tibshirani (2010), with the sequential strong rule of Tibshirani et al. (2012).
`features` is features × samples and centred; the samples' `weights` sum to 1.
"""

import math

import numpy as np
from numba import njit

from isopure_pm.arrays import Floats, Ints

MAX_SWEEPS = 20_000
MAX_NEWTON_STEPS = 100
MIN_CURVATURE = 1e-5


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _dot(rows: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for i in range(vector.size):
        total += rows[row, i] * vector[i]
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _evaluate(
    features: Floats, y: Floats, weights: Floats, inverse_scale: Floats, working: Ints,
    beta: Floats, intercept: float, l1: float, l2: float, link: Floats, probability: Floats,
) -> float:  # fmt: skip
    """Fill `link` and `probability`, and return the objective."""
    link[:] = intercept
    objective = 0.0
    for j in working:
        if beta[j] != 0.0:
            objective += l1 * abs(beta[j]) + 0.5 * l2 * beta[j] ** 2
            slope = beta[j] * inverse_scale[j]
            for i in range(link.size):
                link[i] += slope * features[j, i]
    for i in range(link.size):
        odds = math.exp(-abs(link[i]))
        probability[i] = (1.0 if link[i] > 0 else odds) / (1.0 + odds)
        objective += weights[i] * (math.log(1.0 + odds) + max(link[i], 0.0) - y[i] * link[i])
    return objective


@njit(cache=True, nogil=True, fastmath=True)
def _least_squares(
    design: Floats, residual: Floats, curvature: Floats, beta: Floats, l1: float, l2: float, tolerance: float
) -> None:
    """Penalised least squares in place; between full sweeps only non-zero coefficients move."""
    everything = True
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for k in range(beta.size):
            if not everything and beta[k] == 0.0:
                continue
            gradient = _dot(design, k, residual) + curvature[k] * beta[k]
            new = (
                math.copysign(abs(gradient) - l1, gradient) / (curvature[k] + l2)
                if abs(gradient) > l1
                else 0.0
            )
            change = new - beta[k]
            if change != 0.0:
                beta[k] = new
                largest = max(largest, curvature[k] * change * change)
                for i in range(residual.size):
                    residual[i] -= change * design[k, i]
        if largest < tolerance and everything:
            return
        everything = largest < tolerance


@njit(cache=True, nogil=True, fastmath=True)
def _solve(
    features: Floats, y: Floats, weights: Floats, inverse_scale: Floats, working: Ints, beta: Floats,
    intercept: float, l1: float, l2: float, tolerance: float, link: Floats, probability: Floats,
) -> float:  # fmt: skip
    """Proximal Newton on the working set. Updates `beta` and returns the intercept."""
    n, size = y.size, working.size
    design, centre, curvature = np.empty((size, n)), np.empty(size), np.empty(size)
    old, new = np.empty(size), np.empty(size)
    newton_weight, root, residual = np.empty(n), np.empty(n), np.empty(n)
    objective = _evaluate(
        features, y, weights, inverse_scale, working, beta, intercept, l1, l2, link, probability
    )
    for _ in range(MAX_NEWTON_STEPS):
        total, shift = 0.0, 0.0
        for i in range(n):
            newton_weight[i] = weights[i] * max(probability[i] * (1 - probability[i]), MIN_CURVATURE)
            root[i] = math.sqrt(newton_weight[i])
            error = weights[i] * (y[i] - probability[i])
            residual[i] = error / root[i] if weights[i] > 0 else 0.0
            total += newton_weight[i]
            shift += error
        shift /= total
        # Centring by the Newton weights takes the intercept out of the sweeps.
        for k in range(size):
            j = working[k]
            mean, factor = _dot(features, j, newton_weight) / total, inverse_scale[j]
            squares = 0.0
            for i in range(n):
                value = (features[j, i] - mean) * factor * root[i]
                design[k, i] = value
                squares += value * value
            centre[k], curvature[k], old[k], new[k] = mean * factor, squares, beta[j], beta[j]
        _least_squares(design, residual, curvature, new, l1, l2, tolerance)
        moved = total * shift * shift
        for k in range(size):
            shift -= centre[k] * (new[k] - old[k])
            moved = max(moved, curvature[k] * (new[k] - old[k]) ** 2)
        step, start, before = 1.0, intercept, objective
        while True:
            for k in range(size):
                beta[working[k]] = old[k] + step * (new[k] - old[k])
            intercept = start + step * shift
            objective = _evaluate(
                features, y, weights, inverse_scale, working, beta, intercept, l1, l2, link, probability
            )
            if objective <= before + 1e-12 or step < 1e-6:
                break
            step /= 2
        # Newton's next step would be of the order of this one squared.
        if moved < 100 * tolerance:
            break
    return intercept


@njit(cache=True, nogil=True, fastmath=True)
def _refresh_bounds(
    features: Floats, inverse_scale: Floats, norms: Floats, residual: Floats, previous: Floats,
    bounds: Floats, threshold: float, near: Ints,
) -> Ints:  # fmt: skip
    """Keep an upper bound on each |gradient|, exact where it reaches `threshold`, and list those features.

    Along the path the residual mostly shrinks and barely turns: with r = c·previous + e,
    |x·r| ≤ |c|·|x·previous| + ‖x‖·‖e‖, so most features need no product at most penalties.
    """
    along, length, turn = 0.0, 1e-300, 0.0
    for i in range(residual.size):
        along += residual[i] * previous[i]
        length += previous[i] ** 2
    along /= length
    for i in range(residual.size):
        turn += (residual[i] - along * previous[i]) ** 2
        previous[i] = residual[i]
    turn = math.sqrt(turn)
    for j in range(bounds.size):
        bounds[j] = abs(along) * bounds[j] + norms[j] * turn
    # Listed without a branch, which would be mispredicted half the time.
    count = 0
    for j in range(bounds.size):
        near[count] = j
        count += bounds[j] >= threshold
    kept = 0
    for k in range(count):
        j = near[kept] = near[k]
        bounds[j] = abs(_dot(features, j, residual)) * inverse_scale[j]
        kept += bounds[j] >= threshold
    return near[:kept]


@njit(cache=True, nogil=True)
def descend(
    features: Floats, y: Floats, weights: Floats, inverse_scale: Floats, norms: Floats,
    lambdas: Floats, alpha: float, tolerance: float,
) -> tuple[Floats, Floats, Ints, Ints, Floats]:  # fmt: skip
    """Return the intercepts, the links (penalties × samples) and the slopes as (step, feature, value)."""
    p, n = features.shape
    mean = (weights * y).sum()
    intercept = math.log(mean / (1 - mean))
    intercepts, links = np.empty(lambdas.size), np.empty((lambdas.size, n))
    beta, earlier, bounds = np.zeros(p), np.zeros(p), np.zeros(p)
    probability, previous = np.empty(n), np.zeros(n)
    chosen, is_working = np.empty(p, np.int64), np.zeros(p, np.bool_)
    steps, columns, slopes = [0][:0], [0][:0], [0.0][:0]
    room = np.empty(p, np.int64)
    near = _refresh_bounds(features, inverse_scale, norms, weights * (y - mean), previous, bounds, 0.0, room)
    size = 0
    for step in range(lambdas.size):
        l1, l2 = lambdas[step] * alpha, lambdas[step] * (1 - alpha)
        following = lambdas[min(step + 1, lambdas.size - 1)]
        threshold = l1 if step == 0 else 2 * l1 - lambdas[step - 1] * alpha
        solved = False
        while True:
            known = size
            for j in near:
                if bounds[j] > threshold * (1 + 1e-9) and bounds[j] > 0 and not is_working[j]:
                    is_working[j], chosen[size] = True, j
                    size += 1
            if solved and size == known:
                break
            intercept = _solve(
                features, y, weights, inverse_scale, chosen[:size], beta, intercept,
                l1, l2, tolerance, links[step], probability,
            )  # fmt: skip
            residual = weights * (y - probability)
            strong = 2 * following * alpha - l1
            near = _refresh_bounds(features, inverse_scale, norms, residual, previous, bounds, strong, room)
            solved, threshold = True, l1
        intercepts[step] = intercept
        # Penalties are evenly spaced in log, so the next start extrapolates from the last two solutions.
        if step > 0:
            intercept += intercept - intercepts[step - 1]
        kept = 0
        for k in range(size):
            j = chosen[k]
            value = beta[j]
            if value != 0.0:
                steps.append(step)
                columns.append(j)
                slopes.append(value * inverse_scale[j])
                guess = 2 * value - earlier[j] if step > 0 else value
                beta[j] = guess if guess * value > 0 else 0.0
                chosen[kept] = j
                kept += 1
            else:
                is_working[j] = False
            earlier[j] = value
        size = kept
    return intercepts, links, np.array(steps), np.array(columns), np.array(slopes)
