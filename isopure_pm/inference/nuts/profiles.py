"""The built-in models' genes at each draw of step 1: the cancer profiles, which sampling integrates out.

Each function takes one tumour, with its draws along the dim "sample", and gives draw × gene.
"""

from dataclasses import replace

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.inference.robust.fold_changes import solve_folds
from isopure_pm.inference.robust.solution import RobustStep2
from isopure_pm.inference.robust.step2 import TumorParts
from isopure_pm.inference.split_draws import draw_cancer_shares, log_total
from isopure_pm.model.data import ModelData
from isopure_pm.model.posterior import CONCENTRATION, NORMAL_IN_M, with_normal_tissue
from isopure_pm.model.robust_sources import is_format_1, robust_sources
from isopure_pm.model.sources import Sources, at_purity
from isopure_pm.model.tissue.markers import by_kind, kinds_of
from isopure_pm.model.tissue.profiles import with_programmes
from isopure_pm.model.tissue.sources import Expected, GeneLevels, MixedTumors, unit_of

_TINY = 1e-300


def isopure(tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, rng: np.random.Generator) -> Floats:
    """Exact, by conjugacy.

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


def tissue(tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, rng: np.random.Generator) -> Floats:
    return shares(
        tumor.tumors * draw_cancer_shares(tissue_sources(tumor, given, draws, programmes=True), rng)
    )


def tissue_log_probabilities(tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, genes: Ints) -> Floats:
    """Of each count, as `isopure_pm.model.pointwise` has it."""
    sources, total = tissue_sources(tumor, given, draws, genes), tumor.tumors.sum() * tumor.scale
    one_count = 1 / (total * unit_of(tumor, given)[:, genes])
    counts = tumor.counts[:, genes]
    middle = sources.total + (counts - tumor.tumors[:, genes] * tumor.scale) * one_count
    lower, upper = middle - (counts > 0) * one_count / 2, middle + one_count / 2
    found = log_total(replace(sources, total=middle.astype(np.float32))) + np.log(np.log(upper / lower))
    if (zeros := counts[0] == 0).any():
        top = replace(sources, total=upper.astype(np.float32))
        found[:, zeros] = log_total(Sources(*(each[:, zeros] for each in vars(top).values())), or_less=True)
    return found


def tissue_sources(
    tumor: ModelData,
    given: xr.Dataset,
    draws: xr.Dataset,
    genes: Ints | slice = slice(None),
    *,
    programmes: bool = False,
) -> Sources:
    """A variant's draws may say nothing of `activity`, and then it is the fit's.

    The tumour's `programmes` were read from its genes, so they are no part of a prediction of those.
    """
    values = {name: each.values for name, each in given.items()}
    values |= {name: draws[name].values for name in ("theta", "activity") if name in draws}
    if "log_shown" in draws:
        host = by_kind(tumor, values["theta"])[:, kinds_of(tumor).host]
        values["activity"] = draws["log_shown"].values - np.log(host)
    levels = GeneLevels.fitted(tumor, values, genes)
    if programmes and "programmes" in values:
        levels = with_programmes(levels, values, values["programme_score"])
    return Expected(MixedTumors.of(tumor, values, genes), levels).sources
