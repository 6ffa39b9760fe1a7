"""The whole of a discovery, from the inputs to a validated signature."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from isopure_pm.data import check_size, read_sample_table, read_table
from isopure_pm.discovery.analyses import plan_analyses
from isopure_pm.discovery.checkpoints import Checkpoints
from isopure_pm.discovery.evaluation import Job
from isopure_pm.discovery.findings import Finding, assemble
from isopure_pm.discovery.grid import Grid, Model
from isopure_pm.discovery.leaderboard import tally
from isopure_pm.discovery.measurements import Measurements, Purification, add_rpkm, apply_to, as_counts
from isopure_pm.discovery.preparation import Study
from isopure_pm.discovery.result import DiscoveryState
from isopure_pm.discovery.schedule import run_splits
from isopure_pm.discovery.settings import DiscoverySettings, Values
from isopure_pm.discovery.validation_set import Sides, divide
from isopure_pm.discovery.winner import train_winner
from isopure_pm.discovery.workers import connect
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress
from isopure_pm.qc.profiles import TrainingRecord
from isopure_pm.qc.provenance import (
    carried_checks,
    model_of,
    profiles_of,
    read_profiles,
)
from isopure_pm.qc.verdicts import Screening

logger = logging.getLogger(__name__)


def run_discovery(
    expression: Any,
    samples: Any,
    settings: DiscoverySettings,
    grid: Grid,
    *,
    gene_lengths: Any,
    rpkm: Any,
    input_scale: str,
    values: Values,
    purify: Callable[[pd.DataFrame], Purification] | None,
    jobs: int | None,
    scheduler: Any,
    keep_splits: Callable[[], Callable[[Job], Checkpoints]],
    progress: Progress,
) -> DiscoveryState:
    """The work of `isopure_pm.discover`. `keep_splits` is called once the input has passed its checks."""
    started = time.perf_counter()
    matrix, table = _read(expression, samples, input_scale)
    sides = divide(matrix, table, settings)
    screening, trained_on = _screen(matrix, sides, settings.ignore_checks)
    sides = sides.without(screening.withheld, validation=False)
    given = as_counts(screening.passing(matrix[sides.table.index]).sort_index(), values)
    everything = add_rpkm(Measurements(*given), gene_lengths, rpkm)
    analyses = plan_analyses(sides, settings, grid.splits)
    discovery = everything.of_samples(sides.table.index[sides.discovery])
    models, left_out = grid.models(_lacking(everything, settings, purify is not None))
    notes = [*sides.notes, *_plan_notes(everything, models, left_out)]
    for note in notes:
        logger.info("%s", note)

    checkpoints_of = keep_splits()
    with connect(jobs, scheduler) as workers:
        purification = None if purify is None else purify(discovery.values)
        if purification is not None:
            purified = profiles_of(purification)
            screening = screening.joined(carried_checks(purified))
            trained_on = replace(trained_on, failed_checks=list(screening.doubts))
            sides = sides.without(screening.withheld, validation=False)
            analyses = plan_analyses(sides, settings, grid.splits)
            discovery = everything.of_samples(sides.table.index[sides.discovery]).with_purified(purified)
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
        saved = checkpoints_of(job)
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

    screening.require_any(sides.table.index[sides.validation])
    held_out = everything.of_samples(sides.table.index[sides.without(screening.withheld).validation])
    if purification is not None:
        purified = profiles_of(apply_to(purification, held_out.values, settings.ignore_checks))
        screening = screening.joined(carried_checks(purified), "validation ")
        held_out = held_out.with_purified(purified)
    screening.warn()
    signature = replace(
        findings[0].winner.signature,
        trained_on=trained_on,
        purified_by=None if purification is None else model_of(purified),
    )
    findings[0] = replace(findings[0], winner=replace(findings[0].winner, signature=signature))
    record = {
        "grid": grid.describe(),
        "settings": vars(settings),
        "splits_resumed": resumed,
        "seconds": time.perf_counter() - started,
    }
    return assemble(findings, sides, discovery, held_out, left_out, purification, screening, notes, record)


def _read(expression: Any, samples: Any, input_scale: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    # Which column holds the IDs is not known yet, so any cell may help to recognise a transposed matrix.
    cells = {
        cell for _, column in read_table(samples).items() for cell in column.dropna() if not cell.isdecimal()
    }
    matrix = read_profiles(expression, input_scale=input_scale, samples=cells)
    check_size(*matrix.shape, copies=16)
    return matrix, read_sample_table(samples, samples=matrix.columns)


def _screen(matrix: pd.DataFrame, sides: Sides, ignore: bool) -> tuple[Screening, TrainingRecord]:
    """The discovery set alone says what a sample should be like, and both sides are held against that."""
    used = matrix[sides.table.index[sides.discovery | sides.validation]]
    carried = carried_checks(used, ignore=ignore)
    record = TrainingRecord.of(matrix[sides.table.index[sides.discovery]], carried)
    return carried.with_failed(record.qc_reference.reasons(used)), record


def _lacking(measurements: Measurements, settings: DiscoverySettings, purified: bool) -> dict[str, str]:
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
