"""The pieces of Newton's method for weights that are non-negative and keep their sum."""

import numpy as np
from numba import njit

from isopure_pm.arrays import Bools, Floats, Ints

_RIDGE = 1e-12
_NEWCOMERS = 5


@njit(cache=True, nogil=True, error_model="numpy")
def working_set(weights: Floats, gradient: Floats) -> Ints:
    """The positive weights, and the few zeros that most want to grow.

    A tumour uses few of a large panel's normals, so the Hessian is needed only for these.
    """
    level = np.sum(weights * gradient) / np.sum(weights)
    chosen = weights > 0
    for _ in range(_NEWCOMERS):
        best, best_gradient = -1, level
        for index in range(weights.size):
            if not chosen[index] and gradient[index] > best_gradient:
                best, best_gradient = index, gradient[index]
        if best >= 0:
            chosen[best] = True
    return _places(chosen)


@njit(cache=True, nogil=True)
def _places(marks: Bools) -> Ints:
    """`np.flatnonzero`. Like `_solve`, it compiles in a fraction of the time of numba's own."""
    places, count = np.empty(marks.size, np.int64), 0
    for index in range(marks.size):
        places[count] = index
        count += marks[index]
    return places[:count]


@njit(cache=True, nogil=True, error_model="numpy")
def _solve(system: Floats, sides: Floats) -> None:
    """`sides` becomes the solution. The system is positive definite, so elimination needs no pivoting."""
    for pivot in range(len(system)):
        for row in range(pivot + 1, len(system)):
            factor = system[row, pivot] / system[pivot, pivot]
            for column in range(pivot, len(system)):
                system[row, column] -= factor * system[pivot, column]
            for side in range(sides.shape[1]):
                sides[row, side] -= factor * sides[pivot, side]
    for row in range(len(system) - 1, -1, -1):
        for side in range(sides.shape[1]):
            for column in range(row + 1, len(system)):
                sides[row, side] -= system[row, column] * sides[column, side]
            sides[row, side] /= system[row, row]


@njit(cache=True, nogil=True, fastmath=True)
def weighted_gram(profiles: Floats, rows: Ints, gene_weights: Floats) -> Floats:
    """P·diag(gene_weights)·Pᵀ for P = profiles[rows]."""
    gram = np.zeros((rows.size, rows.size))
    # Blocks of genes keep every row of P in the cache while all pairs are formed.
    for start in range(0, gene_weights.size, 512):
        weights = gene_weights[start : start + 512]
        for i in range(rows.size):
            first = profiles[rows[i], start : start + 512]
            for j in range(i + 1):
                second = profiles[rows[j], start : start + 512]
                total = 0.0
                for gene in range(weights.size):
                    total += first[gene] * second[gene] * weights[gene]
                gram[i, j] += total
                gram[j, i] = gram[i, j]
    return gram


@njit(cache=True, nogil=True, fastmath=True)
def mix(profiles: Floats, weights: Floats, out: Floats) -> None:
    """Add the weighted profiles to `out`, skipping weights of zero."""
    for row in range(weights.size):
        if weights[row] != 0:
            for gene in range(out.size):
                out[gene] += weights[row] * profiles[row, gene]


@njit(cache=True, nogil=True, error_model="numpy")
def newton_step(weights: Floats, gradient: Floats, curvature: Floats, rows: Ints) -> Floats:
    """Raise the quadratic model by moving weights[rows] (which `curvature` is for) within the simplex.

    A weight that reaches zero stays there; the next step's working set may bring it back.
    """
    step = np.zeros(weights.size)
    free = np.ones(rows.size, np.bool_)
    for _ in range(rows.size):
        direction = _step_on_face(gradient, curvature, rows, free, step)
        length, blocking = 1.0, -1
        for i in range(rows.size):
            room = max(weights[rows[i]] + step[rows[i]], 0.0)
            if room + length * direction[i] < 0:
                length, blocking = -room / direction[i], i
        for i in range(rows.size):
            step[rows[i]] = max(step[rows[i]] + length * direction[i], -weights[rows[i]])
        if blocking < 0:
            break
        step[rows[blocking]] = -weights[rows[blocking]]
        free[blocking] = False
    return step


@njit(cache=True, nogil=True, error_model="numpy")
def _step_on_face(gradient: Floats, curvature: Floats, rows: Ints, free: Bools, step: Floats) -> Floats:
    """From `step`, the move of the free weights that keeps their sum and maximises the quadratic model."""
    face = _places(free)
    system = np.empty((face.size, face.size))
    sides = np.ones((face.size, 2))
    for i in range(face.size):
        sides[i, 0] = gradient[rows[face[i]]] - gradient[rows[face[0]]]
        for j in range(rows.size):
            sides[i, 0] -= curvature[face[i], j] * step[rows[j]]
        for j in range(face.size):
            system[i, j] = curvature[face[i], face[j]]
        # Repeated normals make the curvature singular.
        system[i, i] = system[i, i] * (1 + _RIDGE) + _RIDGE
    _solve(system, sides)
    multiplier = sides[:, 0].sum() / sides[:, 1].sum()
    direction = np.zeros(rows.size)
    if face.size > 1:
        for i in range(face.size):
            direction[face[i]] = sides[i, 0] - multiplier * sides[i, 1]
    return direction


@njit(cache=True, nogil=True, error_model="numpy")
def prior_step(weights: Floats, gradient: Floats, curvature: Floats, rows: Ints, excess: Floats) -> Floats:
    """`newton_step` for a likelihood's curvature, once a Dirichlet prior's is added to it.

    `excess` is ν − 1. The step is cut short of any zero that the prior forbids.
    """
    for i in range(rows.size):
        if excess[rows[i]] > 0:
            curvature[i, i] += excess[rows[i]] / weights[rows[i]] ** 2
    step = newton_step(weights, gradient, curvature, rows)
    length = 1.0
    for row in rows:
        if excess[row] > 0 and step[row] < 0:
            length = min(length, -0.9 * weights[row] / step[row])
    return length * step


@njit(cache=True, nogil=True, error_model="numpy")
def add_prior(weights: Floats, excess: Floats, gradient: Floats) -> float:
    """Add the gradient of Σ excess·log(weights) to `gradient`, and return that sum."""
    total = 0.0
    for row in range(weights.size):
        if excess[row] > 0:
            gradient[row] += excess[row] / weights[row]
            total += excess[row] * np.log(weights[row])
    return total
