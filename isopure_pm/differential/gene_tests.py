"""The test of every gene, on mixtures or on the bulk."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtri, stdtr, stdtrit
from threadpoolctl import threadpool_limits

from isopure_pm.arrays import Floats, Ints
from isopure_pm.differential.design import Comparison
from isopure_pm.differential.hidden_factors import find_hidden_factors, inflation
from isopure_pm.differential.mixtures import Expected, Genes, Mixtures, corrected_fractions, fitted_fractions
from isopure_pm.differential.regression import CEILING, Regression, log_fold_change
from isopure_pm.progress import Progress
from isopure_pm.runtime.threads import thread_count
from isopure_pm.stats.limma import shrink_variances

LEVEL = 0.95
_GENES_FOR_FACTORS = 3000
"""This many genes serve to correct the compositions and to find the hidden factors."""
_NON_TUMOR_ERROR = 0.25
"""The SD of the log of the non-tumour part of a gene, as a fit gives it."""
_BLOCK_CELLS = 60_000
_GENES_A_BIN = 500


class GeneTests(NamedTuple):
    """Tables have a row for each tested gene, by its position."""

    overall: pd.Series
    """The p value of the label as a whole."""
    contrasts: list[pd.DataFrame]
    hidden_factors: int


def compare_genes(
    mixtures: Mixtures,
    comparison: Comparison,
    genes: Ints,
    floor: float,
    *,
    hidden_factors: bool,
    stage: str,
    progress: Progress,
) -> GeneTests:
    """`floor` is a share of a sample's total."""
    progress(stage, 0, len(genes))
    floors = floor * mixtures.tumors.sum(axis=1)
    # By level, so that neither the choice of genes nor the bins of variances depend on the table's order.
    ranked = genes[np.argsort((1 / floors @ mixtures.tumors)[genes], kind="stable")]
    spaced = ranked[np.linspace(0, len(genes) - 1, min(len(genes), _GENES_FOR_FACTORS)).astype(int)]
    some = Genes.of(mixtures, spaced, floors)
    fractions = corrected_fractions(some, fitted_fractions(mixtures))
    hidden = (
        find_hidden_factors(Regression(Expected(some, fractions), comparison)) if hidden_factors else None
    )
    estimators = [comparison.by_sample(comparison.estimator(each)) for each in comparison.contrasts]
    size = max(_BLOCK_CELLS // len(fractions), 1)

    def test_block(start: int) -> tuple[Floats, Floats]:
        """Measures × gene: of the label as a whole, and of each contrast."""
        expected = Expected(Genes.of(mixtures, ranked[start : start + size], floors), fractions)
        fitted, adjusted = Regression(expected, comparison), np.zeros(len(expected.total), bool)
        if hidden:
            columns, adjusted = hidden.columns(fitted)
            fitted = Regression(expected, comparison, columns)
        whole = (
            *fitted.measure(fitted.direction(None)),
            fitted.variance,
            fitted.unit,
            fitted.df,
            adjusted,
        )
        each = []
        for contrast, estimator in zip(comparison.contrasts, estimators, strict=True):
            direction = fitted.direction(contrast.weights)
            change = log_fold_change(fitted, direction, contrast.coding)
            each.append((*fitted.measure(direction), *change, fitted.by_composition @ estimator))
        return np.array(whole), np.array(each)

    blocks = []
    with threadpool_limits(1), ThreadPoolExecutor(thread_count()) as pool:
        for block in pool.map(test_block, range(0, len(genes), size)):
            blocks.append(block)
            progress(stage, min(len(blocks) * size, len(genes)), len(genes))
    whole, each = (np.concatenate(part, axis=-1) for part in zip(*blocks, strict=True))
    projection, excess_variance, variance, unit, df, adjusted = whole
    variance, df = _moderated(variance * unit, df)

    def standard_error(projection: Floats, excess_variance: Floats, terms: int = 1) -> Floats:
        own = excess_variance * variance / unit
        return np.sqrt(own * inflation(projection**2 / (terms * own), terms, df, adjusted > 0))

    terms, tables = comparison.label.shape[1], []
    overall = fdtrc(terms, df, (projection / standard_error(projection, excess_variance, terms)) ** 2 / terms)
    for contrast, measures in zip(comparison.contrasts, each, strict=True):
        error, from_cancer = standard_error(*measures[:2]), (contrast.average @ mixtures.from_cancer)[ranked]
        tables.append(_contrast_table(measures, error, df, from_cancer, contrast.span).set_axis(ranked))
    return GeneTests(pd.Series(overall, ranked), tables, len(hidden or ()))


def _contrast_table(
    measures: Floats, error: Floats, df: Floats, from_cancer: Floats, span: float
) -> pd.DataFrame:
    projection, _, change, slope, by_composition = measures
    quantile = stdtrit(df, 0.5 + LEVEL / 2)
    t, size, is_bound = projection / error, np.abs(change), np.abs(change) >= CEILING
    # It is asymmetric where one group's cancer has little of a gene: its end toward 0 inverts the test.
    inward = quantile * error * np.divide(change, projection, out=1 / slope, where=change != 0)
    outward = np.where(is_bound, np.inf, quantile * error / slope)
    # If the cancer has more of a gene than the fit says, its change is smaller. That cannot alter the sign.
    by_split = ndtri(0.5 + LEVEL / 2) * _NON_TUMOR_ERROR * (1 - from_cancer)
    inward = np.hypot(inward, by_split * np.maximum(size - inward, 0))
    outward = np.hypot(outward, by_split * size)
    below, above = np.where(change > 0, inward, outward), np.where(change > 0, outward, inward)
    logs = {"log2_fold_change": change, "lower": change - below, "upper": change + above}
    table = pd.DataFrame(logs | {"by_composition": by_composition}) / (np.log(2) * span)
    return table.assign(t=t, p=2 * stdtr(df, -np.abs(t)), is_bound=is_bound, from_cancer=from_cancer)


def _moderated(variance: Floats, df: Floats) -> tuple[Floats, Floats]:
    """Each variance shrunk toward those of genes at its level, and its degrees of freedom."""
    variance, df = variance.copy(), df.copy()
    for rows in np.array_split(np.arange(len(variance)), max(len(variance) // _GENES_A_BIN, 1)):
        variance[rows], borrowed = shrink_variances(variance[rows], float(np.median(df[rows])))
        df[rows] += min(borrowed, df[rows].sum())
    return variance, df
