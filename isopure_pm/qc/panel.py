"""The tumours beside the normal panel and the atlas: what several checks, and the model, compare."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage, to_tree

from isopure_pm.arrays import Bools, Floats, Ints, shares
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.qc import limits
from isopure_pm.qc.metrics import (
    log_ratios,
    logs_of_both,
    rank_correlations,
    relative,
    spaced,
    spaced_rows,
    spread,
    unexplained,
    well_expressed,
)

_MOST_NORMALS, _FEWEST_KNOWN = 16, 20
_APART = 0.45
"""The RMS log distance from which two groups of samples may be of different organs."""
_FEWEST_TUMORS, _FEWEST_NORMALS = 5, 2
_MARKING, _FLOOR = 10, 0.01
# Of the genes that they lack most, tumours keep 1 to 50% of their organ's level, and under 2% of another's.
_TRACE, _PLAINLY_HELD = 0.005, 0.05


class PanelView:
    """Tumours and normals, each set against the best mixture of (the other) normals."""

    def __init__(self, data: ModelData, chosen: Bools | None = None) -> None:
        if chosen is None or not chosen.any():
            panel = [data.B.mean(axis=0)] if len(data.panel) else []
            chosen = well_expressed(data.tumors.T @ (1 / data.tumors.sum(axis=1)), *panel)
        self.genes = chosen
        self.tumors, self.normals = data.tumors.compress(self.genes, axis=1), data.B[:, self.genes]

    @cached_property
    def basis(self) -> Ints:
        """A few normals that span the panel, each the farthest from those before it. It bounds the cost."""
        logs = log_ratios(self.normals, self.normals.mean(axis=0))
        chosen, distance = [], np.full(len(logs), np.inf)
        row = int(spread(logs).argmin())
        for _ in range(min(len(logs), _MOST_NORMALS)):
            chosen.append(row)
            distance = np.minimum(distance, spread(logs - logs[row]))
            distance[row] = -1
            row = int(distance.argmax())
        return np.sort(chosen)

    def beyond_panel(self, sample: Floats) -> Floats:
        return unexplained(sample, self.normals[self.basis])

    @cached_property
    def tumor_ratios(self) -> Floats:
        return np.array([self.beyond_panel(tumor) for tumor in self.tumors])

    @cached_property
    def normal_ratios(self) -> Floats:
        """Of up to 32 normals. Empty for a panel of one."""
        count = len(self.normals)
        rows = range(0, count, -(-count // (2 * _MOST_NORMALS))) if count > 1 else []
        ratios = [unexplained(self.normals[row], self.normals[self.basis[self.basis != row]]) for row in rows]
        return np.reshape(ratios, (len(rows), self.normals.shape[1]))

    def stable_genes(self) -> Ints:
        """The fifth of the genes that vary least within the tumours and within the normals."""
        variances = [
            log_ratios(group, group.mean(axis=0)).var(axis=0) for group in (self.tumors, self.normals)
        ]
        return np.argsort(sum(variances), kind="stable")[: -(-self.normals.shape[1] // 5)]


def describing_atlas(genes: pd.Index, *profiles: Floats) -> pd.DataFrame | None:
    """The atlas on these genes, if it knows their IDs and one of the profiles looks like a tissue's."""
    table = shipped_atlas().on_genes(genes, sum(profiles, np.zeros(len(genes))))
    known = table["typical"].notna().to_numpy()
    if known.sum() < max(_FEWEST_KNOWN, len(genes) / 10):
        return None
    usual = table["typical"].to_numpy()[known]
    return (
        table if any(rank_correlations(each[known], usual) > limits.UNRELATED for each in profiles) else None
    )


def in_atlas_units(tumors: Floats, normals: Floats, atlas: pd.DataFrame) -> tuple[Floats, Floats, float]:
    """Some of each side as CPM above its background, and the CPM under which a level means little."""
    sides, floor = [], 0.0
    for values in (spaced(tumors), spaced(normals)):
        platform = Platform.of(values, atlas)
        sides.append(np.maximum(shares(values) - platform.background[:, None], 0) / platform.unit(atlas))
        floor = max(floor, 1 + float(np.median(platform.background / np.exp(platform.steady_level))) / 4)
    return sides[0], sides[1], floor


def by_organ(tumors: Floats, normals: Floats) -> list[tuple[Ints, Ints]]:
    """The rows of some tumours, and of the normals whose tissue they hold. The most tumours come first.

    So each cancer in a file is checked as it would be alone. A cancer with no such normals is in no pair.
    If none has any, all are in one.
    """
    some, everyone = spaced_rows(tumors), np.arange(len(normals))
    if len(some) < _FEWEST_TUMORS:
        return [(some, everyone)]
    tumors = tumors[some]
    logs, panel = logs_of_both(tumors, normals), relative(normals) + _FLOOR
    cancers, organs = _clusters(logs[0], _FEWEST_TUMORS), _clusters(logs[1], _FEWEST_NORMALS)
    most = np.array([np.quantile(relative(tumors[rows]), 0.9, axis=0) + _FLOOR for rows in cancers])
    own, hosted = np.ones((len(cancers), len(normals)), dtype=bool), np.zeros(len(cancers), dtype=bool)
    for rows in organs:
        organ = np.quantile(panel[rows], 0.5, axis=0, method="lower")
        lacked = np.argsort(most / organ, axis=1)[:, :_MARKING]
        kept = np.median(np.take_along_axis(most / organ, lacked, axis=1), axis=1)
        holds = kept >= np.clip(kept.max(), _TRACE, _PLAINLY_HELD)
        # By its genes, since a tumour in the panel can cluster with another organ than its own.
        of_organ = np.median(panel[:, lacked] / organ[lacked], axis=2).T > _PLAINLY_HELD
        own, hosted = own & (holds[:, None] | ~of_organ), hosted | holds
    pairs: dict[tuple[int, ...], list[int]] = {}
    for cancer in np.flatnonzero(hosted & own.any(axis=1)):
        pairs.setdefault(tuple(everyone[own[cancer]]), []).extend(cancers[cancer])
    found = [(some[np.sort(rows)], np.array(theirs)) for theirs, rows in pairs.items()]
    return sorted(found, key=lambda pair: -len(pair[0])) or [(some, everyone)]


def _clusters(logs: Floats, fewest: int) -> list[Ints]:
    """The rows of each cluster. Smaller clusters than `fewest` are left out."""
    if len(logs) <= fewest:
        return [np.arange(len(logs))]
    found, nodes = [], [to_tree(linkage(logs, "ward"))]
    while nodes:
        node = nodes.pop()
        halves = [node.left, node.right]
        one, other = (logs[half.pre_order()].mean(axis=0) for half in halves)
        large = [half for half in halves if half.count >= fewest]
        if large and spread(one - other) > _APART:
            nodes += large
        else:
            found.append(np.array(node.pre_order()))
    return found
