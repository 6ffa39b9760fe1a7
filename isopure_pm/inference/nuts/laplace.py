"""Laplace's Gaussian around the mode of a density whose tumours are independent, given what they share.

Its Hessian is an arrowhead: a small block for each tumour, and a border for the shared unknowns. One
gradient gives a column of every block at once, so the cost in gradients does not grow with the cohort.
pymc-extras' `fit_laplace` forms one dense Hessian, which for 500 tumours and 50 normals would take 7 GB.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from isopure_pm.arrays import Floats, Ints

Function = Callable[[Floats], list[Floats]]

MOST_COLUMNS = 600
"""A tumour's unknowns and the shared ones together. Each costs a gradient, every round."""
_LEAST_CURVATURE = 0.1
_FINITE_STEP = 1e-6
_MOST_ROUNDS, _ROUND_STEPS = 12, 40
_LEAST_TRUST_RADIUS = 10.0
"""For one round. Most coordinates are logs, and far out a density's rounding error looks like a maximum."""
_MODE_TOLERANCE = 0.05
"""The distance that may be left to a tumour's mode, in standard deviations."""


@dataclass(frozen=True)
class Layout:
    """Where each unknown lies in the position vector."""

    own: Ints
    """tumour × unknown."""
    shared: Ints

    @classmethod
    def dense(cls, size: int) -> "Layout":
        return cls(np.arange(size)[None], np.arange(0))

    @property
    def columns(self) -> int:
        return self.own.shape[1] + self.shared.size


@dataclass(frozen=True)
class Gaussian:
    centre: Floats
    layout: Layout
    own_root: Floats
    """tumour × unknown × unknown: a root of its covariance, given the shared unknowns."""
    coupling: Floats
    """tumour × unknown × shared: how its mode moves with them."""
    shared_root: Floats

    def position(self, whitened: Floats) -> Floats:
        """Standard normal `whitened` gives a draw."""
        if self._single_root is not None:
            return self.centre + self._single_root @ whitened
        own, shared, move = self.layout.own, self.layout.shared, np.empty(whitened.size)
        move[shared] = self.shared_root @ whitened[shared]
        move[own] = (self.own_root @ whitened[own][..., None])[..., 0] + self.coupling @ move[shared]
        return self.centre + move

    def pull_back(self, gradient: Floats) -> Floats:
        """A gradient in the position, as one in `whitened`."""
        if self._single_root is not None:
            return gradient @ self._single_root
        own, shared, pulled = self.layout.own, self.layout.shared, np.empty(gradient.size)
        pulled[own] = (gradient[own][:, None] @ self.own_root)[:, 0]
        pulled[shared] = (gradient[shared] + np.tensordot(gradient[own], self.coupling, 2)) @ self.shared_root
        return pulled

    def distances(self, gradient: Floats) -> Floats:
        """How far each tumour is from its mode, in standard deviations, if this is the centre's gradient."""
        squares = self.pull_back(gradient) ** 2
        return np.sqrt(squares[self.layout.own].sum(axis=1) + squares[self.layout.shared].sum())

    @cached_property
    def _single_root(self) -> Floats | None:
        """NUTS calls for one tumour a million times, and indexing would double that."""
        return self.own_root[0] if self.layout.own.shape == (1, self.centre.size) else None


def laplace(density: Function, start: Floats, layout: Layout, tick: Callable[[], object] = tuple) -> Gaussian:
    """Rounds of L-BFGS, each in the coordinates that the curvature at its start whitens."""
    gaussian = _gaussian_at(density, start, layout)
    for _ in range(_MOST_ROUNDS):
        if gaussian.distances(density(gaussian.centre)[1]).max() < _MODE_TOLERANCE:
            break
        tick()
        gaussian = _gaussian_at(density, _maximise(density, gaussian), layout)
    return gaussian


def diagonal_gaussian(density: Function, start: Floats) -> Gaussian:
    """For very many unknowns: a rough scale for each, around `start` itself."""
    # The mean square of the Hessian times random signs is about the square of its diagonal.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (8, start.size))
    gradient = density(start)[1]
    diagonal = np.sqrt(
        np.mean([_hessian_times(density, start, gradient, each) ** 2 for each in signs], axis=0)
    )
    root = 1 / np.sqrt(np.maximum(diagonal, 1))[:, None, None]
    layout = Layout(np.arange(start.size)[:, None], np.arange(0))
    return Gaussian(start, layout, root, np.empty((start.size, 1, 0)), np.empty((0, 0)))


def has_layout(density: Function, position: Floats, layout: Layout) -> bool:
    """Whether moving some tumours leaves the others' gradients as they were."""
    rng, gradient, rows = np.random.default_rng(0), density(position)[1], np.arange(len(layout.own))
    # Any two tumours differ in some bit of their numbers.
    for bit in range(int(rows[-1]).bit_length()):
        moved, trial = (rows >> bit) % 2 == 1, position.copy()
        trial[layout.own[moved]] += rng.normal(0, 0.1, layout.own[moved].shape)
        still = layout.own[~moved]
        if not np.allclose(density(trial)[1][still], gradient[still], rtol=1e-8, atol=1e-6):
            return False
    return True


def _hessian_times(density: Function, position: Floats, gradient: Floats, direction: Floats) -> Floats:
    return np.nan_to_num((gradient - density(position + _FINITE_STEP * direction)[1]) / _FINITE_STEP)


def _gaussian_at(density: Function, centre: Floats, layout: Layout) -> Gaussian:
    own, shared, gradient = layout.own, layout.shared, density(centre)[1]

    def column(places: Ints) -> Floats:
        direction = np.zeros(centre.size)
        direction[places] = 1
        return _hessian_times(density, centre, gradient, direction)

    own_root = _inverse_root(np.stack([column(places)[own] for places in own.T], axis=2))
    border = np.array([column(place) for place in shared]).reshape(shared.size, centre.size).T
    coupling = -own_root @ (own_root @ border[own])
    marginal = border[shared] + np.tensordot(border[own], coupling, ([0, 1], [0, 1]))
    return Gaussian(centre, layout, own_root, coupling, _inverse_root(marginal))


def _inverse_root(curvature: Floats) -> Floats:
    """The symmetric one. Away from the mode a curvature may be negative, and only its size matters."""
    sizes, axes = np.linalg.eigh((curvature + curvature.mT) / 2)
    return axes / np.sqrt(np.maximum(np.abs(sizes), _LEAST_CURVATURE))[..., None, :] @ axes.mT


def _maximise(density: Function, gaussian: Gaussian) -> Floats:
    level = float(density(gaussian.centre)[0])
    trust_radius = np.maximum(np.abs(gaussian.centre), _LEAST_TRUST_RADIUS)

    def loss(whitened: Floats) -> tuple[float, Floats]:
        position = gaussian.position(whitened)
        logp, gradient = density(position)
        if not np.isfinite(logp + gradient.sum()) or np.any(
            np.abs(position - gaussian.centre) > trust_radius
        ):
            # L-BFGS-B cannot back off from an infinity, but it can from a steep bowl.
            return 1e6 * float(1 + whitened @ whitened), 2e6 * whitened
        return level - float(logp), -gaussian.pull_back(gradient)

    options = {"maxiter": _ROUND_STEPS, "ftol": 0, "gtol": _MODE_TOLERANCE / 20}
    best = minimize(loss, np.zeros(gaussian.centre.size), jac=True, method="L-BFGS-B", options=options)
    return gaussian.position(best.x)
