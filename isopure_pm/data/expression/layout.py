"""Tell a grid's IDs from its annotation and its values."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from isopure_pm.arrays import Floats
from isopure_pm.data.expression.matrix import Matrix, numbered
from isopure_pm.data.names import listing, tidy, words
from isopure_pm.data.tables.cells import BLOCK_CELLS, Grid
from isopure_pm.data.tables.headings import names_annotation, names_genes, names_ids
from isopure_pm.data.tables.numerals import decimal_mark, is_number, parse
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError

# The count column of each quantifier's table for one sample, known by a column that comes with it.
_COUNT_COLUMNS = {
    "unstranded": "stranded_first",
    "NumReads": "EffectiveLength",
    "est_counts": "eff_length",
    "expected_count": "effective_length",
}
_FILE_ENDINGS = re.compile(
    r"([._-]?ReadsPerGene\.out|[._-](htseq|star|rna_seq|augmented_star_gene|featurecounts|gene|genes|raw"
    r"|counts?|results)|\.(gz|bz2|xz|txt|tsv|csv|tab|out|sf|xlsx|parquet))+$",
    re.IGNORECASE,
)
# `12 ng`, `<0.5` and `#DIV/0!` are spoilt values, not annotation.
_SPOILT_VALUE = re.compile(r"[<>~$€£]?\s*-?\d[\d.,]*(\s*%|\s+\S{1,6})?|#[A-Z/0]+[!?]")
_INDEX_HEADINGS = ("", "X", "Unnamed: 0", "index")
_PROBED_CELLS = 50


def sample_name(path: Path) -> str:
    """The sample that a file of one sample is named after."""
    name = _FILE_ENDINGS.sub("", path.name)
    generic = name.lower() in ("", "quant", "abundance", "count", "counts", "htseq")
    return tidy(path.absolute().parent.name if generic else name)


def matrix_from_grid(grid: Grid, *, needs_ids: bool = True) -> Matrix:
    """The grid's columns of numbers, named by its column of IDs."""
    if grid.n_rows == 0:
        raise InputError(f"{grid.name} is empty: it has no rows of data. Export it again.")
    header = list(grid.header or _supply_header(grid))
    probes = [_probe(column) for column in grid.columns]
    used = [j for j, heading in enumerate(header) if heading or probes[j]]
    text = {j for j in used if _is_text(probes[j], header[j])}
    id_columns = _id_columns(grid, header, used, text, guess=needs_ids)
    if not id_columns and needs_ids:
        raise InputError(
            f"{grid.name} has no column of gene IDs: its columns are {listing(header)}. "
            "Put the IDs first, under the heading 'gene'."
        )
    kept = [j for j in used if j not in text and j not in id_columns[:1] and not _is_counter(grid, header, j)]
    notes = list(grid.notes)
    if left_out := [header[j] for j in sorted(text) if j not in id_columns[:1]]:
        notes.append(f"{grid.name}: columns of text are not samples: {listing(left_out, 10)}.")
    for counts, companion in _COUNT_COLUMNS.items():
        if counts in header and companion in header:
            kept = [header.index(counts)]
            header[kept[0]] = sample_name(Path(grid.name))
            notes.append(f"{grid.name}: used the column {counts!r}.")
    if not kept:
        raise InputError(
            f"{grid.name} has no column of numbers: its columns are {listing(header)}. "
            "Give a table of genes by samples, with tabs, commas or semicolons between the values."
        )

    def cell(row: int, column: int) -> tuple[int | None, str]:
        return grid.lines[row] if grid.lines else None, grid.text(kept[column], slice(row, row + 1))[0]

    values = _values(grid, header, kept)
    return Matrix(
        grid.name,
        values,
        grid.text(id_columns[0]) if id_columns else numbered(grid.n_rows),
        [header[j] for j in kept],
        id_heading=header[id_columns[0]] if id_columns else "",
        rows_numbered=not id_columns,
        other_ids={header[j]: grid.text(j) for j in id_columns[1:4]},
        cell=None if np.isfinite(values).all() else cell,
        notes=notes,
    )


def _supply_header(grid: Grid) -> list[str]:
    """Headings for the two formats that have none."""
    width = sum(bool(_probe(column)) for column in grid.columns)
    padding = [""] * (len(grid.columns) - width)
    if width == 2:
        return ["gene", sample_name(Path(grid.name)), *padding]
    if width == 4 and "N_unmapped" in grid.text(0):
        return ["gene", "unstranded", "stranded_first", "stranded_second", *padding]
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


def _id_columns(grid: Grid, header: list[str], used: list[int], text: set[int], *, guess: bool) -> list[int]:
    """The columns that could name the rows, likeliest first."""

    def variety(j: int) -> float:
        filled = [cell for cell in grid.text(j, slice(2000)) if not is_missing(cell)]
        return len(set(filled)) / max(1, len(filled))

    def rank(j: int) -> tuple[bool, bool, bool]:
        describes = j in text and names_annotation(header[j]) and not _heads_ids(header[j])
        counts = _is_counter(grid, header, j) and not names_genes(header[j])
        return describes and j != first, counts, describes or not (_heads_ids(header[j]) or j == first)

    first = used[0] if used else None
    candidates = [
        j
        for j in used
        if names_ids(header[j])
        or (j == first and header[j] in ("", "Unnamed: 0", "index"))
        or (j in text and (j == first or variety(j) > 0.5))
    ]
    if (
        guess
        and first is not None
        and first not in candidates
        and not any(names_ids(header[j]) for j in used)
    ):
        # Numeric IDs under a heading of the user's own: whole numbers that hardly repeat.
        whole = all(cell.isdecimal() or not cell for cell in grid.text(first, slice(2000)))
        if whole and variety(first) > 0.95 and not _named_like_a_sample(header, first):
            candidates.insert(0, first)
    return sorted(candidates, key=rank)


def _heads_ids(heading: str) -> bool:
    return names_ids(heading) or heading in _INDEX_HEADINGS or words(heading)[-1:] == ["id"]


def _named_like_a_sample(header: list[str], j: int) -> bool:
    stems = [re.sub(r"\d+", "0", heading) for heading in header]
    return stems.count(stems[j]) > 1


def _is_counter(grid: Grid, header: list[str], j: int) -> bool:
    """Whether a column just counts the rows, as pandas and R write beside the real IDs."""
    if header[j] in _INDEX_HEADINGS:
        # Sorting and filtering leave the numbers shuffled, with gaps, but far denser than Entrez IDs.
        cells = grid.text(j)
        distinct = len(set(cells)) == len(cells)
        return j < 2 and distinct and all(cell.isdecimal() and int(cell) <= 8 * len(cells) for cell in cells)
    cells = grid.text(j, slice(2000)) if j < 2 else []
    return len(cells) >= 10 and any(cells == [str(i + start) for i in range(len(cells))] for start in (0, 1))


def _values(grid: Grid, header: list[str], kept: list[int]) -> Floats:
    values = np.empty((len(kept), grid.n_rows))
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
