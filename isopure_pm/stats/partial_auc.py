"""The area under each gene's ROC curve at specificity 0.9 to 1 (Pepe et al. 2003)."""

import numpy as np
from numba import njit

from isopure_pm.arrays import Bools, Floats, Ints

FALSE_POSITIVE_LIMIT = 0.1


@njit(cache=True, nogil=True)
def _area(values: Floats, order: Ints, labels: Bools, positives: int, limit: float) -> float:
    """The area up to a false positive rate of `limit`, calling samples positive in the order given."""
    width = limit * (order.size - positives)
    area, true, false, tied_true, tied_false = 0.0, 0, 0, 0, 0
    for k in range(order.size):
        tied_true += labels[order[k]]
        tied_false += not labels[order[k]]
        if k + 1 < order.size and values[order[k + 1]] == values[order[k]]:
            continue
        across = min(tied_false, width - false)
        area += across * (true + tied_true * across / max(tied_false, 1) / 2)
        true, false, tied_true, tied_false = true + tied_true, false + tied_false, 0, 0
        if false >= width:
            break
    return area / (positives * (order.size - positives))


@njit(cache=True, nogil=True)
def _areas(values: Floats, order: Ints, labellings: Bools) -> Floats:
    areas, positives = np.empty((len(labellings), len(values))), labellings[0].sum()
    swapped, negatives = ~labellings, labellings.shape[1] - positives
    for g in range(len(values)):
        for k in range(len(labellings)):
            if _area(values[g], order[g], labellings[k], positives, 1.0) >= 0.5:
                areas[k, g] = _area(values[g], order[g], labellings[k], positives, FALSE_POSITIVE_LIMIT)
            else:
                areas[k, g] = _area(values[g], order[g], swapped[k], negatives, FALSE_POSITIVE_LIMIT)
    return areas


def partial_areas(values: Floats, labellings: Bools) -> Floats:
    """Labellings × genes. As in genefilter, high values call the class in which the gene is higher."""
    values = np.array(values, order="C")
    return _areas(values, np.argsort(-values, axis=1), labellings)


def standardised(areas: Floats) -> Floats:
    """The first row against the others. Where those all agree, the genes' typical SD stands in."""
    spread = areas[1:].std(axis=0, ddof=1)
    spread = np.where(spread > 1e-12, spread, max(np.median(spread), 1e-12))
    return (areas[0] - areas[1:].mean(axis=0)) / spread
