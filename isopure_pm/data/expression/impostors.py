"""Find the columns of numbers that are no samples, where their headings alone do not show it."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.sources.tcga import barcode
from isopure_pm.data.tables.headings import names_statistic

_FEWEST_GENES = 50
_SUMMARIES = (np.sum, np.mean, np.median, np.max, np.min, lambda x, axis: np.std(x, axis, ddof=1))


def impostors(values: Floats, names: list[str], columns: list[int]) -> list[int]:
    """Those of the `columns` that summarise the samples, or describe the genes.

    A column that is unlike the samples, but named like one or spread like one, stays: it is a bad sample,
    which the checks of a fit report by name.
    """
    stems = {j: _stem(names[j]) for j in columns}
    uses = Counter(stems.values())
    odd = [j for j in columns if uses[stems[j]] == 1]
    usual = [j for j in columns if uses[stems[j]] > 1]
    found = [j for j in odd if names_statistic(names[j])] if len(usual) > 1 else []
    if len(values) < _FEWEST_GENES or len(columns) < 4:
        return found
    some = values[:: 1 + len(values) // 1000].copy("K")
    if len(usual) > 2:
        found += _summaries(some, usual, [j for j in odd if j not in found])
    peers = usual if len(usual) > 2 else columns
    panel = some[:, peers[:: 1 + len(peers) // 30]]
    some, panel = some[np.isfinite(panel).all(axis=1)], panel[np.isfinite(panel).all(axis=1)]
    if len(some) < _FEWEST_GENES:
        return found
    level = np.median(_ranks(panel), axis=1)
    if (agreement := np.median(_agreement(panel, level))) < 0.6:
        return found
    spread = np.median([_spread(column) for column in panel.T])
    leading = True
    for j in (j for j in columns if j not in found):
        column = some[:, j]
        is_suspect = (j in odd or (leading and are_ids(column))) and np.isfinite(column).all()
        if is_suspect and _agreement(column[:, None], level)[0] < 0.6 * agreement:
            unlike = np.ptp(column) > 0 and not 0.6 < _spread(column) / spread < 1.7
            if unlike or are_ids(column) or (leading and len(usual) > 2):
                found.append(j)
                continue
        leading = False
    return found


def are_ids(column: Floats) -> bool:
    """Whether these could be Entrez IDs or positions: positive whole numbers that hardly repeat."""
    some = column[np.isfinite(column)]
    return bool(
        len(some) and (some > 0).all() and (some % 1 == 0).all() and len(set(some)) > 0.98 * len(some)
    )


def _stem(name: str) -> str:
    return "a barcode" if barcode(name) else re.sub(r"\d+", "0", name.casefold())


def _summaries(some: Floats, samples: list[int], suspects: list[int]) -> list[int]:
    if not suspects:
        return []
    with np.errstate(invalid="ignore"):
        summaries = [summary(some[:, samples], axis=1) for summary in _SUMMARIES]
    # Where the samples are copies of one, their mean is a sample too.
    summaries = [s for s in summaries if not np.allclose(s, some[:, samples[0]], 1e-3, equal_nan=True)]
    return [j for j in suspects if any(np.allclose(some[:, j], s, 1e-3, 0.006, True) for s in summaries)]


def _ranks(values: Floats) -> Floats:
    return pd.DataFrame(values).rank().to_numpy()


def _agreement(values: Floats, level: Floats) -> Floats:
    """Each column's rank correlation with the genes' levels; 0 for a constant."""
    ranks, level = _ranks(values), level - level.mean()
    ranks = ranks - ranks.mean(axis=0)
    return level @ ranks / np.maximum(np.linalg.norm(level) * np.linalg.norm(ranks, axis=0), 1e-9)


def _spread(column: Floats) -> float:
    sizes = np.abs(column[column != 0])
    return float(np.log(sizes).std()) + 1e-9 if len(sizes) else 1e-9
