"""A user's list of genes: one a line, all on one line, or a column of a table."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

import pandas as pd
import pyarrow as pa

from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.data.genes.drug_targets import CLINICAL_NAMES
from isopure_pm.data.genes.keys import has_no_id, is_summary_row, spelling, symbols_behind_date
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.data.names import fold, listing, tidy, unguard
from isopure_pm.data.tables.cells import Cells, NumberedRow, cells_from_frame
from isopure_pm.data.tables.delimited import numbered_rows
from isopure_pm.data.tables.files import locate, read_cells
from isopure_pm.data.tables.header import Row, filled_length, is_comment, names_genes, names_ids
from isopure_pm.errors import InputError

MOST_GENES = 500
_MOST_WORDS = 100 * MOST_GENES
_SYMBOL_OF = {fold(name): symbol for symbol, name in CLINICAL_NAMES.items()}


def read_gene_list(source: object, genes: pd.Index) -> tuple[tuple[str, ...], list[str]]:
    """The list's genes in its order, each once, and a note of those that `genes` lacks."""
    name, rows = _rows(source)
    rows = [row for row in rows if any(row) and not is_comment(row)]
    cells = [cell for row in rows for cell in row if cell]
    words = [*cells, *(part for cell in cells for part in _parts(cell))]
    _check_length(name, len(words), _MOST_WORDS)
    ours, named = set(map(fold, genes)), symbols(map(_symbol, words))
    known = {word for word, symbol in zip(words, named, strict=True) if symbol or fold(word) in ours}
    listed = _distinct([_symbol(entry) for entry in _entries(rows, known)])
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


def _entries(rows: list[Row], known: set[str]) -> list[str]:
    """The cells that are meant as genes, misspelt ones too: not titles, headings, notes or scores."""

    def share_known(cells: Row) -> float:
        return sum(cell in known for cell in cells) / max(len(cells), 1)

    # A cell may hold several genes. One of prose stays whole, whichever genes it mentions.
    rows = [
        [part for cell in row for part in (_parts(cell) if share_known(_parts(cell)) > 0.5 else [cell])]
        for row in rows
    ]
    start = next((at for at, row in enumerate(rows) if known.intersection(row)), len(rows))
    start = next((at + 1 for at in reversed(range(start)) if any(map(names_genes, rows[at]))), start)
    above, body = [row[0] for row in rows[:start] if _is_like_a_symbol(row[0])], rows[start:]
    columns = [[cell for cell in column if cell] for column in zip_longest(*body, fillvalue="")]
    shares = [share_known(column) for column in columns]
    headings = rows[start - 1][: len(columns)] if start else []
    chosen = [at for at, heading in enumerate(headings) if names_genes(heading) and shares[at]][:1]
    if not chosen and len(body) == 1:
        return [*above, *(cell for cell in body[0] if cell in known or _is_like_a_symbol(cell))]
    if not chosen and body:
        # Beside symbols, a column of numbers is of ranks or scores.
        worded = [at for at, column in enumerate(columns) if shares[at] and not "".join(column).isdecimal()]
        best = max(worded or range(len(columns)), key=lambda at: shares[at] * len(columns[at]))
        chosen = sorted({best, *(at for at in worded if shares[at] == 1)})
    cells = (row[at] for row in body for at in chosen if at < len(row))
    return [*above, *(cell for cell in cells if not (has_no_id(cell) or is_summary_row(cell)))]


def _rows(source: object) -> tuple[str, list[Row]]:
    if isinstance(source, str | os.PathLike):
        cells = read_cells(
            locate(source),
            from_lines=lambda name, lines, **_: _as_typed(name, numbered_rows(name, lines)),
            from_rows=_as_typed,
        )
    elif isinstance(source, pd.DataFrame):
        cells = cells_from_frame("`genes`", source)
    elif isinstance(source, Iterable):
        return "`genes`", [[tidy(gene)] for gene in islice(source, _MOST_WORDS + 1)]
    else:
        raise InputError("`genes` must be a file or a list of genes.")
    _check_length(cells.name, cells.n_rows * len(cells.columns), _MOST_WORDS)
    columns = map(cells.text, range(len(cells.columns)))
    return cells.name, [cells.header or [], *map(list, zip(*columns, strict=True))]


def _as_typed(name: str, rows: Iterator[NumberedRow], **_: object) -> Cells:
    """Every row, as a list needs no header and its rows may be of any length."""
    kept, width = [], 0
    for row in (row[: filled_length(row)] for _, row in rows if any(row)):
        kept.append([unguard(tidy(cell)) for cell in row])
        _check_length(name, len(kept) * (width := max(width, len(row))), _MOST_WORDS)
    return Cells(name, None, list(map(pa.array, zip_longest(*kept, fillvalue=""))))


def _check_length(name: str, length: int, most: int) -> None:
    if length > most:
        raise InputError(
            f"{name} is too long: a list can have {MOST_GENES} genes. explore.html has them all."
        )


def _symbol(entry: str) -> str:
    return _SYMBOL_OF.get(fold(entry), spelling(entry))


def _parts(cell: str) -> list[str]:
    return re.findall(r"[^\s,;/]+", cell)


def _is_like_a_symbol(cell: str) -> bool:
    """Unlike a title or a heading."""
    return re.fullmatch(r"[A-Z][A-Z\d.-]{1,17}", cell) is not None and not names_ids(cell)


def _distinct(entries: list[str]) -> tuple[str, ...]:
    """The first name that each gene is given."""
    first: dict[str, str] = {}
    for entry, symbol in zip(entries, symbols(entries), strict=True):
        first.setdefault(symbol or fold(entry), entry)
    return tuple(first.values())
