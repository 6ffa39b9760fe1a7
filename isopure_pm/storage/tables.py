"""TSV files that are safe to open in a spreadsheet, and strict JSON."""

import dataclasses
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isopure_pm.data.names import guard

DIGITS = 9
_BLOCK_CELLS = 250_000
_NEEDS_QUOTES = re.compile(r'[\t\r\n"]')


def write_table(frame: pd.DataFrame | pd.Series, path: str | Path, *, index: bool = True) -> None:
    """Write UTF-8 TSV (gzipped if named .gz), with nine significant digits and NA for missing values.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the readers remove.
    """
    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    levels = range(frame.index.nlevels if index else 0)
    headings = [*(frame.index.names[i] or "" for i in levels), *frame.columns]
    all_floats = frame.shape[1] > 0 and all(dtype.kind == "f" for dtype in frame.dtypes)
    step = max(1, _BLOCK_CELLS // max(1, frame.shape[1]))
    with pa.output_stream(os.fspath(path)) as file:
        file.write(("\t".join(_quoted(str(heading)) for heading in headings) + "\n").encode())
        for start in range(0, len(frame), step):
            block = frame.iloc[start : start + step]
            fields = [_cells(block.index.get_level_values(i)) for i in levels]
            fields += [_float_rows(block)] if all_floats else [_cells(cells) for _, cells in block.items()]
            lines = pc.binary_join_element_wise(*fields, "\t").to_pylist() if fields else []
            file.write("".join(f"{line}\n" for line in lines).encode())


def write_json(obj: Any, path: str | Path) -> None:
    """Write JSON that any parser reads: NaN and infinities become null."""
    text = json.dumps(_plain(obj), indent=2, ensure_ascii=False, allow_nan=False)
    # A file name that is not valid Unicode is kept as an escape.
    Path(path).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def _quoted(text: str) -> str:
    text = guard(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series | pd.Index) -> pa.Array:
    if column.dtype.kind == "f":
        return _numerals(column.to_numpy(dtype=float, na_value=np.nan))
    return pa.array(["NA" if pd.isna(cell) is True else _quoted(str(cell)) for cell in column], pa.string())


def _float_rows(block: pd.DataFrame) -> pa.Array:
    """Each row as one string, in a few calls however wide the table is."""
    cells = _numerals(block.to_numpy(dtype=float, na_value=np.nan).ravel())
    return pc.binary_join(pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, block.shape[1]), cells), "\t")


def _numerals(values: np.ndarray) -> pa.Array:
    """Arrow prints the shortest text that reads back exactly, so rounding first sets the digits."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.maximum(DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0)
        rounded = np.round(values * scale) / scale
    rounded = np.where(np.isfinite(rounded), rounded, values)
    return pc.cast(pa.array(rounded, from_pandas=True), pa.string()).fill_null("NA")


def _plain(obj: Any) -> Any:
    if isinstance(obj, np.generic | np.ndarray):
        return _plain(obj.tolist())
    if isinstance(obj, float):
        return obj if math.isfinite(obj) else None
    if obj is None or obj is pd.NA:
        return None
    if isinstance(obj, os.PathLike):
        return os.fspath(obj)
    if dataclasses.is_dataclass(obj) and not isinstance(obj, type):
        return _plain(dataclasses.asdict(obj))
    if isinstance(obj, Mapping | pd.Series | pd.DataFrame):
        return {str(key): _plain(value) for key, value in obj.items()}
    if isinstance(obj, Iterable) and not isinstance(obj, str):
        return [_plain(value) for value in obj]
    return obj
