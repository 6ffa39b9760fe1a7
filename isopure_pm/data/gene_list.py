"""A user's list of genes: one a line, all on one line, or a column of a table."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

import pandas as pd

from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.data.genes.drug_targets import CLINICAL_NAMES
from isopure_pm.data.genes.keys import has_no_id, spelling, symbols_behind_date
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.data.names import fold, listing, tidy, unguard
from isopure_pm.data.tables.cells import Cells, cells_from_columns, cells_from_frame
from isopure_pm.data.tables.delimited import numbered_rows
from isopure_pm.data.tables.files import locate, read_cells
from isopure_pm.data.tables.header import Row, is_comment, names_genes, names_ids
from isopure_pm.errors import InputError

MOST_GENES = 500
_MOST_LINES = 10 * MOST_GENES
_SYMBOL_OF = {fold(name): symbol for symbol, name in CLINICAL_NAMES.items()}
_LIKE_A_SYMBOL = re.compile(r"[A-Z][A-Z\d.-]{1,17}")


def read_gene_list(source: object, genes: pd.Index) -> tuple[tuple[str, ...], list[str]]:
    """The list's genes in its order, each once, and a note of those that `genes` lacks."""
    name, rows = _rows(source)
    rows = [row for row in rows if any(row) and not is_comment(row)]
    _check_length(name, len(rows), _MOST_LINES)
    ours = {fold(gene) for gene in genes}

    def known(cells: Iterable[str]) -> list[bool]:
        named = [_symbol(cell) for cell in cells]
        pairs = zip(named, symbols(named), strict=True)
        return [bool(cell) and (pd.notna(symbol) or fold(cell) in ours) for cell, symbol in pairs]

    def split(cell: str) -> list[str]:
        """A cell of several genes. One of prose stays whole, whichever genes it mentions."""
        parts = [part for part in re.split(r"[\s,;/]+", cell) if part]
        return parts if len(parts) > 1 and 2 * sum(known(parts)) > len(parts) else [cell]

    rows = [[part for cell in row for part in split(cell)] for row in rows]
    start = next((at for at, row in enumerate(rows) if any(known(row))), len(rows))
    headings, body = rows[start - 1] if start else [], rows[start:]
    columns = [[cell for cell in column if cell] for column in zip_longest(*body, fillvalue="")]
    headed = [at for at, heading in enumerate(headings[: len(columns)]) if names_genes(heading)]
    likely = [at for at, column in enumerate(columns) if 2 * sum(known(column)) >= max(len(column), 1)]
    # Beside symbols, a column of numbers is of ranks or scores.
    worded = [at for at in likely if not all(spelling(cell).isdecimal() for cell in columns[at])]
    named = [at for at in headed if at in likely][:1] or worded or likely
    misspelt = [row[0] for row in rows[:start] if _could_be_a_gene(row)]
    if len(body) == 1 and not headed:
        misspelt += [cell for cell in body[0] if _could_be_a_gene([cell]) and not known([cell])[0]]
    entries = [row[at] for row in body for at in named or [0] if at < len(row) and not has_no_id(row[at])]
    listed = _distinct([_symbol(entry) for entry in [*entries, *misspelt]])
    _check_length(name, len(listed), MOST_GENES)
    if dates := [gene for gene in listed if symbols_behind_date(gene)]:
        raise InputError(f"{name}: a spreadsheet has made dates of genes: {listing(dates)}. Retype them.")
    absent = [gene for gene, at in zip(listed, match_genes(listed, genes), strict=True) if at < 0]
    if len(absent) == len(listed):
        raise InputError(
            f"{name} names none of the tumours' genes, which are such as {listing(genes[:3])}. "
            "List symbols, Ensembl IDs or Entrez IDs, one on each line."
        )
    return listed, [f"{name}: the tumours have no value for {listing(absent, 20)}."] * bool(absent)


def _rows(source: object) -> tuple[str, list[Row]]:
    if isinstance(source, str | os.PathLike):
        cells = read_cells(locate(source), from_lines=_as_typed)
    elif isinstance(source, pd.DataFrame):
        cells = cells_from_frame("`genes`", source)
    elif isinstance(source, Iterable):
        return "`genes`", [[tidy(gene)] for gene in islice(source, _MOST_LINES + 1)]
    else:
        raise InputError("`genes` must be a file or a list of genes.")
    columns = (cells.text(column, slice(_MOST_LINES + 1)) for column in range(len(cells.columns)))
    return cells.name, [cells.header or [], *map(list, zip(*columns, strict=True))]


def _as_typed(name: str, lines: Iterator[str], **_: object) -> Cells:
    """Every row, as a list needs no header and its rows may be of any length."""
    rows = (row for _, row in numbered_rows(name, lines) if any(row))
    kept = [[unguard(tidy(cell)) for cell in row] for row in islice(rows, _MOST_LINES + 1)]
    _check_length(name, len(kept), _MOST_LINES)
    columns = dict(enumerate(zip_longest(*kept, fillvalue="")))
    return Cells(
        name, None, cells_from_columns(name, {str(at): each for at, each in columns.items()}).columns
    )


def _check_length(name: str, length: int, most: int) -> None:
    if length > most:
        raise InputError(
            f"{name} is too long: a list can have {MOST_GENES} genes. explore.html has them all."
        )


def _symbol(entry: str) -> str:
    return _SYMBOL_OF.get(fold(entry), spelling(entry))


def _could_be_a_gene(row: Row) -> bool:
    """Unlike a title or a heading."""
    return _LIKE_A_SYMBOL.fullmatch(row[0]) is not None and not names_ids(row[0])


def _distinct(entries: list[str]) -> tuple[str, ...]:
    """The first name that each gene is given."""
    first: dict[str, str] = {}
    for entry, symbol in zip(entries, symbols(entries), strict=True):
        first.setdefault(symbol or fold(entry), entry)
    return tuple(first.values())
