"""Read TSV, CSV and their relatives, compressed or not."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from isopure_pm.data.tables.cells import Cells, NumberedRow, cells_from_rows
from isopure_pm.data.tables.header import is_comment
from isopure_pm.errors import InputError

_DECOMPRESS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".xz": lzma.open}
UNDECODED = re.compile("[\udc80-\udcff]")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$')
_PREVIEW_LINES = 200
# featureCounts lists all of a gene's exons in one field.
csv.field_size_limit(max(csv.field_size_limit(), 2**22))


@contextmanager
def text_lines(path: Path, name: str) -> Iterator[tuple[Iterator[str], Callable[[], float]]]:
    """A text file's lines, and a function that gives the share of the file read so far."""
    try:
        with path.open("rb") as raw:
            # Browsers unpack a download and keep its name, so gzip is told by content.
            unpack = gzip.open if raw.peek(2)[:2] == b"\x1f\x8b" else _DECOMPRESS.get(path.suffix.lower())
            size = path.stat().st_size
            # Bytes that are not UTF-8 are refused where a line is used, in `_checked`.
            with io.TextIOWrapper(unpack(raw) if unpack else raw, "utf-8-sig", "surrogateescape", "") as text:
                yield text, lambda: raw.tell() / size if raw.seekable() else 1.0
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Download or copy it again.") from error


def cells_from_lines(
    name: str, lines: Iterator[str], *, copies: float, share_read: Callable[[], float] = lambda: 1.0
) -> Cells:
    """The table in lines of text, whatever its separator."""
    return cells_from_rows(name, numbered_rows(name, lines), copies=copies, share_read=share_read)


def turned_cells(name: str, lines: Iterator[str], *, copies: float) -> Cells:
    """The table in lines of text that each hold one of its columns."""
    columns = (row for _, row in numbered_rows(name, lines) if any(row) and not is_comment(row))
    return cells_from_rows(name, enumerate(map(list, zip_longest(*columns, fillvalue="")), 1), copies=copies)


def _checked(name: str, lines: Iterator[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if not line.isascii() and (byte := UNDECODED.search(line)):
            near = line[max(0, byte.start() - 20) : byte.end() + 10].encode(errors="surrogateescape")
            raise InputError(
                f"{name} is not UTF-8 text (line {number}, near {near!r}). Save it again with the encoding "
                'UTF-8; in Excel, choose "CSV UTF-8" or xlsx.'
            )
        yield line


def numbered_rows(name: str, lines: Iterator[str]) -> Iterator[NumberedRow]:
    """Each row's line and cells, whatever the separator."""
    lines = _checked(name, lines)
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
