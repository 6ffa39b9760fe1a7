"""How far samples lie from mixtures of others, on the log scale. No fitted model is trusted here."""

from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.model.data import ModelData

_MOST_GENES, _MOST_NORMALS = 2000, 16
# Below this fraction of a typical well-expressed gene, differences are mostly noise.
_FLOOR = 0.05


def well_expressed(*profiles: Floats) -> Bools:
    """The upper half of the genes by mean share, thinned evenly to at most 2,000."""
    level = sum(profile / profile.sum() for profile in profiles)
    ranked = np.argsort(level, kind="stable")[::-1][: (np.count_nonzero(level) + 1) // 2]
    return np.isin(np.arange(np.size(level)), ranked[:: -(-ranked.size // _MOST_GENES)])


def log_ratios(observed: Floats, expected: Floats) -> Floats:
    """log2(observed / expected) by row, less each row's median, so that neither's unit matters."""
    observed, expected = floored(observed), floored(expected)
    ratios = np.log2(observed / expected)
    return ratios - np.median(ratios, axis=-1, keepdims=True)


def spread(ratios: Floats) -> Floats:
    return np.sqrt(np.mean(ratios**2, axis=-1))


def best_mixture(sample: Floats, profiles: Floats) -> Floats:
    """Non-negative weights of `profiles` for `sample`, by relative error so that every gene counts."""
    expected = profiles.mean(axis=0)
    for _ in range(2):
        scale = floored(sample) + floored(expected)
        weights = nnls((profiles / scale).T, relative(sample) / scale, maxiter=30 * len(profiles))[0]
        expected = weights @ profiles
    return weights


def relative(values: Floats) -> Floats:
    """Rows in units of their typical gene: a mean that a few huge genes cannot dominate."""
    typical = np.mean(np.sqrt(values), axis=-1, keepdims=True) ** 2
    return values / np.maximum(typical, np.finfo(float).tiny)


def floored(values: Floats) -> Floats:
    return relative(values) + _FLOOR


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


def unexplained(sample: Floats, profiles: Floats) -> Floats:
    return log_ratios(sample, best_mixture(sample, profiles) @ profiles)


def correlations(rows: Floats, direction: Floats) -> Floats:
    """Pearson's r of each row with `direction`, or with its own row of it; zero where either is constant."""
    rows, direction = (values - values.mean(axis=-1, keepdims=True) for values in (rows, direction))
    return np.mean(rows * direction, axis=-1) / np.maximum(spread(rows) * spread(direction), 1e-12)
