"""Numbers with their row and column names, as a source gave them, and cutting those that lie on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.runtime import spill

_TELLING_SAMPLES = 100


@dataclass
class Matrix:
    """Unchecked, and perhaps transposed. NaN stands for a cell that is not a number."""

    name: str
    values: Floats
    rows: list[str]
    columns: list[str]
    id_heading: str = ""
    # An axis without names is numbered from 0, and can be matched by position only.
    rows_numbered: bool = False
    columns_numbered: bool = False
    other_ids: dict[str, list[str]] = field(default_factory=dict)  # further columns that name the rows
    # For messages: the line that holds a cell, and the cell's text.
    cell: Callable[[int, int], tuple[int | None, str]] | None = None
    notes: list[str] = field(default_factory=list)
    checksum: str | None = None
    scale: str | None = None  # where the source records it
    has_gaps: bool = False  # whether the source leaves a cell empty for a gene that was not measured
    only_samples: bool = False  # whether the source keeps annotation apart from the values
    sheet: pd.DataFrame | None = None  # the source's own table of samples
    platform: str = ""  # an array's accession in GEO
    given_ids: list[str] | None = None  # where `rows` are the genes that these stand for
    as_given: bool = False  # whether the user wants no row renamed
    are_probes: bool = False
    unused: set[int] = field(default_factory=set)  # rows to leave out, such as a xenograft's mouse genes

    def transposed(self) -> "Matrix":
        cell = self.cell
        return replace(
            self,
            values=self.values.T,
            rows=self.columns,
            columns=self.rows,
            id_heading="",
            rows_numbered=self.columns_numbered,
            columns_numbered=self.rows_numbered,
            other_ids={},
            cell=(lambda row, column: cell(column, row)) if cell else None,
            notes=[*self.notes, f"{self.name}: samples are in rows, so the table was transposed."],
        )


def numbered(size: int) -> list[str]:
    """Names for an axis that has none."""
    return [str(i) for i in range(size)]


def by_samples(values: Floats, change: Callable[[Floats], Floats]) -> Floats:
    """`change(values)`, which must treat each sample by itself."""
    if not spill.spills(values.size):
        return change(values)
    changed = spill.allocate((values.shape[1], len(change(values[:, :1])))).T
    for samples in spill.blocks(values.shape[1], len(values)):
        changed[:, samples] = change(values[:, samples])
    return changed


def take(values: Floats, rows: Ints | Sequence[int], columns: Ints | Sequence[int]) -> Floats:
    """These genes and samples. It never shares memory with an array of the user's."""
    rows, columns = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
    if not spill.spills(values.size):
        return values[np.ix_(rows, columns)]
    by_sample = values.strides[0] <= values.strides[1]
    whole = all(
        np.array_equal(*pair) for pair in zip((rows, columns), map(np.arange, values.shape), strict=True)
    )
    if whole and by_sample and spill.is_mapped(values):
        return values
    taken = spill.allocate((len(columns), len(rows)))
    # The source is read in the order in which it lies on the disk.
    if by_sample:
        for some in spill.blocks(len(columns), len(values)):
            taken[some] = values.T[columns[some]].take(rows, axis=1)
    else:
        for some in spill.blocks(len(rows), values.shape[1]):
            taken[:, some] = values[rows[some]].take(columns, axis=1).T
    return taken.T


def on_rows(frame: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    values = take(frame.to_numpy(), rows, range(frame.shape[1]))
    return pd.DataFrame(values, frame.index[rows], frame.columns, copy=False)


def on_samples(frame: pd.DataFrame, wanted: Bools) -> pd.DataFrame:
    columns = np.flatnonzero(wanted)
    values = take(frame.to_numpy(), range(len(frame)), columns)
    return pd.DataFrame(values, frame.index, frame.columns[columns], copy=False)


def telling_samples(frame: pd.DataFrame) -> pd.DataFrame:
    """All of a small table. Of a large one, a spread of samples, with those of the most extreme values."""
    if not spill.spills(frame.size):
        return frame
    values, wanted = frame.to_numpy(), np.zeros(frame.shape[1], bool)
    lowest, highest = values.min(axis=0), values.max(axis=0)
    wanted[:: -(-wanted.size // _TELLING_SAMPLES)] = True
    wanted[[lowest.argmin(), highest.argmin(), highest.argmax()]] = True
    return on_samples(frame, wanted)
