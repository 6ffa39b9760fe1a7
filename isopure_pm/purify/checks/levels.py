"""Samples on a log scale that no unit moves, and the atlas where it describes them."""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.model.platform import MAD_TO_SD
from isopure_pm.purify.checks.distances import correlations, floored

UNRELATED = 0.2
"""The rank correlation below which two profiles are not of the same genes. Tissues have 0.5 or more."""
_MOST_SAMPLES, _MOST_GENES = 100, 2000
_FEWEST_KNOWN = 20


def spaced(values: Floats, most: int = _MOST_SAMPLES) -> Floats:
    return values if len(values) <= most else values[spaced_rows(values, most)]


def spaced_rows(values: Floats, most: int = _MOST_SAMPLES) -> Ints:
    """At most so many rows, chosen by a number that each has, so that the file's order plays no part."""
    if len(values) <= most:
        return np.arange(len(values))
    order = np.argsort(values.max(axis=1) / values.sum(axis=1), kind="stable")
    return order[np.linspace(0, len(values) - 1, most).round().astype(int)]


def typical(values: Floats) -> Floats:
    """Each gene's median share."""
    return np.median(shares(spaced(values)), axis=0)


def across_levels(profile: Floats) -> Ints:
    """Up to 2,000 genes, evenly from the highest to the lowest."""
    return np.argsort(-profile, kind="stable")[:: -(-profile.size // _MOST_GENES)]


def centred_logs(values: Floats) -> Floats:
    logs = np.log(floored(values))
    return logs - logs.mean(axis=-1, keepdims=True)


def scatter(residuals: Floats) -> Floats:
    """Each row's SD, which a minority of genes does not move."""
    return MAD_TO_SD * np.median(np.abs(residuals - np.median(residuals, axis=-1, keepdims=True)), axis=-1)


def rank_correlations(values: Floats, profile: Floats) -> Floats:
    genes = across_levels(profile)
    return correlations(_ranks(values[..., genes]), _ranks(profile[genes]))


def _ranks(values: Floats) -> Floats:
    """Along the last axis. scipy.stats is too slow to import for one patient's `apply`."""
    return pd.DataFrame(values.T).rank().to_numpy().T.reshape(values.shape)


def describing_atlas(genes: pd.Index, *profiles: Floats) -> pd.DataFrame | None:
    """The atlas on these genes, if it knows their IDs and one of the profiles looks like a tissue's."""
    table = shipped_atlas().on_genes(genes, sum(profiles, np.zeros(len(genes))))
    known = table["typical"].notna().to_numpy()
    if known.sum() < max(_FEWEST_KNOWN, len(genes) / 10):
        return None
    usual = table["typical"].to_numpy()[known]
    return table if any(rank_correlations(each[known], usual) > UNRELATED for each in profiles) else None
