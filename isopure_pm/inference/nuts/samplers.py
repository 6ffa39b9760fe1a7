"""Draw from a cohort's posterior, by nutpie's NUTS or by Laplace's approximation in the same coordinates."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import joblib
import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError, worded
from isopure_pm.inference.nuts.jobs import Job, Plan, Sampled, Task, is_separable, verified_layout
from isopure_pm.inference.nuts.laplace import MOST_COLUMNS, diagonal_gaussian, laplace
from isopure_pm.model.compat import from_arviz
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.threads import thread_count

logger = logging.getLogger(__name__)

_CHUNK_CELLS = 250_000
_GRADIENTS_A_CHUNK, _GRADIENTS_A_DRAW = 100, 10
"""Roughly what Laplace's method and NUTS take."""
_DRAWS_WORTH_WORKERS = 20_000
_LONG_MINUTES = 30
_STATS = ("diverging", "energy", "step_size", "n_steps", "maxdepth_reached", "mean_tree_accept", "logp")

Chains = tuple[list[Floats], xr.Dataset]
"""What a job reports and the sampler's statistics. All begin with chain × draw."""


@dataclass(frozen=True)
class ChainSettings:
    draws: int
    """Kept from each chain."""
    tune: int
    chains: int
    target_accept: float

    @property
    def iterations(self) -> int:
        return self.chains * (self.tune + self.draws)


def sample_laplace(task: Task, draws: int, progress: Progress = silent) -> Sampled:
    """One chain. Its `stats` have each tumour's `mode_distance`: how far the search ended from the mode."""
    tumors, tell = len(task.data.samples), partial(progress, "Approximating the posterior")
    tell(0, tumors)
    chunks = min(-(-task.data.tumors.size // _CHUNK_CELLS), tumors) if task.declaration.separable else 1
    plan = Plan(task, chunks, _GRADIENTS_A_CHUNK)
    reported: list[list[Floats]] = []
    distances: list[float] = []
    for rows, job in zip(plan.parts, plan.jobs(), strict=True):
        if (layout := verified_layout(job)) is None:
            raise InputError(
                f"Laplace's method takes up to {MOST_COLUMNS} unknowns, counting one tumour's and those that "
                "the tumours share, and this model has more. Use --method nuts."
            )
        gaussian = laplace(job.density, job.start, layout, partial(tell, len(distances), tumors))
        distances += list(np.broadcast_to(gaussian.distances(job.density(gaussian.centre)[1]), rows.size))
        rng = np.random.default_rng(job.seed)
        drawn = [job.report(gaussian.position(rng.normal(size=job.start.size))) for _ in range(draws)]
        reported.append([np.array(values)[None] for values in zip(*drawn, strict=True)])
        tell(len(distances), tumors)
    return plan.gather(reported, xr.Dataset({"mode_distance": ("sample", distances)}))


def sample_nuts(
    task: Task, settings: ChainSettings, progress: Progress = silent, stage: str = "Sampling"
) -> Sampled:
    """A tumour at a time where they are independent, and then `stats` has the dim "sample"."""
    progress("Compiling the model", 0, None)
    separately = task.declaration.separable or is_separable(task)
    plan = Plan(task, len(task.data.samples) if separately else 1, _GRADIENTS_A_DRAW * settings.iterations)
    reported, stats = zip(*_run_all(plan, settings, partial(progress, stage)), strict=True)
    joined = xr.concat(stats, "sample").transpose(..., "sample") if separately else stats[0]
    return plan.gather(list(reported), joined)


def _run_all(plan: Plan, settings: ChainSettings, tell: Callable[[int, int], None]) -> Iterator[Chains]:
    count, each, finished = len(plan.parts), settings.iterations, 0

    def tick(done: int = 0) -> None:
        tell(finished * each + min(done, each), count * each)

    workers = min(thread_count(), count) if count * each >= _DRAWS_WORTH_WORKERS else 1
    if workers == 1:
        results = (_run_chains(job, settings, tick) for job in plan.jobs())
    else:
        pool = joblib.Parallel(workers, return_as="generator", batch_size=1)
        results = pool(joblib.delayed(_run_chains)(job, settings) for job in plan.jobs())
    times = []
    for chains in results:
        finished += 1
        tick()
        times.append(time.monotonic())
        # The first round includes compiling, so the pace is that of the next two.
        if finished == 3 * workers:
            minutes = (times[-1] - times[workers - 1]) / (2 * workers) * (count - finished) / 60
            if minutes > _LONG_MINUTES:
                advice = worded("--method laplace is far quicker.")
                logger.info("At this pace NUTS needs another %.0f minutes. %s", minutes, advice)
        yield chains


def _run_chains(job: Job, settings: ChainSettings, tick: Callable[[int], None] = lambda done: None) -> Chains:
    """In coordinates that Laplace's Gaussian whitens. `tick` gets the draws done, tuning included."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    layout = verified_layout(job)
    gaussian = (
        laplace(job.density, job.start, layout) if layout else diagonal_gaussian(job.density, job.start)
    )
    shapes = {f"value{i}": np.shape(value) for i, value in enumerate(job.report(gaussian.centre))}
    done = 0

    def density(whitened: Floats) -> tuple[float, Floats]:
        logp, gradient = job.density(gaussian.position(whitened))
        return float(logp), gaussian.pull_back(gradient)

    def report(whitened: Floats) -> dict[str, Floats]:
        nonlocal done
        done += 1
        values = job.report(gaussian.position(whitened))
        return {name: np.array(value, float).ravel() for name, value in zip(shapes, values, strict=True)}

    model = from_pyfunc(
        job.start.size,
        lambda: density,
        lambda *seeds: report,
        [np.dtype(float)] * len(shapes),
        [(int(np.prod(shape)),) for shape in shapes.values()],
        list(shapes),
        # Wider than the posterior, so that R-hat can see chains that fail to meet.
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-2, 2, job.start.size),
    )
    # One core, since chains are threads and the density holds the GIL.
    options = {"save_warmup": False, "progress_bar": False, "blocking": False, "cores": 1}
    sampler = nutpie.sample(model, seed=job.seed, **vars(settings), **options)
    while True:
        try:
            groups = from_arviz(sampler.wait(timeout=1))
            break
        except TimeoutError:
            tick(done)
        except KeyboardInterrupt:
            # A blocking nutpie would answer Ctrl-C with half a trace, as if all were well.
            sampler.cancel()
            raise
    runs = (settings.chains, settings.draws)
    return (
        [groups["posterior"][name].values.reshape(runs + shape) for name, shape in shapes.items()],
        xr.Dataset({name: (("chain", "draw"), groups["sample_stats"][name].values) for name in _STATS}),
    )
