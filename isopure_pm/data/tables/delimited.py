"""Read TSV, CSV and their relatives, compressed or not."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from isopure_pm.data.tables.cells import Grid, NumberedRow, grid_from_rows
from isopure_pm.errors import InputError

_DECOMPRESS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".xz": lzma.open}
_GEO_METADATA = re.compile(r'"?!(Series|Sample|series_matrix)_')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$')
_PREVIEW_LINES = 200
# featureCounts lists all of a gene's exons in one field.
csv.field_size_limit(max(csv.field_size_limit(), 2**22))


def read_delimited(path: Path, name: str, *, copies: float) -> Grid:
    """The table in a text file, whatever its separator."""
    try:
        with path.open("rb") as raw:
            # Browsers unpack a download and keep its name, so gzip is told by content.
            unpack = gzip.open if raw.peek(2)[:2] == b"\x1f\x8b" else _DECOMPRESS.get(path.suffix.lower())
            size = path.stat().st_size
            with io.TextIOWrapper(unpack(raw) if unpack else raw, encoding="utf-8-sig", newline="") as text:
                return grid_from_rows(
                    name,
                    _rows(name, _without_geo_metadata(name, text)),
                    copies=copies,
                    share_read=lambda: raw.tell() / size if raw.seekable() else 1.0,
                )
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        raise InputError(
            f"{name} is not UTF-8 text (near {near!r}). Save it again with the encoding UTF-8; "
            'in Excel, choose "CSV UTF-8" or xlsx.'
        ) from error
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Download or copy it again.") from error


def _without_geo_metadata(name: str, lines: Iterable[str]) -> Iterator[str]:
    """Blank a series matrix's metadata lines, keeping the count of lines."""
    table_lines = None
    for line in lines:
        if _GEO_METADATA.match(line):
            if "table_end" in line[:30] and table_lines is not None and table_lines < 2:
                raise InputError(
                    f"{name}: this series matrix holds no values. GEO keeps those of sequencing studies "
                    "in the series' supplementary files; use one of them."
                )
            table_lines = 0 if "table_begin" in line[:30] else None
            line = "\n"
        elif table_lines is not None:
            table_lines += 1
        yield line
    if table_lines is not None:
        raise InputError(f"{name} is cut short: it lacks !series_matrix_table_end. Download it again.")


def _rows(name: str, lines: Iterator[str]) -> Iterator[NumberedRow]:
    head = list(islice(lines, _PREVIEW_LINES))
    if head and (hint := _EXCEL_HINT.match(head[0])):
        separator, head[0] = hint[1], "\n"
    else:
        separator = _separator(head)
    reader = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if reader.line_num > line and any(_spans_rows(cell, separator) for cell in row):
                raise csv.Error("a quoted value runs on over the next rows")
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Look for a quote that is never closed.") from error


def _spans_rows(cell: str, separator: str) -> bool:
    """Whether a cell has swallowed rows, rather than holding a note of several lines."""
    fields = [line.count(separator) for line in cell.splitlines()[1:]]
    return bool(fields) and min(fields[:-1] or fields) > 0 and (separator in "\t;" or len(fields) > 2)


def _separator(head: list[str]) -> str:
    """The separator that splits the most lines into one number of fields."""
    lines = [line for line in head if line.strip() and not line.startswith("#")][:60] or head

    def agreement(separator: str) -> int:
        unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines)
        counts = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(counts.values(), default=0)

    # Decimal commas split lines evenly too, so ties go to the semicolon, and tabs need only half.
    best = max(";,", key=agreement)
    if 2 * agreement("\t") > agreement(best):
        return "\t"
    if 3 * agreement(best) >= len(lines):
        return best
    return " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else best
