"""The analyses that a run makes of the same samples: the label, and its positive and negative controls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data import find_column
from isopure_pm.data.samples.covariates import encode_covariate
from isopure_pm.data.samples.labels import Label, two_classes
from isopure_pm.discovery.partition import MIN_DISCOVERY, Partition, patients_by_class
from isopure_pm.discovery.settings import DiscoverySettings
from isopure_pm.errors import InputError
from isopure_pm.stats.limma import design_matrix
from isopure_pm.stats.splits import hold_out, shuffled, stream

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Outcome:
    """One label on the discovery samples that have it. Workers see nothing of the validation set."""

    columns: Ints
    """Where these samples are in the discovery set's matrices."""
    labels: Bools
    patients: Ints
    covariates: Floats
    quality: Floats | None
    seed: tuple[int, ...]

    def test_samples(self, split: int) -> Bools:
        rng = stream(*self.seed, split, "split")
        return hold_out(self.labels, self.patients, TEST_SHARE, rng)


@dataclass(frozen=True)
class Analysis:
    role: str
    label: Label
    shuffled: bool
    splits: int
    outcome: Outcome
    validation: pd.DataFrame
    """`label` and `patient` of the validation samples that have this label."""


def plan_analyses(partition: Partition, settings: DiscoverySettings, n_splits: int) -> list[Analysis]:
    """The main analysis first, then the controls."""
    source = partition.table.attrs["source"]
    controls = [
        two_classes(find_column(partition.table, name), source=source) for name in settings.positive_controls
    ]
    for name in settings.adjusted_for:
        if find_column(partition.table, name).name == partition.label.name:
            raise InputError(f"{source}: {name!r} is the label, so it cannot be a covariate too.")
    analyses = []
    for number, label in enumerate([partition.label, *controls]):
        for shuffle in range(settings.shuffles + 1):
            role = "negative control" if shuffle else "positive control" if number else "main"
            count = n_splits if role == "main" else min(n_splits, settings.control_splits)
            is_shuffled = shuffle > 0 or (role == "main" and settings.shuffle_labels)
            outcome, validation = _outcome(
                partition, label, settings, (settings.seed, number, shuffle), is_shuffled
            )
            analyses.append(Analysis(role, label, is_shuffled, count, outcome, validation))
    return analyses


def _outcome(
    partition: Partition, label: Label, settings: DiscoverySettings, seed: tuple[int, ...], shuffle: bool
) -> tuple[Outcome, pd.DataFrame]:
    source, samples = partition.table.attrs["source"], partition.table.index
    known = samples.isin(label.values.index)
    labels = samples.isin(label.values.index[label.values.to_numpy(dtype=bool)])
    discovery, validation = partition.discovery & known, partition.validation & known
    if min(patients_by_class(labels[discovery], partition.patients[discovery])) < MIN_DISCOVERY:
        raise InputError(
            f"{source}, column {label.name!r}: a label or a control needs {MIN_DISCOVERY} patients "
            "of each class who are in the discovery set and pass the checks. Use another column."
        )
    table = partition.table[discovery]
    named = [find_column(table, name) for name in settings.covariates]
    blocks = [
        encode_covariate(column, source, is_category=column.name == partition.batch_column)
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
        for name, members in (("discovery", discovery), ("validation", validation)):
            labels[members] = shuffled(labels[members], partition.patients[members], stream(*seed, name))
    # Renumbered, so that nothing in the outcome depends on the validation samples.
    patients = np.unique(partition.patients[discovery], return_inverse=True)[1]
    outcome = Outcome(
        np.flatnonzero(known[partition.discovery]), labels[discovery], patients, covariates, quality, seed
    )
    return outcome, pd.DataFrame({"label": labels, "patient": partition.patients}, samples)[validation]
