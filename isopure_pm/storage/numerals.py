"""Numbers as text with nine significant digits: by Arrow, or for a large table by a loop thrice as fast."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DIGITS = 9
# Between these, scaling to nine digits takes an exact power of ten. The few values outside go to Arrow.
_LEAST, _MOST = 1e-13, 999_999_999.0
_POWERS = np.array([float(10**power) for power in range(23)])
_LOG10_OF_2 = np.log10(2)
_TRIPLES = np.array([list(b"%03d" % number) for number in range(1000)], np.uint8)
_LONGEST = 26
_TAB, _MINUS, _POINT, _ZERO, _E = b"\t-.0e"


def numerals(values: np.ndarray) -> pa.Array:
    """Arrow prints the shortest text that reads back exactly, so rounding first sets the digits."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.maximum(DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0)
        rounded = np.round(values * scale) / scale
    rounded = np.where(np.isfinite(rounded), rounded, values)
    return pc.cast(pa.array(rounded, from_pandas=True), pa.string()).fill_null("NA")


def numeral_rows(values: np.ndarray) -> pa.Array:
    """Each row as one string, with tabs, in a few calls however wide the matrix is."""
    cells = numerals(values.ravel())
    rows = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, values.shape[1]), cells)
    return pc.binary_join(rows, "\t")


def compiled_numeral_rows(values: np.ndarray) -> pa.Array:
    """The same text."""
    values = np.require(values, float, ["C", "W"])
    sizes = np.abs(values)
    usual = ((sizes >= _LEAST) & (sizes < _MOST)) | (values.view(np.uint64) == 0)
    others = "".join(f"{text}\t" for text in numerals(values[~usual]).to_pylist()).encode()
    text, ends = np.empty(_LONGEST * values.size, np.uint8), np.zeros(len(values) + 1, np.int32)
    _compiled()(values, values.view(np.int64), usual, np.frombuffer(others, np.uint8), text, ends)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(text))


@cache
def _compiled() -> Callable[..., None]:
    from numba import njit

    return njit(cache=True, nogil=True)(_print_rows)


def _print_rows(
    values: np.ndarray,
    bits: np.ndarray,
    usual: np.ndarray,
    others: np.ndarray,
    text: np.ndarray,
    ends: np.ndarray,
) -> None:
    at = taken = 0
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            if column:
                text[at] = _TAB
                at += 1
            value = values[row, column]
            if not usual[row, column]:
                while others[taken] != _TAB:
                    text[at] = others[taken]
                    at, taken = at + 1, taken + 1
                taken += 1
                continue
            if value == 0:
                text[at] = _ZERO
                at += 1
                continue
            if value < 0:
                text[at] = _MINUS
                at, value = at + 1, -value

            # The binary exponent gives the decimal one, or one less.
            exponent = int(np.floor((((bits[row, column] >> 52) & 0x7FF) - 1023) * _LOG10_OF_2))
            digits = np.uint32(np.rint(value * _POWERS[DIGITS - 1 - exponent]))
            if digits >= 10**DIGITS:
                exponent += 1
                digits = np.uint32(np.rint(value * _POWERS[DIGITS - 1 - exponent]))

            # The digits go one place to the right, and those before the point then move back.
            before_point = 1 if exponent < -6 else exponent + 1
            for place in range(8):
                text[np.uint64(at + place)] = _ZERO
            first = at + 1 + max(1 - before_point, 0)
            thousands = digits // np.uint32(1000)
            triples = thousands // np.uint32(1000), thousands % np.uint32(1000), digits % np.uint32(1000)
            for place in range(DIGITS):
                text[np.uint64(first + place)] = _TRIPLES[np.uint64(triples[place // 3]), place % 3]
            for place in range(before_point):
                text[np.uint64(at + place)] = text[np.uint64(at + place + 1)]
            text[at + max(before_point, 1)] = _POINT
            at = first + DIGITS
            while text[at - 1] == _ZERO:
                at -= 1
            if text[at - 1] == _POINT:
                at -= 1
            if exponent < -6:
                text[at], text[at + 1], text[at + 2] = _E, _MINUS, _ZERO + 1
                at += 3 if exponent > -10 else 4
                text[at - 1] = _ZERO + -exponent % 10
        ends[row + 1] = at
