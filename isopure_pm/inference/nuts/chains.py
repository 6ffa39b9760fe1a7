"""Run nutpie's NUTS on one density, in coordinates that its curvature makes round."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from isopure_pm.arrays import Floats
from isopure_pm.model.compat import from_arviz
from isopure_pm.runtime.threads import thread_count

Function = Callable[[Floats], list[Floats]]

_MOST_WHITENED = 250
"""Beyond this many unknowns, a dense curvature costs more than it saves."""
_FLATTEST = 0.1
_PROBE = 1e-4
_STATS = ("diverging", "energy", "step_size", "n_steps", "maxdepth_reached", "mean_tree_accept", "logp")


@dataclass(frozen=True)
class ChainSettings:
    draws: int
    """Kept from each chain."""
    tune: int
    chains: int
    target_accept: float


@dataclass(frozen=True)
class ChainJob:
    density: Function
    """The log density at a position, and its gradient."""
    report: Function
    """What is kept of a draw."""
    start: Floats
    seed: int


@dataclass(frozen=True)
class Chains:
    """Arrays that begin with chain × draw."""

    reported: list[Floats]
    stats: dict[str, Floats]


def run_chains(job: ChainJob, settings: ChainSettings, tick: Callable[[int], None] | None = None) -> Chains:
    """`tick` is told now and then how many draws are done, tuning included."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    centre, root = _laplace(job.density, job.start)
    shapes = [np.shape(value) for value in job.report(centre)]
    names, counter, done = [f"value{i}" for i in range(len(shapes))], itertools.count(1), 0

    def density(whitened: Floats) -> tuple[float, Floats]:
        logp, gradient = job.density(centre + _times(root, whitened))
        return float(logp), _times(root.T, gradient)

    def report(whitened: Floats) -> dict[str, Floats]:
        nonlocal done
        done = next(counter)
        values = job.report(centre + _times(root, whitened))
        return {name: np.array(value, float).ravel() for name, value in zip(names, values, strict=True)}

    model = from_pyfunc(
        centre.size,
        lambda: density,
        lambda *seeds: report,
        [np.dtype(float)] * len(names),
        [(int(np.prod(shape)),) for shape in shapes],
        names,
        # Wider than the posterior, so that R-hat can see chains that fail to meet.
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-2, 2, centre.size),
    )
    # Chains are threads. On short vectors they would only wait for each other's turn with the GIL.
    cores = thread_count() if centre.size > _MOST_WHITENED else 1
    options = {"save_warmup": False, "progress_bar": False, "blocking": False, "cores": cores}
    sampler = nutpie.sample(model, seed=job.seed, **vars(settings), **options)
    groups = from_arviz(_wait(sampler, lambda: tick and tick(done)))
    layout = (settings.chains, settings.draws)
    return Chains(
        [
            groups["posterior"][n].values.reshape(layout + shape)
            for n, shape in zip(names, shapes, strict=True)
        ],
        {name: groups["sample_stats"][name].values for name in _STATS},
    )


def _wait(sampler: Any, tick: Callable[[], object]) -> Any:
    """nutpie's own wait answers Ctrl-C with half a trace, as if all were well."""
    while True:
        try:
            return sampler.wait(timeout=1)
        except TimeoutError:
            tick()
        except KeyboardInterrupt:
            sampler.cancel()
            raise


def _times(root: Floats, vector: Floats) -> Floats:
    return root @ vector if root.ndim == 2 else root * vector


def _laplace(density: Function, start: Floats) -> tuple[Floats, Floats]:
    """The mode next to `start`, and a root of the covariance there: a matrix or, if large, its diagonal."""

    def loss(position: Floats) -> tuple[float, Floats]:
        logp, gradient = density(position)
        return (-float(logp), -gradient) if np.isfinite(logp + gradient.sum()) else (np.inf, 0 * position)

    def bend(position: Floats, direction: Floats) -> Floats:
        return (loss(position + _PROBE * direction)[1] - loss(position - _PROBE * direction)[1]) / (
            2 * _PROBE
        )

    def curvature(position: Floats) -> Floats:
        rows = np.array([bend(position, direction) for direction in np.eye(position.size)])
        return (rows + rows.T) / 2

    if start.size > _MOST_WHITENED:
        # Along random signs, the mean square of the bend is about the square of the diagonal.
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (8, start.size))
        diagonal = np.sqrt(np.mean([bend(start, direction) ** 2 for direction in signs], axis=0))
        return start, 1 / np.sqrt(np.maximum(diagonal, 1))
    options = {"maxiter": 100, "gtol": 0.01, "max_trust_radius": 5.0}
    mode = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", options=options).x
    sizes, axes = np.linalg.eigh(curvature(mode))
    return mode, (axes / np.sqrt(np.maximum(np.abs(sizes), _FLATTEST))) @ axes.T
