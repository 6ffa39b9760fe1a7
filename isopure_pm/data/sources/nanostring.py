"""NanoString nCounter: nSolver's exports and the instrument's RCC files."""

import re
from collections.abc import Iterable, Iterator

from isopure_pm.data.names import count, fold
from isopure_pm.data.tables.cells import Cells

_CLASS_HEADINGS = ("codeclass", "classname", "probeclass")
_NAME_HEADINGS = ("name", "probename", "genename")
_CONTROL_CLASS = re.compile(r"positive|negative|spike|ligation|binding|purification", re.IGNORECASE)
_CONTROL_PROBE = re.compile(r"(POS|NEG)_[A-H]( ?\([\d.]+\))?")


def is_rcc(first_lines: Iterable[str]) -> bool:
    """Whether a file that starts like this is an RCC file."""
    return any(line.lstrip('"').startswith(("<Header>", "<Code_Summary>")) for line in first_lines)


def rcc_counts(lines: Iterable[str]) -> Iterator[str]:
    """An RCC file with all but its table of counts blanked."""
    inside = False
    for line in lines:
        is_tag = line.lstrip('"').startswith("<")
        inside = "<Code_Summary>" in line if is_tag else inside
        yield line if inside and not is_tag else "\n"


def is_control_probe(gene: str) -> bool:
    """Whether this is a probe such as POS_A(128), which measures what the kit adds and not the sample."""
    return _CONTROL_PROBE.fullmatch(gene) is not None


def without_controls(cells: Cells) -> Cells:
    """The table without its column of code classes, and without the rows that it calls controls."""
    headings = [fold(heading) for heading in cells.header or ()]
    at = next((j for j, heading in enumerate(headings) if heading in _CLASS_HEADINGS), None)
    if at is None:
        return cells
    genes = [i for i, kind in enumerate(cells.text(at)) if not _CONTROL_CLASS.match(kind)]
    note = f"dropped {count(cells.n_rows - len(genes), 'control probe')}."
    # Probes are known by name, wherever that column stands.
    columns = sorted({*range(len(headings))} - {at}, key=lambda j: (headings[j] not in _NAME_HEADINGS, j))
    return cells.with_rows(genes).with_columns(columns).with_note(note)
