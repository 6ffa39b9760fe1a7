"""Which samples form the discovery set, and which are kept for the validation.

`patients` holds a number for each sample: its cross-validation group.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Ints
from isopure_pm.data import find_column
from isopure_pm.data.names import count, listing
from isopure_pm.data.samples.copies import cv_groups
from isopure_pm.data.samples.covariates import describe_covariate
from isopure_pm.data.samples.labels import Label, two_classes
from isopure_pm.data.samples.patients import chosen_patients
from isopure_pm.data.vocabulary import categories, category_key
from isopure_pm.discovery.settings import DiscoverySettings
from isopure_pm.errors import InputError
from isopure_pm.stats.splits import hold_out, stream

# Patients of each class.
MIN_DISCOVERY = 5
MIN_VALIDATION = 2
_BATCH_HEADER = re.compile(r"(seq|sequencing)?batch(id|number|no)?")


@dataclass(frozen=True)
class Partition:
    """The labelled samples, sorted by ID so that the files' order does not matter."""

    table: pd.DataFrame
    label: Label
    patients: Ints
    discovery: Bools
    validation: Bools
    batch_column: str | None
    notes: list[str]

    @property
    def discovery_samples(self) -> pd.Index:
        return self.table.index[self.discovery]

    @property
    def validation_samples(self) -> pd.Index:
        return self.table.index[self.validation]

    def without(self, samples: Collection[str]) -> "Partition":
        """The validation set keeps them, so that its table can say why they have no score."""
        return replace(self, discovery=self.discovery & ~self.table.index.isin(list(samples)))


def partition_samples(values: pd.DataFrame, table: pd.DataFrame, settings: DiscoverySettings) -> Partition:
    source = table.attrs["source"]
    label, notes = _read_label(values.columns, table, settings)
    table, labels = table.loc[label.values.index], label.values.to_numpy(dtype=bool)
    taken = [label.name, *(find_column(table, name).name for name in settings.positive_controls)]

    groups = cv_groups(values[table.index], chosen_patients(table, settings.patient, taken))
    patients = groups.to_numpy(dtype=np.int64)
    if groups.nunique() < len(groups):
        notes.append(
            f"{len(groups)} samples are of {groups.nunique()} patients (by ID, or as copies), kept together."
        )
    counts, least = patients_by_class(labels, patients), MIN_DISCOVERY + MIN_VALIDATION
    if min(counts) < least:
        raise InputError(
            f"{source}, column {label.name!r}: {counts[1]} patients are {label.positive!r} and {counts[0]} "
            f"are {label.negative!r}. Discovery with a validation set needs {least} or more of each."
        )

    batch = _batch_column(table, settings.batch, taken)
    validation, how = _validation_set(labels, patients, batch, settings, source)
    discovery = _discovery_set(validation, patients)
    notes.append(f"Discovery set: {discovery.sum()} samples. Validation set: {validation.sum()}, {how}.")
    if (neither := table.index[~discovery & ~validation]).size:
        notes.append(_left_out(neither, "whose patient is also in a validation batch"))
    batch_name = None if batch is None else str(batch.name)
    for name in settings.adjusted_for:
        covariate = find_column(table, name)[discovery]
        notes.append(describe_covariate(covariate, is_category=covariate.name == batch_name))
    return Partition(table, label, patients, discovery, validation, batch_name, notes)


def _read_label(
    samples: pd.Index, table: pd.DataFrame, settings: DiscoverySettings
) -> tuple[Label, list[str]]:
    source, shared = table.attrs["source"], table.index[table.index.isin(samples)].sort_values()
    if shared.empty:
        raise InputError(
            f"{source}: none of its IDs ({', '.join(map(repr, table.index[:3]))}) is a sample of the matrix "
            f"({', '.join(map(repr, samples[:3]))}). Use the same IDs in both."
        )
    column = find_column(table, settings.label).loc[shared]
    label = two_classes(column, positive=settings.positive, negative=settings.negative, source=source)
    absences = {
        "of the matrix not in the sample table": samples.difference(shared),
        "of the sample table not in the matrix": table.index.difference(shared),
        f"with neither class of {label.name!r}": label.left_out,
    }
    return label, [_left_out(names, why) for why, names in absences.items() if len(names)]


def _left_out(samples: Collection[str], why: str) -> str:
    return f"Left out {count(len(samples), 'sample')} {why}: {listing(samples)}."


def _batch_column(table: pd.DataFrame, name: str, taken: Sequence[object]) -> pd.Series | None:
    """The named column; for "auto", the first whose header fits and is not `taken`; for "none", None."""
    if name.lower() == "none":
        return None
    if name.lower() != "auto":
        return find_column(table, name)
    for column in table.columns:
        if column not in taken and _BATCH_HEADER.fullmatch(re.sub(r"[\W_]", "", str(column).lower())):
            return table[column]
    return None


def _validation_set(
    labels: Bools, patients: Ints, batch: pd.Series | None, settings: DiscoverySettings, source: str
) -> tuple[Bools, str]:
    rng = stream(settings.seed, "validation")
    need = f"{MIN_VALIDATION} validation and {MIN_DISCOVERY} discovery patients of each class"
    how = "drawn at random within each class"
    if batch is None and settings.validation_batches:
        raise InputError("Validation batches are named, but no batch column is. Name it with --batch.")
    if batch is not None:
        place, keys = f"{source}, column {batch.name!r}", categories(batch)
        if settings.validation_batches:
            for name in settings.validation_batches:
                if category_key(name) not in set(keys):
                    raise InputError(f"{place}: no batch is {name!r}. The batches are {_listed(batch)}.")
            named = keys.isin([category_key(name) for name in settings.validation_batches]).to_numpy()
            if not _has_enough(named, labels, patients):
                raise InputError(f"{place}: those batches do not leave {need}. Name others.")
            return named, f"{batch.name} {_listed(batch[named])}"
        codes = pd.factorize(keys, sort=True)[0]
        chosen = _hold_out_batches(labels, patients, codes, settings.validation_share, rng)
        if chosen is not None:
            return chosen, f"{batch.name} {_listed(batch[chosen])}"
        if codes.max() > 0:
            raise InputError(
                f"{place}: no choice of whole batches leaves {need}. If the batches follow the label, a "
                "signature may only learn the batch. Pass --batch none to draw the validation set at random."
            )
        how += f", as {batch.name!r} names no second batch"
    drawn = hold_out(labels, patients, settings.validation_share, rng, MIN_VALIDATION)
    if not _has_enough(drawn, labels, patients):
        raise InputError(
            f"A validation share of {settings.validation_share} does not leave {need}. Lower it."
        )
    return drawn, how


def _listed(batch: pd.Series) -> str:
    names = np.unique(batch.dropna().astype(str).str.strip())
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")


def _hold_out_batches(
    labels: Bools, patients: Ints, batches: Ints, share: float, rng: np.random.Generator
) -> Bools | None:
    """Whole batches, near `share` of the samples and the cohort's class balance. Batch −1 is unknown."""
    sizes = np.bincount(batches[batches >= 0])
    best, least = None, np.inf
    for _ in range(200):
        order = rng.permutation(len(sizes))
        enough = int(np.searchsorted(np.cumsum(sizes[order]), share * len(labels))) + 1
        for taken in range(max(enough - 1, 1), enough + 2):
            validation = np.isin(batches, order[:taken])
            if _has_enough(validation, labels, patients):
                unusable = 1 - validation.mean() - _discovery_set(validation, patients).mean()
                imbalance = abs(labels[validation].mean() - labels.mean())
                cost = abs(validation.mean() - share) + imbalance / 2 + unusable
                if cost < least:
                    best, least = validation, cost
    return best


def _has_enough(validation: Bools, labels: Bools, patients: Ints) -> bool:
    discovery = _discovery_set(validation, patients)
    return (
        min(patients_by_class(labels[validation], patients[validation])) >= MIN_VALIDATION
        and min(patients_by_class(labels[discovery], patients[discovery])) >= MIN_DISCOVERY
    )


def _discovery_set(validation: Bools, patients: Ints) -> Bools:
    """The samples whose patient has none in the validation set."""
    return ~np.isin(patients, patients[validation])


def patients_by_class(labels: Bools, patients: Ints) -> tuple[int, int]:
    """How many patients have a negative sample, and how many a positive one."""
    return len(np.unique(patients[~labels])), len(np.unique(patients[labels]))
