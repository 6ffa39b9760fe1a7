"""Numbers written as text, with a decimal point or a decimal comma and with or without grouping."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError

_SPACE = "[ \u00a0\u202f\u2009'’]"


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{grouping}]|{_SPACE})\d{{3}})+)"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


_WRITTEN_WITH = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_INFINITE = r"^[+-]?[iI]nf(inity)?$"
_ANY_NUMBER = re.compile("|".join([*_WRITTEN_WITH.values(), _INFINITE]))
_EVIDENCE_CELLS = 200_000


def is_number(text: str) -> bool:
    """Whether the text is a number under either convention."""
    return _ANY_NUMBER.match(text) is not None


def decimal_mark(cells: pa.Array | pa.ChunkedArray, where: str) -> str:
    """The decimal mark that these cells use. Raises where `1,234` could be read either way."""
    marked = pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))
    examples = pc.utf8_trim_whitespace(cells.filter(marked)[:_EVIDENCE_CELLS])
    point, comma = (pc.match_substring_regex(examples, _WRITTEN_WITH[mark]) for mark in ".,")
    only_point, only_comma = _total(pc.and_not(point, comma)), _total(pc.and_not(comma, point))
    if only_point or only_comma:
        return "," if only_comma > only_point else "."
    either = examples.filter(pc.and_(point, comma))
    if len(either) == 0:
        return "."
    # Every mark has three digits after it. Bare whole numbers beside them suggest thousands.
    example = either[0].as_py()
    bare = _total(pc.match_substring_regex(cells[:_EVIDENCE_CELLS], r"^\s*[1-9]\d{0,2}\s*$"))
    if "." in example and min(len(either), bare) < 3:
        return "."
    if "," in example and bare == 0 and len(either) >= 20:
        return ","
    raise InputError(
        f"{where}: {example!r} could be a decimal or have a thousands separator, and no other cell settles "
        "it. Save the numbers without thousands separators, and with a decimal point."
    )


def parse(cells: pa.Array | pa.ChunkedArray, mark: str) -> Floats:
    """The cells as floats, NaN where a cell is not a number."""
    if mark == ".":
        try:
            return _floats(cells)
        except pa.ArrowInvalid:
            pass
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\u2212", "-")
    valid = pc.match_substring_regex(cells, f"{_WRITTEN_WITH[mark]}|{_INFINITE}")
    grouping = "," if mark == "." else "."
    bare = pc.replace_substring_regex(pc.if_else(valid, cells, None), f"[{grouping}]|{_SPACE}", "")
    return _floats(pc.replace_substring(bare, ",", "."))


def _floats(cells: pa.Array | pa.ChunkedArray) -> Floats:
    return np.asarray(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))


def _total(flags: pa.Array | pa.ChunkedArray) -> int:
    return pc.sum(flags).as_py() or 0
