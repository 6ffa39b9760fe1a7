"""Whether the most normal-specific genes ask for higher purities than a fit gave."""

import numpy as np

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.robust.noise import expressed, expression_floor
from isopure_pm.model.data import ModelData

_LOWEST_GENES = 0.01


def fitted_floor(panel: Floats, m: Floats) -> float:
    """The share added before taking logs or ratios, whichever model fitted m."""
    return expression_floor(panel.mean(axis=0) / 2 + m / 2)


def normal_genes(weights: Floats, panel: Floats, floor: float) -> tuple[Floats, Floats]:
    """The cohort's host tissue, from each tumour's `weights`, and a weight for its well-expressed genes."""
    normal = shares((weights.sum(axis=0) + 1e-9) @ panel)
    return normal, expressed(normal, 5 * floor) ** 4


def shortfall(data: ModelData, theta: Floats, m: Floats) -> float:
    """The fraction by which purities must rise before no group of genes needs a negative m.

    A gene at m = 0 looks like one that the cancer lacks, even where the tumours hold less of it than their
    normal tissue alone should give. So each m_g is estimated again without the bound, in units of the gene's
    normal level. This is how far the lowest genes then lie below zero, beyond a standard error.
    """
    panel, parts = data.host_shares, data.components
    floor = fitted_floor(panel, m)
    normal, weights = normal_genes(theta[:, parts.host], panel, floor)
    genes = np.flatnonzero(weights > weights.max() / 100)
    panel, m, normal, weights = panel[:, genes], m[genes], normal[genes], weights[genes]

    sums = np.zeros((4, genes.size))
    for tumor, mixture in zip(data.tumors, theta, strict=True):
        own_normal = mixture[parts.host] @ panel
        fitted = own_normal + mixture[parts.cancer] * m + floor
        ratio = (shares(tumor)[genes] + floor) / fitted
        residual = ratio / np.quantile(ratio, 0.5, weights=weights, method="inverted_cdf") - 1
        leverage = mixture[parts.cancer] * normal / fitted
        sums += leverage**2, leverage * residual, residual**2, leverage * own_normal / fitted
    information, score, squares, confounding = sums
    information += 1e-12
    change = score / information
    variance = np.maximum(squares - change * score, 0) / max(len(theta) - 1, 1)
    # The panel's mean is as uncertain as the patients' normal tissue is varied.
    error = np.sqrt(variance * (1 / information + (confounding / information) ** 2 / len(panel)))
    lowest = np.quantile(m / normal + change + error, _LOWEST_GENES, weights=weights, method="inverted_cdf")
    return max(-float(lowest), 0.0)
