"""Which samples discover, and which are kept for the validation."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Ints
from isopure_pm.data import find_column
from isopure_pm.data.samples.copies import cv_groups
from isopure_pm.data.samples.covariates import describe_covariate
from isopure_pm.data.samples.labels import Label, two_classes
from isopure_pm.data.vocabulary import categories, category_key
from isopure_pm.discovery import splits
from isopure_pm.discovery.sample_columns import (
    BATCH_HEADER,
    optional_column,
    patient_names,
    source_of,
)
from isopure_pm.discovery.settings import DiscoverySettings
from isopure_pm.errors import InputError
from isopure_pm.stats.splits import hold_out, stream


@dataclass(frozen=True)
class Sides:
    """The labelled samples, sorted by ID so that the files' order does not matter."""

    table: pd.DataFrame
    label: Label
    patients: Ints
    discovery: Bools
    validation: Bools
    batch_column: str | None
    notes: list[str]

    def without(self, samples: Collection[str], *, validation: bool = True) -> "Sides":
        """With `validation` False that side keeps them, so that its table can say why they have no score."""
        kept = ~self.table.index.isin(list(samples))
        return replace(
            self, discovery=self.discovery & kept, validation=self.validation & (kept | (not validation))
        )


def divide(values: pd.DataFrame, table: pd.DataFrame, settings: DiscoverySettings) -> Sides:
    source = source_of(table)
    shared = table.index[table.index.isin(values.columns)].sort_values()
    if shared.empty:
        raise InputError(
            f"{source}: none of its IDs ({', '.join(map(repr, table.index[:3]))}) is a sample of the matrix "
            f"({', '.join(map(repr, values.columns[:3]))}). Use the same IDs in both."
        )
    column = find_column(table, settings.label).loc[shared]
    label = two_classes(column, positive=settings.positive, negative=settings.negative, source=source)
    absences = {
        "of the matrix not in the sample table": values.columns.difference(shared),
        "of the sample table not in the matrix": table.index.difference(shared),
        f"with neither class of {label.name!r}": label.left_out,
    }
    notes = [_left_out(list(names), why) for why, names in absences.items() if len(names)]
    table, labels = table.loc[label.values.index], label.values.to_numpy(dtype=bool)

    taken = [label.name, *(find_column(table, name).name for name in settings.positive_controls)]
    kin = cv_groups(values[table.index], patient_names(table, settings.patient, taken))
    patients = kin.to_numpy(dtype=np.int64)
    if kin.nunique() < len(kin):
        notes.append(
            f"{len(kin)} samples are of {kin.nunique()} patients (by ID, or as copies), kept together."
        )
    counts, least = splits.patients_by_class(labels, patients), splits.MIN_DISCOVERY + splits.MIN_VALIDATION
    if min(counts) < least:
        raise InputError(
            f"{source}, column {label.name!r}: {counts[1]} patients are {label.positive!r} and {counts[0]} "
            f"are {label.negative!r}. Discovery with a validation set needs {least} or more of each."
        )

    batch = optional_column(table, settings.batch, BATCH_HEADER, taken)
    validation, how = _validation_set(labels, patients, batch, settings, source)
    discovery = splits.discovery_side(validation, patients)
    notes.append(f"Discovery set: {discovery.sum()} samples. Validation set: {validation.sum()}, {how}.")
    if (stranded := table.index[~discovery & ~validation]).size:
        notes.append(_left_out(list(stranded), "whose patient is also in a validation batch"))
    batch_name = None if batch is None else str(batch.name)
    for name in settings.adjusted_for:
        covariate = find_column(table, name)[discovery]
        notes.append(describe_covariate(covariate, is_category=covariate.name == batch_name))
    return Sides(table, label, patients, discovery, validation, batch_name, notes)


def _left_out(samples: list[str], why: str) -> str:
    listed = ", ".join(samples[:5]) + (", ..." if len(samples) > 5 else "")
    return f"Left out {len(samples)} sample{'s' * (len(samples) > 1)} {why}: {listed}."


def _validation_set(
    labels: Bools, patients: Ints, batch: pd.Series | None, settings: DiscoverySettings, source: str
) -> tuple[Bools, str]:
    rng = stream(settings.seed, "validation")
    need = f"{splits.MIN_VALIDATION} validation and {splits.MIN_DISCOVERY} discovery patients of each class"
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
            if not splits.is_workable(named, labels, patients):
                raise InputError(f"{place}: those batches do not leave {need}. Name others.")
            return named, f"{batch.name} {_listed(batch[named])}"
        codes = pd.factorize(keys, sort=True)[0]
        chosen = splits.hold_out_batches(labels, patients, codes, settings.validation_share, rng)
        if chosen is not None:
            return chosen, f"{batch.name} {_listed(batch[chosen])}"
        if codes.max() > 0:
            raise InputError(
                f"{place}: no choice of whole batches leaves {need}. If the batches follow the label, a "
                "signature may only learn the batch. Pass --batch none to draw the validation set at random."
            )
        how += f", as {batch.name!r} names no second batch"
    drawn = hold_out(labels, patients, settings.validation_share, rng, splits.MIN_VALIDATION)
    if not splits.is_workable(drawn, labels, patients):
        raise InputError(
            f"A validation share of {settings.validation_share} does not leave {need}. Lower it."
        )
    return drawn, how


def _listed(batch: pd.Series) -> str:
    names = np.unique(batch.dropna().astype(str).str.strip())
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
