"""Cut a cohort's target into densities of some tumours each, and put their draws together again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.compiling import compile_graphs
from isopure_pm.inference.nuts.curvature import MOST_COLUMNS, Function, Layout, has_layout
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model.components import OF_CELLS
from isopure_pm.model.data import KNOWN_PURITY_TOLERANCE, ModelData


@dataclass(frozen=True)
class ProfileCells:
    """The tumours and genes whose cancer profiles are wanted, by position."""

    tumors: Ints
    genes: Ints


@dataclass(frozen=True)
class ChainJob:
    density: Function
    """The log density at a position, and its gradient."""
    report: Function
    """What is kept of a draw."""
    start: Floats
    layout: Layout
    """Going by the unknowns' dims alone."""
    seed: int


@dataclass(frozen=True)
class Sampled:
    variables: xr.Dataset
    """θ and the other unknowns, but for those with a value for each sample and gene."""
    profiles: Floats | None
    """c at the chosen cells, if the model has one: chain × draw × tumour × gene."""
    stats: xr.Dataset
    """The sampler's, with a "sample" dim if `separately`."""
    free: list[str]
    held: list[str]
    separately: bool

    @property
    def all_shared_held(self) -> bool:
        return all("sample" in variable.dims for variable in self.variables.values())


class Plan:
    """`admit` is told how many numbers a draw holds before any is made, and may refuse."""

    def __init__(
        self,
        declaration: Declaration,
        data: ModelData,
        given: xr.Dataset,
        parts: list[Ints],
        cells: ProfileCells | None,
        admit: Callable[[int], None] | None,
    ) -> None:
        self.declaration, self.data, self.given, self.parts = declaration, data, given, parts
        self.first = first = target_of(declaration, data, given, parts[0])
        self.names = _kept(first)
        self.cells = cells = cells if "c" in first.model.named_vars else None
        if admit:
            numbers = sum(first.at(first.value(name), first.start).size for name in self.names)
            numbers = numbers * len(data.samples) // parts[0].size
            admit(numbers + (cells.tumors.size * cells.genes.size if cells else 0))

    def jobs(self, seed: int) -> Iterator[ChainJob]:
        seeds, cells = np.random.SeedSequence(seed).generate_state(len(self.parts)), self.cells
        for rows, own_seed in zip(self.parts, seeds, strict=True):
            target = target_of(self.declaration, self.data, self.given, rows) if rows[0] else self.first
            kept = [target.value(name) for name in self.names]
            if cells and (chosen := np.flatnonzero(np.isin(rows, cells.tumors))).size:
                kept.append(target.value("c")[chosen][:, cells.genes])
            density = compile_graphs(target.position, [target.logp], gradient=True)
            report = compile_graphs(target.position, kept)
            job = ChainJob(density, report, target.start, _layout(target, rows.size), int(own_seed))
            _check_start(job, self.data.subset(rows))
            yield job

    def gather(self, reported: list[list[Floats]], stats: xr.Dataset, *, separately: bool) -> Sampled:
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
        labels |= self.data.coords
        return Sampled(
            variables.assign_coords({dim: values for dim, values in labels.items() if dim in variables.dims}),
            _join(profiles) if profiles else None,
            stats,
            [variable.name for variable in first.free],
            [variable.name for variable in first.held],
            separately,
        )


def target_of(declaration: Declaration, data: ModelData, given: xr.Dataset, rows: Ints) -> Target:
    return Target(declaration, data.subset(rows), given.isel(sample=rows))


def layout_of(job: ChainJob) -> Layout | None:
    """The job's own if it is true, else a dense one; None if that has too many columns."""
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


def _kept(target: Target) -> list[str]:
    of_cells = [name for name in OF_CELLS if name in target.model.named_vars]
    names = dict.fromkeys(["theta", *of_cells, *(variable.name for variable in target.free)])
    return [name for name in names if not {"sample", "gene"} <= set(target.dims(name))]


def _join(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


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
