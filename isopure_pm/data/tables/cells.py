"""A table's cells under their headings, before any of them has a meaning."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isopure_pm.data.limits import check_shape
from isopure_pm.data.names import tidy, unguard
from isopure_pm.data.tables.header import (
    Header,
    Row,
    filled_length,
    find_header,
    is_comment,
    names_genes,
    names_samples,
)
from isopure_pm.data.tables.packing import PackedColumns
from isopure_pm.errors import InputError
from isopure_pm.runtime import spill

NumberedRow = tuple[int, Row]

BLOCK_CELLS = 500_000
_PREVIEW_ROWS = 100


@dataclass
class Cells:
    name: str  # the file, for messages
    header: list[str] | None
    columns: list[pa.Array]  # text, or numbers where the format has types
    lines: list[int] | None = None  # each row's line in the file
    notes: list[str] = field(default_factory=list)
    has_gaps: bool = False  # whether its source leaves a cell empty for a gene that was not measured
    platform: str = ""  # an array's accession in GEO

    @property
    def n_rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def text(self, column: int, rows: slice = slice(None)) -> list[str]:
        """A column's cells as tidy text."""
        cells = map(tidy, self.columns[column][rows].to_pylist())
        return list(map(unguard, cells) if self.lines else cells)

    def with_columns(self, columns: Sequence[int], header: list[str] | None = None) -> "Cells":
        """Only these columns, under their own headings or new ones."""
        header = header or (self.header and [self.header[j] for j in columns])
        return replace(self, header=header, columns=[self.columns[j] for j in columns])

    def with_rows(self, rows: Sequence[int]) -> "Cells":
        """Only these rows."""
        positions = pa.array(rows, pa.int64())
        lines = self.lines and [self.lines[i] for i in rows]
        return replace(self, columns=[column.take(positions) for column in self.columns], lines=lines)

    def with_note(self, note: str) -> "Cells":
        return replace(self, notes=[*self.notes, f"{self.name}: {note}"])


def cells_from_columns(name: str, columns: Mapping[str, Iterable[object]]) -> Cells:
    """Columns of text under their headings."""
    return Cells(name, list(columns), [_as_text(column) for column in columns.values()])


def check_table(
    n_rows: int, header: Sequence[object] | None, width: int, *, name: str, copies: float
) -> None:
    """`check_shape`, where a table with a row for each gene and sample may have any number of rows."""
    headings = [str(heading) for heading in header or ()]
    if 3 <= width <= 5 or (any(map(names_genes, headings)) and any(map(names_samples, headings))):
        folds = 1 + n_rows // 100_000
        n_rows, width = n_rows // folds, (width - 1) * folds + 1
    check_shape(n_rows, width - 1, name=name, copies=copies)


def cells_from_rows(
    name: str, rows: Iterator[NumberedRow], *, copies: float, share_read: Callable[[], float] = lambda: 1.0
) -> Cells:
    """Collect rows of text. `share_read` lets a table that is too large be refused from its first rows."""
    preview = _preview(rows)
    cells = [[unguard(tidy(cell)) for cell in row] for _, row in preview]
    if not any(map(any, cells)):
        raise InputError(f"{name} is empty. Export or download it again.")
    is_gct = cells[0][:1] in (["#1.2"], ["#1.3"]) and len(cells) > 2
    header = _gct_header(name, cells) if is_gct else find_header(cells)
    body = _body(name, chain(preview[header.body :], rows), header.width)

    lines: list[int] = []
    blocks, packed, typical = [], None, None
    while block := list(islice(body, max(1, BLOCK_CELLS // header.width))):
        lines += [line for line, _ in block]
        blocks.append(pa.array(list(chain.from_iterable(row for _, row in block)), pa.large_string()))
        # Only what is surely too large is refused early. Rows of zeros take so few bytes that a table
        # sorted by expression would seem far longer than it is.
        if typical is None:
            typical = pc.mean(pc.equal(blocks[0], "0")).as_py() < 0.8
        at_least = max(len(lines), int(0.9 * len(lines) / share_read()) if typical else 0)
        if packed is None and spill.spills(at_least * header.width):
            packed = PackedColumns.starting(name, header.names, blocks[0])
        judged = f"{name}, judged from its start"
        if packed:
            check_shape(at_least, header.width - 1, name=judged, copies=0)
        else:
            check_table(at_least, header.names, header.width, name=judged, copies=copies)
        while packed and blocks:
            packed.add(blocks.pop(0), lines)
    if not lines:
        raise InputError(f"{name} has a header but no rows of data. Export or download it again.")
    if is_gct and len(lines) != int(cells[1][0]):
        raise InputError(
            f"{name}: line 2 promises {int(cells[1][0]):,} rows, but {len(lines):,} follow. "
            "Download the file again, or correct that line."
        )
    if packed:
        return Cells(name, header.names, packed.columns(), lines)
    flat = pa.concat_arrays(blocks)
    blocks.clear()
    columns = [flat.take(np.arange(j, len(flat), header.width)) for j in range(header.width)]
    return Cells(name, header.names, columns, lines)


def cells_from_frame(name: str, frame: pd.DataFrame) -> Cells:
    """A frame's columns, led by its index unless that only counts the rows."""
    header: list[str] = []
    columns = []
    if not counts_rows(frame.index):
        header += [tidy(level) for level in frame.index.names]
        columns += [_as_text(frame.index.get_level_values(i)) for i in range(frame.index.nlevels)]
    for heading, column in frame.items():
        header.append(tidy("_".join(map(str, heading)) if isinstance(heading, tuple) else heading))
        if column.dtype.kind in "iuf":
            columns.append(pa.array(column.to_numpy(dtype=float, na_value=np.nan)))
        else:
            columns.append(_as_text(column))
    return Cells(name, header, columns)


def counts_rows(index: pd.Index) -> bool:
    """Whether this is the index that pandas gives an axis without labels."""
    return index.name is None and index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))


def _as_text(cells: Iterable[object]) -> pa.Array:
    return pa.array([cell if isinstance(cell, str) else tidy(cell) for cell in cells], pa.large_string())


def _preview(rows: Iterator[NumberedRow]) -> list[NumberedRow]:
    preview, plain, cells = [], 0, 0
    for line, row in rows:
        preview.append((line, row))
        plain += any(row) and not is_comment(row)
        cells += len(row)
        if plain >= _PREVIEW_ROWS or (plain >= 20 and cells > BLOCK_CELLS):
            break
    return preview


def _gct_header(name: str, rows: list[Row]) -> Header:
    sizes = [cell for cell in rows[1] if cell]
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise InputError(f"{name}, line 2: a GCT file gives its numbers of rows and columns here. Add them.")
    rows[1] = sizes
    n_annotations, n_sample_rows = map(int, sizes[2:] or (1, 0))
    names = list(rows[2])
    # Version 1.3 allows any heading for annotation, so say what these columns are.
    for j in range(1, min(1 + n_annotations, len(names))):
        names[j] = f"{names[j]} (annotation)"
    return Header(names, 3 + n_sample_rows, len(names))


def _body(name: str, rows: Iterable[NumberedRow], width: int) -> Iterator[NumberedRow]:
    for line, row in rows:
        if len(row) == width and row[0][:1].isalnum():
            yield line, row
            continue
        length = filled_length(row)
        if length == 0 or (is_comment(row) and (length == 1 or len(row) != width)):
            continue
        if length > width:
            raise InputError(
                f"{name}, line {line}: {length} fields, where the table has {width} columns. "
                "Put quotes around a value that contains the separator, or remove the extra fields."
            )
        yield line, row[:width] + [""] * (width - len(row))
