"""Solve tumours a chunk at a time against what their cohort shares, here or on a Dask cluster."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import xarray as xr

from isopure_pm.model.data import OF_EACH_TUMOR, ModelData
from isopure_pm.progress import silent
from isopure_pm.purify.solving import Steps
from isopure_pm.qc.solution import with_misfit
from isopure_pm.runtime import spill
from isopure_pm.runtime.cluster import Cluster, installation

logger = logging.getLogger(__name__)

Solved = tuple[xr.Dataset, xr.Dataset]
_FEWEST_CHUNKS = 8
"""So that a cluster has something to share out, and a lost run something to keep."""


class FinishedChunks(Protocol):
    """Where a run on a cluster keeps its chunks, each under a digest of all that it depends on."""

    def is_empty(self) -> bool: ...

    def load(self, key: str) -> Solved | None: ...

    def save(self, key: str, solved: Solved) -> None: ...


@dataclass(frozen=True)
class Workplace:
    """Where the chunks are solved, and where large arrays and finished chunks are kept."""

    cluster: Cluster | None = None
    finished: FinishedChunks | None = None
    folder: Path | None = None

    @property
    def shares_out(self) -> bool:
        """Whether this run, or an unfinished one before it, uses a cluster."""
        return self.cluster is not None or not (self.finished is None or self.finished.is_empty())

    def spilling(self, allowed: bool) -> AbstractContextManager[None]:
        """For a run that can work in chunks: large arrays go to disk. Any other must fit in memory."""
        if not allowed and self.cluster is not None:
            logger.warning("This model cannot be solved in chunks, so the scheduler is not used.")
        return spill.spilling(self.folder) if allowed else nullcontext()


HERE = Workplace()


@dataclass(frozen=True)
class _Common:
    steps: Steps
    nobody: ModelData
    shared: Solved


def solve_tumors(steps: Steps, data: ModelData, shared: Solved, place: Workplace) -> Solved:
    """Both steps and the misfit of each tumour by itself. `shared` has no sample dim."""
    tumors, genes = data.tumors.shape
    if not steps.is_built_in or not (place.shares_out or data.tumors.size > spill.BLOCK_CELLS):
        return _solve(steps, data, shared)
    chunks = spill.blocks(tumors, genes, min(spill.BLOCK_CELLS, -(-tumors // _FEWEST_CHUNKS) * genes))
    common = _Common(replace(steps, progress=silent), data.subset(slice(0)), shared)
    wholes: tuple[dict[Any, Any], dict[Any, Any]] = {}, {}
    done = 0
    steps.progress("Purifying each tumour", done, tumors)
    for rows, solved in _solved_chunks(common, data, chunks, place):
        for whole, step in zip(wholes, solved, strict=True):
            for name, part in step.items():
                if "sample" not in part.dims:
                    whole[name] = part.variable
                    continue
                if name not in whole:
                    whole[name] = part.dims, spill.allocate((tumors, *part.shape[1:]), part.dtype)
                whole[name][1][rows] = part.values
        steps.progress("Purifying each tumour", done := done + rows.stop - rows.start, tumors)
    return shared[0].assign(wholes[0]), shared[1].assign(wholes[1])


def _solved_chunks(
    common: _Common, data: ModelData, chunks: list[slice], place: Workplace
) -> Iterator[tuple[slice, Solved]]:
    def task(rows: slice) -> tuple[slice, dict[str, Any]]:
        own = data.subset(rows)
        return rows, {name: getattr(own, name) for name in OF_EACH_TUMOR}

    keys, waiting = {}, chunks
    if place.finished is not None and place.shares_out:
        waiting, start = [], _common_digest(common)
        for rows in chunks:
            own = data.subset(rows)
            keys[rows.start] = _digest(
                start, own.tumors, own.known_purity, own.known_cells, own.scale, own.sample_table.to_csv()
            )
            if (solved := place.finished.load(keys[rows.start])) is None:
                waiting.append(rows)
            else:
                yield rows, solved
        if kept := len(chunks) - len(waiting):
            logger.info("Resuming: %d of the %d chunks were finished earlier.", kept, len(chunks))
    if place.cluster is None:
        yield from (_solve_chunk(common, *task(rows)) for rows in waiting)
        return
    ahead = 2 * max(place.cluster.threads(), 2)
    for rows, solved in place.cluster.run(_solve_chunk, common, map(task, waiting), ahead=ahead):
        if place.finished is not None:
            place.finished.save(keys[rows.start], solved)
        yield rows, solved


def _solve_chunk(common: _Common, rows: slice, own: dict[str, Any]) -> tuple[slice, Solved]:
    first, second = _solve(common.steps, replace(common.nobody, **own), common.shared)
    return rows, (_what_is_new(first, common.shared[0]), _what_is_new(second, common.shared[1]))


def _solve(steps: Steps, data: ModelData, shared: Solved) -> Solved:
    step1, step2 = steps.for_new_tumors(data, *shared)
    return with_misfit(data, step1), step2


def _what_is_new(step: xr.Dataset, shared: xr.Dataset) -> xr.Dataset:
    same = [name for name in shared if step.variables[name].equals(shared.variables[name])]
    return step.drop_vars([*same, *step.coords])


def _common_digest(common: _Common) -> str:
    data = common.nobody
    tables = (
        data.panel,
        data.compartment_profiles,
        None if data.gene_table is None else data.gene_table.values,
    )
    shared = [step[name].values for step in common.shared for name in sorted(step, key=str)]
    return _digest(installation(), common.steps.model.name, *tables, *shared)


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        is_numbers = isinstance(part, np.ndarray) and part.dtype.kind in "biuf"
        digest.update(part.tobytes() if is_numbers else str(part).encode())
    return digest.hexdigest()
