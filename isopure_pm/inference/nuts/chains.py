"""Run nutpie's NUTS on one density, in coordinates that its curvature makes round."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.inference.nuts.curvature import by_diagonal, laplace
from isopure_pm.inference.nuts.jobs import ChainJob, layout_of
from isopure_pm.model.compat import from_arviz
from isopure_pm.runtime.threads import thread_count

_FEWEST_FOR_THREADS = 250
_STATS = ("diverging", "energy", "step_size", "n_steps", "maxdepth_reached", "mean_tree_accept", "logp")


@dataclass(frozen=True)
class ChainSettings:
    draws: int
    """Kept from each chain."""
    tune: int
    chains: int
    target_accept: float


@dataclass(frozen=True)
class Chains:
    """Arrays that begin with chain × draw."""

    reported: list[Floats]
    stats: dict[str, Floats]


def run_chains(job: ChainJob, settings: ChainSettings, tick: Callable[[int], None] | None = None) -> Chains:
    """`tick` is told now and then how many draws are done, tuning included."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    places = layout_of(job)
    gaussian = laplace(job.density, job.start, places) if places else by_diagonal(job.density, job.start)
    centre = gaussian.centre
    shapes = [np.shape(value) for value in job.report(centre)]
    names, counter, done = [f"value{i}" for i in range(len(shapes))], itertools.count(1), 0

    def density(whitened: Floats) -> tuple[float, Floats]:
        logp, gradient = job.density(gaussian.position(whitened))
        return float(logp), gaussian.pull_back(gradient)

    def report(whitened: Floats) -> dict[str, Floats]:
        nonlocal done
        done = next(counter)
        values = job.report(gaussian.position(whitened))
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
    cores = thread_count() if centre.size > _FEWEST_FOR_THREADS else 1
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
