"""Open a file by its format, and turn whatever goes wrong into a message."""

import datetime
import gzip
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from isopure_pm.data.limits import READ_COPIES, check_shape
from isopure_pm.data.names import listing, tidy
from isopure_pm.data.tables.cells import Cells, cells_from_frame, cells_from_rows, check_table
from isopure_pm.data.tables.delimited import cells_from_lines, text_lines
from isopure_pm.data.tables.packing import LEADING_COLUMNS
from isopure_pm.errors import InputError
from isopure_pm.runtime import spill

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = re.compile(r"\.(parquet|pq|parq)(\.(gzip|gz|snappy|zstd?|brotli|br|lz4))?$", re.IGNORECASE)
_FOREIGN = {
    **dict.fromkeys((".pkl", ".pickle"), "Opening a pickle could run code. Save the table with to_csv()."),
    **dict.fromkeys((".zip", ".tar", ".tgz"), "Unpack it, and give the table or the folder inside."),
    **dict.fromkeys((".mat", ".npy", ".npz", ".h5", ".loom", ".mtx", ".nc"), "Save it as TSV or h5ad."),
}


@dataclass(frozen=True)
class Location:
    """A file or folder, and the sheet or layer that `FILE::PART` names in it."""

    path: Path
    part: str | None = None

    def __str__(self) -> str:
        return str(self.path) if self.part is None else f"{self.path}::{self.part}"

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


def locate(source: str | os.PathLike[str]) -> Location:
    """Check that the source exists."""
    text = os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    file, _, part = text.rpartition("::")
    with reading(text):
        if text and Path(text).exists():
            return Location(Path(text))
        if file and Path(file).is_file():
            return Location(Path(file), part)
    raise InputError(f"{text}: no such file or folder. Check the path.")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report the system's refusals as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}. Check the file.") from error


@contextmanager
def decoding(name: str, kind: str) -> Iterator[None]:
    """Report a binary format's failures, for which its library has no one exception class."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise InputError(
            f"{name} cannot be read as {kind} ({error}). If it is text, name it .tsv or .csv; "
            "otherwise save or download it again."
        ) from error


def read_cells(
    location: Location,
    *,
    copies: float = READ_COPIES,
    from_lines: Callable[..., Cells] = cells_from_lines,
    from_rows: Callable[..., Cells] = cells_from_rows,
) -> Cells:
    """The table in a Parquet file, a text file, which `from_lines` reads, or a workbook (`from_rows`)."""
    name = str(location)
    kind = Path(location.path.name.lower().removesuffix(".gz")).suffix
    if kind in _FOREIGN:
        raise InputError(f"{name}: {kind} files are not read. {_FOREIGN[kind]}")
    with reading(name):
        if location.suffix in WORKBOOKS:
            return _read_workbook(location, copies, from_rows)
        if location.part is not None:
            raise InputError(f"{name}: a file of this kind has no parts. Remove '::{location.part}'.")
        if _PARQUET.search(location.path.name):
            return _read_parquet(location.path, copies)
        with text_lines(location.path, name) as (lines, share_read):
            return from_lines(name, lines, copies=copies, share_read=share_read)


def read_obs(location: Location) -> pd.DataFrame:
    """The table of samples in an h5ad file."""
    import anndata
    import h5py

    with decoding(str(location), "h5ad"), h5py.File(location.path) as file:
        return anndata.io.read_elem(file["obs"])


def file_checksum(path: Path) -> str:
    """The file's SHA-256, as `sha256sum` prints it."""
    with reading(str(path)), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_parquet(path: Path, copies: float) -> Cells:
    import pyarrow.parquet as pq

    with decoding(str(path), "Parquet"), path.open("rb") as raw:
        # pandas users call a file .parquet.gzip for the codec inside it; others gzip the whole file.
        file = pq.ParquetFile(gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else path)
        with file:
            headings = file.schema_arrow.names
            rows, large = file.metadata.num_rows, _columns_for_disk(file)
            check_table(rows, headings, len(headings), name=str(path), copies=0 if large else copies)
            if not large:
                return cells_from_frame(str(path), file.read().to_pandas())
            first = cells_from_frame(str(path), file.read(_others(headings, large)).to_pandas())
            values = spill.on_disk((len(large), rows))
            for some in spill.blocks(*values.shape):
                values[some] = [column.to_numpy() for column in file.read(large[some]).columns]
    header = [*(first.header or ()), *map(tidy, large)]
    return Cells(str(path), header, [*first.columns, *map(pa.array, values)])


def _columns_for_disk(file: Any) -> list[str]:
    """A large Parquet file's columns of numbers, if they are most of it and may be kept on disk."""
    schema = file.schema_arrow
    if not spill.spills(file.metadata.num_rows * len(schema)) or len(set(schema.names)) < len(schema):
        return []
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    numbers = [
        field.name
        for field in list(schema)[LEADING_COLUMNS:]
        if (pa.types.is_integer(field.type) or pa.types.is_floating(field.type)) and field.name not in index
    ]
    return numbers if 2 * len(numbers) > len(schema) else []


def _others(headings: list[str], taken: list[str]) -> list[str]:
    return list(pd.Index(headings).difference(taken, sort=False))


def _read_workbook(location: Location, copies: float, from_rows: Callable[..., Cells]) -> Cells:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    name = str(location)
    with decoding(name, "a workbook"), location.path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if location.part is not None:
            titles = [title for title in book.sheet_names if title.casefold() == location.part.casefold()]
            if not titles:
                raise InputError(f"{name}: no such sheet. The sheets are {listing(book.sheet_names, 20)}.")
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
        sheets.sort(key=lambda s: (s.width < 2, -s.height))
        # A short sheet of notes beside the table leaves no doubt; a second table does.
        tables = [s.name for s in sheets if s.width > 1 and 5 * s.height > sheets[0].height]
        if len(tables) > 1:
            raise InputError(
                f"{name} has tables on several sheets: {listing(tables, 20)}. "
                f"Name one, as in '{name}::{tables[0]}'."
            )
        check_shape(sheets[0].height, sheets[0].width, name=name, copies=copies)
        first_line = 1 + (sheets[0].start or (0, 0))[0]
        cells = sheets[0].to_python(preserve_errors=True)
    rows = ([_cell_text(cell) for cell in row] for row in cells)
    grid = from_rows(name, enumerate(rows, first_line), copies=copies)
    if len(sheets) > 1:
        grid.notes.append(f"{name}: read the sheet {sheets[0].name!r}.")
    return grid


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and not cell.is_integer():
        # A fourth decimal keeps 1.234 from looking like a thousand and more.
        text = repr(cell)
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return cell if isinstance(cell, str) else tidy(cell)
