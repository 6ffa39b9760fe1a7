"""Sort a cohort into groups of like tumours, and choose normal tissue's markers: genes that all lack."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, pdist

from isopure_pm.arrays import Bools, Floats, Ints, evenly_spaced, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.model.tissue.markers import FLOOR_CPM, panel_error
from isopure_pm.runtime.threads import map_tumors

_CHOSEN_SHARE, _FEWEST_CHOSEN = 0.015, 20
_LEAST_CPM = 10.0
# A gene is judged by its level in the samples where it is this many SDs low, which favours housekeeping ones.
_CAUTION = 1.5
_OTHER_TISSUE = 1.0
"""The RMS log difference at which two normals are taken to be of different tissues."""
_OWN_GENES, _OWN_FOLD, _OWN_PART = 50, 10.0, 0.5
_POOLING, _LONE_NORMAL_SD, _TECHNICAL_SD = 2, 0.4, 0.03
_UNEXPLAINED = 0.4
"""The part of a gene's variance that is left by the best mixture of the panel and by `activity`."""
_FEW_NORMALS = 4
_ATLAS_TUMORS = 1.5
"""How many tumours the atlas's idea of a cancer counts for."""
_FOREIGN_FALL, _UNSEEN_FALL = -2.0, -0.5
_CHANCE_SDS = 2.5
"""One sample falls this many SDs at some genes by chance."""
_MOST_TUMORS = 150
_FEWEST_IN_GROUP, _MOST_GROUPS = 5, 12
_OTHER_CANCER = 0.7
"""The RMS log difference at which two groups' means are taken to be of different cancers."""
_NORMAL_TISSUE_QUANTILE = 0.01


@dataclass(frozen=True)
class Chosen:
    genes: Ints
    sd: Floats
    """Each one's own noise, on the log scale."""
    shared_sd: float
    """How much they vary together between people."""
    alike: Floats
    """normal × normal: 1 for two of one tissue, and 0 for two of different ones."""


class Levels:
    """The cohort's genes on the log scale. `data` has no more tumours than a median needs."""

    def __init__(self, data: ModelData) -> None:
        if len(data.tumors) > _MOST_TUMORS:
            data = data.subset(evenly_spaced(data.own_order(), _MOST_TUMORS))
        self.data, self.platform = data, Platform.of(data.tumors, data.gene_table).typical()
        self.unit = self.platform.unit(data.gene_table)[0]
        self.cpm = float(np.exp(self.platform.steady_level[0]))
        self.floor = FLOOR_CPM * self.cpm
        logged = np.log(shares(data.tumors) + self.floor)
        self.groups = _groups(
            logged.compress(logged.max(axis=0) > np.log(_LEAST_CPM * self.cpm), axis=1), self.cpm
        )
        """Those that are large enough to learn from."""
        self.logged = logged
        self._medians: dict[bytes, Floats] = {}

    def medians(self, among: Bools) -> Floats:
        """group × gene, for the groups that are mostly among these tumours, or else for those as one."""
        if (key := among.tobytes()) not in self._medians:
            groups = [rows for rows in self.groups if among[rows].mean() > 0.5] or [np.flatnonzero(among)]
            self._medians[key] = np.array([np.median(self.logged[rows], axis=0) for rows in groups])
        return self._medians[key]

    def best(self, scores: Floats, candidates: Bools, share: float = 1) -> Ints:
        count = int(candidates.sum())
        wanted = max(_CHOSEN_SHARE * count, min(_FEWEST_CHOSEN, count / 10))
        order = np.flatnonzero(candidates)[np.argsort(-scores[candidates], kind="stable")]
        return order[: int(np.ceil(share * wanted))]


def _groups(logged: Floats, cpm: float) -> list[Ints]:
    """Ward's clusters, joined again while their means lie near each other."""
    count = len(logged)
    if count < _FEWEST_IN_GROUP:
        return []
    logged = np.logaddexp(logged, np.log(cpm))
    logged = (logged - logged.mean(axis=1, keepdims=True)) / np.sqrt(max(logged.shape[1], 1))
    labels = fcluster(ward(pdist(logged)), min(count // _FEWEST_IN_GROUP, _MOST_GROUPS), "maxclust")
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    while len(groups) > 1:
        means = np.array([logged[rows].mean(axis=0) for rows in groups])
        by_chance = np.array([logged[rows].var(axis=0).sum() / max(rows.size - 1, 1) for rows in groups])
        gaps = cdist(means, means, "sqeuclidean") - by_chance - by_chance[:, None]
        np.fill_diagonal(gaps, np.inf)
        first, second = sorted(np.unravel_index(gaps.argmin(), gaps.shape))
        if gaps[first, second] > _OTHER_CANCER**2:
            break
        groups[first] = np.union1d(groups[first], groups.pop(second))
    return [rows for rows in groups if rows.size >= _FEWEST_IN_GROUP]


def normal_genes(levels: Levels, taken: Bools) -> Chosen:
    """Each tissue of the panel gets its own: the genes that fall furthest from it to the tumours."""
    data = levels.data
    logged = np.log(shares(data.panel) + levels.floor)
    high = logged.max(axis=0) > np.log(_LEAST_CPM * levels.cpm)
    high |= not high.any()
    centred = logged[:, high] - logged[:, high].mean(axis=1, keepdims=True)
    alike = np.exp(-((cdist(centred, centred) / np.sqrt(high.sum()) / _OTHER_TISSUE) ** 6))
    weights = shares(alike)
    means = weights @ logged
    dof = alike.sum(axis=1, keepdims=True) - 1
    squares = np.maximum(weights @ logged**2 - means**2, 0) * (dof + 1)
    common = (np.median(squares[:, high], axis=1, keepdims=True) + 0.05 * _LONE_NORMAL_SD**2) / (dof + 0.05)
    sds = np.sqrt((squares + _POOLING * common) / (dof + _POOLING) + _TECHNICAL_SD**2)

    # A small panel explains less. A lone normal has no measured variance to explain.
    unexplained = np.clip(_FEW_NORMALS / len(logged), _UNEXPLAINED, 1) if len(logged) > 1 else _UNEXPLAINED
    own, chosen = _own_tumors(levels, means, alike), [np.empty(0, int)] * len(means)

    def choose(some: slice) -> None:
        for row in range(some.start, some.stop):
            mean, sd = means[row], sds[row]
            fall = _expected_fall(levels, own[row], mean, sd)
            candidates = (mean > min(np.log(_LEAST_CPM * levels.cpm), np.median(mean))) & ~taken
            # A tissue that few normals stand for gets few genes.
            chosen[row] = levels.best(-fall - _CAUTION * sd, candidates, np.sqrt(alike[row].mean()))

    map_tumors(choose, len(means))
    votes, variances, shared = np.zeros(len(data.genes)), np.zeros(len(data.genes)), []
    for mean, sd, weight, like, genes in zip(means, sds, weights, alike, chosen, strict=True):
        votes[genes] += 1
        variances[genes] += unexplained * sd[genes] ** 2
        together = (logged[:, genes] - mean[genes]).mean(axis=1) if genes.size else np.zeros(len(weight))
        shared.append((like @ together**2 + 0.5 * np.median(sd[high]) ** 2 / 4) / (like.sum() - 0.5))
    genes = np.flatnonzero(votes)
    sd = np.sqrt(variances[genes] / votes[genes] + panel_error(data) ** 2)
    return Chosen(genes, sd, float(np.sqrt(np.median(shared))), alike)


def _own_tumors(levels: Levels, means: Floats, alike: Floats) -> Bools:
    """normal × tumour: whether it may be a cancer of that tissue. Others lack the tissue's genes anyway."""
    shown = np.full((len(means), len(levels.logged)), np.nan)
    for row, (mean, like) in enumerate(zip(means, alike, strict=True)):
        if (others := like < 0.01).any():
            lead = mean - means[others].max(axis=0)
            genes = np.argsort(-lead, kind="stable")[:_OWN_GENES]
            if np.median(lead[genes]) > np.log(_OWN_FOLD):
                shown[row] = np.median(levels.logged[:, genes] - mean[genes], axis=1)
    own = ~(shown < np.fmax.reduce(shown, axis=0) + np.log(_OWN_PART))
    return own | ~own.any(axis=1, keepdims=True)


def _expected_fall(levels: Levels, own: Bools, normal: Floats, sd: Floats) -> Floats:
    """log(tumour / normal). Few tumours would pick out their own noise, so the atlas weighs in."""
    seen, table = _fall_in_every_group(levels, own, normal), levels.data.gene_table
    if table is None or not (table["steady"] > 0).any():
        return seen
    if panel_error(levels.data):
        # Across studies the largest falls may be faults of annotation, so the atlas ranks those.
        return np.nan_to_num(table["fall"].to_numpy()) + np.maximum(seen, _FOREIGN_FALL)
    tumors = own.sum()
    weight = tumors / (tumors + _ATLAS_TUMORS)
    seen = np.sign(seen) * np.maximum(np.abs(seen) - _CHANCE_SDS * sd / tumors, 0)
    # The atlas can confirm a fall, and can claim little of one that these tumours do not show.
    usual = np.maximum(np.nan_to_num(table["fall"].to_numpy()), seen + _UNSEEN_FALL)
    return weight * seen + (1 - weight) * usual


def _fall_in_every_group(levels: Levels, own: Bools, normal: Floats) -> Floats:
    """The least fall of any group, once each is given as little of this tissue as the purest group has."""
    ratios = np.exp(levels.medians(own) - normal)
    high = normal >= min(np.log(_LEAST_CPM * levels.cpm), np.median(normal))
    held = np.quantile(ratios[:, high], _NORMAL_TISSUE_QUANTILE, axis=1, keepdims=True)
    return np.log(np.maximum(np.max(ratios - held, axis=0) + held.min(), ratios.min(axis=0)))
