"""A tumour's cancer profile at each draw of the rest, for the built-in models that integrate it out."""

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.robust.fold_changes import solve_folds
from isopure_pm.inference.robust.solution import RobustStep2
from isopure_pm.inference.robust.step2 import TumorParts
from isopure_pm.inference.split_draws import draw_cancer_shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.posterior import CONCENTRATION, NORMAL_IN_M, with_normal_tissue
from isopure_pm.model.robust_sources import is_format_1, robust_sources
from isopure_pm.model.sources import at_purity

_TINY = 1e-300


def isopure(tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, rng: np.random.Generator) -> Floats:
    """Exact, by conjugacy; `draws` has a draw in each place of its "sample" dim, and the result one a row.

    The tumour's true profile is Dirichlet(κ x̂ + x). The cancer's part of each of its genes is
    Beta(κ α m, κ Bθ), about which the counts say nothing more.
    """
    strength = draws[CONCENTRATION].values[:, None] * draws["theta"].values
    m = given["m"].values
    if NORMAL_IN_M in draws:
        m = with_normal_tissue(tumor, m, draws[NORMAL_IN_M].values[:, None])
    cancer = np.maximum(strength[:, tumor.components.cancer, None] * m, _TINY)
    normal = np.maximum(strength[:, tumor.components.host] @ tumor.host_B, _TINY)
    amounts = rng.gamma(cancer + normal + tumor.counts) * rng.beta(cancer, normal) + _TINY
    return shares(amounts)


def robust(tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, rng: np.random.Generator) -> Floats:
    """Step 2 at each draw of θ."""
    if is_format_1(given):
        return _gaussian_folds(tumor, given, draws, rng)
    sources = robust_sources(tumor, {**given, "theta": draws["theta"], "offset": draws["offset"]})
    from_cancer = draw_cancer_shares(sources, rng)
    odds = from_cancer / (1 - from_cancer)
    measured, purities = shares(tumor.tumors[0]), tumor.components.purity(draws["theta"].values)
    return np.array([at_purity(measured, *each) for each in zip(odds, purities, strict=True)])


def _gaussian_folds(
    tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, rng: np.random.Generator
) -> Floats:
    """For a fit stored in format 1: a gene's log fold change is normal around its mode."""
    count, tau = draws.sizes["sample"], np.ascontiguousarray(given["tau"].values)
    copies = tumor.subset(np.zeros(count, dtype=int))
    parts = TumorParts(copies, draws["theta"].values, draws["offset"].values)
    logged, cancer, rest, variance = parts.terms(slice(None), RobustStep2.from_dataset(given))
    folds = np.empty(cancer.shape)
    for row in range(count):
        solve_folds(logged[row], cancer[row], rest[row], variance[row], tau, folds[row])
    leverage = 1 - rest / (rest + cancer * np.exp(folds))
    amounts = given["centre"].values * np.exp(rng.normal(folds, (leverage**2 / variance + tau**-2) ** -0.5))
    return shares(amounts)
