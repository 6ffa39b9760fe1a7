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
_MOST_MARKERS, _FEWEST_MARKERS, _FEWEST_OF_A_KIND = 16, 4, 2
# In normal tissue the low quantile is seldom further below the median than this, nor are the lost genes.
_LOW_ALLOWANCE, _LOST_ALLOWANCE = 2.2, 1.4
# Probes differ in their background, and a silent gene can show this many times the usual one.
_BACKGROUNDS = 2.0
# A marker is of use where the pure organ would show it at this many times the background.
_VISIBLE = 10.0
_CLEAR_FOLD, _LEAST_CLEAR = 3.0, 0.02
_PEOPLE_SD, _ONE_PROFILE_SD, _MARKER_SD = 0.15, 0.3, 0.5
_UNREAD_SD, _IQR_TO_SD, _FLOOR = 1.0, 1.35, 0.01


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
    share, sd, clear = np.zeros(shape), np.full(shape, _UNREAD_SD), np.zeros(shape, bool)
    if table is None or not len(levels):
        return OrganReadings(share, sd, clear)

    total = values.sum(axis=1, keepdims=True)
    known = values @ table[_columns(table)[0]].notna().to_numpy(float)
    # The share of the known genes' signal that each organ has when it is at the atlas's level.
    sizes = _sizes(levels, table, platform) * total / np.maximum(known[:, None], 1e-300)
    in_tumors = np.exp(table["typical"].to_numpy())

    def amounts(organ: int, genes: Ints, usual: Floats | float) -> Floats:
        """sample × gene: the shares that the best genes imply, if the rest of the sample has `usual` CPM."""
        unit, background = platform.unit(table, genes), platform.background[:, None]
        above = np.maximum((values[:, genes] / total - _BACKGROUNDS * background) / unit - usual, 0)
        implied = above / (levels[organ, genes] - usual) * sizes[:, [organ]]
        visible = levels[organ, genes] * unit > _VISIBLE * background
        return np.where(visible & (visible.cumsum(axis=1) <= _MOST_MARKERS), implied, np.nan)

    for organ in range(len(levels)):
        markers, lost, single = _markers(table, organ)
        if len(markers) < _FEWEST_OF_A_KIND:
            continue
        own = amounts(organ, markers, np.minimum(in_tumors[markers], levels[organ, markers] / 4))
        count, (low, middle, high) = _quartiles(own)
        count_lost, (_, ceiling, _) = _quartiles(amounts(organ, lost, 0.0))
        reading = np.minimum(middle, _LOW_ALLOWANCE * low)
        reading = np.where(
            count_lost < _FEWEST_OF_A_KIND, reading, np.minimum(reading, _LOST_ALLOWANCE * ceiling)
        )
        enough = (count >= _FEWEST_OF_A_KIND) & (count + count_lost // 2 >= _FEWEST_MARKERS)
        share[:, organ] = reading = reading * enough
        clear[:, organ] = (high < _CLEAR_FOLD * reading) & (reading > _LEAST_CLEAR)
        scatter = np.log((high + _FLOOR) / (low + _FLOOR)) / _IQR_TO_SD
        doubt = np.log((middle + _FLOOR) / (reading + _FLOOR)) / 2
        base = _ONE_PROFILE_SD if single else _PEOPLE_SD
        variance = base**2 + (_MARKER_SD**2 + scatter**2) / np.maximum(count, 1) + doubt**2
        sd[:, organ] = np.where(enough, np.sqrt(variance), _UNREAD_SD)
    return OrganReadings(share, sd, clear)


def _quartiles(values: Floats) -> tuple[Ints, Floats]:
    """Each row's count of known values, and their quartiles. Of few values the lowest counts most."""
    count = np.isfinite(values).sum(axis=1)
    ordered = np.nan_to_num(np.sort(np.column_stack([values, np.full(len(values), np.nan)]), axis=1))
    places = np.outer([0.25, 0.5, 0.75], np.maximum(count - 1, 0))
    below, above = (ordered[np.arange(len(values)), side(places).astype(int)] for side in (np.floor, np.ceil))
    return count, np.vstack([below[:1], np.sqrt(below * above)[1:]])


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
    return mine[_best(rank)], mine[_best(lost)], bool(single.any())


def _best(ranks: Floats) -> Ints:
    return np.argsort(ranks)[: np.isfinite(ranks).sum()]
