"""Sample sheets, clinical tables and gene maps: text cells, one row an ID."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from isopure_pm.data.genes.keys import gene_keys
from isopure_pm.data.names import count, fold, listing, tidy, without_alignment_path
from isopure_pm.data.tables.cells import Grid, grid_from_frame
from isopure_pm.data.tables.files import locate, read_grid, read_obs
from isopure_pm.data.tables.headings import names_ids, names_samples
from isopure_pm.data.tables.numerals import decimal_mark, parse
from isopure_pm.data.vocabulary import MISSING_OR_CLASS, is_missing, missing_cells
from isopure_pm.errors import InputError

log = logging.getLogger(__name__)


def read_table(source: Any) -> pd.DataFrame:
    """Read a table of text cells, such as a gene map, with NA where a cell is missing and no index."""
    grid = _open(source)
    header, columns = _cells(grid, lambda first, _: any(map(str.isdigit, first)))
    table = _text_frame(header, columns)
    table.attrs["source"] = grid.name
    return table


def read_sample_table(source: Any, *, samples: Iterable[object] | None = None) -> pd.DataFrame:
    """Read a table of text cells, indexed by ID, with NA where a cell is missing.

    Given `samples`, the IDs are the column that matches most of them, and take their spelling.
    The table's `attrs["source"]` names it in later messages.
    """
    grid = _open(source)
    wanted = None if samples is None else [str(sample) for sample in samples]
    header, columns = _cells(grid, lambda first, below: first in set(wanted or ()) - set(below))
    at = _id_column(grid.name, header, columns, wanted)
    ids = columns[at]
    if wanted:
        spelled = match_names(ids, wanted)
        if changed := [f"{given} as {name}" for given, name in spelled.items() if given != name]:
            log.info("%s: respelled %s: %s.", grid.name, count(len(changed), "ID"), listing(changed, 2))
        ids = [spelled.get(name, name) for name in ids]
    table = _text_frame(header, columns).iloc[:, np.arange(len(header)) != at]
    table.index = pd.Index(ids, name=header[at] or "sample")
    table = _one_row_each(table.loc[table.index != ""], grid.name, wanted)
    table.attrs["source"] = grid.name
    return table


def find_column(table: pd.DataFrame, name: str) -> pd.Series:
    """The column called `name`, whatever its letter case, spaces and punctuation."""
    source = table.attrs.get("source", "The table")
    found = [j for j, heading in enumerate(table.columns) if str(heading) == name.strip()]
    found = found or [j for j, heading in enumerate(table.columns) if fold(heading) == fold(name)]
    if not found:
        ids = f" ({table.index.name!r} holds the IDs)" if table.index.name else ""
        raise InputError(f"{source} has no column {name!r}. Choose one of {listing(table.columns, 40)}{ids}.")
    if any(not table.iloc[:, j].equals(table.iloc[:, found[0]]) for j in found[1:]):
        raise InputError(f"{source} has {len(found)} different columns called {name!r}. Rename all but one.")
    column = table.iloc[:, found[0]].copy()
    column.attrs["source"] = source
    return column


def numbers(column: pd.Series) -> pd.Series:
    """A column as float64, NaN where it is missing. Decimal commas are read too."""
    where = f"{column.attrs.get('source', 'The table')}, column {column.name!r}"
    texts = [unicodedata.normalize("NFKC", tidy(cell)) for cell in column]
    if column.dtype.kind in "iufb":
        values = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        cells = pa.array(texts, pa.large_string())
        values = parse(cells, decimal_mark(cells, where))
    for row, text, value in zip(column.index, texts, values, strict=True):
        if not np.isfinite(value) and not is_missing(text):
            raise InputError(
                f"{where}: {text!r}, in the row of {row!r}, is not a finite number. "
                "Correct it, or leave the cell empty."
            )
    result = pd.Series(values, column.index, name=column.name, copy=True)
    result.attrs = column.attrs
    return result


def match_names(given: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """Each given name that stands for one wanted name: itself, or its only respelling."""
    left, free = set(given) - {""}, set(wanted)
    matched = {name: name for name in left & free}
    for keys in (gene_keys, _loose_keys):
        names, targets = sorted(left - matched.keys()), sorted(free - set(matched.values()))
        if not names or not targets:
            break
        target_of = _unique(keys(targets), targets)
        matched |= {
            name: target_of[key] for key, name in _unique(keys(names), names).items() if key in target_of
        }
    return matched


def _loose_keys(names: list[str]) -> list[str]:
    """Undo R's `make.names` (TCGA.05, X12), a spreadsheet's lost zeros and featureCounts' paths."""
    dotted = (re.sub(r"[-_. ]", ".", without_alignment_path(name).casefold()) for name in names)
    return [re.sub(r"^0+(?=\d+$)", "", re.sub(r"^x(?=\d)", "", name)) for name in dotted]


def _unique(keys: Iterable[str], names: list[str]) -> dict[str, str]:
    uses = Counter(keys := list(keys))
    return {key: name for key, name in zip(keys, names, strict=True) if uses[key] == 1}


def _open(source: Any) -> Grid:
    if isinstance(source, str | os.PathLike):
        location = locate(source)
        if location.suffix != ".h5ad":
            return read_grid(location)
        return grid_from_frame(str(location), read_obs(location))
    if isinstance(source, dict):
        is_table = any(pd.api.types.is_list_like(value) for value in source.values())
        source = pd.DataFrame(source) if is_table else pd.Series(source, name="value", dtype=object)
    source = getattr(source, "obs", source) if hasattr(source, "obs_names") else source
    if isinstance(source, pd.Series):
        source = source.to_frame().rename_axis(source.index.name or "sample")
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"A sample table is a path or a DataFrame, not a {type(source).__name__}.")
    grid = grid_from_frame(source.attrs.get("source", "The sample table"), source)
    if grid.n_rows == 0:
        raise InputError(f"{grid.name} is empty. Give it one row a sample.")
    return grid


def _cells(grid: Grid, is_id: Callable[[str, list[str]], bool]) -> tuple[list[str], list[list[str]]]:
    """The headings and the cells of each column in use. `is_id` judges the first cell, given those below."""
    header = grid.header or [""] * len(grid.columns)
    columns = [grid.text(j) for j in range(len(header))]
    if grid.lines and not any(map(names_ids, header)) and is_id(header[0], columns[0]):
        # A table of words alone shows that it has no header only by starting with an ID.
        columns = [[heading, *column] for heading, column in zip(header, columns, strict=True)]
        header = [""] * len(header)
    used = [j for j, heading in enumerate(header) if heading or any(columns[j])]
    return [header[j] for j in used], [columns[j] for j in used]


def _text_frame(header: list[str], columns: list[list[str]]) -> pd.DataFrame:
    def with_gaps(column: list[str]) -> Any:
        missing = missing_cells(column, {MISSING_OR_CLASS})
        return pd.array([None if cell in missing else cell for cell in column], dtype="string")

    table = pd.DataFrame(dict(enumerate(map(with_gaps, columns))))
    return table.set_axis([heading or f"column {j + 1}" for j, heading in enumerate(header)], axis=1)


def _id_column(name: str, header: list[str], columns: list[list[str]], wanted: list[str] | None) -> int:
    def likelihood(j: int) -> tuple[bool, bool, bool]:
        filled = [cell for cell in columns[j] if cell]
        distinct = bool(filled) and len(set(filled)) == len(filled)
        row_names = j == 0 and not header[j] and not all(cell.isdecimal() for cell in filled)
        named_sample = names_samples(header[j]) and "sample" in fold(header[j])
        return row_names or named_sample, names_ids(header[j]) and distinct, distinct and j == 0

    ranked = sorted(range(len(header)), key=likelihood, reverse=True)
    if not wanted:
        return ranked[0]
    matches = dict.fromkeys(ranked, 0)
    for j in ranked:
        matches[j] = len(match_names(columns[j], wanted))
        if matches[j] == len(wanted):
            break
    best = max(ranked, key=matches.__getitem__)
    # Ages or row numbers can match numeric sample names by chance, so a named ID column goes first.
    if any(likelihood(ranked[0])[:2]) and 2 * matches[ranked[0]] >= matches[best]:
        best = ranked[0]
    if matches[best] == 0:
        raise InputError(
            f"{name}: no column holds the IDs {listing(wanted, 3)}. Its column {header[best]!r} has "
            f"{listing(columns[best], 3)}. Use the same IDs in both tables."
        )
    return best


def _one_row_each(table: pd.DataFrame, name: str, wanted: list[str] | None) -> pd.DataFrame:
    if table.index.is_unique:
        return table
    rows = pd.DataFrame(np.column_stack([table.index, table.fillna("").to_numpy(dtype=object)]))
    distinct = table.index[~rows.duplicated().to_numpy()]
    conflicting = distinct[distinct.duplicated()].unique()
    if wanted is not None:
        conflicting = conflicting[conflicting.isin(wanted)]
    if len(conflicting):
        raise InputError(
            f"{name}: the ID {listing(conflicting)} is repeated, in rows that differ. Keep one row for each."
        )
    return table.loc[~table.index.duplicated()]
