"""Step 1's outer problem: a Newton step for the reference profile m, with every θ profiled out.

The negative Hessian in m is diagonal for fixed θ. Letting θ respond subtracts one low-rank term a tumour
(the Schur complement), so the step comes from conjugate gradients, which need only products with it.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from isopure_pm.arrays import Bools, Floats
from isopure_pm.inference.published.simplex import mix
from isopure_pm.model.components import Components
from isopure_pm.runtime.threads import map_tumors

_MAX_PRODUCTS = 30
_RELATIVE_TOLERANCE = 1e-4


class ReferenceStep:
    """Holds the two tumours × genes work arrays that every step fills anew."""

    def __init__(self, counts: Floats, held: Bools, components: Components) -> None:
        self._counts, self._held, self._components = counts, held, components
        self._misfit, self._weights = np.empty_like(counts), np.empty_like(counts)

    def __call__(self, profiles: Floats, theta: Floats, nu: Floats, excess: Floats) -> tuple[Floats, float]:
        """The step for the cancer's profile m, whose prior has exponents `excess`, and its promised gain."""
        cancer = self._components.cancer
        m, alpha = profiles[cancer], theta[:, cancer]
        gram = self._expand(profiles, theta)
        misfit, weights = self._misfit, self._weights
        response = _theta_response(gram, theta, nu, self._held)

        gradient = alpha @ misfit + excess / m
        gradient -= gradient @ m
        diagonal = _secant_curvature(m, gradient, alpha**2 @ weights, excess)

        def product(direction: Floats) -> Floats:
            pull = alpha[:, None] * (weights @ (profiles * direction).T)
            pull[:, cancer] -= misfit @ direction
            moved = np.einsum("nij,nj->ni", response, pull)
            absorbed = np.sum(((alpha[:, None] * moved).T @ weights) * profiles, axis=0)
            return diagonal * direction - absorbed + moved[:, cancer] @ misfit

        # Moving m toward a normal is nearly undone by θ. Those few flat directions are solved for exactly.
        pulls = alpha[:, None, None] * gram
        coarse = (profiles * diagonal) @ profiles.T - np.sum(pulls.mT @ response @ pulls, axis=0)
        precondition = _preconditioner(diagonal, profiles, coarse, self._components)
        step = _conjugate_gradients(product, precondition, gradient)
        return step, float(step @ gradient / 2)

    def _expand(self, profiles: Floats, theta: Floats) -> Floats:
        """Fill the work arrays; return each tumour's curvature between its θ's support and all profiles."""
        gram = np.zeros((*theta.shape, theta.shape[1]))

        def work(rows: slice) -> None:
            for n in range(rows.start, rows.stop):
                _derivatives(self._counts[n], profiles, theta[n], self._misfit[n], self._weights[n])
                support = np.flatnonzero(theta[n])
                gram[n, support] = (profiles[support] * self._weights[n]) @ profiles.T

        map_tumors(work, len(theta))
        return gram


def advance(m: Floats, step: Floats) -> Floats:
    """m + step, bent so that it stays positive."""
    relative = step / m
    moved = m * np.maximum(1 + relative, 0.01 / (1 - np.minimum(relative, 0)))
    return moved / moved.sum()


def _secant_curvature(m: Floats, gradient: Floats, likelihood: Floats, excess: Floats) -> Floats:
    """Each gene's curvature, with the prior's taken between m_g and where that gene alone would move.

    The prior's curvature at m_g itself would send a falling m_g past zero and trap a rising one near it.
    """
    linear = gradient - excess / m + likelihood * m
    root = np.sqrt(linear**2 + 4 * likelihood * excess)
    with np.errstate(divide="ignore", invalid="ignore"):
        target = np.where(linear > 0, (linear + root) / (2 * likelihood), 2 * excess / (root - linear))
    return likelihood + excess / (m * np.minimum(target, 1))


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
def _derivatives(x: Floats, profiles: Floats, theta: Floats, misfit: Floats, weights: Floats) -> None:
    """The first (less a constant) and negated second derivative of x·log p in each expected share p."""
    expected = np.zeros(x.size)
    mix(profiles, theta, expected)
    depth = x.sum()
    for gene in range(x.size):
        ratio = x[gene] / expected[gene]
        misfit[gene] = ratio - depth
        weights[gene] = ratio / expected[gene]


def _theta_response(gram: Floats, theta: Floats, nu: Floats, held: Bools) -> Floats:
    """For each tumour, how θ moves under a change in its gradient: the inverse curvature on its face."""
    free = (theta > 0) & ~held
    pairs = free[:, :, None] & free[:, None, :]
    curvature = np.where(pairs, gram, 0.0)
    index = np.arange(theta.shape[1])
    curvature[:, index, index] *= 1 + 1e-12
    curvature[:, index, index] += np.where(free, (nu - 1) / np.where(free, theta, 1) ** 2, 1)
    inverse = np.linalg.inv(curvature) * pairs
    sums = inverse.sum(axis=2)
    return inverse - sums[:, :, None] * sums[:, None, :] / sums.sum(axis=1)[:, None, None]


def _preconditioner(
    diagonal: Floats, profiles: Floats, coarse: Floats, components: Components
) -> Callable[[Floats], Floats]:
    """An approximate inverse Hessian whose steps sum to zero."""
    toward_normals = components.join(np.eye(len(profiles) - 1), -np.ones(len(profiles) - 1))
    values, vectors = np.linalg.eigh(toward_normals @ coarse @ toward_normals.T)
    flat = vectors.T @ toward_normals @ profiles
    values = np.maximum(np.abs(values), 1e-9 * (flat**2 @ diagonal) + 1e-6)

    def precondition(residual: Floats) -> Floats:
        level = np.sum(residual / diagonal) / np.sum(1 / diagonal)
        return (residual - level) / diagonal + (flat @ residual / values) @ flat

    return precondition


def _conjugate_gradients(
    product: Callable[[Floats], Floats], precondition: Callable[[Floats], Floats], gradient: Floats
) -> Floats:
    """Solve for the Newton step, stopping at a direction of the wrong curvature, as SciPy's cannot."""
    step, residual = np.zeros_like(gradient), gradient
    direction = precondition(residual)
    size = first_size = residual @ direction
    for done in range(_MAX_PRODUCTS):
        curved = product(direction)
        curvature = direction @ curved
        if curvature <= 0:
            return step + direction * (size / -curvature if done and curvature else 1)
        step = step + direction * size / curvature
        residual = residual - curved * size / curvature
        preconditioned = precondition(residual)
        size, previous = residual @ preconditioned, size
        if size <= _RELATIVE_TOLERANCE * first_size:
            break
        direction = preconditioned + direction * size / previous
    return step
