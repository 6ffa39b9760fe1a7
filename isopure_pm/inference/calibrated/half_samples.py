"""Half-samples of a cohort: half the data's estimate strays from the whole's by about the whole's error."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from isopure_pm.arrays import Bools, Floats, Ints, shares
from isopure_pm.inference.shortfall import fitted_floor
from isopure_pm.model.data import ModelData

BLOCKS = 40
_DIRECTIONS = 10
_MOST_TUMORS = 100


class Expression:
    """A fitted cohort on the log scale, whichever model fitted it."""

    def __init__(self, data: ModelData, theta: Floats, m: Floats) -> None:
        self.data, self.theta = data, theta
        self.profiles = np.vstack([shares(data.panel), m])
        self.floor = fitted_floor(self.profiles[:-1], m)
        self.logged_panel = np.log(self.profiles[:-1] + self.floor)

    def residuals(self, rows: Ints) -> Floats:
        observed, fitted = shares(self.data.tumors[rows]), self.theta[rows] @ self.profiles
        return np.log((observed + self.floor) / (fitted + self.floor))

    def blocks(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """Label genes that move together, in the panel and in the residuals of the tumours `rows`."""
        panel = self.logged_panel - self.logged_panel.mean(axis=0)
        moves = np.vstack([panel, self.residuals(rng.permutation(rows)[:_MOST_TUMORS])])
        moves -= np.median(moves, axis=1, keepdims=True)
        sizes = np.linalg.norm(moves, axis=0)
        seed = int(rng.integers(2**31))
        _, strengths, directions = randomized_svd(
            moves / (sizes + 1e-12), min(_DIRECTIONS, *moves.shape), random_state=seed
        )
        # The jitter spreads genes that nothing tells apart over the blocks at random.
        features = directions.T * strengths + rng.normal(0, 0.01, directions.T.shape)
        return KMeans(min(BLOCKS, sizes.size), n_init=1, max_iter=20, random_state=seed).fit_predict(features)

    @cached_property
    def _similar_normals(self) -> Ints:
        return leaves_list(linkage(self.logged_panel, "average"))

    def half_of_panel(self, rng: np.random.Generator) -> Ints:
        """One of each pair of similar normals, so that a panel of several tissues keeps them all."""
        if len(self.logged_panel) == 1:
            return np.zeros(1, dtype=int)
        order = self._similar_normals
        firsts = np.arange(0, order.size, 2)
        return np.sort(order[np.minimum(firsts + rng.integers(2, size=firsts.size), order.size - 1)])


def split_genes(blocks: Ints, rng: np.random.Generator) -> tuple[Bools, Bools]:
    """Half of the blocks, and the other half."""
    labels = np.unique(blocks)
    chosen = np.isin(blocks, rng.permutation(labels)[: labels.size // 2])
    return chosen, ~chosen


class Part:
    """Some of a cohort's tumours, genes and normals. θ is converted between its genes and all genes."""

    def __init__(self, whole: Expression, rows: Ints, genes: Bools, normals: Ints) -> None:
        data = whole.data
        self.coverage = (whole.profiles @ genes)[[*normals, -1]] + 1e-12
        known = data.known_purity[rows]
        cancer = known * self.coverage[-1]
        origins = data.origin_panel
        self.data = replace(
            data,
            tumors=data.tumors[np.ix_(rows, genes)],
            panel=data.panel[np.ix_(normals, genes)],
            origin_panel=None if origins is None else origins[:, genes],
            known_purity=cancer / (cancer + (1 - known) * self.coverage[:-1].mean()),
            scale=data.scale[rows],
            sample_table=data.sample_table.iloc[rows],
            genes=data.genes[genes],
            normals=data.normals[normals],
            origins=data.normals[normals] if origins is None else data.origins,
        )

    @property
    def is_solvable(self) -> bool:
        """With very few genes, a half can hold nothing of some sample."""
        totals = [self.data.counts.sum(axis=1), self.data.panel.sum(axis=1)]
        return len(self.data.genes) > 1 and all(np.all(total > 0) for total in totals)

    def on_all_genes(self, theta: Floats) -> Floats:
        return shares(theta / self.coverage)
