"""How the solvers' inner loops are compiled."""

from numba import njit

# Numba's cache misses edits to a kernel in another file: delete __pycache__ after one.
# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"})
