"""How samples are measured and compared: on a log scale that no unit moves, and with no fitted model."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.spatial.distance import pdist

from isopure_pm.arrays import MAD_TO_SD, Bools, Floats, Ints, evenly_spaced, shares
from isopure_pm.qc import limits

_MOST_SAMPLES, _MOST_GENES = 100, 2000
# Below this fraction of a typical well-expressed gene, differences are mostly noise.
_FLOOR = 0.05


def well_expressed(*profiles: Floats) -> Bools:
    """The upper half of the genes by mean share, thinned evenly to at most 2,000."""
    level = sum(profile / profile.sum() for profile in profiles)
    ranked = np.argsort(level, kind="stable")[::-1][: (np.count_nonzero(level) + 1) // 2]
    return np.isin(np.arange(np.size(level)), ranked[:: -(-ranked.size // _MOST_GENES)])


def log_ratios(observed: Floats, expected: Floats) -> Floats:
    """log2(observed / expected) by row, less each row's median, so that neither's unit matters."""
    observed, expected = floored(observed), floored(expected)
    ratios = np.log2(observed / expected)
    return ratios - np.median(ratios, axis=-1, keepdims=True)


def spread(ratios: Floats) -> Floats:
    return np.sqrt(np.mean(ratios**2, axis=-1))


def best_mixture(sample: Floats, profiles: Floats) -> Floats:
    """Non-negative weights of `profiles` for `sample`, by relative error so that every gene counts."""
    expected = profiles.mean(axis=0)
    for _ in range(2):
        scale = floored(sample) + floored(expected)
        weights = nnls((profiles / scale).T, relative(sample) / scale, maxiter=30 * len(profiles))[0]
        expected = weights @ profiles
    return weights


def relative(values: Floats) -> Floats:
    """Rows in units of their typical gene: a mean that a few huge genes cannot dominate."""
    typical = np.mean(np.sqrt(values), axis=-1, keepdims=True) ** 2
    return values / np.maximum(typical, np.finfo(float).tiny)


def floored(values: Floats) -> Floats:
    return relative(values) + _FLOOR


def unexplained(sample: Floats, profiles: Floats) -> Floats:
    return log_ratios(sample, best_mixture(sample, profiles) @ profiles)


def correlations(rows: Floats, direction: Floats) -> Floats:
    """Pearson's r of each row with `direction`, or with its own row of it; zero where either is constant."""
    rows, direction = (values - values.mean(axis=-1, keepdims=True) for values in (rows, direction))
    return np.mean(rows * direction, axis=-1) / np.maximum(spread(rows) * spread(direction), 1e-12)


def spaced(values: Floats, most: int = _MOST_SAMPLES) -> Floats:
    return values if len(values) <= most else values[spaced_rows(values, most)]


def spaced_rows(values: Floats, most: int = _MOST_SAMPLES) -> Ints:
    """At most so many rows, evenly spaced after sorting by top gene, so the file's order plays no part."""
    if len(values) <= most:
        return np.arange(len(values))
    order = np.argsort(values.max(axis=1) / values.sum(axis=1), kind="stable")
    return evenly_spaced(order, most)


def typical(values: Floats) -> Floats:
    """Each gene's median share."""
    return np.median(shares(spaced(values)), axis=0)


def across_levels(profile: Floats) -> Ints:
    """Up to 2,000 genes, evenly from the highest to the lowest."""
    return np.argsort(-profile, kind="stable")[:: -(-profile.size // _MOST_GENES)]


def centred_logs(values: Floats) -> Floats:
    logs = np.log(floored(values))
    return logs - logs.mean(axis=-1, keepdims=True)


def is_constant(values: Floats) -> Bools:
    return np.asarray(values.max(axis=1) <= limits.CONSTANT_FOLD * values.min(axis=1))


def scatter(residuals: Floats) -> Floats:
    """Each row's SD, which a minority of genes does not move."""
    return MAD_TO_SD * np.median(np.abs(residuals - np.median(residuals, axis=-1, keepdims=True)), axis=-1)


def rank_correlations(values: Floats, profile: Floats) -> Floats:
    genes = across_levels(profile)
    return correlations(_ranks(values[..., genes]), _ranks(profile[genes]))


def _ranks(values: Floats) -> Floats:
    """Along the last axis. scipy.stats is too slow to import for one patient's `apply`."""
    return pd.DataFrame(values.T).rank().to_numpy().T.reshape(values.shape)


def logs_of_both(tumors: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """Some of the tumours and all of the panel, on the log scale and on well-expressed genes."""
    tumors = spaced(tumors)
    genes = well_expressed(typical(tumors), shares(normals).mean(axis=0))
    return centred_logs(tumors[:, genes]), centred_logs(normals[:, genes])


def distances(logs: Floats) -> Floats:
    """Between rows, as an RMS. A row is infinitely far from itself."""
    found = np.full((len(logs), len(logs)), np.inf)
    found[np.triu_indices(len(logs), 1)] = pdist(logs) / np.sqrt(logs.shape[1])
    return np.minimum(found, found.T)
