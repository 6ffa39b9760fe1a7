"""The Broad's Firehose: two header rows above expression, and clinical tables with patients in columns."""

import re

from isopure_pm.data.names import fold
from isopure_pm.data.tables.cells import Cells
from isopure_pm.data.tables.numerals import is_number
from isopure_pm.data.vocabulary import is_missing

# In a table that was turned already, the second cell is a heading too.
_CLINICAL = re.compile(
    r'"?((admin|patient)\.[\w.]+"?[\t,;](?!"?(admin|patient)\.)|Hybridization REF"?[\t,;]"?tcga)', re.I
)


def with_one_header(cells: Cells) -> Cells:
    """Where a second header row tells each sample's columns apart, head them as `raw_count SAMPLE`."""
    header = cells.header or []
    if len(set(header)) == len(header) or cells.n_rows < 2:
        return cells
    below = [cells.text(j, slice(1))[0] for j in range(len(header))]
    if any(is_number(cell) for cell in below[1:]) or all(map(is_missing, below[1:])):
        return cells
    joined, sample = [], ""
    for j, (heading, measure) in enumerate(zip(header, below, strict=True)):
        sample = heading or sample  # a spreadsheet's merged cells name only the first column
        is_own = measure and sample and fold(measure) != "geneid" and (j or header.count(heading) > 1)
        joined.append(f"{measure} {sample}" if is_own else measure or heading)
    if len(set(joined)) <= len(set(header)):
        return cells
    kept = [
        j
        for j, measure in enumerate(below)
        if fold(measure) != "transcriptid" or header.count(header[j]) == 1
    ]
    return cells.with_columns(kept, [joined[j] for j in kept]).with_rows(range(1, cells.n_rows))


def is_clinical(first_line: str) -> bool:
    """Whether this starts clin.merged.txt or clin.merged.picked.txt, which have patients in columns."""
    return _CLINICAL.match(first_line) is not None
