"""The ridge logistic path by Newton's method, in at most as many dimensions as there are samples.

Coordinate descent, with every gene in the model, takes twice as long for the same accuracy.
"""

import math

import numpy as np
from numba import njit

from isopure_pm.arrays import Floats

MAX_STEPS = 200


@njit(cache=True, nogil=True, fastmath=True)
def _factorise(design: Floats, weight: Floats, penalty: float, factor: Floats) -> None:
    """Put the Hessian's Cholesky factor in the lower triangle of `factor`."""
    size, n = design.shape
    weighted = np.empty(n)
    for a in range(size):
        for i in range(n):
            weighted[i] = design[a, i] * weight[i]
        for b in range(a + 1):
            total = penalty if a == b and a > 0 else 0.0
            for i in range(n):
                total += weighted[i] * design[b, i]
            for c in range(b):
                total -= factor[a, c] * factor[b, c]
            factor[a, b] = math.sqrt(max(total, 1e-14)) if a == b else total / factor[b, b]


@njit(cache=True, nogil=True, fastmath=True)
def _substitute(factor: Floats, vector: Floats) -> float:
    """Replace a gradient by its Newton step, and return the Newton decrement."""
    decrement = 0.0
    for a in range(vector.size):
        total = vector[a]
        for b in range(a):
            total -= factor[a, b] * vector[b]
        vector[a] = total / factor[a, a]
        decrement += vector[a] ** 2
    for a in range(vector.size - 1, -1, -1):
        value = vector[a] / factor[a, a]
        vector[a] = value
        for b in range(a):
            vector[b] -= factor[a, b] * value
    return decrement


@njit(cache=True, nogil=True, fastmath=True)
def _newton_path(design: Floats, y: Floats, lambdas: Floats, tolerance: float) -> Floats:
    """Coefficients (penalties × rows of `design`); row 0 is the unpenalised intercept.

    A factorisation serves for many penalties: it is renewed only when the steps stop shrinking fast.
    """
    size, n = design.shape
    path, factor = np.zeros((lambdas.size, size)), np.zeros((size, size))
    beta, move = np.zeros(size), np.empty(size)
    link, error, weight = np.empty(n), np.empty(n), np.empty(n)
    beta[0] = math.log(y.mean() / (1 - y.mean()))
    stale = True
    for step in range(lambdas.size):
        penalty = lambdas[step]
        if step > 1 and lambdas[step - 2] > lambdas[step - 1]:
            gap = math.log(lambdas[step - 2] / lambdas[step - 1])
            ratio = min(1.0, math.log(lambdas[step - 1] / penalty) / gap)
            for a in range(size):
                beta[a] += ratio * (path[step - 1, a] - path[step - 2, a])
        stale = stale or penalty < 0.5 * lambdas[step - 1]
        last = 1e300
        for _ in range(MAX_STEPS):
            link[:] = 0.0
            for a in range(size):
                for i in range(n):
                    link[i] += beta[a] * design[a, i]
            for i in range(n):
                probability = 1 / (1 + math.exp(min(-link[i], 500.0)))
                error[i], weight[i] = (y[i] - probability) / n, probability * (1 - probability) / n
            if stale:
                _factorise(design, weight, penalty, factor)
            for a in range(size):
                total = -penalty * beta[a] if a > 0 else 0.0
                for i in range(n):
                    total += design[a, i] * error[i]
                move[a] = total
            decrement = _substitute(factor, move)
            if decrement > last and not stale:
                stale = True
                continue
            damping = 1.0 if decrement < 0.01 else 1 / (1 + math.sqrt(decrement))
            for a in range(size):
                beta[a] += damping * move[a]
            stale, last = decrement > 0.02 * last or damping < 1, decrement
            if decrement < tolerance:
                break
        for a in range(size):
            path[step, a] = beta[a]
    return path


def ridge_path(x: Floats, y: Floats, lambdas: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Intercepts, and slopes as penalties × features, for samples × features `x`."""
    n, p = x.shape
    # The solution lies in the span of the samples, and the penalty does not mind a rotation.
    basis, rows = np.linalg.qr(x.T) if p > n else (None, x.T)
    design = np.ones((len(rows) + 1, n))
    design[1:] = rows
    path = _newton_path(design, y, lambdas, tolerance)
    return path[:, 0], path[:, 1:] if basis is None else path[:, 1:] @ basis.T
