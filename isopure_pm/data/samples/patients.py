"""Which patient each sample comes from."""

import re
from collections.abc import Iterable

import pandas as pd

from isopure_pm.data.names import fold
from isopure_pm.data.samples.table import find_column
from isopure_pm.data.sources.tcga import barcode
from isopure_pm.data.vocabulary import categories

_PATIENT_HEADING = re.compile(
    r"(bcr)?(patient|subject|donor|individual|participant|person)(id|identifier|barcode|code|name|number|no)?"
    r"|cases?(submitter|case)?id"
)


def patient_column(sheet: pd.DataFrame) -> pd.Series | None:
    """The sheet's first column with a heading such as `patient`, `Subject ID` or `case_submitter_id`."""
    for heading, cells in sheet.items():
        # Under `patient`, yes and no would tell patients from controls.
        if _PATIENT_HEADING.fullmatch(fold(heading)) and not _is_yes_or_no(cells):
            return cells
    return None


def _is_yes_or_no(cells: pd.Series) -> bool:
    return set(categories(cells).dropna()) <= {"yes", "no", "true", "false", "y", "n"}


def patients_of(
    samples: Iterable[object], sheet: pd.DataFrame | None = None, *, column: str | None = None
) -> pd.Series:
    """The patient that each sample comes from.

    Args:
        samples: Sample names. Give tumours and normals together to pair them.
        sheet: A table indexed by sample, as from `read_sample_table`. It may lack some of the samples.
        column: The sheet's column of patients; by default, one with a heading such as `Patient ID`.

    Returns:
        A patient's name for each sample, in order: from a TCGA, TARGET, CPTAC or GTEx barcode; else from
        the sheet, whatever the letter case; else the sample's own name.

    Examples:
        >>> sheet = pd.DataFrame({"Patient ID": ["P1", "p1"]}, index=["a", "b"])
        >>> patients_of(["a", "b", "c", "TCGA.05.4244.11A"], sheet).tolist()
        ['P1', 'P1', 'c', 'TCGA-05-4244']
    """
    names = [str(sample) for sample in samples]
    cells = None if sheet is None else find_column(sheet, column) if column else patient_column(sheet)
    listed: dict[str, str] = {}
    if cells is not None:
        spelling: dict[str, str] = {}
        for sample, cell, key in zip(cells.index, cells, categories(cells), strict=True):
            if pd.notna(key):
                listed[str(sample)] = spelling.setdefault(key, str(cell).strip())
    taken = set(listed.values())

    def patient(name: str) -> str:
        # A barcode outranks the sheet's own spelling, such as a UUID, which unlisted samples would lack.
        if parts := barcode(listed.get(name, name)) or barcode(name):
            return parts.patient
        # Sample 7 is not patient 7's.
        return listed.get(name, f"sample {name}" if name in taken and name.isdecimal() else name)

    return pd.Series([patient(name) for name in names], pd.Index(names, name="sample"), object, "patient")


def chosen_patients(sheet: pd.DataFrame, option: str, taken: Iterable[object]) -> pd.Series:
    """As --patient says: by barcodes and a column, which for "auto" is not one `taken`; "none" by neither."""
    if option.lower() == "none":
        return sheet.index.to_series()
    if option.lower() == "auto":
        return patients_of(sheet.index, sheet.drop(columns=list(taken)))
    return patients_of(sheet.index, sheet, column=option)
