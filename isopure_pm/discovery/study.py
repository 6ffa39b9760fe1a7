"""The input of a discovery: read, checked, partitioned and, if asked for, purified."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from isopure_pm.data import check_size, read_sample_table, read_table
from isopure_pm.data.names import count
from isopure_pm.discovery.analyses import Analysis, plan_analyses
from isopure_pm.discovery.evaluation import Job
from isopure_pm.discovery.grid import Grid, Model
from isopure_pm.discovery.measurements import (
    Measurements,
    Purification,
    add_rpkm,
    as_counts,
    is_fit,
    purify_new,
)
from isopure_pm.discovery.partition import Partition, partition_samples
from isopure_pm.discovery.preprocessing import Matrices
from isopure_pm.discovery.settings import DiscoverySettings, Values
from isopure_pm.errors import InputError
from isopure_pm.qc.profiles import TrainingRecord
from isopure_pm.qc.provenance import (
    carried_checks,
    determined,
    model_of,
    profiles_of,
    read_profiles,
    with_undetermined,
)
from isopure_pm.qc.verdicts import Screening

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    settings: DiscoverySettings
    grid: Grid
    partition: Partition
    analyses: list[Analysis]
    measured: Measurements
    """Of both sets, as given."""
    discovery: Measurements
    """What the models learn from."""
    models: list[Model]
    left_out: dict[Model, str]
    """The reason, for each model of the grid that the input cannot support."""
    screening: Screening
    trained_on: TrainingRecord
    notes: list[str]
    purification: Purification | None = None
    purified_by: str | None = None

    @cached_property
    def job(self) -> Job:
        matrices = Matrices.of(self.discovery, {model.input for model in self.models})
        return Job(matrices, [analysis.outcome for analysis in self.analyses], self.grid, self.models)

    def purified(self, purify: Callable[[pd.DataFrame], Purification]) -> "Study":
        """With the discovery set's cancer profiles, less the fit's failed samples and undetermined genes."""
        purification = purify(self.discovery.values)
        profiles = with_undetermined(purification) if is_fit(purification) else profiles_of(purification)
        screening = self.screening.joined(carried_checks(profiles))
        partition = self.partition.without(screening.withheld)
        known, notes = _determined_genes(profiles)
        return replace(
            self,
            partition=partition,
            analyses=plan_analyses(partition, self.settings, self.grid.splits),
            discovery=self.measured.of_samples(partition.discovery_samples).with_purified(known),
            screening=screening,
            trained_on=replace(self.trained_on, failed_checks=list(screening.doubts)),
            notes=[*self.notes, *_logged(notes)],
            purification=purification,
            purified_by=model_of(profiles),
        )

    def validation_set(self) -> tuple[Measurements, Screening]:
        """Its samples that pass the checks, purified by the discovery set's reference; and all the checks."""
        samples, screening = self.partition.validation_samples, self.screening
        screening.require_any(samples)
        validation = self.measured.of_samples(samples[~samples.isin(list(screening.withheld))])
        if self.purification is None:
            return validation, screening
        profiles = purify_new(self.purification, validation.values, self.settings.ignore_checks)
        return validation.with_purified(profiles), screening.joined(carried_checks(profiles), "validation ")


def open_study(
    expression: Any,
    samples: Any,
    settings: DiscoverySettings,
    grid: Grid,
    *,
    gene_lengths: Any = None,
    rpkm: Any = None,
    input_scale: str = "linear",
    values: Values = "auto",
    will_purify: bool = False,
) -> Study:
    """Any mistake in the input shows here, before the long work."""
    matrix, table = _read(expression, samples, input_scale)
    partition = partition_samples(matrix, table, settings)
    screening, trained_on = _quality_control(matrix, partition, settings.ignore_checks)
    partition = partition.without(screening.withheld)
    matrix, gene_notes = _determined_genes(screening.passing(matrix[partition.table.index]))
    measured = add_rpkm(Measurements(*as_counts(matrix.sort_index(), values)), gene_lengths, rpkm)
    analyses = plan_analyses(partition, settings, grid.splits)
    discovery = measured.of_samples(partition.discovery_samples)
    models, left_out = grid.models(_lacking(measured, settings, will_purify))
    notes = _logged([*partition.notes, *gene_notes, *_grid_notes(measured, models, left_out)])
    return Study(
        settings,
        grid,
        partition,
        analyses,
        measured,
        discovery,
        models,
        left_out,
        screening,
        trained_on,
        notes,
    )


def _read(expression: Any, samples: Any, input_scale: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    # Which column holds the IDs is not known yet, so any cell may help to recognise a transposed matrix.
    cells = {
        cell for _, column in read_table(samples).items() for cell in column.dropna() if not cell.isdecimal()
    }
    matrix = read_profiles(expression, input_scale=input_scale, samples=cells)
    check_size(*matrix.shape, copies=16)
    return matrix, read_sample_table(samples, samples=matrix.columns)


def _quality_control(
    matrix: pd.DataFrame, partition: Partition, ignore: bool
) -> tuple[Screening, TrainingRecord]:
    """The discovery set alone is the QC reference, and both sets are held against it."""
    used = matrix[partition.table.index[partition.discovery | partition.validation]]
    carried = carried_checks(used, ignore=ignore)
    record = TrainingRecord.of(matrix[partition.discovery_samples], carried)
    return carried.with_failed(record.qc_reference.reasons(used)), record


def _determined_genes(profiles: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The purified values of a fit's other genes say more of the prior and the microenvironment."""
    known = determined(profiles)
    if lost := len(profiles) - len(known):
        return known, [f"Left out {count(lost, 'gene')} whose level in the cancer the fit did not determine."]
    return known, []


def _logged(notes: list[str]) -> list[str]:
    for note in notes:
        logger.info("%s", note)
    return notes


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


def _grid_notes(measurements: Measurements, models: list[Model], left_out: dict[Model, str]) -> list[str]:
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
