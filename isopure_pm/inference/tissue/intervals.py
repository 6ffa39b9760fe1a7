"""Intervals and draws from the Laplace approximation of step 1's posterior, which the fit keeps.

It is a Gaussian in these *terms*: the log of each kind's share of the host, the logit of purity, log κ, and
the `SHARED_ERRORS`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, ndtri, softmax

from isopure_pm.arrays import Bools, Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.markers import by_kind, kind_of_each, kinds_of

SHARED_ERRORS = ("marker_level", "cancer_gene_level", "score_bias")
"""The unknowns that a cohort's tumours would have alike, though each is solved with its own."""
PURITY, RNA = -len(SHARED_ERRORS) - 2, -len(SHARED_ERRORS) - 1
LEVEL = 0.9
TRACE = 0.1
"""Cancer is seen where the 90% interval of its share of RNA lies above this."""

_DESCRIPTION = (
    "Intervals are central quantiles of the posterior of step 1's PyMC model, by Laplace's method. The "
    "errors of the markers' level, of the cancer's own genes and of the regression are among its unknowns."
)


def with_intervals(found: Mapping[str, Any]) -> dict[str, Any]:
    """Adds `cell_lower`, `cell_upper` and `cancer_seen`."""
    mean, covariance = found["term_mean"], found["term_covariance"]
    reach = ndtri((1 + LEVEL) / 2)
    cells = np.eye(mean.shape[1])[PURITY] - np.eye(mean.shape[1])[RNA]
    centre, sd = mean @ cells, np.sqrt(np.abs(cells @ covariance @ cells))
    lower = expit(mean[:, PURITY] - reach * np.sqrt(np.abs(covariance[:, PURITY, PURITY])))
    ends = {"cell_lower": expit(centre - reach * sd), "cell_upper": expit(centre + reach * sd)}
    return {**found, **ends, "cancer_seen": lower > TRACE}


def cancer_seen(purity: Floats) -> Bools:
    """The same verdict from draw × sample of another posterior."""
    return np.asarray(np.quantile(purity, (1 - LEVEL) / 2, axis=0) > TRACE)


def draw(data: ModelData, step1: xr.Dataset, draws: int, seed: int) -> xr.Dataset:
    """Draws of `theta`, `cell_purity` and `rna_per_cell`, and each purity's `common_sd` and `own_sd`."""
    terms, common = _draw_terms(step1, draws, seed, alike=False)
    fitted, kind_of, dims = step1["theta"].values + 1e-300, kind_of_each(data), ("draw", "sample")
    theta = _parts(data, terms)[..., kind_of] * (fitted / by_kind(data, fitted)[:, kind_of])
    found = _spreads(expit(terms[..., PURITY]), expit(common[..., PURITY]))
    of_cells = {
        "cell_purity": expit(terms[..., PURITY] - terms[..., RNA]),
        "rna_per_cell": np.exp(terms[..., RNA]),
    }
    found = found.assign({name: (dims, values) for name, values in of_cells.items() if name in step1})
    return found.assign(theta=((*dims, "component"), theta))


def draw_purity(data: ModelData, step1: xr.Dataset, draws: int, seed: int) -> xr.Dataset:
    """Draws of `purity`, of the same with only the `common` error, and their SDs."""
    drawn, common = (each[..., PURITY] for each in _draw_terms(step1, draws, seed, alike=True))
    # Each draw moves to the Gaussian's quantile at its rank, so that chance does not move an interval.
    sd = np.sqrt(np.abs(step1["term_covariance"].values[:, PURITY, PURITY]))
    z = ndtri((drawn.argsort(axis=0).argsort(axis=0) + 0.5) / draws)
    purity, common = expit(step1["term_mean"].values[:, PURITY] + sd * z), expit(common)
    dims = ("draw", "sample")
    return _spreads(purity, common).assign(purity=(dims, purity), common=(dims, common))


def compartment_intervals(data: ModelData, step1: xr.Dataset, level: float) -> tuple[Floats, Floats]:
    """The lower and upper ends, sample × compartment, from a Gaussian in each share's logit."""
    kinds, mean, covariance = kinds_of(data), step1["term_mean"].values, step1["term_covariance"].values
    parts, unit = _parts(data, mean), np.eye(mean.shape[1])
    amounts = parts[:, kinds.compartments].clip(1e-12, 1 - 1e-12)
    of_log = unit[kinds.compartments] - kinds.purity(parts)[:, None, None] * unit[PURITY]
    sd = np.sqrt(np.abs(np.sum(of_log @ covariance * of_log, axis=2))) / (1 - amounts)
    centre, reach = np.log(amounts / (1 - amounts)), ndtri((1 + level) / 2)
    return expit(centre - reach * sd), expit(centre + reach * sd)


def _parts(data: ModelData, terms: Floats) -> Floats:
    host = expit(-terms[..., PURITY, None]) * softmax(terms[..., :PURITY], axis=-1)
    return kinds_of(data).join(host, expit(terms[..., PURITY]))


def _draw_terms(step1: xr.Dataset, draws: int, seed: int, *, alike: bool) -> tuple[Floats, Floats]:
    """draw × sample × term, and the same with only what the shared errors account for.

    With `alike`, all take their own errors from the same random numbers, so none depends on the others.
    """
    mean, covariance = step1["term_mean"].values, step1["term_covariance"].values
    rng, shared = np.random.default_rng(seed), slice(RNA + 1, None)
    loadings = covariance[:, :, shared] @ _power(covariance[:, shared, shared], -0.5)
    common = mean[:, None] + rng.normal(size=(draws, len(SHARED_ERRORS))) @ loadings.mT
    own = rng.normal(size=(1 if alike else len(mean), draws, mean.shape[1]))
    terms = common + own @ _power(covariance - loadings @ loadings.mT, 0.5)
    return terms.transpose(1, 0, 2), common.transpose(1, 0, 2)


def _power(covariance: Floats, power: float) -> Floats:
    """Symmetric, so that one draw moves every tumour the same way. What does not vary stays 0."""
    sizes, axes = np.linalg.eigh(covariance)
    varies = sizes > 1e-12
    return axes * (varies * np.where(varies, sizes, 1) ** power)[:, None] @ axes.mT


def _spreads(purity: Floats, common: Floats) -> xr.Dataset:
    total = purity.std(axis=0).round(9)
    common_sd = np.minimum(common.std(axis=0), total)
    return xr.Dataset(
        {"common_sd": ("sample", common_sd), "own_sd": ("sample", np.sqrt(total**2 - common_sd**2))},
        attrs={"description": _DESCRIPTION, "kind": "approximate posterior"},
    )
