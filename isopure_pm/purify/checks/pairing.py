"""Pair each cancer in a file with the normals of its own organ, to screen it as it would be alone."""

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree

from isopure_pm.arrays import Floats, Ints
from isopure_pm.purify.checks.distances import relative, spread
from isopure_pm.purify.checks.levels import spaced_rows
from isopure_pm.purify.checks.sides import logs_of_sides

_APART = 0.45
"""The RMS log distance from which two groups of samples may be of different organs."""
_FEWEST_TUMORS, _FEWEST_NORMALS = 5, 2
_MARKING, _FLOOR = 10, 0.01
# Of the genes that they lack most, tumours keep 1 to 50% of their organ's level, and under 2% of another's.
_TRACE, _PLAINLY_HELD = 0.005, 0.05


def by_organ(tumors: Floats, normals: Floats) -> list[tuple[Ints, Ints]]:
    """The rows of some tumours, and of the normals whose tissue they hold. The most tumours come first.

    A cancer with no such normals is in no pair. If none has any, all are in one.
    """
    some, everyone = spaced_rows(tumors), np.arange(len(normals))
    if len(some) < _FEWEST_TUMORS:
        return [(some, everyone)]
    tumors = tumors[some]
    logs, panel = logs_of_sides(tumors, normals), relative(normals) + _FLOOR
    cancers, organs = _kinds(logs[0], _FEWEST_TUMORS), _kinds(logs[1], _FEWEST_NORMALS)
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


def _kinds(logs: Floats, fewest: int) -> list[Ints]:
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
