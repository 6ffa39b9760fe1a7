"""Intervals for the differences between models."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from isopure_pm.arrays import Floats
from isopure_pm.stats.splits import stream

ALL = "all"
FIGURES = ("mae", "rmse", "coverage")
_COLUMNS = ["model", "against", "data", "figure", "difference", "lower", "upper"]
_RESAMPLES = 2000
_TAIL = 0.025
_FEWEST = 3


def differences(losses: Mapping[tuple[str, str], pd.DataFrame], models: list[str], seed: int) -> pd.DataFrame:
    """Each later model's figures less each earlier one's, with 95% intervals.

    `losses` has, by model and data set, each tumour's part in any of `FIGURES`; for `rmse`, its mean square.
    """
    data_sets = dict.fromkeys(data for _, data in losses)
    rows: list[tuple[object, ...]] = []
    for against, model in combinations(models, 2):
        for figure in FIGURES:
            found = {
                data: _over_tumors(*pair, figure, stream(seed, data))
                for data in data_sets
                for pair in _complete_pair(losses.get((model, data)), losses.get((against, data)), figure)
            }
            if len(found) >= _FEWEST:
                found[ALL] = _over_data_sets(np.array([values[0] for values in found.values()]))
            rows += [(model, against, data, figure, *values) for data, values in found.items()]
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[-3:], float))


def _complete_pair(
    first: pd.DataFrame | None, second: pd.DataFrame | None, figure: str
) -> Iterator[tuple[Floats, Floats]]:
    """Both models' losses on the tumours that both answered for, if there are any."""
    if first is not None and second is not None and figure in first and figure in second:
        both = pd.concat([first[figure], second[figure]], axis=1).dropna().to_numpy(dtype=float)
        if len(both):
            yield both[:, 0], both[:, 1]


def _over_tumors(first: Floats, second: Floats, figure: str, rng: np.random.Generator) -> tuple[float, ...]:
    """The paired bootstrap."""
    power = 0.5 if figure == "rmse" else 1
    difference = first.mean() ** power - second.mean() ** power
    if len(first) < _FEWEST:
        return difference, np.nan, np.nan
    rows = rng.integers(len(first), size=(_RESAMPLES, len(first)))
    resampled = first[rows].mean(axis=1) ** power - second[rows].mean(axis=1) ** power
    return difference, *np.quantile(resampled, [_TAIL, 1 - _TAIL])


def _over_data_sets(values: Floats) -> tuple[float, ...]:
    """Student's interval, which unlike the bootstrap of tumours holds the errors that a cohort shares."""
    half = stdtrit(len(values) - 1, 1 - _TAIL) * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean(), values.mean() - half, values.mean() + half
