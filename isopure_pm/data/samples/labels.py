"""A label from a column of a sample table, as people type it: two classes, several groups or a number."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

import pandas as pd

from isopure_pm.data.samples.covariates import holds_numbers, numbers_are_names
from isopure_pm.data.samples.table import numbers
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

_MOST_GROUPS = 12
# Whole numbers are codes of groups if there are at most so many, and the typical one has so many samples.
_MOST_CODES, _FEWEST_OF_A_CODE = 6, 3
_IN_WORDS = {"groups": "groups", "number": "a number"}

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


class _Cells:
    """A column's known cells, in groups of spellings that mean the same."""

    def __init__(self, column: pd.Series, source: str, *asked: Classes) -> None:
        self.place = f"{source}, column {column.name!r}"
        wanted = {category_key(name) for classes in asked for name in _listed(classes)}
        lone = categories(column).nunique() == 1
        keys = categories(column, {MISSING_OR_CLASS} if lone or MISSING_OR_CLASS in wanted else ())
        typed, self.keys = column[keys.notna()].astype(str).str.strip(), keys.dropna()
        self.groups = _merge_spellings(set(self.keys))
        self.spelling = {
            key: typed[self.keys.isin(group).to_numpy()].mode().iloc[0]
            for group in self.groups
            for key in group
        }
        self.tally = self.keys.map(self.spelling).value_counts()
        self.found = ", ".join(f"{name!r} ({n})" for name, n in self.tally.head(8).items()) or "no values"
        self.found += ", ..." if len(self.tally) > 8 else ""

    def named(self, classes: Classes) -> set[str]:
        chosen: set[str] = set()
        for name in _listed(classes):
            matches = [group for group in self.groups if category_key(name) in group]
            if not matches:
                raise InputError(f"{self.place}: no sample is {name!r}. The column has {self.found}.")
            chosen |= matches[0]
        return chosen

    def name(self, keys: set[str]) -> str:
        return " or ".join(sorted({self.spelling[key] for key in keys}))


def two_classes(
    column: pd.Series, *, positive: Classes = None, negative: Classes = None, source: str = "the sample table"
) -> Label:
    """Read a column with two classes, or take two out of more by naming `positive` and `negative`.

    Unless named, the positive class is the one that does not read as a baseline (control, no, non-...),
    or else the one that reads as a case (cancer, affected), or else the later by number or alphabet.
    """
    cells = _Cells(column, source, positive, negative)
    place, keys, groups, found = cells.place, cells.keys, cells.groups, cells.found
    ones, zeros = cells.named(positive), cells.named(negative)
    if both := ones & zeros:
        raise InputError(f"{place}: {cells.spelling[min(both)]!r} is named as both classes. Choose one.")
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
    left_out = [str(sample) for sample in column.index[~column.index.isin(values.index)]]
    return Label(str(column.name), values, cells.name(ones), cells.name(zeros), left_out)


def groups_or_number(
    column: pd.Series, read_as: str, source: str, *, positive: Classes = None, negative: Classes = None
) -> tuple[pd.Series, list[str]]:
    """Floats, or categories with the baseline first; and a note on how numbers were read.

    Among several groups, `positive` alone is set against all the rest, and `negative` alone is the baseline.
    """
    if read_as not in ("auto", "groups", "number"):
        raise InputError(f"--label-as is {read_as!r}. Give auto, groups or number.")
    cells = _Cells(column, source, positive, negative)
    ones, zeros, notes = cells.named(positive), cells.named(negative), []
    if read_as == "number" and (ones or zeros):
        raise InputError("--positive and --negative name groups, so they do not go with --label-as number.")
    if read_as == "auto" and not (ones or zeros) and len(cells.groups) > 2 and holds_numbers(cells.keys):
        few = len(cells.groups) <= _MOST_CODES and cells.tally.median() >= _FEWEST_OF_A_CODE
        coded = (few and cells.keys.str.fullmatch(r"[+-]?\d+").all()) or numbers_are_names(column)
        read_as, other = ("groups", "number") if coded else ("number", "groups")
        notes.append(
            f"The label {column.name!r} is read as {_IN_WORDS[read_as]}; --label-as {other} changes that."
        )
    if read_as == "number":
        return numbers(column.loc[cells.keys.index]).astype(float).reindex(column.index).rename(
            column.name
        ), notes

    rest = sorted((group for group in cells.groups if not group & (ones | zeros)), key=_baseline_order)
    if ones and rest and not zeros:
        negative = [min(group) for group in rest]
    if ones or not rest or len(cells.groups) <= 2:
        two = two_classes(column, positive=positive, negative=negative, source=source)
        names, values = (
            [two.negative, two.positive],
            two.values.map({True: two.positive, False: two.negative}),
        )
    elif len(rest) + bool(zeros) > _MOST_GROUPS:
        raise InputError(
            f"{cells.place}: {len(cells.groups)} groups are more than the {_MOST_GROUPS} allowed: "
            f"{cells.found}. Name two with --positive and --negative. "
            "For a slope, write numbers without their units and pass --label-as number."
        )
    else:
        groups = [zeros, *rest] if zeros else rest
        names = [cells.name(group) for group in groups]
        values = cells.keys.map({key: cells.name(group) for group in groups for key in group})
    return values.reindex(column.index).astype(pd.CategoricalDtype(names)).rename(column.name), notes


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
