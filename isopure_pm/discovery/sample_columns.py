"""Patients and batches from the columns of a sample table."""

import re
from collections.abc import Sequence

import pandas as pd

from isopure_pm.data import find_column, patients_of

BATCH_HEADER = r"(seq|sequencing)?batch(id|number|no)?"


def source_of(table: pd.DataFrame, default: str = "The sample table") -> str:
    return str(table.attrs.get("source", default))


def optional_column(table: pd.DataFrame, name: str, header: str, taken: Sequence[object]) -> pd.Series | None:
    """The named column; for "auto", the first whose header fits and is not `taken`; for "none", None."""
    if name.lower() == "none":
        return None
    if name.lower() != "auto":
        return find_column(table, name)
    for column in table.columns:
        if column not in taken and re.fullmatch(header, re.sub(r"[\W_]", "", str(column).lower())):
            return table[column]
    return None


def patient_names(table: pd.DataFrame, name: str, taken: Sequence[object]) -> pd.Series:
    """By barcodes and the named column or, for "auto", a patient column not `taken`. "none" uses neither."""
    if name.lower() == "none":
        return table.index.to_series()
    if name.lower() == "auto":
        return patients_of(table.index, table.drop(columns=list(taken)))
    return patients_of(table.index, table, column=name)
