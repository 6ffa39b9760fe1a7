"""Find out from a sample sheet which samples are the normals."""

import re

import pandas as pd

from isopure_pm.data.names import count, fold, listing, words
from isopure_pm.data.samples.table import find_column
from isopure_pm.data.vocabulary import NO, YES, category_key
from isopure_pm.errors import InputError

_NORMAL = re.compile(
    r"\b(normals?(?! like)|healthy|controls?|ctrl|benign|adjacent|nat)\b"
    r"|\bnon ?(tumou?r|cancer|malignant|neoplas)|^n$"
)
_TUMOR = re.compile(r"tumou?r|cancer|carcinoma|sarcoma|malignan|metasta|\b(primary|recurrent|case)\b|^t$")
_FLAGS = "Name the column with --normal-column, and the normals' value in it with --normal-value."


def find_normals(
    table: pd.DataFrame, samples: pd.Index, column: str | None = None, value: str | None = None
) -> tuple[pd.Series, str]:
    """Whether each sample is a normal, and a sentence on how that was decided."""
    source = table.attrs["source"]
    if len(absent := samples[~samples.isin(table.index)]):
        raise InputError(
            f"{source} has no row for {count(len(absent), 'sample')} of the matrix: {listing(absent)}. "
            "Add them to the sheet, or remove them from the matrix."
        )
    table = table.loc[samples]
    columns = [find_column(table, column)] if column else [cells for _, cells in table.items()]
    marks = {str(cells.name): _marks(cells, value) for cells in columns}
    telling = {name: mark for name, mark in marks.items() if mark.eq(True).any() and mark.eq(False).any()}
    complete = {name: mark.astype(bool) for name, mark in telling.items() if mark.notna().all()}
    if len({tuple(mark) for mark in complete.values()}) > 1:
        raise InputError(f"{source}: the columns {listing(complete)} disagree on the normals. {_FLAGS}")
    if not complete:
        raise InputError(_why_not(table, columns, marks, value))
    name, is_normal = next(iter(complete.items()))
    cells = find_column(table, name)
    return is_normal, (
        f"{source}: the column {name!r} marks {count(is_normal.sum(), 'normal')} "
        f"({listing(cells[is_normal].unique())}) and {count((~is_normal).sum(), 'tumour')} "
        f"({listing(cells[~is_normal].unique())})."
    )


def _marks(cells: pd.Series, value: str | None) -> pd.Series:
    """True for a normal, False for a tumour, NA where the cell does not say."""
    if value is not None:
        return cells.map(lambda label: _key(label) == _key(value), na_action="ignore").astype("boolean")
    heading = fold(cells.name).removeprefix("is")
    labels = cells.dropna().unique()
    answers = {label: _key(label) for label in labels}
    # T and N are tumour and normal, not true and no.
    yes_or_no = set(answers.values()) <= YES | NO and set(answers.values()) != {"t", "n"}
    if yes_or_no and heading in ("normal", "tumor", "tumour", "cancer"):
        meaning = {label: (answers[label] in YES) == (heading == "normal") for label in labels}
        return cells.map(meaning).astype("boolean")
    return cells.map({label: _is_normal(label) for label in labels}).astype("boolean")


def _key(label: str) -> str:
    return category_key(label).replace(" ", "")


def _is_normal(label: str) -> bool | None:
    text = " ".join(words(label))
    if _NORMAL.search(text):
        return True
    return False if _TUMOR.search(text) and not re.search(r"\b(no|not|free|para|peri)\b", text) else None


def _why_not(
    table: pd.DataFrame, columns: list[pd.Series], marks: dict[str, pd.Series], value: str | None
) -> str:
    source = table.attrs["source"]
    for cells in sorted(columns, key=lambda cells: marks[str(cells.name)].isna().sum()):
        mark = marks[str(cells.name)]
        if mark.eq(True).any() and mark.isna().any():
            sample = mark.index[mark.isna()][0]
            found = "has no value" if pd.isna(cells[sample]) else f"is {cells[sample]!r}"
            return (
                f"{source}, column {cells.name!r}: sample {sample!r} {found}, which marks neither a tumour "
                "nor a normal. Correct it, or give the normals' value with --normal-value."
            )
    if all(cells.isna().all() for cells in columns):
        empty = (
            f"column {columns[0].name!r} is empty" if len(columns) == 1 else "it holds only the samples' IDs"
        )
        return f"{source}: {empty}. Add a column that says 'normal' or 'tumor' for each sample."
    if len(columns) == 1:
        return (
            f"{source}, column {columns[0].name!r}: its values ({listing(columns[0].dropna().unique(), 10)}) "
            f"do not mark some samples as {value or 'normal'!r} and the rest as tumours. {_FLAGS}"
        )
    return f"{source}: none of its columns ({listing(table.columns, 20)}) marks the normals. {_FLAGS}"
