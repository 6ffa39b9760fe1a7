"""Half-sampling: an estimate from half the data differs from the full one by about its standard error."""

from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from isopure_pm.arrays import Bools, Floats, Ints, shares
from isopure_pm.inference.shortfall import fitted_floor
from isopure_pm.model.components import GeneCoverage
from isopure_pm.model.data import ModelData

BLOCKS = 40
_DIRECTIONS = 10
_MOST_TUMORS = 100


class FittedCohort:
    """A fitted cohort on the log scale, whichever model fitted it."""

    def __init__(self, data: ModelData, theta: Floats, m: Floats, host: Floats | None = None) -> None:
        """`host` is the profiles of all but the cancer, as fitted; by default, as `data` has them."""
        self.data, self.theta, self.m, self.purity = data, theta, m, data.components.purity(theta)
        self.profiles = data.components.stack(data.host_shares if host is None else host, m)
        self.host, self.host_weights = self.profiles[data.components.host], theta[:, data.components.host]
        self.floor = fitted_floor(self.host, m)
        self.logged_panel = np.log(self.profiles[data.components.normals] + self.floor)

    def residuals(self, rows: Ints) -> Floats:
        observed, fitted = shares(self.data.tumors[rows]), self.theta[rows] @ self.profiles
        return np.log((observed + self.floor) / (fitted + self.floor))

    def blocks(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """Label genes that move together, in the panel and in the residuals of the tumours `rows`."""
        panel = self.logged_panel - self.logged_panel.sum(axis=0) / max(len(self.logged_panel), 1)
        moves = np.vstack([panel, self.residuals(rng.permutation(rows)[:_MOST_TUMORS])])
        moves = moves if len(moves) else np.log(self.profiles + self.floor)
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
        if len(self.logged_panel) <= 1:
            return np.arange(len(self.logged_panel))
        order = self._similar_normals
        firsts = np.arange(0, order.size, 2)
        return np.sort(order[np.minimum(firsts + rng.integers(2, size=firsts.size), order.size - 1)])


def split_genes(blocks: Ints, rng: np.random.Generator) -> tuple[Bools, Bools]:
    """Half of the blocks, and the other half."""
    labels = np.unique(blocks)
    chosen = np.isin(blocks, rng.permutation(labels)[: labels.size // 2])
    return chosen, ~chosen


class HalfSample:
    """Some of a cohort's tumours, genes and normals. θ is converted between its genes and all genes."""

    def __init__(self, whole: FittedCohort, rows: Ints, genes: Bools, normals: Ints) -> None:
        data = whole.data.subset(rows).on_normals(normals).on_genes(genes)
        covered = (whole.profiles @ genes)[whole.data.components.keeping(normals)] + 1e-12
        self.coverage = GeneCoverage(data.components, covered)
        self.data = data.with_known_purity(self.coverage.purity_on_subset(data.known_purity))

    @property
    def is_solvable(self) -> bool:
        """With very few genes, a half can hold nothing of some sample."""
        totals = [self.data.counts.sum(axis=1), self.data.panel.sum(axis=1)]
        if self.data.compartment_profiles is not None:
            totals.append(self.data.compartment_profiles.sum(axis=1))
        return len(self.data.genes) > 1 and all(np.all(total > 0) for total in totals)
