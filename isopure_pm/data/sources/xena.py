"""UCSC Xena stores logarithms: log2(x + 1), or log2(x + 0.001) in its Toil recomputation."""

import numpy as np

from isopure_pm.arrays import Floats


def pseudocount(logs: Floats) -> float:
    """What was added before taking these base-2 logarithms, if the zeros show it: they all lie on its log."""
    lowest = logs.min()
    for added in (1.0, 0.001):
        if abs(lowest - np.log2(added)) <= 0.005 * (added < 1) and (logs == lowest).sum() >= 3:
            return float(2.0**lowest)
    return 0.0
