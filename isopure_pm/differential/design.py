"""From a sample table to the design and its contrasts. A patient counts once at each value of the label."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data import find_column
from isopure_pm.data.names import count, listing
from isopure_pm.data.samples.covariates import describe_covariate, encode_covariate
from isopure_pm.data.samples.labels import Classes, groups_or_number
from isopure_pm.data.samples.patients import chosen_patients
from isopure_pm.data.vocabulary import categories
from isopure_pm.errors import InputError

FEWEST = 3
"""Patients in a group, pairs, and degrees of freedom."""
_MOST_EXPLAINED = 0.95


@dataclass(frozen=True, eq=False)
class Contrast:
    """One group against another, or the slope along a number."""

    weights: Floats
    """On the label's terms."""
    coding: Floats
    """By sample: ±0.5 in the two groups and 0 in others; or the number, centred, with a range of 1."""
    average: Floats
    """By sample: weights for a mean in which both groups count alike.

    With the higher of the two means, a non-tumour gene that one group misfits would count as the cancer's.
    """
    groups: tuple[str, str] | None = None
    """The group in which “up” is higher, and the other."""
    span: float = 1.0
    """A step of 1 in `coding`, in the label's unit."""


@dataclass(frozen=True, eq=False)
class Comparison:
    label: Floats
    """sample × term, centred: the number, or an indicator for each group but the first."""
    contrasts: list[Contrast]
    covariates: Floats
    """sample × covariate, centred, each with an SD of 1."""
    differences: Floats | None
    """row × sample: orthonormal differences within patients, if the test is within them."""
    smallest_group: float
    """Its patients; for a number, half of all."""

    def within(self, values: Floats) -> Floats:
        """From samples, on the last axis, to the rows that are tested."""
        return values if self.differences is None else np.tensordot(values, self.differences, (-1, 1))

    def by_sample(self, weights: Floats) -> Floats:
        """Weights on those rows, as weights on the samples."""
        return weights if self.differences is None else weights @ self.differences

    def design_matrix(self) -> Floats:
        """row × column, for a plain linear model. The label's terms are last."""
        intercept = np.ones((len(self.label), int(self.differences is None)))
        return self.within(np.hstack([intercept, self.covariates, self.label]).T).T

    def estimator(self, contrast: Contrast) -> Floats:
        """By row: the weights that give a contrast in that model."""
        return contrast.weights @ np.linalg.pinv(self.design_matrix())[-len(contrast.weights) :]


@dataclass(frozen=True)
class DifferentialSettings:
    """`isopure_pm.differential` describes these."""

    label: str
    covariates: Sequence[str] = ()
    positive: Classes = None
    negative: Classes = None
    patient: str = "auto"
    hidden_factors: bool = True
    label_as: str = "auto"
    fdr: float = 0.05

    def __post_init__(self) -> None:
        if not 0 < self.fdr < 1:
            raise InputError(f"--fdr is {self.fdr:g}. Give a fraction between 0 and 1, such as 0.05.")


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    label: pd.Series
    """By compared value: a number, or a category, of which the first is the baseline."""
    covariates: list[str]
    samples: pd.DataFrame
    """By sample: its `group` or its number's `value`, its `patient`, and why it is `left_out`, if it is."""
    weights: pd.DataFrame
    """Compared value, by its patient, × sample: a patient's samples with one label are averaged."""
    comparison: Comparison
    notes: list[str]


def read_design(
    sheet: pd.DataFrame, samples: pd.Index, settings: DifferentialSettings, failed: dict[str, str]
) -> Design:
    """`failed` has the samples that are to be left out, with the reason."""
    source = sheet.attrs.get("source", "The sample table")
    listed, sheet = samples.isin(sheet.index), sheet.reindex(samples)
    sheet.attrs["source"] = source
    classes = {"positive": settings.positive, "negative": settings.negative}
    label, notes = groups_or_number(find_column(sheet, settings.label), settings.label_as, source, **classes)
    is_number, patients = label.dtype.kind == "f", chosen_patients(sheet, settings.patient, [label.name])
    columns = {
        str(column.name): column for column in (find_column(sheet, name) for name in settings.covariates)
    }

    left_out = _reasons_to_leave_out(label, columns, listed, failed)
    kept = label if is_number else _without_small_groups(label, patients, left_out.isna(), settings)
    left_out = left_out.mask(left_out.isna() & kept.isna(), f"its group has fewer than {FEWEST} patients")
    usable = left_out.isna()
    paired, unusable, why = (_repeats if is_number else _pairing)(patients[usable], kept[usable])
    left_out[samples.isin(unusable)] = why
    notes += [
        f"Left out {count(len(names), 'sample')} ({listing(names)}): {reason}."
        for reason, names in left_out.groupby(left_out, sort=False).groups.items()
    ]

    used = samples[left_out.isna()]
    _require_enough(patients[used], kept[used], notes)
    weights, first = _patient_means(patients[used], kept[used], paired, notes)
    compared = pd.Series(weights @ kept[used], name=label.name) if is_number else kept[first]
    compared = compared.reset_index(drop=True)

    terms, contrasts = _slope(compared) if is_number else _contrasts(compared, settings.negative is not None)
    differences = _differences(patients[first]) if paired else None
    encoded = {name: weights @ encode_covariate(column[used], source) for name, column in columns.items()}
    notes += [describe_covariate(column[used]) for column in columns.values()]
    covariates = _adjustment(encoded, terms, str(label.name), differences, notes)
    smallest = len(compared) / 2 if is_number else compared.value_counts().min()
    described = {"value": label} if is_number else {"group": label.astype(object)}
    return Design(
        compared,
        list(columns),
        pd.DataFrame(described | {"patient": patients, "left_out": left_out}).rename_axis("sample"),
        pd.DataFrame(weights, patients[first].to_numpy(), used).reindex(columns=samples, fill_value=0.0),
        Comparison(terms, contrasts, covariates, differences, smallest),
        notes,
    )


def _reasons_to_leave_out(
    label: pd.Series, covariates: dict[str, pd.Series], listed: Bools, failed: dict[str, str]
) -> pd.Series:
    """By sample, the first reason that applies, if any."""
    is_two = label.dtype.kind != "f" and len(label.cat.categories) == 2
    lacking = {
        "not in the sample table": ~listed,
        f"{'in neither group of' if is_two else 'no value for'} {label.name!r}": label.isna(),
    }
    reasons = pd.Series(failed, dtype=object).reindex(label.index)
    for name, column in covariates.items():
        lacking.setdefault(f"no value for {name!r}", categories(column).isna())
    for why, which in lacking.items():
        reasons[reasons.isna() & which] = why
    return reasons


def _without_small_groups(
    groups: pd.Series, patients: pd.Series, usable: pd.Series, settings: DifferentialSettings
) -> pd.Series:
    """They stay, to be refused later, if dropping them leaves no comparison or not the baseline asked for."""
    sizes = _sizes(patients[usable], groups[usable])
    small = sizes.index[sizes < FEWEST]
    if len(sizes) - len(small) >= 2 and (settings.negative is None or sizes.index[0] not in small):
        return groups.cat.remove_categories(small)
    return groups


def _patient_means(
    patients: pd.Series, label: pd.Series, paired: bool, notes: list[str]
) -> tuple[Floats, pd.Index]:
    """Compared value × sample weights that average a patient's samples, and each value's first sample."""
    is_number = label.dtype.kind == "f"
    units = pd.DataFrame({"label": label if paired or not is_number else 0, "patient": patients})
    codes = units.groupby(["label", "patient"], observed=True).ngroup().to_numpy()
    first = label.index[np.unique(codes, return_index=True)[1]]
    weights = np.zeros((len(first), len(label)))
    weights[codes, np.arange(len(label))] = 1 / np.bincount(codes)[codes]
    if len(first) < len(label):
        repeated, where = patients[units.duplicated()].unique(), "" if is_number else " in one group"
        notes.append(f"A patient's samples{where} were averaged, for {listing(repeated)}.")
    return weights, first


def _sizes(patients: pd.Series, groups: pd.Series) -> pd.Series:
    return patients.groupby(groups, observed=False).nunique()


def _pairing(patients: pd.Series, groups: pd.Series) -> tuple[bool, pd.Index, str]:
    """Whether to compare within patients, the samples that this leaves no place for, and why."""
    sizes, is_shared = _sizes(patients, groups), groups.groupby(patients).transform("nunique") > 1
    # The largest group may have many patients to spare, so it is held to the size of the next.
    needed = np.maximum(np.minimum(sizes, sizes.nlargest(2).min()) / 2, FEWEST)
    if (_sizes(patients[is_shared], groups[is_shared]) >= needed).all():
        return True, patients.index[~is_shared], "its patient is in only one group, unlike most"
    rank = groups.map(sizes[::-1].rank(method="first")).astype(float)
    why = "its patient is in a smaller group too, and such pairs are too few to compare by themselves"
    return False, patients.index[rank > rank.groupby(patients).transform("min")], why


def _repeats(patients: pd.Series, number: pd.Series) -> tuple[bool, pd.Index, str]:
    """Likewise for a number. If too few patients have several, each one's samples are averaged."""
    varies = number.groupby(patients).transform("nunique") > 1
    paired = patients[varies].nunique() >= max(FEWEST, patients.nunique() / 2)
    return paired, patients.index[~varies & paired], "its patient has only one value, unlike most"


def _require_enough(patients: pd.Series, label: pd.Series, notes: list[str]) -> None:
    if label.dtype.kind == "f":
        # One or two patients who differ from all others would decide a slope by themselves.
        usual = label == next(iter(label.mode()), np.nan)
        if patients.nunique() >= 2 * FEWEST and patients[~usual].nunique() >= FEWEST:
            return
        problem = (
            f"a slope along {label.name!r} needs {2 * FEWEST} patients, {FEWEST} of them away from its most "
            f"common value, and there are {patients.nunique()} and {patients[~usual].nunique()}."
        )
    elif (sizes := _sizes(patients, label)).min() < FEWEST:
        found = " and ".join(f"{name!r} has {size}" for name, size in sizes[::-1].items())
        problem = f"each group of {label.name!r} needs at least {FEWEST} patients, and {found}."
        problem += " Name two groups with --positive and --negative." * (len(sizes) > 2)
    else:
        return
    raise InputError(" ".join(["Too few samples:", problem, *notes]))


def _slope(number: pd.Series) -> tuple[Floats, list[Contrast]]:
    span = float(np.ptp(number)) or 1.0
    coding = (number - number.mean()).to_numpy() / span
    return coding[:, None], [Contrast(np.ones(1), coding, np.full(len(coding), 1 / len(coding)), span=span)]


def _contrasts(groups: pd.Series, has_baseline: bool) -> tuple[Floats, list[Contrast]]:
    """Each group against each earlier one; or, if the user named a baseline, against that alone."""
    names, member = groups.cat.categories, pd.get_dummies(groups).to_numpy(dtype=float)
    each, mean = np.eye(len(names))[:, 1:], member / member.sum(axis=0)
    contrasts = [
        Contrast(
            each[up] - each[down],
            (member[:, up] - member[:, down]) / 2,
            (mean[:, up] + mean[:, down]) / 2,
            (names[up], names[down]),
        )
        for down, up in combinations(range(len(names)), 2)
        if down == 0 or not has_baseline
    ]
    return member[:, 1:] - 1 / len(names), contrasts


def _differences(patients: pd.Series) -> Floats:
    each = np.eye(len(patients))
    return np.vstack([helmert(len(own)) @ each[own] for own in patients.groupby(patients).indices.values()])


def _adjustment(
    encoded: dict[str, Floats], terms: Floats, label: str, differences: Floats | None, notes: list[str]
) -> Floats:
    """An orthogonal basis of the covariates, or a refusal if they leave too little of the label."""
    paired, label_basis = differences is not None, _basis(terms, differences)
    if label_basis.shape[1] < terms.shape[1]:
        raise InputError(
            f"Some values of {label!r} cannot be compared within the same patients. Compare two groups with "
            "--positive and --negative, or pass --patient none."
        )
    bases = {name: _basis(values, differences) for name, values in encoded.items()}
    for name in (name for name, basis in bases.items() if not basis.size):
        notes.append(f"Covariate {name!r} does not vary{' within patients' * paired}, so it changes nothing.")
    together = _basis(np.hstack([np.empty((len(terms), 0)), *bases.values()]), differences)

    def hides_label(basis: Floats) -> bool:
        return bool(basis.size and np.linalg.norm(label_basis.T @ basis, 2) ** 2 > _MOST_EXPLAINED)

    rows = len(terms) - 1 if differences is None else len(differences)
    alone = [name for name, basis in bases.items() if hides_label(basis)]
    if together.size and rows - terms.shape[1] - together.shape[1] < FEWEST and not alone:
        raise InputError(
            f"Too few samples: {len(terms)} cannot carry {label!r} and {count(together.shape[1], 'term')} "
            f"for {listing(encoded)}. Adjust for less, or add samples."
        )
    if hides_label(together):
        raise InputError(
            f"The label {label!r} cannot be told from the covariate {listing(alone or encoded)}: knowing "
            "that gives the label or one of its groups, or nearly. No test can say which one a gene follows."
        )
    return together * np.sqrt(len(terms))


def _basis(values: Floats, differences: Floats | None) -> Floats:
    """Of what is left after the overall mean, or each patient's."""
    left = values - values.mean(axis=0) if differences is None else differences.T @ (differences @ values)
    left = left[:, (np.abs(left) > 1e-10 * np.abs(values).max(axis=0)).any(axis=0)]
    basis, strength, _ = np.linalg.svd(left / np.linalg.norm(left, axis=0), full_matrices=False)
    return basis[:, strength > 1e-7]
