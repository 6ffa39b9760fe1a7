"""The share of each normal organ in a sample.

The share is estimated from all the genes that the organ is rich in, whose total varies little between people.
Cancers have many of those genes too, so two ceilings hold it down: the lower quartile of the markers that
name the organ, and the median of the genes that its cancers lose, such as the sinusoids' in the liver.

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
# Two lost genes count as one marker, as they may be another organ's too.
_MOST_MARKERS, _FEWEST_MARKERS, _FEWEST_OF_A_KIND = 16, 4, 2
# An organ is rich in a gene at this many times the typical tumour's level, with a few CPM added to that.
_RICH_FOLD, _FEW_CPM = 3.0, 3.0
# The typical level is a geometric mean, and a sum of genes follows the plain one.
_MEAN_OVER_TYPICAL = 1.25
# No gene counts for more than this many times what the markers say.
_MOST_FOLD = 10.0
# Probes differ in their background, so a silent gene can show more than the usual one.
_BACKGROUNDS = 2.0
# A marker is of use where the pure organ shows it this far above the background.
_VISIBLE_BACKGROUNDS = 10.0
# By chance, the log of one marker can be this far above the typical tumour's.
_CHANCE_LOG = 2.0
# Once its lower markers imply this share, an organ is surely there, and their ceiling is doubled.
_SURE_SHARE = 0.125
_LARGEST_SD = 1.5
_CLEAR_FOLD, _CLEAR_PART, _LEAST_CLEAR = 3.0, 0.7, 0.02
# Of a marker's SD between people, this part is common to them all.
_PEOPLE_PART = 0.35
_MARKER_SD, _ONE_PROFILE_SD, _UNREAD_SD = 0.4, 0.2, 1.0
_IQR_TO_SD, _FLOOR = 1.35, 0.01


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
    shown = organ_levels(table) * platform.unit(table)
    return shown / np.maximum(shown.sum(axis=1, keepdims=True), 1e-300)


def read_organs(values: Floats, table: pd.DataFrame | None, platform: Platform) -> OrganReadings:
    """`values` is sample × gene in any unit, and `table` the atlas with its organs on those genes."""
    levels = organ_levels(table)
    shape = len(values), len(levels)
    found = OrganReadings(np.zeros(shape), np.full(shape, _UNREAD_SD), np.zeros(shape, bool))
    if table is None or not len(levels):
        return found
    organs = [_Organ.of(table, place, levels) for place in range(len(levels))]
    known = table[_columns(table)[0]].notna().to_numpy(float)
    for start in range(0, len(values), _BLOCK):
        rows = slice(start, start + _BLOCK)
        total, unit = values[rows].sum(axis=1, keepdims=True), platform.subset(rows).unit(table)
        # Genes are picked from these many times over, which is quicker in column order.
        cpm = np.asfortranarray(values[rows] / np.maximum(total, 1e-300) / unit)
        background = np.asfortranarray(platform.background[rows, None] / unit)
        # The share of the known genes' signal that each organ has when it is at the atlas's level.
        sizes = unit @ levels.T * total / np.maximum(values[rows] @ known, 1e-300)[:, None]
        for place, organ in enumerate(organs):
            if len(organ.markers) >= _FEWEST_OF_A_KIND:
                reading = organ.read(cpm, background, sizes[:, [place]])
                found.share[rows, place], found.sd[rows, place], found.clear[rows, place] = reading
    return found


@dataclass(frozen=True)
class _Organ:
    level: Floats
    typical: Floats
    """Each gene's level in a typical tumour."""
    rich: Ints
    weight: Floats
    """The places of the genes that the share is estimated from, and their weights."""
    sd: Floats
    """Each marker's log SD between people."""
    markers: Ints
    lost: Ints
    """Both are places among the genes, the best first."""
    single: bool

    @classmethod
    def of(cls, table: pd.DataFrame, place: int, levels: Floats) -> _Organ:
        organ, rank, lost, sd, single = (
            table[f"tissue_marker_{name}"].to_numpy() for name in ("organ", "rank", "lost", "sd", "single")
        )
        mine = np.flatnonzero(organ == place)
        markers, lost = (
            mine[np.argsort(each[mine])[: np.isfinite(each[mine]).sum()]] for each in (rank, lost)
        )
        level, typical = levels[place], np.exp(table["typical"].to_numpy())
        rich = np.flatnonzero(level > _RICH_FOLD * (typical + _FEW_CPM))
        # A square root, so that a few huge genes do not decide, and less where another organ has more.
        weight = level[rich] ** 1.5 / levels[:, rich].max(axis=0)
        return cls(
            level, typical, rich, weight, np.minimum(sd, _LARGEST_SD), markers, lost, bool(single[mine].any())
        )

    def read(self, cpm: Floats, background: Floats, size: Floats) -> tuple[Floats, Floats, Bools]:
        """Each sample's share, its SD and whether it is clear. `cpm` and `background` are the atlas's CPM."""

        def implied(genes: Ints, usual: Floats | float, backgrounds: float = _BACKGROUNDS) -> Floats:
            """sample × gene: the share that each implies, if the rest of the sample has `usual` CPM of it."""
            above = np.maximum(cpm[:, genes] - backgrounds * background[:, genes] - usual, 0)
            return size * above / (self.level[genes] - usual)

        def by_best(genes: Ints, usual: Floats | float) -> Floats:
            visible = self.level[genes] > _VISIBLE_BACKGROUNDS * background[:, genes]
            return np.where(
                visible & (visible.cumsum(axis=1) <= _MOST_MARKERS), implied(genes, usual), np.nan
            )

        chance = np.exp(_CHANCE_LOG / min(len(self.markers), _MOST_MARKERS) ** 0.5)
        own = by_best(self.markers, np.minimum(chance * self.typical, self.level / 3)[self.markers])
        count, (low, middle, high) = _quartiles(own)
        # Each ceiling allows for a person whose genes are one SD low.
        _, (by_markers, _, _) = _quartiles(own * np.exp(self.sd[self.markers]))
        count_lost, (_, by_lost, _) = _quartiles(by_best(self.lost, 0.0) * np.exp(self.sd[self.lost]))
        # Without lost genes only the markers' disagreement can tell a cancer, so their ceiling stays low.
        ceiling = np.where(
            count_lost >= _FEWEST_OF_A_KIND,
            np.minimum(by_lost, by_markers * (1 + by_markers / _SURE_SHARE)),
            by_markers,
        )

        # The background is left in: a table of the most expressed genes seems to have one, and has none.
        weight = self.weight * (self.level[self.rich] > _RICH_FOLD * background[:, self.rich])
        each = np.minimum(
            implied(self.rich, _MEAN_OVER_TYPICAL * self.typical[self.rich], 0), _MOST_FOLD * middle[:, None]
        )
        estimate = (weight * each).sum(axis=1) / np.maximum(weight.sum(axis=1), 1e-300)

        enough = (count >= _FEWEST_OF_A_KIND) & (count + count_lost // 2 >= _FEWEST_MARKERS)
        share = np.minimum(estimate, ceiling) * enough
        clear = (share > _LEAST_CLEAR) & (share > _CLEAR_PART * estimate) & (high < _CLEAR_FOLD * share)

        people = _PEOPLE_PART * np.median(self.sd[self.markers[:_MOST_MARKERS]])
        scatter = np.log((high + _FLOOR) / (low + _FLOOR)) / _IQR_TO_SD
        held_down = np.log((estimate + _FLOOR) / (share + _FLOOR)) / 2
        variance = people**2 + self.single * _ONE_PROFILE_SD**2 + held_down**2
        variance += (_MARKER_SD**2 + scatter**2) / np.maximum(count, 1)
        return share, np.where(enough, np.sqrt(variance), _UNREAD_SD), clear


def _quartiles(values: Floats) -> tuple[Ints, Floats]:
    """Each row's count of known values, and their quartiles. Of few values the lowest counts most."""
    count = np.isfinite(values).sum(axis=1)
    ordered = np.nan_to_num(np.sort(np.column_stack([values, np.full(len(values), np.nan)]), axis=1))
    places = np.outer([0.25, 0.5, 0.75], np.maximum(count - 1, 0))
    below, above = (ordered[np.arange(len(values)), side(places).astype(int)] for side in (np.floor, np.ceil))
    return count, np.vstack([below[:1], np.sqrt(below * above)[1:]])


def _columns(table: pd.DataFrame | None) -> list[str]:
    return [] if table is None else [column for column in table.columns if column.startswith(_PREFIX)]


def organ_levels(table: pd.DataFrame | None) -> Floats:
    """organ × gene, in the atlas's CPM."""
    return np.empty((0, 0)) if table is None else np.nan_to_num(table[_columns(table)].to_numpy(float).T)
