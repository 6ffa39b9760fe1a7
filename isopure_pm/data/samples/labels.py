"""A two-class label from a column of a sample table, as people type it."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

import pandas as pd

from isopure_pm.data.vocabulary import MISSING_OR_CLASS, NEGATIVE, NO, POSITIVE, YES, categories, category_key
from isopure_pm.errors import InputError

# Spellings are merged only where a column has more than two, so "f" is never taken for "false" beside "m".
_SPELLINGS: list[tuple[Set[str], Set[str]]] = [
    (NO, YES),
    ({"female", "f", "woman"}, {"male", "m", "man"}),
    (NEGATIVE, POSITIVE),
    ({"normal", "n"}, {"tumor", "tumour", "t"}),
]
_BASELINES = {"control", "ctrl", "normal", "healthy", "benign", "no", "n", "false", "none", "negative", "neg"}
_BASELINES |= {"-", "absent", "never", "wt", "wild type", "wildtype", "low", "alive", "untreated", "early"}
_CASES = {"case", "cancer", "carcinoma", "tumor", "tumour", "malignant", "disease", "diseased", "affected"}
_CASES |= {"yes", "true", "positive", "pos", "+", "present", "high", "dead", "treated", "responder"}

Classes = str | Sequence[str] | None


@dataclass(frozen=True)
class Label:
    """`values` is True for the positive class, and holds only the samples that have a class."""

    name: str
    values: pd.Series
    positive: str
    negative: str
    left_out: list[str]
    patient_names: pd.Series | None = None


def two_classes(
    column: pd.Series, *, positive: Classes = None, negative: Classes = None, source: str = "the sample table"
) -> Label:
    """Read a column with two classes, or take two out of more by naming `positive` and `negative`.

    Unless named, the positive class is the one that does not read as a baseline (control, no, non-...),
    or else the one that reads as a case (cancer, affected), or else the later by number or alphabet.
    """
    place = f"{source}, column {column.name!r}"
    asked = {category_key(name) for classes in (positive, negative) for name in _listed(classes)}
    lone = categories(column).nunique() == 1
    keys = categories(column, {MISSING_OR_CLASS} if lone or MISSING_OR_CLASS in asked else ())
    typed, keys = column[keys.notna()].astype(str).str.strip(), keys.dropna()
    groups = _merge_spellings(set(keys))
    spelling = {key: typed[keys.isin(group).to_numpy()].mode().iloc[0] for group in groups for key in group}
    tally = keys.map(spelling).value_counts()
    found = ", ".join(f"{name!r} ({count})" for name, count in tally.head(8).items()) or "no values"
    found += ", ..." if len(tally) > 8 else ""

    def named(classes: Classes) -> set[str]:
        chosen: set[str] = set()
        for name in _listed(classes):
            matches = [group for group in groups if category_key(name) in group]
            if not matches:
                raise InputError(f"{place}: no sample is {name!r}. The column has {found}.")
            chosen |= matches[0]
        return chosen

    ones, zeros = named(positive), named(negative)
    if ones & zeros:
        raise InputError(f"{place}: {spelling[min(ones & zeros)]!r} is named as both classes. Choose one.")
    if not (ones and zeros):
        if len(groups) < 2:
            raise InputError(f"{place}: a label needs two classes, but it has {found}. Use another column.")
        if len(groups) > 2:
            raise InputError(
                f"{place}: a label needs two classes, but it has {len(groups)}: {found}. "
                "Correct the cells, or name the classes to compare with --positive and --negative."
            )
        if not ones and not zeros:
            zeros = min(groups, key=_baseline_order)
        ones, zeros = ones or set(keys) - zeros, zeros or set(keys) - ones
        if not (ones and zeros):
            raise InputError(f"{place}: both values are named as one class. Name only one of them.")
    values = keys[keys.isin(ones | zeros)].isin(ones).rename(column.name)
    names = [" or ".join(sorted({spelling[key] for key in side})) for side in (ones, zeros)]
    left_out = [str(sample) for sample in column.index[~column.index.isin(values.index)]]
    return Label(str(column.name), values, names[0], names[1], left_out)


def _listed(classes: Classes) -> Sequence[object]:
    return [] if classes is None else classes if isinstance(classes, list | tuple) else [classes]


def _merge_spellings(keys: set[str]) -> list[set[str]]:
    if len(keys) > 2:
        for first, second in _SPELLINGS:
            if keys <= first | second:
                return [group for group in (keys & first, keys & second) if group]
    return [{key} for key in sorted(keys)]


def _baseline_order(group: set[str]) -> tuple[bool, bool, float, str]:
    key = min(group)
    is_baseline = bool(group & _BASELINES) or key.startswith(("non ", "no ", "not ", "nonrespon", "nonsmok"))
    number = float(key) if re.fullmatch(r"[+-]?\d+(\.\d+)?", key) else 0.0
    return not is_baseline, bool(group & _CASES), number, key
