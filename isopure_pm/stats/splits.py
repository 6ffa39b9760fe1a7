"""Random splits of patients that keep the share of events, or of a class, in every part."""

import numpy as np

from isopure_pm.arrays import Bools, Ints


def balanced_folds(marked: Bools, n_folds: int, rng: np.random.Generator) -> Ints:
    """Each patient's fold: the marked patients, then the others, are dealt out in random order."""
    order = np.lexsort((rng.random(marked.size), ~marked))
    folds = np.empty(marked.size, dtype=np.int64)
    folds[order] = np.arange(marked.size) % n_folds
    return folds


def balanced_subset(marked: Bools, size: int, rng: np.random.Generator) -> Ints:
    """Positions of `size` patients, drawn without replacement."""
    n_marked = round(size * marked.mean())
    parts = ((marked, n_marked), (~marked, size - n_marked))
    return np.sort(np.concatenate([rng.permutation(np.flatnonzero(pool))[:count] for pool, count in parts]))
