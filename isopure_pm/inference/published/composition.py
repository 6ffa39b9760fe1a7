"""Step 1's inner problem: each tumour's θ, given the reference cancer profile. It is concave."""

import numpy as np
from numba import njit

from isopure_pm.arrays import Bools, Floats
from isopure_pm.inference.published.simplex import add_prior, mix, prior_step, weighted_gram, working_set
from isopure_pm.model.components import Components
from isopure_pm.runtime.threads import map_tumors

EDGE = 1e-12
"""Stands for zero in a returned simplex, so that the declared model's gradient is finite there."""

_NATS_TOLERANCE = 1e-8
_MAX_STEPS = 200


def solve_composition(
    counts: Floats, profiles: Floats, nu: Floats, start: Floats, known: Bools, components: Components
) -> tuple[Floats, float, Floats]:
    """The best θ for these profiles, the likelihood there relative to a perfect fit, and the nats left.

    A tumour marked `known` keeps the purity that `start` gives it.
    """
    theta = move_inside(start, nu, known, components)
    fits, nats_left = np.empty((2, len(counts)))

    def work(rows: slice) -> None:
        for n in range(rows.start, rows.stop):
            free = components.host if known[n] else slice(None)
            fits[n], nats_left[n] = _solve_tumor(counts[n], profiles, nu - 1, theta[n], theta[n, free].size)

    map_tumors(work, len(counts))
    return theta, float(fits.sum()), nats_left


def move_inside(theta: Floats, nu: Floats, known: Bools, components: Components) -> Floats:
    """A copy of θ with no zero where ν > 1 forbids one."""
    inside = np.where((theta <= EDGE) & (nu > 1), 1e-6, np.where(theta <= EDGE, 0.0, theta))
    inside /= inside.sum(axis=1, keepdims=True)
    return components.with_purity(inside, np.where(known, components.purity(theta), np.nan))


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
def _solve_tumor(
    x: Floats, profiles: Floats, excess: Floats, theta: Floats, free: int
) -> tuple[float, float]:
    """Newton's method on theta[:free], in place."""
    weights = theta[:free]
    expected, change = np.zeros(x.size), np.empty(x.size)
    ratio, gene_weights = np.empty(x.size), np.empty(x.size)
    mix(profiles, theta, expected)
    for _ in range(_MAX_STEPS):
        for gene in range(x.size):
            ratio[gene] = x[gene] / expected[gene]
            gene_weights[gene] = ratio[gene] / expected[gene]
        gradient = np.dot(profiles[:free], ratio)
        add_prior(weights, excess, gradient)
        rows = working_set(weights, gradient)
        step = prior_step(weights, gradient, weighted_gram(profiles, rows, gene_weights), rows, excess)

        # While no expected share falls by more than half, a Newton step on Σ x·log p is sure to gain.
        change[:] = 0
        mix(profiles, step, change)
        length = 1.0
        for gene in range(x.size):
            if length * change[gene] < -0.5 * expected[gene]:
                length = -0.5 * expected[gene] / change[gene]
        weights += length * step
        for gene in range(x.size):
            expected[gene] += length * change[gene]
        # Convergence is quadratic: after a step this small, what is left is below the tolerance.
        promised = np.sum(step * (gradient - np.mean(gradient)))
        if promised < _NATS_TOLERANCE**0.5:
            break

    depth, fit = x.sum(), 0.0
    for gene in range(x.size):
        if x[gene] > 0:
            fit += x[gene] * np.log(expected[gene] * depth / x[gene])
    return fit, promised / 2
