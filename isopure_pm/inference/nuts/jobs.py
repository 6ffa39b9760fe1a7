"""Cut a cohort's posterior into densities of some tumours each, and put their draws together again."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.compiling import compile_graphs
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.laplace import MOST_COLUMNS, Function, Layout, has_layout
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model.components import OF_CELLS
from isopure_pm.model.data import KNOWN_PURITY_TOLERANCE, ModelData

logger = logging.getLogger(__name__)

# In NumPy, a gradient costs as much for each 5,000 observations as for its graph, and 15,000 of those costs
# take about as long as Numba's compiling.
_OBSERVATIONS_A_COST, _COSTS_WORTH_COMPILING = 5_000, 15_000


@dataclass(frozen=True)
class Task:
    """What to sample."""

    declaration: Declaration
    data: ModelData
    given: xr.Dataset
    seed: int = 0
    profiled: tuple[Ints, Ints] | None = None
    """The positions of the tumours and genes whose cancer profiles are wanted."""
    check_size: Callable[[int], None] | None = None
    """Is told how many numbers a draw holds before any is made, and may refuse."""

    def target(self, rows: Ints) -> Target:
        return Target(self.declaration, self.data.subset(rows), self.given.isel(sample=rows))


@dataclass(frozen=True)
class Job:
    density: Function
    """The log density at a position, and its gradient."""
    report: Function
    """What is kept of a draw."""
    start: Floats
    layout: Layout
    """As the unknowns' dims suggest it; see `verified_layout`."""
    seed: int


@dataclass(frozen=True)
class Sampled:
    variables: xr.Dataset
    """θ and the other unknowns, but for those with a value for each sample and gene."""
    profiles: Floats | None
    """chain × draw × profiled tumour × gene, if the model has `c`."""
    stats: xr.Dataset
    free: list[str]
    held: list[str]


class Plan:
    """A task in so many parts, each of which will evaluate about so many `gradients`."""

    def __init__(self, task: Task, parts: int = 1, gradients: int = 0) -> None:
        tumors = len(task.data.samples)
        self.task, self.parts = task, np.array_split(np.arange(tumors), parts)
        self.first = first = task.target(self.parts[0])
        self.profiled = profiled = task.profiled if "c" in first.model.named_vars else None
        of_cells = [name for name in OF_CELLS if name in first.model.named_vars]
        names = dict.fromkeys(["theta", *of_cells, *(variable.name for variable in first.free)])
        self.names = [name for name in names if not first.is_per_sample_and_gene(name)]
        self.numba = (
            parts * gradients * (1 + first.observations / _OBSERVATIONS_A_COST) > _COSTS_WORTH_COMPILING
        )
        if task.check_size:
            numbers = sum(first.at(first.value(name), first.start).size for name in self.names)
            in_profiles = profiled[0].size * profiled[1].size if profiled else 0
            task.check_size(numbers * tumors // self.parts[0].size + in_profiles)

    def jobs(self) -> Iterator[Job]:
        seeds = np.random.SeedSequence(self.task.seed).generate_state(len(self.parts))
        for rows, seed in zip(self.parts, seeds, strict=True):
            target = self.task.target(rows) if rows[0] else self.first
            kept = [target.value(name) for name in self.names]
            if self.profiled and (chosen := np.flatnonzero(np.isin(rows, self.profiled[0]))).size:
                kept.append(target.value("c")[chosen][:, self.profiled[1]])
            report = compile_graphs(target.position, kept)
            _require_known_purities(report(target.start + 0.1)[0], self.task.data.subset(rows))
            density = compile_graphs(target.position, [target.logp], gradient=True, numba=self.numba)
            if not all(np.isfinite(part).all() for part in density(target.start)):
                raise InputError(
                    "The model's log density or its gradient is not finite at the fit. Give its new "
                    "variables an `initval` inside their support, and check its likelihood at zero counts."
                )
            yield Job(density, report, target.start, _layout(target, rows.size), int(seed))

    def gather(self, reported: list[list[Floats]], stats: xr.Dataset) -> Sampled:
        """`reported` has each job's reports, as arrays that begin with chain × draw."""
        first = self.first
        variables = xr.Dataset(
            {
                name: (("chain", "draw", *first.dims(name)), _join([each[i] for each in reported]))
                for i, name in enumerate(self.names)
            }
        )
        profiles = [values for each in reported for values in each[len(self.names) :]]
        labels = {dim: list(values) for dim, values in first.model.coords.items() if values}
        labels |= self.task.data.coords
        return Sampled(
            variables.assign_coords({dim: values for dim, values in labels.items() if dim in variables.dims}),
            _join(profiles) if profiles else None,
            stats,
            [variable.name for variable in first.free],
            [variable.name for variable in first.held],
        )


def is_separable(task: Task) -> bool:
    """Whether a move changes the cohort's log density by the sum of what it does to each tumour's own."""
    everyone = np.arange(len(task.data.samples))
    whole = task.target(everyone)
    try:
        whole.at(whole.logp, whole.start)
    except (ValueError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The model's log density cannot be evaluated at the fit: {cause}") from error
    if not all(whole.is_per_sample(variable.name) for variable in whole.free):
        return False
    rng = np.random.default_rng(0)
    moves = [rng.normal(0, 0.1, (everyone.size, size // everyone.size)) for size in whole.sizes]

    def change(target: Target, rows: Ints) -> float:
        move = np.concatenate([part[rows].ravel() for part in moves])
        return float(target.at(target.logp, target.start + move) - target.at(target.logp, target.start))

    try:
        apart = sum(change(task.target(rows), rows) for rows in everyone[:, None])
        return bool(np.isclose(apart, change(whole, everyone), rtol=1e-9, atol=1e-4))
    except (ValueError, IndexError) as error:
        logger.debug("The model cannot be evaluated a tumour at a time: %s", error)
        return False


def verified_layout(job: Job) -> Layout | None:
    """The job's own if the density has it, else a dense one; None if that has too many columns."""
    for layout in (job.layout, Layout.dense(job.start.size)):
        if layout.own.size and layout.columns <= MOST_COLUMNS and has_layout(job.density, job.start, layout):
            return layout
    return None


def _layout(target: Target, tumors: int) -> Layout:
    own, shared = [np.empty((tumors, 0), int)], [np.arange(0)]
    places = np.split(np.arange(target.start.size), np.cumsum(target.sizes)[:-1])
    for variable, place in zip(target.free, places, strict=True):
        if target.is_per_sample(variable.name):
            own.append(place.reshape(tumors, -1))
        else:
            shared.append(place)
    return Layout(np.hstack(own), np.concatenate(shared)) if tumors > 1 else Layout.dense(target.start.size)


def _join(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def _require_known_purities(theta: Floats, data: ModelData) -> None:
    if np.any(np.abs(data.components.purity(theta) - data.known_purity) > KNOWN_PURITY_TOLERANCE):
        raise InputError(
            "The model would move purities that are fixed. Make `theta` a free variable, or take them from "
            "`data.known_purity`."
        )
