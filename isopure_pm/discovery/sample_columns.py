"""Patients, batches and covariates from the columns of a sample table."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data import find_column, numbers
from isopure_pm.data.names import listing
from isopure_pm.data.samples.labels import categories
from isopure_pm.errors import InputError

PATIENT_HEADER = (
    r"(bcr)?(patient|subject|donor|individual|participant|person)(id|barcode|code|name|number|no)?"
    r"|case(submitter)?id"
)
BATCH_HEADER = r"(seq|sequencing)?batch(id|number|no)?"
_TCGA_PATIENT = r"(?i)^(TCGA[-._]\w{2}[-._][A-Z0-9]{4})[-._]\d\d"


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


def number_patients(values: pd.DataFrame, column: pd.Series | None, *, barcodes: bool) -> Ints:
    """Samples share a number if they share a patient ID, a TCGA participant or all their values."""
    samples = values.columns.to_series()
    clues = [samples.map(lambda name: hashlib.sha256(values[name].to_numpy().tobytes()).hexdigest())]
    if column is not None:
        clues.append(categories(column))
    if barcodes:
        clues.append(samples.str.extract(_TCGA_PATIENT, expand=False))
    first, second = [], []
    for clue in clues:
        codes = pd.factorize(clue)[0]
        known = np.flatnonzero(codes >= 0)
        first.append(known)
        second.append(known[np.unique(codes[known], return_index=True)[1]][codes[known]])
    rows, columns = np.concatenate(first), np.concatenate(second)
    links = coo_array((np.ones(len(rows)), (rows, columns)), shape=(len(samples), len(samples)))
    return connected_components(links, directed=False)[1].astype(np.int64)


def encode_covariate(column: pd.Series, source: str, *, is_category: bool = False) -> Floats:
    """Samples × columns: numbers as they are, and categories as an indicator each."""
    keys = categories(column)
    place = f"{source}, column {column.name!r}"
    if keys.isna().any():
        raise InputError(
            f"{place}: no value for {listing(keys.index[keys.isna()])}. "
            "Fill them in, remove those samples, or do not adjust for this column."
        )
    if not is_category and _holds_numbers(keys):
        return numbers(column).to_numpy(dtype=float)[:, None]
    codes, levels = pd.factorize(keys, sort=True)
    if len(levels) > len(keys) / 2:
        raise InputError(
            f"{place}: {len(levels)} categories, such as {column.iloc[0]!r}, are too many to adjust for in "
            f"{len(keys)} samples. If they are numbers, write them without units."
        )
    return np.eye(len(levels))[codes]


def describe_covariate(column: pd.Series, *, is_category: bool = False) -> str:
    """How a column is read, so that a typing slip or a numbered category shows."""
    keys = categories(column)
    if not is_category and _holds_numbers(keys):
        return f"Covariate {column.name!r} is read as a number."
    levels = ", ".join(f"{level} ({count})" for level, count in keys.value_counts().items())
    return f"Covariate {column.name!r} is read as categories: {levels}."


def _holds_numbers(keys: pd.Series) -> bool:
    return bool(keys.astype(str).str.fullmatch(r"[-+−]?[\d.,' ]*\d(e[-+]?\d+)? ?%?").mean() > 0.5)
