"""The whole of a discovery, from the inputs to a validated signature."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from isopure_pm.data import check_size, read_expression, read_sample_table, read_table
from isopure_pm.discovery.analyses import plan_analyses
from isopure_pm.discovery.checkpoints import Checkpoints
from isopure_pm.discovery.evaluation import Job
from isopure_pm.discovery.final import train_winner
from isopure_pm.discovery.findings import Finding, assemble
from isopure_pm.discovery.grid import Grid, Model
from isopure_pm.discovery.grid_file import read_grid
from isopure_pm.discovery.leaderboard import tally
from isopure_pm.discovery.measurements import Measurements, Purification, add_rpkm, as_counts
from isopure_pm.discovery.result import Discovery
from isopure_pm.discovery.schedule import run_splits
from isopure_pm.discovery.settings import Settings, Values
from isopure_pm.discovery.study import Study
from isopure_pm.discovery.validation_set import divide
from isopure_pm.discovery.workers import connect
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent

logger = logging.getLogger(__name__)


def discover(
    expression: Any,
    samples: Any,
    label: str,
    *,
    grid: Grid | str | Path = "quick",
    splits: int | None = None,
    gene_lengths: Any = None,
    rpkm: Any = None,
    input_scale: str = "linear",
    values: Values = "auto",
    purify: Callable[[pd.DataFrame], Purification] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoints: str | Path | Callable[[], Path] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Discovery:
    """Find a gene signature for a two-class label, and test it on samples that had no part in finding it.

    Args:
        expression: genes × samples, as a DataFrame, an AnnData or a path.
        samples: the sample table, and `label` its column with the two classes.
        grid: "quick", "full", a TOML file or a `Grid`; `splits` replaces its number of splits.
        gene_lengths, rpkm: either makes the RPKM input possible.
        values: whether the matrix holds counts; by default, it does if all its values are whole.
        purify: called once, with the discovery samples: `lambda tumors: isopure_pm.fit(tumors, normals)`.
            The validation samples go through the result's `apply`, after the signature is fixed.
        jobs: local processes, by default one a core. `scheduler` is a Dask address, cluster or client.
        checkpoints: a folder that keeps finished splits, for an interrupted run to resume from; or a function
            that makes one, called once the input has passed its checks.
        options: the fields of `Settings`: `covariates`, `batch`, `patient`, `positive_controls`, `seed`, ...
    """
    started, settings, grid = time.perf_counter(), Settings(label, **options), read_grid(grid)
    grid = grid if splits is None else replace(grid, splits=splits)
    matrix, table = _read(expression, samples, input_scale)
    everything = add_rpkm(Measurements(*as_counts(matrix.sort_index(), values)), gene_lengths, rpkm)
    sides = divide(everything.values, table, settings)
    analyses = plan_analyses(sides, settings, grid.splits)
    discovery, held_out = (
        everything.of_samples(sides.table.index[side]) for side in (sides.discovery, sides.validation)
    )
    models, left_out = grid.models(_lacking(everything, settings, purify is not None))
    notes = [*sides.notes, *_plan_notes(everything, models, left_out)]
    for note in notes:
        logger.info("%s", note)

    checkpoints = checkpoints() if callable(checkpoints) else checkpoints
    scratch = TemporaryDirectory() if checkpoints is None else nullcontext(checkpoints)
    with connect(jobs, scheduler) as workers, scratch as folder:
        purification = None if purify is None else purify(discovery.values)
        if purification is not None:
            discovery = discovery.with_purified(purification)
        study = Study.of(discovery, {model.input for model in models})
        job = Job(study, [analysis.outcome for analysis in analyses], grid, models)
        tasks = [
            (number, split) for number, analysis in enumerate(analyses) for split in range(analysis.splits)
        ]
        logger.info(
            "%d models on %d splits, and %d more for controls.",
            len(models),
            grid.splits,
            len(tasks) - grid.splits,
        )
        saved = Checkpoints(Path(folder), job)
        resumed = run_splits(job, tasks, saved, workers, progress)
        findings = []
        for number, analysis in enumerate(analyses):
            progress("Training the final signatures", number, len(analyses))
            board = tally(
                models, (saved.load(number, split) for split in range(analysis.splits)), len(discovery.values)
            )
            findings.append(Finding(analysis, board, *train_winner(job, analysis, board, discovery)))
    if findings[0].winner is None:
        raise InputError(findings[0].why_no_winner())

    if purification is not None:
        held_out = held_out.with_purified(purification.apply(held_out.values))
    record = {
        "grid": grid.describe(),
        "settings": vars(settings),
        "splits_resumed": resumed,
        "seconds": time.perf_counter() - started,
    }
    return assemble(findings, sides, discovery, held_out, left_out, purification, notes, record)


def _read(expression: Any, samples: Any, input_scale: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    # Which column holds the IDs is not known yet, so any cell may help to recognise a transposed matrix.
    cells = {
        cell for _, column in read_table(samples).items() for cell in column.dropna() if not cell.isdecimal()
    }
    matrix = read_expression(expression, input_scale=input_scale, samples=cells)
    check_size(*matrix.shape, copies=16)
    return matrix, read_sample_table(samples, samples=matrix.columns)


def _lacking(measurements: Measurements, settings: Settings, purified: bool) -> dict[str, str]:
    lacking = {}
    if purified:
        lacking["counts"] = "purified profiles are not counts"
    elif not measurements.is_counts:
        lacking["counts"] = "the values are not counts"
    if measurements.lengths is None and measurements.given_rpkm is None:
        lacking["rpkm"] = "there are no gene lengths and no RPKM matrix"
    elif purified and measurements.lengths is None:
        lacking["rpkm"] = "the RPKM matrix is not purified"
    if settings.quality is None:
        lacking["quality"] = "there is no quality covariate"
    return lacking


def _plan_notes(measurements: Measurements, models: list[Model], left_out: dict[Model, str]) -> list[str]:
    reasons = Counter(left_out.values())
    if not models:
        raise InputError(f"This input supports no model of the grid: {'; '.join(reasons)}. Change the grid.")
    notes = [f"Left out {count:,} models: {reason}." for reason, count in reasons.items()]
    rpkm = measurements.rpkm
    if rpkm is not None and not any(model.input == "rpkm" for model in [*models, *left_out]):
        notes.append(
            'The grid has no "rpkm" among its inputs, so the gene lengths or RPKM matrix are not used.'
        )
    elif rpkm is not None and (absent := int(rpkm.iloc[:, 0].isna().sum())):
        notes.append(f"{absent:,} genes have no length or RPKM, and are left out of the RPKM input.")
    return notes
