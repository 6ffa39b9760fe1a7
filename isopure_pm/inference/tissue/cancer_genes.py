"""The cancer's own genes: a set for each group of like tumours, and each tumour's level of its set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, ward
from scipy.spatial.distance import pdist

from isopure_pm.arrays import MAD_TO_SD, Bools, Floats, Ints, shares
from isopure_pm.inference.tissue.selection import Levels
from isopure_pm.model.data import ModelData
from isopure_pm.model.organs import organ_shares
from isopure_pm.model.tissue.markers import FLOOR_CPM, kinds_of
from isopure_pm.model.tissue.other_tissue import by_organ
from isopure_pm.model.tissue.priors import Priors

_CANDIDATES, _KEPT, _FEWEST_KEPT, _FEWEST_GENES = 2.0, 0.35, 20, 5
"""The candidates number this many times a tissue's markers, and this part of them is kept."""
_LEAST_CPM, _LEAST_RISE = 5.0, 0.3
# Once the host has a tenth of a gene's level, it matters more that the gene is steady between patients.
_LITTLE_LEAK, _CAUTION = 0.1, 0.2
_FARTHEST, _FOLDS = 1.5, 10
_LEAST_SD, _LEAST_LEVEL_SD = 0.05, 0.03
# Genes that a cancer lacks show at the low end. Dilution widens it by half; another cancer doubles it.
_LOW_QUANTILE, _SAME_PATTERN, _OTHER_PATTERN_SD = 0.05, 1.7, 0.5
_SILENT, _SILENCE_WEIGHT = 0.1, 2.0
_SIZE_BONUS, _MOST_GAIN, _MOSTLY_NORMAL = 0.15, 2.0, 0.5


class _Group(NamedTuple):
    """`TissueStep1` describes these, with "group_" before each name."""

    level: Floats
    leak: Floats
    sd: float
    level_sd: float
    scatter: float
    unit: float
    size: int


def choose_cancer_genes(levels: Levels, found: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `TissueStep1` that have a row for each group. `found` is step 1 without them."""
    # Normal samples among the tumours form a group too, which has no cancer to learn from.
    normal = np.exp(found["log_shown"][:, kinds_of(levels.data).normals]).sum(axis=1)
    cancers = [rows for rows in levels.groups if np.median(normal[rows]) < _MOSTLY_NORMAL] or levels.groups
    groups = [group for rows in cancers if (group := _of_group(levels, found, rows))]
    if not groups:
        return {}
    return {f"group_{name}": np.array([getattr(each, name) for each in groups]) for name in _Group._fields}


def no_groups(data: ModelData) -> dict[str, Any]:
    """The same fields, for a cohort that has none."""
    widths = {"level": (len(data.genes),), "leak": (kinds_of(data).other.start + len(data.organs),)}
    return {f"group_{name}": np.empty((0, *widths.get(name, ()))) for name in _Group._fields}


def marker_gain(unit: Floats, steady_level: Floats) -> Floats:
    """Puts the compartments on a group's `unit`, which makes them shares of a tumour's whole signal."""
    return np.clip(unit / np.exp(steady_level), 1 / _MOST_GAIN, _MOST_GAIN)


def read_cancer_genes(data: ModelData, found: Mapping[str, Any]) -> dict[str, Floats]:
    """`found` has the groups, and these tumours' platform and organs. Each tumour is read by itself."""
    rows, known = np.arange(len(data.tumors)), kinds_of(data).other.start
    groups = np.flatnonzero(np.count_nonzero(found["group_level"], axis=1) >= _FEWEST_GENES)
    if not groups.size:
        return {
            **dict.fromkeys(["cancer_genes", "cancer_gene_sd", "cancer_gene_level_sd"], rows * np.nan),
            "cancer_gene_leak": np.zeros((rows.size, known + found["organ"].shape[1])),
            "marker_gain": np.ones(rows.size),
        }
    each = [_reading(data, found["group_level"][group], found, slice(None)) for group in groups]
    readings, scatters = np.transpose(each, (1, 2, 0))
    # Where nearly all of a set is silent, its pattern says nothing: this is likelier another cancer.
    silence = np.maximum(np.log(_SILENT) - readings, 0)
    # Diluted tumours can form a group of their own, though they keep the pattern of a larger one.
    misfit = (
        scatters / found["group_scatter"][groups]
        + silence
        - _SIZE_BONUS * np.log(found["group_size"][groups])
    )
    best = misfit.argmin(axis=1)
    group = groups[best]
    excess = np.maximum(scatters[rows, best] - _SAME_PATTERN * found["group_scatter"][group], 0)
    excess += _SILENCE_WEIGHT * silence[rows, best]
    leak = found["group_leak"][group]
    of_slots = leak[rows[:, None], known + found["organ"]] * (found["organ_reading"] > 0)
    return {
        "cancer_genes": readings[rows, best],
        "cancer_gene_sd": found["group_sd"][group] + excess * (_OTHER_PATTERN_SD + excess),
        "cancer_gene_level_sd": found["group_level_sd"][group],
        "cancer_gene_leak": np.hstack([leak[:, :known], of_slots]),
        "marker_gain": marker_gain(found["group_unit"][group], found["steady_level"]) ** np.exp(-excess),
    }


def _above_background(values: Floats, background: Floats) -> Floats:
    return np.maximum(values - background, values / 10)


def _reading(
    data: ModelData, level: Floats, found: Mapping[str, Any], rows: Ints | slice
) -> tuple[Floats, Floats]:
    """The median log of each tumour's genes over their level, and how far the low ones lie below it."""
    genes, tumors = np.flatnonzero(level), data.tumors[rows]
    seen = _above_background(
        tumors[:, genes] / tumors.sum(axis=1, keepdims=True), found["probe_background"][genes]
    )
    floor = FLOOR_CPM / 3 * np.exp(found["steady_level"][rows, None])
    low, median = np.quantile(np.log((seen + floor) / level[genes]), [_LOW_QUANTILE, 0.5], axis=1)
    return median, median - low


def _of_group(levels: Levels, found: Mapping[str, Any], rows: Ints) -> _Group | None:
    data, kinds, parts, priors = levels.data, kinds_of(levels.data), found["parts"][rows], Priors.of(found)
    tumors = _above_background(shares(data.tumors[rows]), found["probe_background"]) + levels.floor
    amounts, profiles, usual_host = _hosts(levels, found, rows)
    genes = _candidates(levels, tumors, usual_host, found["landmark_sd"] > 0)
    if genes.size < _FEWEST_GENES:
        return None

    purity, tumors, host = kinds.purity(parts), tumors[:, genes], amounts @ profiles[:, genes]
    own = np.median(np.maximum(tumors - host, tumors / 10) / np.maximum(purity[:, None], 0.01), axis=0)
    departures = np.log(tumors / (purity[:, None] * own + host))
    departures = (departures - np.median(departures, axis=0)).clip(-_FARTHEST, _FARTHEST)
    kept, level = _balanced(departures), np.zeros(len(data.genes))
    level[genes[kept]] = own[kept]
    leak = np.median(profiles[:, genes[kept]] / own[kept], axis=1)
    reading, scatter = _reading(data, level, found, rows)
    gain = np.exp(np.median(reading - np.log(purity + amounts @ leak)))

    # The level rests on the host's markers, so it shares their systematic error.
    normal, cells = (parts[:, each].sum(axis=1) for each in (kinds.normals, kinds.compartments))
    unknown = (parts[:, kinds.other] * found["other_mixture"][rows, -1:]).sum(axis=1)
    error = np.hypot(
        priors.marker_level_sd * (cells + priors.normal_level_part * normal), priors.unknown_sd * unknown
    )
    return _Group(
        level * gain,
        leak / gain,
        np.hypot(max(_left_out_sd(departures), _LEAST_SD), 0 if len(data.panel) else priors.no_panel_sd),
        np.hypot(np.median(error / purity), _LEAST_LEVEL_SD),
        max(float(np.median(scatter)), _LEAST_SD),
        float(np.exp(np.median(found["steady_level"][rows]))),
        rows.size,
    )


def _hosts(levels: Levels, found: Mapping[str, Any], rows: Ints) -> tuple[Floats, Floats, Floats]:
    """Tumour × source and source × gene, for the panel, each compartment and each organ; and a usual host."""
    data, kinds, parts = levels.data, kinds_of(levels.data), found["parts"][rows]
    amounts, profiles = parts[:, : kinds.other.start], []
    if len(data.panel):
        panel = Priors.of(found).host_gain * _above_background(shares(data.panel), found["probe_background"])
        profiles.append(np.average(found["mixture"][rows], axis=0, weights=parts[:, 0])[None] @ panel)
    if data.compartment_profiles is not None:
        profiles.append(data.compartment_profiles * levels.unit)
    usual = [each.mean(axis=0) for each in profiles]
    if data.organs:
        profiles.append(organ_shares(data.gene_table, levels.platform))
        usual.append(np.median(profiles[-1], axis=0))
        slots = parts[:, kinds.other] * found["other_mixture"][rows] * (found["organ_reading"][rows] > 0)
        amounts = np.hstack([amounts, by_organ(data, found["organ"][rows], slots)])
    return amounts, np.vstack(profiles), np.max(usual, axis=0)


def _candidates(levels: Levels, tumors: Floats, host: Floats, taken: Bools) -> Ints:
    """The genes that these tumours have most of, beside the host."""
    logged = np.log(tumors)
    median = np.median(logged, axis=0)
    spread, leak = (
        MAD_TO_SD * np.median(np.abs(logged - median), axis=0),
        (host + levels.floor) / np.exp(median),
    )
    expressed = (median > np.log(_LEAST_CPM * levels.cpm)) & ~taken
    genes = levels.best(-np.log(leak + _LITTLE_LEAK) - _CAUTION * spread, expressed, _CANDIDATES)
    genes = genes[: max(expressed.sum() // 10, _FEWEST_GENES)]  # of few genes, few are the cancer's own
    return genes[-np.log(leak[genes]) > _LEAST_RISE]


def _balanced(departures: Floats) -> Ints:
    """Genes whose departures cancel, as those of growth and of differentiation do, added one by one."""
    tumors, genes = departures.shape
    total, squares = np.zeros(tumors), np.sum(departures**2, axis=0)
    chosen: list[int] = []
    for _ in range(max(int(_KEPT * genes), min(genes, _FEWEST_KEPT))):
        cost = 2 * total @ departures + squares
        cost[chosen] = np.inf
        chosen.append(int(cost.argmin()))
        total += departures[:, chosen[-1]]
    return np.sort(chosen)


def _left_out_sd(departures: Floats) -> float:
    """Of each tumour on the genes that others choose. Like tumours, as of one patient, leave together."""
    count, unseen = len(departures), []
    departures = departures[np.argsort(np.sum(departures**2, axis=1))]  # the folds follow the rows' order
    for held in np.array_split(leaves_list(ward(pdist(departures))), min(_FOLDS, count)):
        others = np.delete(departures, held, axis=0)
        unseen.append(np.median((departures[held] - np.median(others, axis=0))[:, _balanced(others)], axis=1))
    # A small group's spread is itself unsure.
    return float(np.sqrt(np.pi / 2) * np.abs(np.concatenate(unseen)).mean() * (1 + 2 / count))
