"""Read a file's cells by the conventions of the source that its first lines show."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from isopure_pm.data.limits import READ_COPIES
from isopure_pm.data.sources import firehose, gdc, geo, nanostring
from isopure_pm.data.tables.cells import Cells, cells_from_columns
from isopure_pm.data.tables.delimited import cells_from_lines, text_lines, turned_cells
from isopure_pm.data.tables.files import Location, locate, read_cells, reading
from isopure_pm.errors import InputError

_FIRST_LINES = 12
_GTF_LINE = re.compile(r'([^\t]*\t){8}[^\t]*gene_id "')
_GTF_FIELD = re.compile(r'\b(transcript_id|gene_id|gene_name) "([^"]*)"')


def read_values(location: Location, *, copies: float = READ_COPIES) -> Cells:
    """The cells of a file's table of expression values."""
    return read_cells(location, copies=copies, from_lines=_values)


def read_descriptions(location: Location) -> Cells:
    """The cells of a file's table of samples, patients or probes."""
    return read_cells(location, from_lines=_descriptions)


def own_sample_sheet(source: Any) -> Any:
    """The sample sheet that comes with this source of expression values, if one does."""
    if not isinstance(source, str | os.PathLike):
        return source if hasattr(source, "obs_names") else None
    location = locate(source)
    if location.path.is_dir():
        with reading(str(location)):
            return gdc.find_sample_sheet(location.path)
    if location.suffix == ".h5ad":
        return source
    # A file that is no text is not GEO's, and a pipe cannot be read twice.
    with suppress(InputError), reading(str(location)):
        if location.path.is_file():
            with text_lines(location.path, str(location)) as (lines, _):
                return source if geo.is_geo(islice(lines, _FIRST_LINES)) else None
    return None


def _values(name: str, lines: Iterator[str], *, copies: float, share_read: Callable[[], float]) -> Cells:
    first = list(islice(lines, _FIRST_LINES))
    lines = chain(first, lines)
    if geo.is_geo(first):
        return geo.value_cells(name, lines, copies=copies, share_read=share_read)
    if nanostring.is_rcc(first):
        lines = nanostring.rcc_counts(lines)
    return cells_from_lines(name, lines, copies=copies, share_read=share_read)


def _transcripts_of_gtf(name: str, lines: Iterator[str]) -> Cells:
    """Each transcript's gene, as a gene map."""
    transcripts = {}
    for line in lines:
        if "transcript_id" in (fields := dict(_GTF_FIELD.findall(line))):
            transcripts[fields["transcript_id"]] = fields
    headings = ("transcript_id", "gene_id", "gene_name")
    return cells_from_columns(
        name, {key: [own.get(key, "") for own in transcripts.values()] for key in headings}
    )


def _descriptions(
    name: str, lines: Iterator[str], *, copies: float, share_read: Callable[[], float]
) -> Cells:
    first = list(islice(lines, _FIRST_LINES))
    lines = chain(first, lines)
    if any(_GTF_LINE.match(line) for line in first):
        return _transcripts_of_gtf(name, lines)
    if geo.is_platform(first):
        return geo.platform_cells(name, lines, copies=copies)
    if geo.is_geo(first):
        return geo.sample_cells(name, lines)
    if any(map(firehose.is_clinical, first)):
        return turned_cells(name, lines, copies=copies)
    return cells_from_lines(name, lines, copies=copies, share_read=share_read)
