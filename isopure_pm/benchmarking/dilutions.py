"""Blends of a user's own tumours with their own normals.

No real tumour's purity is known. But diluted to a share s, it has s times the purity that it had.
"""

import numpy as np
import pandas as pd

from isopure_pm.benchmarking.known import KnownCohort
from isopure_pm.errors import InputError
from isopure_pm.stats.splits import stream

_MOST_TUMORS, _MOST_IN_PANEL = 20, 12
_FEWEST_NORMALS = 4
_SHARES = (0.2, 0.9)


def dilutions(tumors: pd.DataFrame, normals: pd.DataFrame, seed: int = 0) -> KnownCohort:
    """Some tumours, each also diluted with a normal that the panel lacks. The tables have the same genes."""
    if normals.shape[1] < _FEWEST_NORMALS:
        raise InputError(
            f"Blends need at least {_FEWEST_NORMALS} normals, half to dilute with and half for the panel, "
            f"and there are {normals.shape[1]}."
        )
    rng = stream(seed, "dilutions")
    tumors = tumors.iloc[:, rng.permutation(tumors.shape[1])[:_MOST_TUMORS]]
    kept, held_out = np.array_split(rng.permutation(normals.shape[1]), 2)
    added = normals.to_numpy()[:, np.resize(held_out, tumors.shape[1])]
    share = rng.uniform(*_SHARES, tumors.shape[1])
    blends = tumors * share + added / added.sum(axis=0) * tumors.sum().to_numpy() * (1 - share)
    if (tumors % 1 == 0).all(axis=None):
        blends = np.floor(blends + rng.random(blends.shape))
    blends = blends.add_suffix(" diluted")
    return KnownCohort(
        "own-dilutions",
        pd.concat([tumors, blends], axis=1),
        normals.iloc[:, kept[:_MOST_IN_PANEL]],
        pd.Series(share, blends.columns, name="purity"),
        undiluted=pd.Series(tumors.columns, blends.columns),
        description="Your tumours, each also diluted with a normal that is not in the panel. What is scored "
        "is the blend's purity over its tumour's, which should be the share of the tumour in the blend.",
    )
