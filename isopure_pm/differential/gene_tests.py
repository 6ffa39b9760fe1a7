"""The test of every gene, on mixtures or on the bulk."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit
from threadpoolctl import threadpool_limits

from isopure_pm.arrays import Floats, Ints
from isopure_pm.differential.contrast import Contrast, effect_contrast, score_regression
from isopure_pm.differential.gene_model import GeneFits, Genes, Samples, Terms, first_guess, improve
from isopure_pm.differential.hidden_factors import HiddenFactors, find_hidden_factors
from isopure_pm.differential.mixtures import Mixtures
from isopure_pm.differential.refinement import refine
from isopure_pm.runtime.threads import thread_count
from isopure_pm.stats.linear import shrink_variances

LEVEL = 0.95
_REFINING_GENES = 3000
_BLOCK_CELLS = 60_000
_GENES_A_BIN = 500
_LEAST_PURITY = 0.01


@dataclass(frozen=True)
class Groups:
    """The comparison, with a row for each sample."""

    positive: Floats
    """1 or 0."""
    covariates: Floats
    """sample × covariate, centred, each with an SD of 1."""
    pairs: Ints | None = None
    """2 × patient: the rows of the negative and the positive sample."""
    hidden_factors: bool = True
    """Whether to adjust for them."""


def compare_genes(
    mixtures: Mixtures, groups: Groups, genes: Ints, floor: float, advance: Callable[[int], None]
) -> tuple[pd.DataFrame, int]:
    """A row for each of `genes`, and the number of hidden factors that were adjusted for.

    `floor` is a share, and `advance` is told how many genes are done.
    """
    per_floor = 1 / (floor * mixtures.tumors.sum(axis=1))
    purity, host = np.maximum(mixtures.purity, _LEAST_PURITY), mixtures.host_amounts.to_numpy(dtype=float)
    samples = Samples(purity, host, groups.positive - 0.5, groups.covariates)
    # By level, so that neither the choice of genes nor the bins of variances depend on the table's order.
    order = np.argsort((per_floor @ mixtures.tumors)[genes], kind="stable")
    ranked = genes[order]
    spaced = ranked[np.linspace(0, len(genes) - 1, min(len(genes), _REFINING_GENES)).astype(int)]
    some = _genes(mixtures, spaced, per_floor, floor)
    samples, hidden = refine(some, samples), None
    if groups.hidden_factors:
        found = score_regression(Terms(_null_fit(some, samples)), groups.pairs)
        hidden = find_hidden_factors(found.residuals, found.along_label, np.median(found.contrast().freedom))

    size = max(_BLOCK_CELLS // len(purity), 1)

    def fit_block(start: int) -> tuple[Floats, Floats, Floats]:
        block = _genes(mixtures, ranked[start : start + size], per_floor, floor)
        return _fit_block(block, samples, groups.pairs, hidden)

    blocks = []
    with threadpool_limits(1), ThreadPoolExecutor(thread_count()) as pool:
        for block in pool.map(fit_block, range(0, len(genes), size)):
            blocks.append(block)
            advance(min(len(blocks) * size, len(genes)))
    score, effect, described = (np.hstack(part) for part in zip(*blocks, strict=True))
    table = _inference(Contrast(*score), Contrast(*effect))
    table = table.assign(from_cancer=described[0], by_composition=described[1] / np.log(2))
    return table.set_axis(ranked), len(hidden or ())


def _genes(mixtures: Mixtures, rows: Ints, per_floor: Floats, floor: float) -> Genes:
    logged: Any = np.log1p(mixtures.tumors[:, rows].T * per_floor).astype(np.float32, order="C")
    reference, own = mixtures.compartment_profiles[:, rows].T / floor, None
    if len(mixtures.normal_profiles):
        each = mixtures.normal_profiles[:, rows].T @ mixtures.normal_mixture().T / floor
        usual = each.mean(axis=1, keepdims=True)
        reference, own = np.hstack([usual, reference]), ((each + 1) / (usual + 1)).astype(np.float32)
    return Genes(logged, reference, own)


def _null_fit(genes: Genes, samples: Samples) -> GeneFits:
    return improve(first_guess(genes, samples), 6 if samples.host.size else 2, with_effect=False)


def _fit_block(
    genes: Genes, samples: Samples, pairs: Ints | None, hidden: HiddenFactors | None
) -> tuple[Floats, Floats, Floats]:
    null = _null_fit(genes, samples)
    fitted = Terms(improve(null, 4, with_effect=True))
    share, positive = fitted.cancer / (fitted.cancer + fitted.host), samples.label > 0
    # Not the larger of the two, or a host's gene that is unexplained in one group would vouch for itself.
    from_cancer = (share[:, positive].mean(axis=1) + share[:, ~positive].mean(axis=1)) / 2
    # What the bulk would show if the cancer did not change. The amounts' sum is the sample's scale.
    unchanged = Terms(fitted.fits.without_effect()).expected
    design = np.column_stack([np.ones(len(positive)), samples.covariates, samples.label])
    scale = np.log(samples.purity + samples.host.sum(axis=1))
    by_composition = (unchanged - scale) @ np.linalg.pinv(design)[-1]
    contrasts = (
        score_regression(Terms(null), pairs, hidden).contrast(),
        effect_contrast(fitted, pairs, hidden),
    )
    return np.array(contrasts[0]), np.array(contrasts[1]), np.array([from_cancer, by_composition])


def _inference(score: Contrast, effect: Contrast) -> pd.DataFrame:
    error, freedom = _moderated(score)
    t, quantile = score.estimate / error, stdtrit(freedom, 0.5 + LEVEL / 2)
    change, half = effect.estimate, quantile * _moderated(effect)[0]
    # A log's error is lopsided where one group's cancer has little of a gene. Toward 0 the test knows better.
    agrees = (t * change > 0) & (np.abs(t) > 1)
    inward = np.where(
        agrees, np.abs(change) * quantile / np.maximum(np.abs(t), 1), np.maximum(half, np.abs(change))
    )
    below, above = np.where(change > 0, inward, half), np.where(change > 0, half, inward)
    logs = {"log2_fold_change": change, "lower": change - below, "upper": change + above}
    return (pd.DataFrame(logs) / np.log(2)).assign(t=t, p=2 * stdtr(freedom, -np.abs(t)))


def _moderated(contrast: Contrast) -> tuple[Floats, Floats]:
    """Standard errors and their freedom, with each variance shrunk toward those of genes at its level."""
    variance, freedom = contrast.variance.copy(), contrast.freedom.copy()
    for rows in np.array_split(np.arange(len(variance)), max(len(variance) // _GENES_A_BIN, 1)):
        variance[rows], borrowed = shrink_variances(variance[rows], float(np.median(freedom[rows])))
        freedom[rows] += min(borrowed, freedom[rows].sum())
    return np.sqrt(contrast.unscaled * variance), freedom
