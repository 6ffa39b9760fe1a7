"""Tell a grid's IDs from its row numbers, its annotation and its values."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from isopure_pm.arrays import Floats
from isopure_pm.data.expression.columns import annotation_columns, are_ids, with_one_measure
from isopure_pm.data.expression.long_tables import widened
from isopure_pm.data.expression.matrix import Matrix, numbered
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.data.names import listing, words
from isopure_pm.data.sources import cbioportal, firehose, nanostring, tcga
from isopure_pm.data.sources.quantifiers import STAR_HEADER, sample_name
from isopure_pm.data.tables.cells import BLOCK_CELLS, Cells
from isopure_pm.data.tables.header import names_annotation, names_genes, names_ids
from isopure_pm.data.tables.numerals import decimal_mark, is_number, parse
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError
from isopure_pm.runtime import spill

# `12 ng`, `<0.5` and `#DIV/0!` are spoilt values, not annotation.
_SPOILT_VALUE = re.compile(r"[<>~$€£]?\s*-?\d[\d.,]*(\s*%|\s+\S{1,6})?|#[A-Z/0]+[!?]")
_PROBED_CELLS = 50
_UNNAMED = ("", "Unnamed: 0", "index", "...1")
_INDEX_HEADINGS = (*_UNNAMED, "X")
_MOST_ROWS = 300_000  # of any table of genes or transcripts that a smaller one was cut from
_PROBED_ROWS = slice(2000)


def matrix_from_cells(grid: Cells, *, needs_ids: bool = True) -> Matrix:
    """The grid's columns of numbers, named by its column of IDs."""
    grid = firehose.with_one_header(nanostring.without_controls(grid))
    if grid.n_rows == 0:
        raise InputError(f"{grid.name} is empty: it has no rows of data. Export it again.")
    header = list(grid.header or _supply_header(grid))
    grid = replace(grid, header=header)
    probes = [_probe(column) for column in grid.columns]
    used = [j for j, heading in enumerate(header) if heading or probes[j]]
    text = {j for j in used if _is_text(probes[j], header[j])}
    if wide := widened(grid, text):
        return replace(matrix_from_cells(wide), only_samples=True)
    id_columns = find_id_columns(grid, used, text, guess=needs_ids)
    if not id_columns and needs_ids:
        raise InputError(
            f"{grid.name} has no column of gene IDs: its columns are {listing(header)}. "
            "Put the IDs first, under the heading 'gene'."
        )
    kept = [j for j in used if j not in text and j not in id_columns[:1] and not is_counter(grid, j)]
    kept, header, measure_notes = with_one_measure(grid, kept)
    notes = list(grid.notes)
    if left_out := [header[j] for j in sorted(text) if j not in id_columns[:1]]:
        notes.append(f"{grid.name}: columns of text are not samples: {listing(left_out, 10)}.")
    notes += measure_notes
    if not kept:
        raise InputError(
            f"{grid.name} has no column of numbers: its columns are {listing(header)}. "
            "Give a table of genes by samples, with tabs, commas or semicolons between the values."
        )

    def cell(row: int, column: int) -> tuple[int | None, str]:
        return grid.lines[row] if grid.lines else None, grid.text(kept[column], slice(row, row + 1))[0]

    values = _values(grid, header, kept)
    numbered_rows = bool(id_columns) and is_counter(grid, id_columns[0])
    if (
        numbered_rows
        and are_ids(values[:, 0])
        and 0 in annotation_columns(values, [header[j] for j in kept], [*range(len(kept))])
    ):
        id_columns, kept, values = kept[:1], kept[1:], values[:, 1:]
        notes.append(
            f"{grid.name}: its first column numbers the rows; {header[id_columns[0]]!r} has the IDs."
        )
    # Beside transcripts, a column of their genes repeats itself too often to be among the `id_columns`.
    varied = [j for j in sorted(text - {*id_columns}) if len(set(probes[j])) > 0.3 * len(probes[j])]
    other_ids = [*id_columns[1:], *varied]
    from_portal = cbioportal.is_expression_header(header) or tcga.are_barcodes([header[j] for j in kept])
    return Matrix(
        grid.name,
        values,
        grid.text(id_columns[0]) if id_columns else numbered(grid.n_rows),
        [header[j] for j in kept],
        id_heading=header[id_columns[0]] if id_columns else "",
        rows_numbered=not id_columns,
        other_ids={
            header[j] or f"column {j + 1}": grid.text(j) for j in other_ids if not is_counter(grid, j)
        },
        cell=None if np.isfinite([values.min(), values.max()]).all() else cell,
        notes=notes,
        has_gaps=grid.has_gaps or from_portal,
        platform=grid.platform,
    )


def _supply_header(grid: Cells) -> list[str]:
    """Headings for the two formats that have none."""
    width = sum(bool(_probe(column)) for column in grid.columns)
    padding = [""] * (len(grid.columns) - width)
    # htseq-count puts each --additional-attr between the ID and the count.
    words = [_is_text(_probe(column), "") for column in grid.columns[1 : width - 1]]
    if width >= 2 and all(words):
        names = ["gene name", *(f"attribute {j}" for j in range(2, width - 1))][: width - 2]
        return ["gene", *names, sample_name(Path(grid.name)), *padding]
    if width == 4 and "N_unmapped" in grid.text(0):
        return [*STAR_HEADER, *padding]
    first = [grid.text(j, slice(1))[0] for j in range(width)]
    raise InputError(
        f"{grid.name} has no header: its first row is {listing(first, 4)}. "
        "Add a first line with 'gene' and then the sample names."
    )


def _probe(column: pa.Array) -> list[str]:
    """Some filled cells from all along a column; a typed column of numbers shows as one."""
    if pa.types.is_floating(column.type):
        return ["0"]
    spread = column[:: max(1, len(column) // _PROBED_CELLS)] if len(column) > _PROBED_CELLS else column
    for cells in (spread, column):
        if filled := [text for cell in cells.to_pylist() if not is_missing(text := cell.strip())]:
            return filled
    return []


def _is_text(probe: list[str], heading: str) -> bool:
    """Whether a column is words. One with a fair share of numbers is a sample with bad cells."""
    if not probe or all(map(is_number, probe[:: max(1, len(probe) // 4)])):
        return False
    numeric = sum(is_number(cell) or bool(_SPOILT_VALUE.fullmatch(cell)) for cell in probe)
    return numeric < len(probe) * (0.5 if names_ids(heading) or not heading else 0.1)


def _values(grid: Cells, header: list[str], kept: list[int]) -> Floats:
    values = spill.allocate((len(kept), grid.n_rows))
    written = []
    for at, j in enumerate(kept):
        if pa.types.is_floating(grid.columns[j].type):
            values[at] = grid.columns[j].to_numpy()
        else:
            written.append(at)

    def cells(positions: list[int]) -> pa.ChunkedArray:
        return pa.chunked_array([grid.columns[kept[at]] for at in positions], pa.large_string())

    samples = [at for at in written if not names_annotation(header[kept[at]])]
    mark = decimal_mark(cells(samples), grid.name) if samples else "."
    step = max(1, BLOCK_CELLS // grid.n_rows)
    for start in range(0, len(written), step):
        block = written[start : start + step]
        values[block] = parse(cells(block), mark).reshape(len(block), -1)
    return values.T


def find_id_columns(grid: Cells, used: list[int], text: set[int], *, guess: bool) -> list[int]:
    """The columns that could name the rows, likeliest first. With `guess`, any heading will do."""
    header = grid.header or []
    first = used[0] if used else None

    def filled(j: int) -> list[str]:
        return [cell for cell in grid.text(j, _PROBED_ROWS) if not is_missing(cell)]

    def variety(j: int) -> float:
        cells = filled(j)
        return len(set(cells)) / max(1, len(cells))

    def holds_ids(j: int) -> bool:
        """Whatever its heading: a GCT's `Description` is often the symbols."""
        cells = filled(j)
        plain = sum(not re.search(r"[\s;]", cell) for cell in cells)
        return j in text and plain > 0.9 * len(grid.text(j, _PROBED_ROWS)) and variety(j) > 0.5

    def rank(j: int) -> tuple[bool, bool, bool, bool]:
        describes = j in text and names_annotation(header[j]) and not _heads_ids(header[j])
        counts = is_counter(grid, j) and not names_genes(header[j])
        if j == first and not counts and _may_be_row_numbers(grid, j):
            counts = any(holds_ids(other) or names_ids(header[other]) for other in candidates[1:])
        sorts = j in text and grid.n_rows >= 50 and variety(j) < 0.05
        is_prose = describes and j != first and not holds_ids(j)
        return sorts, is_prose, counts, describes or not (_heads_ids(header[j]) or j == first)

    candidates = [
        j
        for j in used
        if names_ids(header[j])
        or (j == first and header[j] in _UNNAMED)
        or (j in text and (j == first or variety(j) > 0.5))
    ]
    if (
        guess
        and first is not None
        and first not in candidates
        and not any(names_ids(header[j]) for j in used)
    ):
        # Numeric IDs under a heading of the user's own: whole numbers that hardly repeat.
        whole = all(cell.isdecimal() or not cell for cell in grid.text(first, _PROBED_ROWS))
        if whole and variety(first) > 0.95 and not _named_like_a_sample(header, first):
            candidates.insert(0, first)
    return sorted(candidates, key=rank) if len(candidates) > 1 else candidates


def is_counter(grid: Cells, j: int) -> bool:
    """Whether a column just counts the rows, as pandas and R write beside the real IDs."""
    if j >= 2:
        return False
    if (grid.header or [])[j] in _INDEX_HEADINGS:
        # Sorting and filtering leave the numbers shuffled, with gaps, but far denser than Entrez IDs.
        return _are_distinct_up_to(grid.text(j), 8 * grid.n_rows) and not _are_entrez(grid.text(j))
    cells = grid.text(j, _PROBED_ROWS)
    return len(cells) >= 10 and any(cells == [str(i + start) for i in range(len(cells))] for start in (0, 1))


def _may_be_row_numbers(grid: Cells, j: int) -> bool:
    """Whether a column could be the numbers that rows had in a much longer table."""
    if (grid.header or [])[j] not in _INDEX_HEADINGS:
        return False
    return _are_distinct_up_to(cells := grid.text(j), _MOST_ROWS) and not _are_entrez(cells)


def _are_distinct_up_to(cells: list[str], limit: int) -> bool:
    small = all(cell.isdecimal() and len(cell) < 10 and int(cell) <= limit for cell in cells)
    return small and len(set(cells)) == len(cells)


def _are_entrez(cells: list[str]) -> bool:
    return len(cells) >= 50 and id_kind(cells) == "entrez"


def _heads_ids(heading: str) -> bool:
    return names_ids(heading) or heading in _INDEX_HEADINGS or words(heading)[-1:] == ["id"]


def _named_like_a_sample(header: list[str], j: int) -> bool:
    stems = [re.sub(r"\d+", "0", heading) for heading in header]
    return stems.count(stems[j]) > 1
