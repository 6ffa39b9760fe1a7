"""The cancer's own genes: a set for each group of like tumours, and each tumour's level of the set that fits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.inference.tissue.selection import FEWEST_IN_GROUP, Levels
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import FLOOR_CPM, kinds_of
from isopure_pm.model.organs import organ_shares
from isopure_pm.model.platform import MAD_TO_SD
from isopure_pm.model.tissue_priors import Priors

_SHARE_OF_GENES, _LEAST_CPM, _FEWEST_GENES = 4.0, 5.0, 5
_LEAST_RISE, _ENOUGH_RISE, _CAUTION = 0.3, 0.1, 1.0
_LEAST_SD, _LEAST_LEVEL_SD = 0.05, 0.03
# Genes that a cancer lacks show at the low end, where no host's can.
_LOW_QUANTILE, _SAME_PATTERN = 0.15, 1.5
_FAR, _FOLDS, _KEPT, _OWN_WEIGHT = 1.5, 4, 0.25, 1.0
_ORGAN_QUANTILE, _OTHER_PATTERN_SD = 0.8, 1.0


def choose_cancer_genes(levels: Levels, found: Mapping[str, Any]) -> dict[str, Floats]:
    """The fields of `TissueStep1` that have a row for each group. `found` is step 1 without them."""
    data, background = levels.data, found["probe_background"]
    cells = np.empty((0, len(data.genes)))
    if data.compartment_profiles is not None:
        cells = data.compartment_profiles * levels.unit
    organs = organ_shares(data.gene_table, levels.platform) if data.organs else cells[:0]
    panel = Priors.of(found).host_gain * np.maximum(shares(data.panel) - background, shares(data.panel) / 10)
    groups = [_of_group(levels, found, rows, panel, cells, organs) for rows in levels.groups]
    kept = [group for group in groups if group is not None]
    shapes = {
        "group_level": (len(data.genes),),
        "group_leak": (bool(len(panel)) + len(cells) + len(organs),),
        "group_sd": (),
        "group_level_sd": (),
        "group_scatter": (),
    }
    return {
        name: np.reshape([group[place] for group in kept], (len(kept), *shape))
        for place, (name, shape) in enumerate(shapes.items())
    }


def read_cancer_genes(data: ModelData, found: Mapping[str, Any]) -> dict[str, Floats]:
    """`found` has the groups, and these tumours' platform and organs. Each tumour is read by itself."""
    count, known = len(data.tumors), kinds_of(data).other.start
    sets = [np.flatnonzero(level) for level in found["group_level"]]
    groups = np.flatnonzero([genes.size >= _FEWEST_GENES for genes in sets])
    names = ("cancer_genes", "cancer_gene_sd", "cancer_gene_level_sd", "cancer_gene_leak")
    if not groups.size:
        leak = np.zeros((count, known + found["organ"].shape[1]))
        return dict(zip(names, (*np.full((3, count), np.nan), leak), strict=True))
    readings, scatters = np.transpose(
        [_reading(data, found, sets[group], found["group_level"][group, sets[group]]) for group in groups],
        (1, 2, 0),
    )
    # A diluted tumour keeps its group's pattern at a lower level. Another cancer lacks some of the genes.
    excess = np.maximum(scatters - _SAME_PATTERN * found["group_scatter"][groups], 0)
    best = np.where(excess.min(axis=1) > 0, excess.argmin(axis=1), np.where(excess > 0, np.inf, readings).argmin(axis=1))
    rows, group = np.arange(count), groups[best]
    leak = found["group_leak"][group]
    of_slots = leak[rows[:, None], known + found["organ"]] * (found["organ_reading"] > 0)
    sd = found["group_sd"][group] + _OTHER_PATTERN_SD * excess[rows, best]
    values = readings[rows, best], sd, found["group_level_sd"][group], np.hstack([leak[:, :known], of_slots])
    return dict(zip(names, values, strict=True))


def _reading(data: ModelData, found: Mapping[str, Any], genes: Ints, level: Floats) -> tuple[Floats, Floats]:
    """The median log of each tumour's genes over their level, and how far the low ones lie below it."""
    seen = data.tumors[:, genes] / data.tumors.sum(axis=1, keepdims=True)
    seen = np.maximum(seen - found["probe_background"][genes], seen / 10)
    floor = FLOOR_CPM / 3 * np.exp(found["steady_level"])[:, None]
    low, median = np.quantile(np.log((seen + floor) / level), [_LOW_QUANTILE, 0.5], axis=1)
    return median, median - low


def _of_group(
    levels: Levels, found: Mapping[str, Any], rows: Ints, panel: Floats, cells: Floats, organs: Floats
) -> tuple[Any, ...] | None:
    if rows.size < FEWEST_IN_GROUP:
        return None
    data, kinds, parts = levels.data.subset(rows), kinds_of(levels.data), found["parts"][rows]
    normal = [np.average(found["mixture"][rows], axis=0, weights=parts[:, 0]) @ panel] if len(panel) else []
    tumors = shares(data.tumors)
    tumors = np.maximum(tumors - found["probe_background"], tumors / 10)
    logged = np.log(tumors + levels.floor)
    median = np.median(logged, axis=0)
    spread = MAD_TO_SD * np.median(np.abs(logged - median), axis=0)

    hosts = [*normal]
    if len(cells):
        hosts.append(cells.mean(axis=0))
    if len(organs):
        hosts.append(np.quantile(organs, _ORGAN_QUANTILE, axis=0))
    ratio = (np.max(hosts, axis=0) + levels.floor) / np.exp(median)
    candidates = (median > np.log(_LEAST_CPM * levels.cpm)) & ~(found["landmark_sd"] > 0)
    genes = levels.best(-np.log(ratio + _ENOUGH_RISE) - _CAUTION * spread, candidates, _SHARE_OF_GENES)
    if (genes := genes[-np.log(ratio[genes]) > _LEAST_RISE]).size < _FEWEST_GENES:
        return None

    profiles = np.vstack([*normal, cells, organs])[:, genes]
    slots = parts[:, kinds.other] * found["other_mixture"][rows] * (found["organ_reading"][rows] > 0)
    by_organ = np.sum(slots[:, :, None] * (found["organ"][rows, :, None] == np.arange(len(organs))), axis=1)
    amounts, purity = np.hstack([parts[:, : kinds.other.start], by_organ]), kinds.purity(parts)
    own = np.maximum(tumors[:, genes] - amounts @ profiles, tumors[:, genes] / 10)
    level = np.median(own / np.maximum(purity[:, None], 0.01), axis=0) + levels.floor / 3
    departures = np.log((tumors[:, genes] + levels.floor) / (purity[:, None] * level + amounts @ profiles + levels.floor))
    departures = (departures - np.median(departures, axis=0)).clip(-_FAR, _FAR)
    kept = _balanced(departures)
    # Each tumour's departure on the genes that the others would choose.
    unseen = np.empty(rows.size)
    for fold in range(_FOLDS):
        held = np.argsort(purity, kind="stable")[fold::_FOLDS]
        others = np.delete(departures, held, axis=0)
        unseen[held] = np.median((departures[held] - np.median(others, axis=0))[:, _balanced(others)], axis=1)
    genes, level, profiles = genes[kept], level[kept], profiles[:, kept]
    leak = np.median(profiles / level, axis=1)
    reading, scatter = _reading(data, {**found, "steady_level": found["steady_level"][rows]}, genes, level)
    residuals = reading - np.log(purity + amounts @ leak)
    shift = np.median(residuals)
    # A small group's spread is unsure, and its tumours lie nearer its level than a new one would.
    sd = np.sqrt(np.pi / 2) * np.mean(np.abs(unseen)) * (1 + 2 / rows.size)
    # The level rests on the host's landmarks, so it shares their systematic error.
    level_error = Priors.of(found).marker_level_sd * np.median(parts[:, kinds.compartments].sum(axis=1) / purity)
    whole = np.zeros(len(data.genes))
    whole[genes] = level * np.exp(shift)
    return whole, leak * np.exp(-shift), max(sd, _LEAST_SD), np.hypot(level_error, _LEAST_LEVEL_SD), np.median(scatter)


def _balanced(departures: Floats) -> Ints:
    """Genes whose departures cancel, as those of growth and of differentiation do. They are added one by one."""
    tumors, genes = departures.shape
    total, squares, chosen = np.zeros(tumors), np.sum(departures**2, axis=0), []
    for _ in range(max(int(_KEPT * genes), min(genes, 20))):
        cost = 2 * total @ departures + _OWN_WEIGHT * squares
        cost[chosen] = np.inf
        chosen.append(int(cost.argmin()))
        total += departures[:, chosen[-1]]
    return np.sort(chosen)
