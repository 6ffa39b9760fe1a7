"""Sample sheets, clinical tables and gene maps: text cells, one row an ID."""

import logging
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from isopure_pm.data.names import count, fold, listing, tidy
from isopure_pm.data.samples.joining import id_column, rows_of
from isopure_pm.data.sources import cbioportal, gdc, geo
from isopure_pm.data.sources.opening import read_descriptions
from isopure_pm.data.sources.r_objects import is_r_file, read_r_table
from isopure_pm.data.sources.tcga import are_barcodes, barcodes
from isopure_pm.data.tables.cells import Cells, cells_from_frame
from isopure_pm.data.tables.files import locate, read_obs
from isopure_pm.data.tables.header import names_genes, names_ids
from isopure_pm.data.tables.numerals import decimal_mark, is_number, parse
from isopure_pm.data.vocabulary import MISSING_OR_CLASS, is_missing, missing_cells
from isopure_pm.errors import InputError

log = logging.getLogger(__name__)


def read_table(source: Any) -> pd.DataFrame:
    """Read a table of text cells that has no one column of IDs, such as a gene map.

    Args:
        source: A file or a DataFrame.

    Returns:
        The cells as text, with NA where one is missing. `attrs["source"]` names the table in messages.

    Examples:
        >>> read_table(pd.DataFrame({"probe": ["1_at", "1_at"], "gene": ["DDR1", "---"]}))["gene"].tolist()
        ['DDR1', <NA>]
    """
    grid = _open(source)
    header, columns = _cells(grid, lambda first, _: any(map(str.isdigit, first)))
    table = _text_frame(header, columns)
    table.attrs["source"] = grid.name
    return table


def read_sample_table(source: Any, *, samples: Iterable[object] | None = None) -> pd.DataFrame:
    """Read a sample sheet or a clinical table.

    Args:
        source: A file, a DataFrame, a Series, a dict or an AnnData.
        samples: The names to join on. The IDs are the column, or the row, that matches most of them, and
            take their spelling. A tumour under a TCGA barcode gets its patient's row.

    Returns:
        Text cells indexed by ID, with NA where one is missing. Rows that match no sample are kept.
        `attrs["source"]` names the table in messages.

    Examples:
        >>> clinical = pd.DataFrame({"age": [61], "patient": ["TCGA-05-4244"]})
        >>> read_sample_table(clinical, samples=["TCGA.05.4244.01A"])["age"].to_dict()
        {'TCGA.05.4244.01A': '61'}
    """
    grid = _open(source)
    wanted = None if samples is None else [str(sample) for sample in samples]
    header, columns = _cells(grid, lambda first, below: first in set(wanted or ()) - set(below))
    if isinstance(source, str | os.PathLike):
        header, columns = cbioportal.with_other_table(header, columns, locate(source).path)
        header, columns = gdc.with_follow_up(header, columns, locate(source).path)
    header, columns = geo.without_keys(header, columns)
    header, columns, at = _upright(grid.name, header, gdc.with_one_value_a_cell(header, columns), wanted)
    table = _text_frame(header, columns).iloc[:, np.arange(len(header)) != at]
    table.index = pd.Index(columns[at], name=header[at] or "sample")
    table = gdc.without_extra_headers(table.loc[table.index != ""])
    rows = rows_of(columns[at], wanted) if wanted else {}
    table = _one_row_each(table, header, grid.name, rows.values() if wanted else None)
    if changed := [f"{given} as {name}" for name, given in rows.items() if given != name]:
        log.info("%s: matched %s: %s.", grid.name, count(len(changed), "ID"), listing(changed, 2))
        table = _under_names(table, rows)
    table.attrs["source"] = grid.name
    return table


def find_column(table: pd.DataFrame, name: str) -> pd.Series:
    """A table's column, whatever its letter case, spaces and punctuation.

    Args:
        table: As from `read_sample_table`.
        name: The heading. `vital_status` also finds the GDC's `demographic.vital_status`.

    Returns:
        A copy of the column, under the table's own heading.

    Raises:
        InputError: No column has this name, or several that differ.

    Examples:
        >>> find_column(pd.DataFrame({"OS months": [12]}), "os_months").name
        'OS months'
    """
    source = table.attrs.get("source", "The table")
    found = [j for j, heading in enumerate(table.columns) if str(heading) == name.strip()]
    found = found or [j for j, heading in enumerate(table.columns) if fold(heading) == fold(name)]
    found = found or [
        j for j, heading in enumerate(table.columns) if fold(gdc.field_name(str(heading))) == fold(name)
    ]
    if not found:
        ids = f" ({table.index.name!r} holds the IDs)" if table.index.name else ""
        raise InputError(f"{source} has no column {name!r}. Choose one of {listing(table.columns, 40)}{ids}.")
    if any(not table.iloc[:, j].equals(table.iloc[:, found[0]]) for j in found[1:]):
        raise InputError(f"{source} has {len(found)} different columns called {name!r}. Rename all but one.")
    column = table.iloc[:, found[0]].copy()
    column.attrs["source"] = source
    return column


def numbers(column: pd.Series) -> pd.Series:
    """Read a column of text as numbers, with a decimal point or a decimal comma.

    Args:
        column: As from `find_column`.

    Returns:
        The column as float64, with NaN where a cell is missing.

    Raises:
        InputError: A cell is no finite number.

    Examples:
        >>> numbers(pd.Series(["12,5", "[Not Available]"])).tolist()
        [12.5, nan]
    """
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


def _open(source: Any) -> Cells:
    if isinstance(source, str | os.PathLike):
        location = locate(source)
        if is_r_file(location):
            return cells_from_frame(str(location), read_r_table(location))
        if location.suffix != ".h5ad":
            return read_descriptions(location)
        return cells_from_frame(str(location), read_obs(location))
    if isinstance(source, dict):
        is_table = any(pd.api.types.is_list_like(value) for value in source.values())
        source = pd.DataFrame(source) if is_table else pd.Series(source, name="value", dtype=object)
    source = getattr(source, "obs", source) if hasattr(source, "obs_names") else source
    if isinstance(source, pd.Series):
        source = source.to_frame().rename_axis(source.index.name or "sample")
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"A sample table is a path or a DataFrame, not a {type(source).__name__}.")
    grid = cells_from_frame(source.attrs.get("source", "The sample table"), source)
    if grid.n_rows == 0:
        raise InputError(f"{grid.name} is empty. Give it one row a sample.")
    return grid


def _cells(grid: Cells, is_id: Callable[[str, list[str]], bool]) -> tuple[list[str], list[list[str]]]:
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


def _upright(
    name: str, header: list[str], columns: list[list[str]], wanted: list[str] | None
) -> tuple[list[str], list[list[str]], int]:
    """The table with a row for each sample, and the position of its IDs."""
    in_columns = are_barcodes(header[1:])
    at, found = id_column(header, columns, wanted) if not in_columns else (0, False)
    if found:
        return header, columns, at
    header = [heading.removesuffix(" (annotation)") for heading in header]  # as a GCT's are marked
    samples = {*rows_of(header, wanted or []).values(), *barcodes(header)}
    labels = [j for j, heading in enumerate(header) if heading not in samples]
    if samples and labels:
        # The other columns, such as a GCT's descriptions, are taken for remarks.
        label = max(labels, key=lambda j: len({cell for cell in columns[j] if not is_number(cell)}))
        kept = [j for j, heading in enumerate(header) if heading in samples]
        rows = zip(*(columns[j] for j in kept), strict=True)
        return ["sample", *columns[label]], [[header[j] for j in kept], *map(list, rows)], 0
    raise InputError(
        f"{name}: no column holds the IDs {listing(wanted or [], 3)}. Its column {header[at]!r} has "
        f"{listing(columns[at], 3)}. Use the same IDs in both tables."
    )


def _one_row_each(
    table: pd.DataFrame, header: list[str], name: str, used: Collection[str] | None
) -> pd.DataFrame:
    if table.index.is_unique:
        return table
    if gdc.is_gdc_table(header):
        return gdc.one_row_a_case(table)
    if any(map(names_genes, table.columns)) and len(table) >= 10 * table.index.nunique():
        # A long table of expression: the columns that describe the samples are those that stay the same.
        table = table.loc[:, (table.groupby(level=0).nunique(dropna=False) == 1).all().to_numpy()]
        return table.loc[~table.index.duplicated()]
    rows = pd.DataFrame(np.column_stack([table.index, table.fillna("").to_numpy(dtype=object)]))
    distinct = table.index[~rows.duplicated().to_numpy()]
    conflicting = distinct[distinct.duplicated()].unique()
    if used is not None:
        conflicting = conflicting[conflicting.isin(list(used))]
    if len(conflicting):
        raise InputError(
            f"{name}: the ID {listing(conflicting)} is repeated, in rows that differ. Keep one row for each."
        )
    return table.loc[~table.index.duplicated()]


def _under_names(table: pd.DataFrame, rows: dict[str, str]) -> pd.DataFrame:
    """Each row once for every sample that it describes, under that sample's name; the others as they are."""
    names = defaultdict(list)
    for sample in sorted(rows):
        names[rows[sample]].append(sample)
    pairs = [(i, name) for i, given in enumerate(table.index) for name in names.get(given, [given])]
    renamed = pd.Index([name for _, name in pairs], name=table.index.name)
    return table.iloc[[i for i, _ in pairs]].set_axis(renamed)
