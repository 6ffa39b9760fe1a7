"""From a selector's ranking to a gene set of each size and balance."""

from collections.abc import Sequence

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.discovery.interface import Ranking, Selector, Training
from isopure_pm.discovery.preparation import Prepared, Unsupported
from isopure_pm.stats.splits import stream


def rank_genes(
    prepared: Prepared, selector: Selector, balances: Sequence[str], seed: Sequence[int]
) -> dict[str, Ranking]:
    """A ranking for each balance; the same one, unless the selector fits each direction apart."""
    training = prepared.training
    if selector.needs_quality and prepared.quality is not None:
        training = training.with_covariates(prepared.quality)

    def run(genes: Training) -> Ranking:
        ranking = selector.rank(genes, stream(*seed, "selector", selector.name))
        direction = None if ranking.direction is None else _checked(ranking.direction, genes)
        return Ranking(_checked(ranking.importance, genes), direction)

    rankings = {}
    if "unbalanced" in balances or not selector.by_direction:
        rankings["unbalanced"] = run(training)
    if "balanced" in balances and selector.by_direction:
        importance = np.full(len(training.t), np.nan)
        for side in (training.t > 0, training.t < 0):
            if side.any():
                importance[side] = run(training.of_genes(side)).importance
        rankings["balanced"] = Ranking(importance, training.t)
    elif "balanced" in balances:
        whole = rankings["unbalanced"]
        rankings["balanced"] = whole if whole.direction is not None else Ranking(whole.importance, training.t)
    return rankings


def _checked(values: Floats, training: Training) -> Floats:
    values = np.asarray(values, dtype=float)
    if values.shape != training.expression.shape[:1]:
        raise ValueError("a ranking must hold one number for each gene")
    return values


def top_genes(ranking: Ranking, balance: str, size: int) -> Ints:
    """The best genes, best first. A sparse selector may give too few; balanced halves stay equal."""
    order = np.argsort(-ranking.importance, kind="stable")[: np.count_nonzero(~np.isnan(ranking.importance))]
    if len(ranking.importance) < size:
        raise Unsupported("too few genes pass the filter")
    if balance == "unbalanced":
        if not len(order):
            raise ValueError("the selector chose no gene")
        return order[:size]
    assert ranking.direction is not None
    up, down = ranking.direction > 0, ranking.direction < 0
    if min(up.sum(), down.sum()) < size // 2:
        raise Unsupported("too few genes in one direction")
    ups, downs = np.flatnonzero(up[order]), np.flatnonzero(down[order])
    half = min(size // 2, len(ups), len(downs))
    if not half:
        raise ValueError("the selector chose no gene in one direction")
    return order[np.union1d(ups[:half], downs[:half])]
