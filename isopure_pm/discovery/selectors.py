"""The built-in selectors, and the gene set of each size and balance that a ranking gives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.discovery.interface import Ranking, Selector, Training, Unsupported
from isopure_pm.stats.deseq2 import wald_statistics
from isopure_pm.stats.logistic import LogisticProblem
from isopure_pm.stats.negative_binomial import likelihood_ratios
from isopure_pm.stats.partial_auc import partial_areas, standardised
from isopure_pm.stats.splits import stratified_folds, stream
from isopure_pm.stats.surrogates import count_surrogates, surrogate_variables
from isopure_pm.stats.trees import accuracy_decrease, grow_forest

MAX_LEAVE_ONE_OUT = 60
MAX_SURROGATES = 5
PERMUTATIONS = 10


def edger(training: Training, rng: np.random.Generator) -> Ranking:
    """Ranking by the likelihood ratio is ranking by FDR, without the ties."""
    assert training.counts is not None and training.library_sizes is not None
    return Ranking(*likelihood_ratios(training.counts, training.design, training.library_sizes))


def limma(training: Training, rng: np.random.Generator) -> Ranking:
    return Ranking(np.abs(training.t), training.t)


def elastic_net(training: Training, rng: np.random.Generator) -> Ranking:
    """The penalty comes from leave-one-out or, in cohorts where that would take hours, from ten folds."""
    x = training.expression.T
    # The published pipeline z-scores CPM and RPKM, but leaves voom's values on their own scale.
    if training.counts is None:
        x = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0, ddof=1), 1e-6)
    folds = training.patients
    if len(np.unique(folds)) > MAX_LEAVE_ONE_OUT:
        folds = stratified_folds(training.labels, 10, rng, training.patients)
    fit = LogisticProblem(x, training.labels, mixing=0.5, standardize=False).cross_validate(folds)
    coefficients = fit.path.coefficients(fit.best)
    return Ranking(np.where(coefficients != 0, np.abs(coefficients), np.nan))


def forest(training: Training, rng: np.random.Generator, trees: int = 100) -> Ranking:
    """By out-of-bag permutation importance."""
    values, labels = np.array(training.expression, order="C"), np.array(training.labels)
    decrease = accuracy_decrease(values, labels, *grow_forest(values, labels, trees, rng), rng)
    # Most genes are in no tree. They tie at zero, and would otherwise be chosen by their place in the file.
    return Ranking(np.where(decrease > 1e-12, decrease, np.nan))


def deseq2(training: Training, rng: np.random.Generator) -> Ranking:
    """It stands in for the published pipeline's DESeq, and like that takes no covariates."""
    assert training.counts is not None
    statistic, has_outlier = wald_statistics(training.counts, training.labels)
    return Ranking(np.where(has_outlier, np.nan, np.abs(statistic)), statistic)


def sva(training: Training, rng: np.random.Generator) -> Ranking:
    """limma, adjusted for surrogate variables in place of the known covariates."""
    design = np.column_stack([np.ones(len(training.labels)), training.labels])
    count = count_surrogates(training.expression, design, rng)
    hidden = surrogate_variables(training.expression, design, count) if count else design[:, :0]
    return limma(replace(training, covariates=hidden[:, :MAX_SURROGATES]), rng)


def partial_auc(training: Training, rng: np.random.Generator) -> Ranking:
    """By the partial AUC less its mean over permutations of the label, over their SD.

    The published pipeline ranks by "the magnitude of the t-statistic", without saying how the areas enter it.
    The only t that it names is limma's, which would make this selector `limma` again. Ours keeps the sign, so
    a gene below its permutation mean comes last.
    """
    labellings = [training.labels, *(rng.permutation(training.labels) for _ in range(PERMUTATIONS))]
    return Ranking(standardised(partial_areas(training.expression, np.array(labellings))))


SELECTORS = {
    selector.name: selector
    for selector in (
        Selector("edger", edger, needs_counts=True),
        Selector("edger_quality", edger, needs_counts=True, needs_quality=True),
        Selector("limma", limma),
        Selector("limma_quality", limma, needs_quality=True),
        Selector("elastic_net", elastic_net, by_direction=True),
        Selector("forest", forest),
        Selector("deseq2", deseq2, needs_counts=True),
        Selector("sva", sva),
        Selector("partial_auc", partial_auc),
    )
}


def rank_genes(
    training: Training, selector: Selector, balances: Sequence[str], seed: Sequence[int]
) -> dict[str, Ranking]:
    """A ranking for each balance; the same one, unless the selector fits each direction apart."""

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
