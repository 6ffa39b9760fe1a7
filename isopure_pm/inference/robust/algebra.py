"""The small dense algebra of one tumour's Newton step, as plain loops that compile quickly."""

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.runtime.kernels import kernel

_CACHE_BLOCK = 256
# Lets a panel hold the same sample twice.
_JITTER = 1e-11


@kernel
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for index in range(left.size):
        total += left[index] * right[index]
    return total


@kernel
def weighted_gram(profiles: Floats, rows: Ints, weights: Floats, gram: Floats) -> None:
    """gram[a, b] = Σ_g weights_g · profiles[a, g] · profiles[b, g], for a and b in the ascending `rows`."""
    buffer = np.empty(_CACHE_BLOCK)
    gram.fill(0.0)
    for start in range(0, weights.size, _CACHE_BLOCK):
        stop = min(start + _CACHE_BLOCK, weights.size)
        weighted, block = buffer[: stop - start], weights[start:stop]
        for i in range(rows.size):
            profile = profiles[rows[i]][start:stop]
            for gene in range(stop - start):
                weighted[gene] = block[gene] * profile[gene]
            for j in range(i + 1):
                gram[rows[i], rows[j]] += dot(weighted, profiles[rows[j]][start:stop])
    for i in range(rows.size):
        for j in range(i):
            gram[rows[j], rows[i]] = gram[rows[i], rows[j]]


@kernel
def cholesky(matrix: Floats, rows: Ints, factor: Floats) -> bool:
    """Factorise the part of `matrix` that `rows` picks; False if it is not positive definite."""
    for i in range(rows.size):
        for j in range(i):
            factor[i, j] = (matrix[rows[i], rows[j]] - dot(factor[i][:j], factor[j][:j])) / factor[j, j]
        pivot = matrix[rows[i], rows[i]] * (1 + _JITTER) - dot(factor[i][:i], factor[i][:i])
        if not pivot > 0:
            return False
        factor[i, i] = np.sqrt(pivot)
    return True


@kernel
def substitute(factor: Floats, vector: Floats) -> None:
    """Overwrite `vector` with the solution of the system that `cholesky` factorised."""
    for i in range(vector.size):
        vector[i] = (vector[i] - dot(factor[i][:i], vector[:i])) / factor[i, i]
    for i in range(vector.size - 1, -1, -1):
        vector[i] /= factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * vector[i]


@kernel
def nonnegative_step(hessian: Floats, gradient: Floats, start: Floats, rows: Ints, step: Floats) -> bool:
    """Minimise the quadratic over `rows`, keeping start + step ≥ 0, by the active-set method.

    Returns False if the quadratic is not convex.
    """
    size = rows.size
    is_free = np.empty(size, np.bool_)
    is_free.fill(True)
    free, places = np.empty(size, np.int64), np.empty(size, np.int64)
    move, factor = np.empty(size), np.empty((size, size))
    step.fill(0.0)
    for _ in range(10 * size):
        count = 0
        for place in range(size):
            if is_free[place]:
                free[count], places[count] = rows[place], place
                move[count] = -gradient[rows[place]] - dot(hessian[rows[place]], step)
                count += 1
        if not cholesky(hessian, free[:count], factor):
            return False
        substitute(factor, move[:count])

        length, blocked = 1.0, -1
        for i in range(count):
            room = start[free[i]] + step[free[i]]
            if room + length * move[i] < 0:
                length, blocked = -room / move[i], i
        for i in range(count):
            step[free[i]] = max(step[free[i]] + length * move[i], -start[free[i]])
        if blocked >= 0:
            step[free[blocked]], is_free[places[blocked]] = -start[free[blocked]], False
            continue

        steepest, released = -1e-7, -1
        for place in range(size):
            row = rows[place]
            slope = (gradient[row] + dot(hessian[row], step)) / np.sqrt(abs(hessian[row, row]))
            if not is_free[place] and slope < steepest:
                steepest, released = slope, place
        if released < 0:
            break
        is_free[released] = True
    return True
