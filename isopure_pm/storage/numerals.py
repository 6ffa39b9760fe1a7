"""Numbers as text with nine significant digits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DIGITS = 9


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
    return pc.binary_join(
        pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, values.shape[1]), cells), "\t"
    )
