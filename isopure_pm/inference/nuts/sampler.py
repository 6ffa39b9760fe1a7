"""Sample a cohort: a tumour at a time where they are independent, else all together."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import joblib
import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.chains import ChainJob, Chains, ChainSettings, run_chains
from isopure_pm.inference.nuts.compiling import compile_graphs
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model.data import KNOWN_PURITY_TOLERANCE, ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.threads import thread_count

logger = logging.getLogger(__name__)

_LONG_MINUTES = 30
_DRAWS_WORTH_WORKERS = 20_000


@dataclass(frozen=True)
class ProfileCells:
    """The tumours and genes whose cancer profiles are wanted, by position."""

    tumors: Ints
    genes: Ints


@dataclass(frozen=True)
class Sampled:
    variables: xr.Dataset
    """θ and the other unknowns, but for those with a value for each sample and gene."""
    profiles: Floats | None
    """c at the chosen cells, if the model has one: chain × draw × tumour × gene."""
    stats: xr.Dataset
    """The sampler's, with a "sample" dim if `separately`."""
    held: list[str]
    separately: bool

    @property
    def all_shared_held(self) -> bool:
        return all("sample" in variable.dims for variable in self.variables.values())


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
    first = _target(declaration, data, given, parts[0])
    names = _kept(first)
    cells = cells if "c" in first.model.named_vars else None
    if admit:
        numbers = sum(first.at(first.value(name), first.start).size for name in names) * len(parts)
        admit(numbers + (cells.tumors.size * cells.genes.size if cells else 0))
    seeds = np.random.SeedSequence(seed).generate_state(len(parts))

    def jobs() -> Iterator[ChainJob]:
        for rows, own_seed in zip(parts, seeds, strict=True):
            target = _target(declaration, data, given, rows) if rows[0] else first
            kept = [target.value(name) for name in names]
            if cells and (chosen := np.flatnonzero(np.isin(rows, cells.tumors))).size:
                kept.append(target.value("c")[chosen][:, cells.genes])
            density = compile_graphs(target.position, [target.logp], gradient=True)
            job = ChainJob(density, compile_graphs(target.position, kept), target.start, int(own_seed))
            _check_start(job, data.subset(rows))
            yield job

    results = _run_all(jobs(), len(parts), settings, lambda done, total: progress(stage, done, total))
    joined = {
        name: (("chain", "draw", *first.dims(name)), _join([chains.reported[i] for chains in results]))
        for i, name in enumerate(names)
    }
    profiles = [values for chains in results for values in chains.reported[len(names) :]]
    stats = xr.concat(
        [xr.Dataset({name: (("chain", "draw"), x) for name, x in each.stats.items()}) for each in results],
        "sample",
    )
    labels = {dim: list(values) for dim, values in first.model.coords.items() if values} | data.coords
    variables = xr.Dataset(joined)
    return Sampled(
        variables.assign_coords({dim: values for dim, values in labels.items() if dim in variables.dims}),
        _join(profiles) if profiles else None,
        stats.transpose(..., "sample") if separately else stats.isel(sample=0),
        [variable.name for variable in first.held],
        separately,
    )


def _target(declaration: Declaration, data: ModelData, given: xr.Dataset, rows: Ints) -> Target:
    return Target(declaration, data.subset(rows), given.isel(sample=rows))


def _kept(target: Target) -> list[str]:
    names = dict.fromkeys(["theta", *(variable.name for variable in target.free)])
    return [name for name in names if not {"sample", "gene"} <= set(target.dims(name))]


def _join(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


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
        apart = sum(change(_target(declaration, data, given, rows), rows) for rows in everyone[:, None])
        return bool(np.isclose(apart, change(whole, everyone), rtol=1e-9, atol=1e-4))
    except (ValueError, IndexError) as error:
        logger.debug("The model cannot be evaluated a tumour at a time: %s", error)
        return False


def _check_start(job: ChainJob, data: ModelData) -> None:
    if not all(np.isfinite(part).all() for part in job.density(job.start)):
        raise InputError(
            "The model's log density or its gradient is not finite at the fit. Give its new variables an "
            "`initval` inside their support, and check its likelihood at zero counts."
        )
    purity = data.components.purity(job.report(job.start + 0.1)[0])
    if np.any(np.abs(purity - data.known_purity) > KNOWN_PURITY_TOLERANCE):
        raise InputError(
            "The model would move purities that are fixed. Make `theta` a free variable, or take them from "
            "`data.known_purity`."
        )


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
            "At this pace NUTS needs another %.0f minutes. To sample only some tumours, purify them with "
            "`isopure-pm apply` and sample that result.",
            minutes,
        )
