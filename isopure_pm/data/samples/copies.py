"""Find samples that are one sample under several names, and those that cross-validation must not part."""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.samples.patients import patients_of

# Distances are root mean squares of natural log ratios. This one is rounding, not biology.
_SAME = 0.01
# A noisy copy is this much nearer than samples usually are, and than the nearest pair that is no copy.
_NEARER_THAN_USUAL = 4
_NEARER_THAN_NEXT = 2
_GENES = 2000
_FEWEST_GENES = 30
_BLOCK = 256


def find_copies(values: pd.DataFrame) -> pd.Series:
    """The first sample that each sample is a copy of, judged by their values.

    A copy may have been rescaled, rounded or measured again. The last kind is known by being far nearer to
    its original than any other samples are to one another, so it is found only among different samples.

    Args:
        values: Genes × samples, on the linear scale.

    Returns:
        A sample's name for each sample, in order: its own, unless it copies an earlier one.

    Examples:
        >>> values = pd.DataFrame(np.random.default_rng(0).lognormal(5, 1, (100, 2)), columns=["a", "b"])
        >>> find_copies(values.assign(c=3 * values["a"])).tolist()
        ['a', 'b', 'a']
    """
    original = np.arange(values.shape[1])
    if values.shape[1] > 1 and len(values):
        profiles = _log_profiles(values.to_numpy(dtype=float))
        nearest, distance = _nearest_earlier(profiles)
        # Among a few genes, different samples come close by chance.
        limit = _largest_copy_distance(profiles, distance) if len(values) >= _FEWEST_GENES else 1e-6
        for sample in np.flatnonzero(distance <= limit):
            original[sample] = original[nearest[sample]]
    return pd.Series(values.columns[original], values.columns, name="original")


def _log_profiles(values: Floats) -> Floats:
    """Samples × well-expressed genes, blind to each sample's unit, scaled so that distances are means."""
    totals = values.sum(axis=0)
    weights = 1 / np.where(totals > 0, totals, 1)
    level = values @ weights / len(weights)
    top = np.argsort(-level, kind="stable")[: max(_FEWEST_GENES, min(_GENES, len(level) // 2))]
    logs = np.log(np.maximum(values[top] * weights, 0).T + 0.1 * np.median(level[top]) + 1e-12)
    logs -= logs.mean(axis=0)
    if len(values) >= _FEWEST_GENES:
        logs -= logs.mean(axis=1, keepdims=True)
    return logs / np.sqrt(len(top))


def _distances(first: Floats, second: Floats) -> Floats:
    squares = (first**2).sum(axis=1)[:, None] + np.einsum("ij,ij->i", second, second) - 2 * first @ second.T
    return np.sqrt(np.maximum(squares, 0))


def _nearest_earlier(profiles: Floats) -> tuple[Ints, Floats]:
    nearest, distance = np.zeros(len(profiles), np.int64), np.full(len(profiles), np.inf)
    for start in range(1, len(profiles), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(profiles)))
        block = _distances(profiles[rows], profiles[: rows[-1]])
        block[rows[:, None] <= np.arange(rows[-1])] = np.inf
        nearest[rows], distance[rows] = block.argmin(axis=1), block.min(axis=1)
    return nearest, distance


def _largest_copy_distance(profiles: Floats, distance: Floats) -> float:
    distinct = profiles[distance > _SAME]
    if len(distinct) < 3:
        return _SAME
    some = distinct[:: 1 + len(distinct) // 300]
    # The upper quartile is still a distance between different samples when most are copies of one.
    usual = np.quantile(_distances(some, some)[np.triu_indices(len(some), 1)], 0.75)
    steps = np.sort(distance[(distance > _SAME) & np.isfinite(distance)])
    gaps = (_NEARER_THAN_NEXT * steps[:-1] < steps[1:]) & (_NEARER_THAN_USUAL * steps[:-1] < usual)
    return float(steps[:-1][gaps].max(initial=_SAME))


def cv_groups(profiles: pd.DataFrame, patient_names: pd.Series | None = None) -> pd.Series:
    """A number for each sample, shared with its copies and its patient's other samples.

    Without `patient_names`, barcodes name the patients.
    """
    from scipy.sparse import coo_array, csgraph  # too slow to import for every reader

    samples = profiles.columns
    names = patients_of(samples) if patient_names is None else patient_names.loc[samples]
    patient, original = pd.factorize(names)[0], pd.factorize(find_copies(profiles.fillna(0)))[0]
    size = len(samples)
    links = coo_array((np.ones(size), (patient, size + original)), shape=(2 * size, 2 * size))
    return pd.Series(
        pd.factorize(csgraph.connected_components(links, directed=False)[1][patient])[0], samples
    )
