"""The questions that a run asks of the same samples: the label, and its positive and negative controls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data import find_column
from isopure_pm.data.samples.covariates import encode_covariate
from isopure_pm.data.samples.labels import Label, two_classes
from isopure_pm.discovery import splits
from isopure_pm.discovery.sample_columns import source_of
from isopure_pm.discovery.settings import DiscoverySettings
from isopure_pm.discovery.validation_set import Sides
from isopure_pm.errors import InputError
from isopure_pm.stats.linear import design_matrix
from isopure_pm.stats.splits import hold_out, shuffled, stream


@dataclass(frozen=True)
class Outcome:
    """One label on the discovery samples that have it. Workers see nothing of the validation set."""

    columns: Ints
    """Where these samples are in the study's matrices."""
    labels: Bools
    patients: Ints
    covariates: Floats
    quality: Floats | None
    seed: tuple[int, ...]

    def test_samples(self, split: int) -> Bools:
        rng = stream(*self.seed, split, "split")
        return hold_out(self.labels, self.patients, splits.TEST_SHARE, rng)


@dataclass(frozen=True)
class Analysis:
    role: str
    label: Label
    shuffled: bool
    splits: int
    outcome: Outcome
    validation: pd.DataFrame
    """`label` and `patient` of the validation samples that have this label."""


def plan_analyses(sides: Sides, settings: DiscoverySettings, n_splits: int) -> list[Analysis]:
    """The main analysis first, then the controls."""
    source = source_of(sides.table)
    controls = [
        two_classes(find_column(sides.table, name), source=source) for name in settings.positive_controls
    ]
    for name in settings.adjusted_for:
        if find_column(sides.table, name).name == sides.label.name:
            raise InputError(f"{source}: {name!r} is the label, so it cannot be a covariate too.")
    analyses = []
    for number, label in enumerate([sides.label, *controls]):
        for shuffle in range(settings.shuffles + 1):
            role = "negative control" if shuffle else "positive control" if number else "main"
            count = n_splits if role == "main" else min(n_splits, settings.control_splits)
            mixed = shuffle > 0 or (role == "main" and settings.shuffle_labels)
            outcome, validation = _outcome(sides, label, settings, (settings.seed, number, shuffle), mixed)
            analyses.append(Analysis(role, label, mixed, count, outcome, validation))
    return analyses


def _outcome(
    sides: Sides, label: Label, settings: DiscoverySettings, seed: tuple[int, ...], shuffle: bool
) -> tuple[Outcome, pd.DataFrame]:
    source, samples = source_of(sides.table), sides.table.index
    known = samples.isin(label.values.index)
    labels = samples.isin(label.values.index[label.values.to_numpy(dtype=bool)])
    discovery, validation = sides.discovery & known, sides.validation & known
    if min(splits.patients_by_class(labels[discovery], sides.patients[discovery])) < splits.MIN_DISCOVERY:
        raise InputError(
            f"{source}, column {label.name!r}: a label or a control needs {splits.MIN_DISCOVERY} patients "
            "of each class who are in the discovery set and pass the checks. Use another column."
        )
    table = sides.table[discovery]
    named = [find_column(table, name) for name in settings.covariates]
    blocks = [
        encode_covariate(column, source, is_category=column.name == sides.batch_column)
        for column in named
        if column.name != label.name
    ]
    covariates = np.column_stack([np.empty((len(table), 0)), *blocks])
    quality = (
        None if settings.quality is None else encode_covariate(find_column(table, settings.quality), source)
    )
    try:
        adjusted = covariates if quality is None else np.column_stack([covariates, quality])
        design_matrix(adjusted, labels[discovery].astype(float))
    except ValueError as error:
        raise InputError(f"{source}, column {label.name!r}: {error}. Adjust for fewer columns.") from None
    if shuffle:
        for name, side in (("discovery", discovery), ("validation", validation)):
            labels[side] = shuffled(labels[side], sides.patients[side], stream(*seed, name))
    # Renumbered, so that nothing in the outcome depends on the validation samples.
    patients = np.unique(sides.patients[discovery], return_inverse=True)[1]
    outcome = Outcome(
        np.flatnonzero(known[sides.discovery]), labels[discovery], patients, covariates, quality, seed
    )
    return outcome, pd.DataFrame({"label": labels, "patient": sides.patients}, samples)[validation]
