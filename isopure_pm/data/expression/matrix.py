"""Numbers with their row and column names, as a source gave them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from isopure_pm.arrays import Floats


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
