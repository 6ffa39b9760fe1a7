"""Turn a large table's text into numbers as it is read, and keep those on disk."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.names import listing
from isopure_pm.data.tables.header import names_annotation, names_ids
from isopure_pm.data.tables.numerals import decimal_mark, is_number, parse
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError
from isopure_pm.runtime import spill

LEADING_COLUMNS = 4
"""They may hold IDs that look like numbers, so they are left as they are."""
_PROBED_ROWS = 20


class PackedColumns:
    """Takes blocks of whole rows, each as one flat array of text."""

    def __init__(self, name: str, header: list[str], numeric: Ints) -> None:
        self._name, self._header, self._numeric = name, header, numeric
        self._others = np.setdiff1d(np.arange(len(header)), numeric)
        self._mark: str | None = None
        self._rows = 0
        self._texts: list[pa.Array] = []
        self._waiting: list[Floats] = []
        self._tiles: list[Floats] = []

    @classmethod
    def starting(cls, name: str, header: list[str] | None, first: pa.Array) -> "PackedColumns | None":
        """For a table that starts with this block; None unless most of its columns are numbers."""
        if header is None:
            return None
        cells = first[: _PROBED_ROWS * len(header)].to_pylist()

        def is_numeric(j: int) -> bool:
            filled = [text for cell in cells[j :: len(header)] if not is_missing(text := cell.strip())]
            described = names_annotation(header[j]) or names_ids(header[j])
            return bool(filled) and all(map(is_number, filled)) and not described

        numeric = [j for j in range(LEADING_COLUMNS, len(header)) if is_numeric(j)]
        return cls(name, header, np.array(numeric)) if 2 * len(numeric) > len(header) else None

    def add(self, block: pa.Array, lines: list[int]) -> None:
        """`lines` has the line of each row of the table so far."""
        starts = np.arange(0, len(block), len(self._header))[:, None]
        self._texts.append(block.take((starts + self._others).ravel()))
        cells = block.take((starts + self._numeric).ravel())
        if self._mark is None and any(pc.any(pc.match_substring(cells, mark)).as_py() for mark in ".,"):
            self._mark = decimal_mark(cells, self._name)
        values = parse(cells, self._mark or ".")
        gaps = cells.filter(np.isnan(values))
        if spoilt := [text for text in pc.unique(gaps).to_pylist() if not is_missing(text.strip())]:
            row, column = divmod(pc.index(cells, spoilt[0]).as_py(), len(self._numeric))
            raise InputError(
                f"{self._name}, line {lines[self._rows + row]}: the value under "
                f"{self._header[self._numeric[column]]!r} is {listing(spoilt[:1])}, which is not a number. "
                "Correct it, or remove the line."
            )
        self._rows += len(starts)
        self._waiting.append(values.reshape(len(starts), -1))
        if sum(each.size for each in self._waiting) > 4 * spill.BLOCK_CELLS:
            self._lay_tile()

    def columns(self) -> list[pa.Array]:
        self._lay_tile()
        texts, others = pa.concat_arrays(self._texts), len(self._others)
        found = {j: texts.take(np.arange(at, len(texts), others)) for at, j in enumerate(self._others)}
        flat = [(pa.array(tile.ravel()), tile.shape[1]) for tile in self._tiles]
        for at, j in enumerate(self._numeric):
            found[j] = pa.chunked_array([tile.slice(at * rows, rows) for tile, rows in flat])
        return [found[j] for j in range(len(self._header))]

    def _lay_tile(self) -> None:
        if self._waiting:
            self._tiles.append(spill.on_disk((len(self._numeric), sum(map(len, self._waiting)))))
            self._tiles[-1][:] = np.concatenate([each.T for each in self._waiting], axis=1)
            self._waiting.clear()
