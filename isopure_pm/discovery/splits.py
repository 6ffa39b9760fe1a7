"""Dividing samples, always by whole patients. `patients` holds a number for each sample."""

from zlib import crc32

import numpy as np

from isopure_pm.arrays import Bools, Ints
from isopure_pm.stats.penalized.logistic import stratified_folds

TEST_SHARE = 0.2
# Patients of each class.
MIN_DISCOVERY = 5
MIN_VALIDATION = 2
_NEGATIVE, _POSITIVE, _BOTH = 0, 1, 2


def stream(*keys: int | str) -> np.random.Generator:
    """A generator that depends on its keys alone, so that no result depends on the order of the work."""
    return np.random.default_rng([crc32(key.encode()) if isinstance(key, str) else key for key in keys])


def patients_by_class(labels: Bools, patients: Ints) -> tuple[int, int]:
    """How many patients have a negative sample, and how many a positive one."""
    return len(np.unique(patients[~labels])), len(np.unique(patients[labels]))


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


def patient_folds(labels: Bools, patients: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    patient, strata = _strata(labels, patients)
    return stratified_folds(strata, n_folds, rng)[patient]


def shuffled(labels: Bools, patients: Ints, rng: np.random.Generator) -> Bools:
    """Patients of one class swap labels with each other; one with both swaps among their own samples."""
    patient, strata = _strata(labels, patients)
    strata[strata != _BOTH] = rng.permutation(strata[strata != _BOTH])
    result = strata[patient] == _POSITIVE
    for number in np.flatnonzero(strata == _BOTH):
        result[patient == number] = rng.permutation(labels[patient == number])
    return result


def discovery_side(validation: Bools, patients: Ints) -> Bools:
    """The samples whose patient has none in the validation set."""
    return ~np.isin(patients, patients[validation])


def is_workable(validation: Bools, labels: Bools, patients: Ints) -> bool:
    discovery = discovery_side(validation, patients)
    return (
        min(patients_by_class(labels[validation], patients[validation])) >= MIN_VALIDATION
        and min(patients_by_class(labels[discovery], patients[discovery])) >= MIN_DISCOVERY
    )


def hold_out_batches(
    labels: Bools, patients: Ints, batches: Ints, share: float, rng: np.random.Generator
) -> Bools | None:
    """Whole batches, near `share` of the samples and the cohort's class balance. Batch −1 is unknown."""
    sizes = np.bincount(batches[batches >= 0])
    best, least = None, np.inf
    for _ in range(200):
        order = rng.permutation(len(sizes))
        enough = int(np.searchsorted(np.cumsum(sizes[order]), share * len(labels))) + 1
        for count in range(max(enough - 1, 1), enough + 2):
            validation = np.isin(batches, order[:count])
            if is_workable(validation, labels, patients):
                unusable = 1 - validation.mean() - discovery_side(validation, patients).mean()
                imbalance = abs(labels[validation].mean() - labels.mean())
                cost = abs(validation.mean() - share) + imbalance / 2 + unusable
                if cost < least:
                    best, least = validation, cost
    return best
