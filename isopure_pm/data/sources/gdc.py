"""The Genomic Data Commons: a cart with its sample sheet, and clinical tables in their several layouts."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from isopure_pm.data.names import fold, tidy
from isopure_pm.data.tables.files import Location, read_cells
from isopure_pm.data.vocabulary import category_key
from isopure_pm.errors import InputError

# The portal writes demographic.vital_status, Xena vital_status.demographic, Firehose patient.vital_status.
_ENTITY = r"(cases|project|demographic|diagnoses|treatments|exposures|follow_ups|samples|patient|stage_event)"
_ENTITIES = re.compile(rf"^({_ENTITY}\.)+|(\.{_ENTITY})+$", re.IGNORECASE)
_CASE_HEADINGS = {"casesubmitterid", "casessubmitterid", "submitterid", "bcrpatientbarcode", "fileid"}
_FOLLOW_UP = re.compile(r"daysto(last)?followup|daystolastknownalive|lastcontactdaysto")


def field_name(heading: str) -> str:
    """A heading without the part of the GDC's data model that it belongs to."""
    return _ENTITIES.sub("", heading)


def is_gdc_table(header: list[str]) -> bool:
    """Whether a table with these headings may have a row for each treatment, diagnosis, visit or file."""
    return not _CASE_HEADINGS.isdisjoint(map(fold, header))


def find_sample_sheet(cart: Path) -> Path | None:
    """The one sample sheet that was saved in the cart's folder or beside it."""
    for folder in (cart, cart.absolute().parent):
        sheets = [path for path in folder.glob("gdc_sample_sheet*") if _lists_files_of(path, cart)]
        if sheets:
            return max(sheets)  # they are named by date
    return None


def _lists_files_of(sheet: Path, cart: Path) -> bool:
    listed = samples_by_file(sheet) if sheet.is_file() else {}
    return any(path.name.removesuffix(".gz") in listed for path in cart.rglob("*"))


def samples_by_file(path: Path) -> dict[str, str | None]:
    """Each file's sample, or None for a file of another type of data; empty if this is no GDC sheet."""
    try:
        sheet = read_cells(Location(path))
    except InputError:  # whoever reads it as a sample sheet says what is wrong
        return {}
    at = {fold(heading): j for j, heading in enumerate(sheet.header or ())}
    if not at.keys() >= {"fileid", "filename", "sampleid"}:
        return {}
    kinds = sheet.text(at["datatype"]) if "datatype" in at else [""] * sheet.n_rows
    return {
        file.removesuffix(".gz"): one_value(sample)
        if fold(kind) in ("", "geneexpressionquantification")
        else None
        for file, sample, kind in zip(
            sheet.text(at["filename"]), sheet.text(at["sampleid"]), kinds, strict=True
        )
    }


def one_value(cell: str) -> str:
    """A file made from pooled pieces lists each, as in `Tumor, Tumor`; the first in order stands for all."""
    return min(cell.split(", "))


def with_one_value_a_cell(header: list[str], columns: list[list[str]]) -> list[list[str]]:
    """A sample sheet's columns, with `one_value` for the IDs and for lists that repeat one value."""
    if "fileid" not in map(fold, header):
        return columns
    return [
        [
            one_value(cell) if fold(heading) == "sampleid" or len(set(cell.split(", "))) == 1 else cell
            for cell in cells
        ]
        for heading, cells in zip(header, columns, strict=True)
    ]


def one_row_a_case(table: pd.DataFrame) -> pd.DataFrame:
    """Merge the rows of each ID. Cells that still differ are joined, so that using one is an error."""
    fields = [fold(field_name(heading)) for heading in table.columns]
    rows = defaultdict(list)
    for case, row in zip(table.index, table.fillna("").to_numpy(dtype=object), strict=True):
        rows[case].append(row)
    merged = []
    for own in rows.values():
        # A prior or later cancer has a row of its own, with another stage.
        primary = [row for row in own if _is_primary(dict(zip(fields, row, strict=True)))] or own
        merged.append([_merged(field, j, own, primary) for j, field in enumerate(fields)])
    return pd.DataFrame(merged, pd.Index(list(rows), name=table.index.name), table.columns, dtype="string")


def _is_primary(row: dict[str, str]) -> bool:
    mark = row.get("diagnosisisprimarydisease") or row.get("classificationoftumor", "")
    return category_key(mark) in ("true", "primary")


def _merged(field: str, j: int, rows: list, primary: list) -> str | None:
    cells = sorted({row[j] for row in rows} - {""})
    if (
        len(cells) > 1
        and _FOLLOW_UP.fullmatch(field)
        and all(re.fullmatch(r"-?\d+(\.\d*)?", c) for c in cells)
    ):
        return max(cells, key=float)
    if field == "vitalstatus" and (dead := [cell for cell in cells if category_key(cell) == "dead"]):
        return dead[0]
    if field.endswith("stage") or len(cells) > 1:
        cells = sorted({row[j] for row in primary} - {""})
    return "; ".join(cells) or None


def with_follow_up(
    header: list[str], columns: list[list[str]], path: Path
) -> tuple[list[str], list[list[str]]]:
    """Add the day of the last visit from follow_up.tsv, where recent downloads keep it."""
    visits = path.with_name("follow_up.tsv")
    at = [j for j, heading in enumerate(header) if fold(heading) in ("caseid", "casescaseid")]
    if not at or visits == path or not visits.is_file() or len(visits.read_bytes().splitlines()) < 2:
        return header, columns
    cells = read_cells(Location(visits))
    fields = [fold(field_name(heading)) for heading in cells.header or ()]
    if "caseid" not in fields or "daystofollowup" not in fields:
        return header, columns
    cases, days = (cells.text(fields.index(field)) for field in ("caseid", "daystofollowup"))
    last = pd.to_numeric(pd.Series(days), errors="coerce").groupby(cases).max().to_dict()
    return [*header, "days_to_follow_up"], [*columns, [tidy(last.get(case)) for case in columns[at[0]]]]


def without_extra_headers(table: pd.DataFrame) -> pd.DataFrame:
    """TCGA's biotab tables have two more header rows: other names, and data element IDs."""
    marks = [str(name).startswith("CDE_ID:") for name in table.index[:2]]
    return table.iloc[marks.index(True) + 1 :] if any(marks) else table
