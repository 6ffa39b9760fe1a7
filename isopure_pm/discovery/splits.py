"""How large each side of a discovery must be, and whole batches to validate on.

`patients` holds a number for each sample.
"""

import numpy as np

from isopure_pm.arrays import Bools, Ints

TEST_SHARE = 0.2
# Patients of each class.
MIN_DISCOVERY = 5
MIN_VALIDATION = 2


def patients_by_class(labels: Bools, patients: Ints) -> tuple[int, int]:
    """How many patients have a negative sample, and how many a positive one."""
    return len(np.unique(patients[~labels])), len(np.unique(patients[labels]))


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
