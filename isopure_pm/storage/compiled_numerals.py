"""The text of `numerals.numeral_rows` from a compiled loop, for tables large enough to repay loading it."""

import numpy as np
import pyarrow as pa
from numba import njit

from isopure_pm.storage.numerals import DIGITS, numerals

# Between these, scaling to nine digits takes an exact power of ten. The few values outside go to Arrow.
_LEAST, _MOST = 1e-13, 999_999_999.0
_POWERS = np.array([float(10**power) for power in range(23)])
_LOG10_OF_2 = np.log10(2)
_LONGEST = 26
_TAB, _MINUS, _POINT, _ZERO, _E = b"\t-.0e"


def numeral_rows(values: np.ndarray) -> pa.Array:
    values = np.require(values, float, ["C", "W"])
    sizes = np.abs(values)
    usual = ((sizes >= _LEAST) & (sizes < _MOST)) | (values.view(np.uint64) == 0)
    others = "".join(f"{text}\t" for text in numerals(values[~usual]).to_pylist()).encode()
    text, ends = np.empty(_LONGEST * values.size, np.uint8), np.zeros(len(values) + 1, np.int32)
    _print_rows(values, values.view(np.int64), usual, np.frombuffer(others, np.uint8), text, ends)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(text))


@njit(cache=True, nogil=True)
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
            digits = np.uint64(np.rint(value * _POWERS[DIGITS - 1 - exponent]))
            if digits >= 10**DIGITS:
                exponent += 1
                digits = np.uint64(np.rint(value * _POWERS[DIGITS - 1 - exponent]))

            before_point = 1 if exponent < -6 else exponent + 1
            if before_point <= 0:
                for place in range(2 - before_point):
                    text[at + place] = _ZERO
                text[at + 1] = _POINT
                at, before_point = at + 2 - before_point, -1
            for place in range(DIGITS - 1, -1, -1):
                text[at + place + (place >= before_point > 0)] = _ZERO + digits % np.uint64(10)
                digits //= np.uint64(10)
            if before_point > 0:
                text[at + before_point] = _POINT
                at += 1
            at += DIGITS
            while text[at - 1] == _ZERO:
                at -= 1
            if text[at - 1] == _POINT:
                at -= 1
            if exponent < -6:
                text[at], text[at + 1], text[at + 2] = _E, _MINUS, _ZERO + 1
                at += 3 if exponent > -10 else 4
                text[at - 1] = _ZERO + -exponent % 10
        ends[row + 1] = at
