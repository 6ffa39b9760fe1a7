"""Sample a cohort: a tumour at a time where they are independent, else all together."""

import logging
import time
from collections.abc import Callable, Iterator

import joblib
import numpy as np
import xarray as xr

from isopure_pm.arrays import Ints
from isopure_pm.errors import InputError, worded
from isopure_pm.inference.nuts.chains import Chains, ChainSettings, run_chains
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.jobs import ChainJob, Plan, ProfileCells, Sampled, target_of
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.threads import thread_count

logger = logging.getLogger(__name__)

_LONG_MINUTES = 30
_DRAWS_WORTH_WORKERS = 20_000


def sample_cohort(
    declaration: Declaration,
    data: ModelData,
    given: xr.Dataset,
    settings: ChainSettings,
    *,
    seed: int = 0,
    cells: ProfileCells | None = None,
    admit: Callable[[int], None] | None = None,
    progress: Progress = silent,
    stage: str = "Sampling",
) -> Sampled:
    """`admit` is told how many numbers a draw holds before any is made, and may refuse."""
    tumors = len(data.samples)
    progress("Preparing the model", 0, None)
    separately = declaration.separable or _is_separable(declaration, data, given)
    parts = [np.array([n]) for n in range(tumors)] if separately else [np.arange(tumors)]
    plan = Plan(declaration, data, given, parts, cells, admit)
    results = _run_all(
        plan.jobs(seed), len(parts), settings, lambda done, total: progress(stage, done, total)
    )
    stats = xr.concat(
        [xr.Dataset({name: (("chain", "draw"), x) for name, x in each.stats.items()}) for each in results],
        "sample",
    )
    stats = stats.transpose(..., "sample") if separately else stats.isel(sample=0)
    return plan.gather([chains.reported for chains in results], stats, separately=separately)


def _is_separable(declaration: Declaration, data: ModelData, given: xr.Dataset) -> bool:
    """Whether a move changes the cohort's log density by the sum of what it does to each tumour's own."""
    tumors, everyone = len(data.samples), np.arange(len(data.samples))
    whole = Target(declaration, data, given)
    try:
        whole.at(whole.logp, whole.start)
    except (ValueError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The model's log density cannot be evaluated at the fit: {cause}") from error
    if not all(whole.is_per_sample(variable.name) for variable in whole.free):
        return False
    rng = np.random.default_rng(0)
    moves = [rng.normal(0, 0.1, (tumors, size // tumors)) for size in whole.sizes]

    def change(target: Target, rows: Ints) -> float:
        move = np.concatenate([part[rows].ravel() for part in moves])
        return float(target.at(target.logp, target.start + move) - target.at(target.logp, target.start))

    try:
        apart = sum(change(target_of(declaration, data, given, rows), rows) for rows in everyone[:, None])
        return bool(np.isclose(apart, change(whole, everyone), rtol=1e-9, atol=1e-4))
    except (ValueError, IndexError) as error:
        logger.debug("The model cannot be evaluated a tumour at a time: %s", error)
        return False


def _run_all(
    jobs: Iterator[ChainJob], count: int, settings: ChainSettings, tell: Callable[[int, int], None]
) -> list[Chains]:
    each = settings.chains * (settings.tune + settings.draws)
    results: list[Chains] = []

    def tick(done: int = 0) -> None:
        tell(len(results) * each + min(done, each), count * each)

    workers = min(thread_count(), count) if count * each >= _DRAWS_WORTH_WORKERS else 1
    if workers == 1:
        finished = (run_chains(job, settings, tick) for job in jobs)
    else:
        pool = joblib.Parallel(workers, return_as="generator", batch_size=1)
        finished = pool(joblib.delayed(run_chains)(job, settings) for job in jobs)
    tick()
    started = time.monotonic()
    for chains in finished:
        results.append(chains)
        tick()
        if len(results) == 2 * workers:
            _foretell((time.monotonic() - started) * (count / len(results) - 1) / 60)
    return results


def _foretell(minutes: float) -> None:
    if minutes > _LONG_MINUTES:
        logger.info(
            "At this pace NUTS needs another %.0f minutes. %s",
            minutes,
            worded("--method laplace is far quicker."),
        )
