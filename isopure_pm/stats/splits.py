"""Random splits that keep the share of each class, and never part the samples of one patient.

`patients` holds a number for each sample. scikit-learn's StratifiedGroupKFold is not used: it would
change every seeded result, and it has no counterpart for hold-outs, subsets or shuffles.
"""

from zlib import crc32

import numpy as np

from isopure_pm.arrays import Bools, Ints

_NEGATIVE, _POSITIVE, _BOTH = 0, 1, 2


def stream(*keys: int | str) -> np.random.Generator:
    """A generator that depends on its keys alone, so that no result depends on the order of the work."""
    return np.random.default_rng([crc32(key.encode()) if isinstance(key, str) else key for key in keys])


def stratified_folds(
    labels: Bools, n_folds: int, rng: np.random.Generator, patients: Ints | None = None
) -> Ints:
    """Each sample's fold: the negative patients, then the positive ones, are dealt out in random order."""
    patient, strata = _strata(labels, np.arange(len(labels)) if patients is None else patients)
    folds = np.empty(strata.size, dtype=np.int64)
    folds[np.lexsort((rng.random(strata.size), strata))] = np.arange(strata.size) % n_folds
    return folds[patient]


def stratified_subset(labels: Bools, size: int, rng: np.random.Generator) -> Ints:
    """Positions of `size` samples, drawn without replacement."""
    positives = round(size * labels.mean())
    parts = ((labels, positives), (~labels, size - positives))
    return np.sort(np.concatenate([rng.permutation(np.flatnonzero(pool))[:count] for pool, count in parts]))


def _strata(labels: Bools, patients: Ints) -> tuple[Ints, Ints]:
    """Each sample's patient, renumbered from 0, and each patient's stratum."""
    _, patient = np.unique(patients, return_inverse=True)
    positives, samples = np.bincount(patient, labels), np.bincount(patient)
    return patient, np.select([positives == 0, positives == samples], [_NEGATIVE, _POSITIVE], _BOTH)


def hold_out(labels: Bools, patients: Ints, share: float, rng: np.random.Generator, least: int = 1) -> Bools:
    """A stratified random `share` of the patients, with at least `least` of each class where they exist."""
    patient, strata = _strata(labels, patients)
    available = np.bincount(strata, minlength=3)
    taken = np.floor(share * available).astype(int)
    spare = int(share * available.sum() + 0.5) - taken.sum()
    taken[np.argsort(taken - share * available, kind="stable")[:spare]] += 1
    taken[:_BOTH] = np.clip(least - taken[_BOTH], taken[:_BOTH], available[:_BOTH])
    taken[_BOTH] = max(taken[_BOTH], least - taken[:_BOTH].min())
    chosen = [
        rng.permutation(np.flatnonzero(strata == stratum))[:count] for stratum, count in enumerate(taken)
    ]
    return np.isin(patient, np.concatenate(chosen))


def shuffled(labels: Bools, patients: Ints, rng: np.random.Generator) -> Bools:
    """Patients of one class swap labels with each other; one with both swaps among their own samples."""
    patient, strata = _strata(labels, patients)
    strata[strata != _BOTH] = rng.permutation(strata[strata != _BOTH])
    result = strata[patient] == _POSITIVE
    for number in np.flatnonzero(strata == _BOTH):
        result[patient == number] = rng.permutation(labels[patient == number])
    return result
