"""From a sample table to the groups that are compared: one value for each patient in each group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data import find_column, patients_of
from isopure_pm.data.names import count, listing
from isopure_pm.data.samples.covariates import describe_covariate, encode_covariate
from isopure_pm.data.samples.labels import Classes, Label, two_classes
from isopure_pm.data.vocabulary import categories
from isopure_pm.differential.gene_tests import Groups
from isopure_pm.errors import InputError

FEWEST = 3
"""Patients in a group, pairs, and degrees of freedom."""
_MOST_EXPLAINED = 0.95


@dataclass(frozen=True)
class Question:
    """`isopure_pm.differential` describes these."""

    label: str
    covariates: Sequence[str] = ()
    positive: Classes = None
    negative: Classes = None
    patient: str = "auto"
    hidden_factors: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    label: Label
    covariates: list[str]
    samples: pd.DataFrame
    """By sample: `group`, `patient`, and why it is `left_out`, if it is."""
    weights: pd.DataFrame
    """Compared value × sample: a patient's samples in one group are averaged."""
    groups: Groups
    notes: list[str]


def read_design(sheet: pd.DataFrame, samples: pd.Index, question: Question, failed: dict[str, str]) -> Design:
    """`failed` has the samples that are to be left out, with the reason."""
    source = sheet.attrs.get("source", "The sample table")
    listed, sheet = samples.isin(sheet.index), sheet.reindex(samples)
    sheet.attrs["source"] = source
    classes = {"positive": question.positive, "negative": question.negative}
    label = two_classes(find_column(sheet, question.label), source=source, **classes)
    columns = {
        str(column.name): column for column in (find_column(sheet, name) for name in question.covariates)
    }

    left_out = pd.Series(failed, dtype=object).reindex(samples)

    def leave_out(which: object, why: str) -> None:
        left_out.loc[left_out.isna() & which] = why

    leave_out(~listed, "not in the sample table")
    leave_out(~samples.isin(label.values.index), f"in neither group of {label.name!r}")
    for name, column in columns.items():
        leave_out(categories(column).isna(), f"no value for {name!r}")
    side, patients = label.values.reindex(samples, fill_value=False), _patients(sheet, question.patient)
    paired, unusable, why = _pairing(patients[left_out.isna()], side[left_out.isna()])
    leave_out(samples.isin(unusable), why)

    used = samples[left_out.isna()]
    notes = [
        f"Left out {count(len(names), 'sample')} ({listing(names)}): {reason}."
        for reason, names in left_out.groupby(left_out, sort=False).groups.items()
    ]
    units = pd.MultiIndex.from_arrays([side[used], patients[used]])
    codes, distinct = units.factorize(sort=True)
    positive = np.array([is_positive for is_positive, _ in distinct], dtype=float)
    _require_enough(label, positive, notes)
    weights = np.zeros((len(distinct), len(samples)))
    weights[codes, samples.get_indexer(used)] = 1 / np.bincount(codes)[codes]
    if len(distinct) < len(used):
        repeated = patients[used][units.duplicated()].unique()
        notes.append(f"A patient's samples in one group were averaged, for {listing(repeated)}.")
    pairs = np.arange(len(distinct)).reshape(2, -1) if paired else None

    encoded = {
        name: weights[:, left_out.isna()] @ encode_covariate(column[used], source)
        for name, column in columns.items()
    }
    notes += [describe_covariate(column[used]) for column in columns.values()]
    covariates = _adjustment(encoded, positive, label.name, paired, notes)
    names = side.map({True: label.positive, False: label.negative}).where(samples.isin(label.values.index))
    return Design(
        label,
        list(columns),
        pd.DataFrame({"group": names, "patient": patients, "left_out": left_out}).rename_axis("sample"),
        pd.DataFrame(weights, [patient for _, patient in distinct], samples),
        Groups(positive, covariates, pairs, question.hidden_factors),
        notes,
    )


def _patients(sheet: pd.DataFrame, column: str) -> pd.Series:
    if column.lower() == "none":
        return sheet.index.to_series()
    return patients_of(sheet.index, sheet, column=None if column.lower() == "auto" else column)


def _pairing(patients: pd.Series, side: pd.Series) -> tuple[bool, pd.Index, str]:
    """Whether to compare within patients, the samples that this leaves no place for, and why."""
    negative, positive = set(patients[~side]), set(patients[side])
    both = negative & positive
    if len(both) >= max(FEWEST, min(len(negative), len(positive)) / 2):
        return True, patients.index[~patients.isin(both)], "its patient is not in both groups, as most are"
    in_larger = side == (len(positive) > len(negative))
    why = "its patient is in the other group too, and such pairs are too few to compare by themselves"
    return False, patients.index[patients.isin(both) & in_larger], why


def _require_enough(label: Label, positive: Floats, notes: list[str]) -> None:
    sizes = {label.positive: int(positive.sum()), label.negative: int((1 - positive).sum())}
    if min(sizes.values()) < FEWEST:
        found = " and ".join(f"{name!r} has {size}" for name, size in sizes.items())
        problem = (
            f"Too few samples: each group of {label.name!r} needs at least {FEWEST} patients, and {found}."
        )
        raise InputError(" ".join([problem, *notes]))


def _adjustment(
    encoded: dict[str, Floats], positive: Floats, label: str, paired: bool, notes: list[str]
) -> Floats:
    """An orthogonal basis of the covariates, or a refusal if they leave too little of the label."""
    side = _within(positive[:, None], paired)[:, 0]
    bases = {name: _basis(_within(values, paired)) for name, values in encoded.items()}
    for name in (name for name, basis in bases.items() if not basis.size):
        notes.append(f"Covariate {name!r} does not vary{' within patients' * paired}, so it changes nothing.")
    together = _basis(np.hstack([np.empty((len(side), 0)), *bases.values()]))

    def hides_label(basis: Floats) -> bool:
        return bool(np.sum((side @ basis) ** 2) > _MOST_EXPLAINED * side @ side)

    spare = (len(side) // 2 - 1 if paired else len(side) - 2) - together.shape[1]
    alone = [name for name, basis in bases.items() if hides_label(basis)]
    if together.size and spare < FEWEST and not alone:
        raise InputError(
            f"Too few samples: {len(side)} cannot carry {label!r} and {count(together.shape[1], 'term')} for "
            f"{listing(encoded)}. Adjust for less, or add samples."
        )
    if hides_label(together):
        raise InputError(
            f"The label {label!r} cannot be told from the covariate {listing(alone or encoded)}: knowing "
            "that gives the group of all samples, or nearly all. No test can say which one a gene follows."
        )
    return together * np.sqrt(len(side))


def _within(values: Floats, paired: bool) -> Floats:
    """What is left after the overall mean, or each patient's."""
    blocks = values.reshape(2 if paired else len(values), -1)
    left = (blocks - blocks.mean(axis=0)).reshape(values.shape)
    return np.where(np.abs(left) > 1e-10 * np.abs(values).max(axis=0), left, 0)


def _basis(values: Floats) -> Floats:
    values = values[:, values.any(axis=0)]
    basis, strength, _ = np.linalg.svd(values / np.linalg.norm(values, axis=0), full_matrices=False)
    return basis[:, strength > 1e-7]
