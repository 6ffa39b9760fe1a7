"""Whether purity and each cell type follow the label, with the same covariates and pairs as the genes."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtrit
from scipy.stats import rankdata

from isopure_pm.arrays import Floats
from isopure_pm.differential.design import Comparison, Contrast
from isopure_pm.differential.gene_tests import LEVEL
from isopure_pm.differential.table import adjusted
from isopure_pm.stats.limma import residuals

_LEAST_NON_TUMOR, _DIGITS = 1e-6, 9


def contrast_table(shares: pd.DataFrame, comparison: Comparison, contrast: Contrast) -> pd.DataFrame:
    """By component. `shares` is sample × component, with purity first."""
    values, estimator = shares.to_numpy().T, comparison.estimator(contrast)
    design = comparison.design_matrix()
    rows, free = comparison.within(values), 1 - np.sum(np.linalg.qr(design)[0] ** 2, axis=1)
    # Shares scatter more where they are larger, so each sample's own residual counts (HC2).
    error = np.sqrt(residuals(rows, design) ** 2 @ (estimator**2 / np.maximum(free, 1e-6)))
    change, half = rows @ estimator, error * stdtrit(len(design) - design.shape[1], 0.5 + LEVEL / 2)
    means = {"mean": values.mean(axis=1)}
    if contrast.groups:
        groups = {"positive": contrast.coding > 0, "negative": contrast.coding < 0}
        means = {name: values[:, side].mean(axis=1) for name, side in groups.items()}
    effects = {"difference": change, "lower": change - half, "upper": change + half}
    table = _tested(shares, comparison, contrast.weights[None], means)
    return table.assign(**{name: effect / contrast.span for name, effect in effects.items()})


def overall_table(shares: pd.DataFrame, comparison: Comparison, groups: pd.Series) -> pd.DataFrame:
    """Likewise, for several groups at once. `groups` has each sample's."""
    means = {
        f"mean in {name}": part.mean().to_numpy() for name, part in shares.groupby(groups, observed=True)
    }
    return _tested(shares, comparison, np.eye(comparison.label.shape[1]), means)


def _tested(
    shares: pd.DataFrame, comparison: Comparison, weights: Floats, means: dict[str, Floats]
) -> pd.DataFrame:
    values = shares.to_numpy().T
    table = pd.DataFrame(means, shares.columns.rename("component"))
    table["p"] = _rank_test(values, comparison, weights)
    table["fdr"] = adjusted(table["p"])
    # When purity falls, every other share rises. Shares of the rest show whether its composition changed.
    of_non_tumor = values[1:] / np.maximum(1 - values[0], _LEAST_NON_TUMOR)
    table["within_host_p"] = [np.nan, *_rank_test(of_non_tumor, comparison, weights)]
    return table.assign(within_host_fdr=adjusted(table["within_host_p"]))


def _rank_test(values: Floats, comparison: Comparison, weights: Floats) -> Floats:
    """An F test, on each row's ranks, that these combinations of the label's terms are 0."""
    design = comparison.design_matrix()
    ranks = comparison.within(rankdata(values.round(_DIGITS), axis=1) - (values.shape[1] + 1) / 2)
    tested = np.linalg.qr((weights @ np.linalg.pinv(design)[-weights.shape[1] :]).T)[0]
    df = len(design) - design.shape[1]
    variance = np.sum(residuals(ranks, design) ** 2, axis=1) / df
    # Ranks that the label explains wholly still have the variance of their rounding.
    return fdtrc(len(weights), df, np.mean((ranks @ tested) ** 2, axis=1) / np.maximum(variance, 1 / 12))
