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
from isopure_pm.storage.checksum import with_checksum
from isopure_pm.storage.numerals import compiled_numeral_rows, numeral_rows, numerals

_BLOCK_CELLS = 250_000
_CELLS_WORTH_COMPILING = 1_000_000
_NEEDS_QUOTES = re.compile(r'[\t\r\n"]')


def write_table(frame: pd.DataFrame | pd.Series, path: str | Path, *, index: bool = True) -> None:
    """Write UTF-8 TSV (gzipped if named .gz), with nine significant digits and NA for missing values.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the readers remove.
    """
    with pa.output_stream(os.fspath(path)) as file:
        append_rows(frame.to_frame() if isinstance(frame, pd.Series) else frame, file, index=index)


def append_rows(frame: pd.DataFrame, file: pa.NativeFile, *, index: bool = True, header: bool = True) -> None:
    """`write_table` into an open file, for a table that comes in parts."""
    levels = range(frame.index.nlevels if index else 0)
    headings = [*(frame.index.names[i] or "" for i in levels), *frame.columns]
    all_floats = frame.shape[1] > 0 and all(dtype.kind == "f" for dtype in frame.dtypes)
    float_rows = compiled_numeral_rows if frame.size >= _CELLS_WORTH_COMPILING else numeral_rows
    step = max(1, _BLOCK_CELLS // max(1, frame.shape[1]))
    if header:
        file.write(("\t".join(_quoted(str(heading)) for heading in headings) + "\n").encode())
    for start in range(0, len(frame), step):
        block = frame.iloc[start : start + step]
        fields = [_cells(block.index.get_level_values(i)) for i in levels]
        if all_floats:
            fields.append(float_rows(block.to_numpy(dtype=float, na_value=np.nan)))
        else:
            fields += [_cells(cells) for _, cells in block.items()]
        if fields:
            lines = pa.ListArray.from_arrays([0, len(block)], pc.binary_join_element_wise(*fields, "\t"))
            file.write(pc.binary_join(lines, "\n")[0].as_buffer())
            file.write(b"\n")


def write_json(obj: Any, path: str | Path, *, checksum: bool = False) -> None:
    """Write strict JSON: NaN and infinities become null. Give a `checksum` to one that we read back."""
    text = json.dumps(_plain(obj), indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    # A file name that is not valid Unicode is kept as an escape.
    content = text.encode(errors="backslashreplace")
    Path(path).write_bytes(with_checksum(content) if checksum else content)


def _quoted(text: str) -> str:
    text = guard(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series | pd.Index) -> pa.Array:
    if column.dtype.kind == "f":
        return numerals(column.to_numpy(dtype=float, na_value=np.nan))
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pa.array(["NA" if missing else _quoted(str(cell)) for cell, missing in cells], pa.string())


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
