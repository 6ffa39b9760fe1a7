"""The share of each normal organ in a sample, as read from the organ's markers.

A cancer keeps many genes of its organ, but in other proportions, and lacks the organ's other cell types. So
the reading is the least of three: the markers' median, a low quantile of them, and the median of the genes
that the organ's cancers lose.

scripts/atlas_organs.py fits the organs to normal tissue of the TCGA Research Network and the GTEx Consortium
(some as processed by Wang et al. 2018), and to the single cells of Wu et al. 2021.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.model.platform import Platform

_PREFIX = "organ_"
_BLOCK = 64
_MOST_MARKERS, _FEWEST_MARKERS, _FEWEST_LOST = 20, 4, 2
# In normal tissue the low quantile is seldom further below the median than this, nor are the lost genes.
_LOW_QUANTILE, _LOW_ALLOWANCE, _LOST_ALLOWANCE = 0.25, 1.7, 1.25
# Probes differ in their background, and a silent gene can show this many times the usual one.
_BACKGROUNDS = 2.0
_CLEAR_FOLD, _LEAST_CLEAR = 3.0, 0.02
_PEOPLE_SD, _ONE_PROFILE_SD, _MARKER_SD = 0.15, 0.3, 0.5
_FLOOR = 0.01


@dataclass(frozen=True)
class OrganReadings:
    """Each is sample × organ."""

    share: Floats
    """Of the sample's signal: about 1 for a pure organ, and 0 where it is absent or has too few markers."""
    sd: Floats
    """Of the share's log."""
    clear: Bools
    """The markers agree: this is the organ itself, and not a cancer that keeps some of its genes."""


def organ_names(table: pd.DataFrame | None) -> list[str]:
    return [column.removeprefix(_PREFIX).replace("_", " ") for column in _columns(table)]


def organ_shares(table: pd.DataFrame | None, platform: Platform) -> Floats:
    """organ × gene: each organ as the platform of one sample would show it."""
    shown = _levels(table) * platform.unit(table)
    return shown / np.maximum(shown.sum(axis=1, keepdims=True), 1e-300)


def read_organs(values: Floats, table: pd.DataFrame | None, platform: Platform) -> OrganReadings:
    """`values` is sample × gene in any unit, and `table` the atlas with its organs on those genes."""
    levels = _levels(table)
    shape = len(values), len(levels)
    share, sd, clear = np.zeros(shape), np.ones(shape), np.zeros(shape, bool)
    if table is None or not len(levels):
        return OrganReadings(share, sd, clear)

    total = values.sum(axis=1, keepdims=True)
    known = values @ table[_columns(table)[0]].notna().to_numpy(float)
    # The share of the known genes' signal that each organ has when it is at the atlas's level.
    sizes = _sizes(levels, table, platform) * total / np.maximum(known[:, None], 1e-300)
    in_tumors = np.exp(table["typical"].to_numpy())

    def amounts(organ: int, genes: Ints, usual: Floats | float) -> Floats:
        """sample × gene: the share that each gene implies, if the rest of the sample has `usual` CPM of it."""
        signal = values[:, genes] / total - _BACKGROUNDS * platform.background[:, None]
        above = np.maximum(signal / platform.unit(table, genes) - usual, 0)
        return above / (levels[organ, genes] - usual) * sizes[:, [organ]]

    for organ in range(len(levels)):
        markers, lost, single = _markers(table, organ)
        if len(markers) < _FEWEST_MARKERS:
            continue
        own = amounts(organ, markers, np.minimum(in_tumors[markers], levels[organ, markers] / 4))
        low, middle, high = np.quantile(own, [_LOW_QUANTILE, 0.5, 1 - _LOW_QUANTILE], axis=1)
        reading = np.minimum(middle, _LOW_ALLOWANCE * low)
        if len(lost) >= _FEWEST_LOST:
            reading = np.minimum(reading, _LOST_ALLOWANCE * np.median(amounts(organ, lost, 0.0), axis=1))
        share[:, organ] = reading
        clear[:, organ] = (high < _CLEAR_FOLD * reading) & (reading > _LEAST_CLEAR)
        scatter = np.log((high + _FLOOR) / (low + _FLOOR)) / 1.35
        doubt = np.log((middle + _FLOOR) / (reading + _FLOOR)) / 2
        base = _ONE_PROFILE_SD if single else _PEOPLE_SD
        sd[:, organ] = np.sqrt(base**2 + (_MARKER_SD**2 + scatter**2) / len(markers) + doubt**2)
    return OrganReadings(share, sd, clear)


def _columns(table: pd.DataFrame | None) -> list[str]:
    return [] if table is None else [column for column in table.columns if column.startswith(_PREFIX)]


def _levels(table: pd.DataFrame | None) -> Floats:
    """organ × gene, in the atlas's CPM."""
    return np.empty((0, 0)) if table is None else np.nan_to_num(table[_columns(table)].to_numpy(float).T)


def _sizes(levels: Floats, table: pd.DataFrame, platform: Platform) -> Floats:
    """sample × organ: each organ's sum over the genes, on each sample's platform."""
    sizes = np.empty((len(platform.steady_level), len(levels)))
    for start in range(0, len(sizes), _BLOCK):
        rows = slice(start, start + _BLOCK)
        sizes[rows] = platform.subset(rows).unit(table) @ levels.T
    return sizes


def _markers(table: pd.DataFrame, organ: int) -> tuple[Ints, Ints, bool]:
    """The places of the organ's best markers and of its lost genes, and whether it is from one profile."""
    mine = np.flatnonzero(table["tissue_marker_organ"].to_numpy() == organ)
    rank, lost, single = (
        table[f"tissue_marker_{name}"].to_numpy()[mine] for name in ("rank", "lost", "single")
    )
    best = np.argsort(rank)[: min(_MOST_MARKERS, np.isfinite(rank).sum())]
    return mine[best], mine[lost > 0], bool(single.any())
