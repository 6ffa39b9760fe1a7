"""Find out from a sample sheet which samples are the normals."""

import re

import pandas as pd

from isopure_pm.arrays import Bools
from isopure_pm.data.names import count, fold, listing, words
from isopure_pm.data.samples.table import find_column
from isopure_pm.data.sources.tcga import barcode
from isopure_pm.data.vocabulary import NO, YES, category_key
from isopure_pm.errors import InputError

_LESION = r"(tumou?r|cancer|carcino|malignan|neoplas|lesion|hcc)"
# These can only mean tissue without cancer, most of them that beside a tumour.
_NORMAL_TISSUE = re.compile(
    r"\b(normals?(?! like)|adj|adjacent|surrounding|neighbou?ring|(un|non ?)(involved|affected))\b"
    rf"|\b(non|no|para|peri|juxta|extra) ?{_LESION}|{_LESION}\w* (free|distant(?! meta)|neighbou?r)"
    rf"|\b(near|beside|around|(next|close|distant|distal|far|away|remote|free) (to|from|of))( the)? {_LESION}"
    r"|\b(surgical|resection|negative|clear) margins?\b|^(nt|ant|nat)$"
)
# A control may be a patient in a trial's other arm.
_NORMAL = re.compile(_NORMAL_TISSUE.pattern + r"|\b(healthy|controls?|ctrl|benign|nat)\b|^n$")
_TUMOR = re.compile(
    r"tumou?r|cancer|carcinoma|sarcoma|malignan|metasta|blastoma|melanoma|lymphoma|glioma|leuka?emia"
    r"|\b(primary|recurrent|case|n?sclc|hcc|crc|pdac|(cc)?rcc|luad|lusc|gbm|tnbc|(e|o|hn)?scc)\b|^t$"
)
_UNSURE = re.compile(r"\b(not|free|para|peri|margins?|border|edge|bed)\b")
_DIAGNOSIS = re.compile(r"[a-z]{0,2}[A-Z][A-Za-z]?[A-Z]{1,5}|.*(oma|OMA)s?\b.*")
_NO_DIAGNOSIS = re.compile(
    r"ab ?norm|\b(high|low|elevated|obese|overweight|yes|wt|ko|kd|with tumou?r)\b"
    r"|treat|drug|therap|mutant|genotype"
)
_TISSUE_HEADING = re.compile(
    r"tissue|sample|specimen|source|^(type|group|condition|definition|diseasestate)$"
)
_GROUP_HEADING = re.compile(_TISSUE_HEADING.pattern + "|diagnos|disease|histolog|patholog|phenotype")
_NO_NORMALS = (
    "No normals were given. Give a table of normals after the tumours, or a sheet that marks them in the "
    "one matrix with --sample-sheet. If you have none, pass --no-normals."
)
_FLAGS = "Name the column with --normal-column, and the normals' value in it with --normal-value."


def find_normals(
    table: pd.DataFrame | None, samples: pd.Index, column: str | None = None, value: str | None = None
) -> tuple[pd.Series, str]:
    """Whether each sample is a normal, by the sheet or else by its barcode, and a sentence on which."""
    coded = normals_by_barcode(samples)
    usable = not (column or value) and coded.notna().all() and coded.nunique() == 2
    if table is not None:
        try:
            return _from_sheet(table, samples, column, value)
        except InputError:
            if not usable:
                raise
    if not usable:
        raise InputError(_NO_NORMALS)
    is_normal = coded.astype(bool)
    return (
        is_normal,
        f"The barcodes mark {count(is_normal.sum(), 'normal')} and {count((~is_normal).sum(), 'tumour')}.",
    )


def normals_by_barcode(samples: pd.Index) -> pd.Series:
    """True for a normal, False for a tumour, NA where the name does not say."""
    parts = (barcode(str(sample)) for sample in samples)
    return pd.Series([own and own.is_normal for own in parts], samples, dtype="boolean")


def known_normals(samples: pd.Index, table: pd.DataFrame) -> Bools:
    """The samples that a barcode, or a column that calls all others tumours, shows to be normal tissue."""
    found = normals_by_barcode(samples).fillna(False).to_numpy(dtype=bool)
    for heading, cells in table.loc[table.index.isin(samples)].items():
        if not _TISSUE_HEADING.search(fold(heading)):
            continue
        labels = cells.dropna().unique()
        normal = [label for label in labels if _NORMAL_TISSUE.search(" ".join(words(label)))]
        rest = [_is_normal(label) for label in {*labels} - {*normal}]
        if normal and (set(rest) == {False} or _beside_a_diagnosis(cells.dropna(), is_named=False).any()):
            found = found | samples.isin(cells.index[cells.isin(normal)])
    return found


def _from_sheet(
    table: pd.DataFrame, samples: pd.Index, column: str | None, value: str | None
) -> tuple[pd.Series, str]:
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
    if not complete and value is None:
        found = {str(cells.name): _beside_a_diagnosis(cells, is_named=bool(column)) for cells in columns}
        complete = {name: mark for name, mark in found.items() if mark.any()}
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
    if "withtumor" in answers.values():  # TCGA's patients are WITH TUMOR or TUMOR FREE at their last visit
        return pd.Series(pd.NA, cells.index, "boolean")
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
    return False if _TUMOR.search(text) and not _UNSURE.search(text) else None


def _beside_a_diagnosis(cells: pd.Series, *, is_named: bool) -> pd.Series:
    """The normals, if one of a column's two values plainly means normal and the other is a diagnosis."""
    texts = cells.map(lambda label: " ".join(words(label)), na_action="ignore").astype(object).fillna("")
    is_normal = texts.map(lambda text: bool(_NORMAL_TISSUE.search(text)) or "healthy" in text).astype(bool)
    others, heading = set(texts[~is_normal]), fold(cells.name)
    if len(others) != 1 or not (other := others.pop()) or _NO_DIAGNOSIS.search(f"{other}|{heading}"):
        return is_normal & False
    is_diagnosis = (
        is_named or _GROUP_HEADING.search(heading) or _DIAGNOSIS.fullmatch(cells[~is_normal].iloc[0])
    )
    return is_normal & bool(is_diagnosis and not _UNSURE.search(other) and _is_normal(other) is not True)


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
