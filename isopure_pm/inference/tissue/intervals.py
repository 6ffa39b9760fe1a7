"""Intervals and draws from the Laplace approximation of step 1's posterior, which the fit keeps.

It is a Gaussian in these *terms*: the log of each kind's share of the host, the logit of purity, log κ, and
the `SHARED_ERRORS`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, logit, ndtri, softmax

from isopure_pm.arrays import Bools, Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.markers import by_kind, kind_of_each, kinds_of

SHARED_ERRORS = ("marker_level", "cancer_gene_level", "score_bias")
"""The unknowns that a cohort's tumours would have alike, though each is solved with its own."""
PURITY, RNA = -len(SHARED_ERRORS) - 2, -len(SHARED_ERRORS) - 1
LEVEL = 0.9
TRACE = 0.1

_DESCRIPTION = (
    "Intervals are central quantiles of the posterior of step 1's PyMC model, by Laplace's method. The "
    "errors of the markers' level, of the cancer's own genes and of the regression are among its unknowns."
)


def with_intervals(found: Mapping[str, Any]) -> dict[str, Any]:
    """Adds `cell_lower`, `cell_upper` and `cancer_seen`."""
    mean, covariance = found["term_mean"], found["term_covariance"]
    unit = np.eye(mean.shape[1])

    def quantile(weights: Floats, probability: float) -> Floats:
        return expit(mean @ weights + ndtri(probability) * np.sqrt(np.abs(weights @ covariance @ weights)))

    return {
        **found,
        "cell_lower": quantile(unit[PURITY] - unit[RNA], (1 - LEVEL) / 2),
        "cell_upper": quantile(unit[PURITY] - unit[RNA], (1 + LEVEL) / 2),
        "cancer_seen": cancer_seen(partial(quantile, unit[PURITY])),
    }


def cancer_seen(purity_quantile: Callable[[float], Any]) -> Bools:
    """Where the 90% interval of the share of RNA lies above a trace, whichever posterior gives it."""
    return np.asarray(purity_quantile((1 - LEVEL) / 2) > TRACE)


def draw(data: ModelData, step1: xr.Dataset, draws: int, seed: int, *, compositions: bool) -> xr.Dataset:
    """As `isopure_pm.inference.calibrated.draw`. Compositions come with `cell_purity` and `rna_per_cell`."""
    mean, covariance = step1["term_mean"].values, step1["term_covariance"].values
    rng, shared, dims = np.random.default_rng(seed), slice(RNA + 1, None), ("draw", "sample")
    loadings = covariance[:, :, shared] @ _power(covariance[:, shared, shared], -0.5)
    common = mean[:, None] + rng.normal(size=(draws, len(SHARED_ERRORS))) @ loadings.mT
    own = rng.normal(size=(len(mean) if compositions else 1, draws, mean.shape[1]))
    terms = (common + own @ _power(covariance - loadings @ loadings.mT, 0.5)).transpose(1, 0, 2)
    logits, common = terms[..., PURITY], expit(common[..., PURITY].T)
    found: dict[str, Any]
    if compositions:
        fitted, kind_of = step1["theta"].values + 1e-300, kind_of_each(data)
        theta = _parts(data, terms)[..., kind_of] * (fitted / by_kind(data, fitted)[:, kind_of])
        of_cells = {"cell_purity": expit(logits - terms[..., RNA]), "rna_per_cell": np.exp(terms[..., RNA])}
        found = {name: (dims, values) for name, values in of_cells.items() if name in step1}
        found["theta"] = (*dims, "component"), theta
    else:
        # Each draw moves to the Gaussian's quantile at its rank, so that chance does not move an interval.
        z = ndtri((logits.argsort(axis=0).argsort(axis=0) + 0.5) / draws)
        logits = mean[:, PURITY] + z * np.sqrt(np.abs(covariance[:, PURITY, PURITY]))
        found = {"common": (dims, common)}
    total_sd = expit(logits).std(axis=0).round(9)
    common_sd = np.minimum(common.std(axis=0), total_sd)
    found |= {"common_sd": ("sample", common_sd), "own_sd": ("sample", np.sqrt(total_sd**2 - common_sd**2))}
    return xr.Dataset({"purity": (dims, expit(logits)), **found}, attrs={"description": _DESCRIPTION})


def compartment_intervals(data: ModelData, step1: xr.Dataset, level: float) -> tuple[Floats, Floats]:
    """The lower and upper ends, sample × compartment, from a Gaussian in each share's logit."""
    kinds, mean, covariance = kinds_of(data), step1["term_mean"].values, step1["term_covariance"].values
    parts, unit = _parts(data, mean), np.eye(mean.shape[1])
    amounts = parts[:, kinds.compartments].clip(1e-12, 1 - 1e-12)
    of_log = unit[kinds.compartments] - kinds.purity(parts)[:, None, None] * unit[PURITY]
    sd = np.sqrt(np.abs(np.sum(of_log @ covariance * of_log, axis=2))) / (1 - amounts)
    centre, half_width = logit(amounts), ndtri((1 + level) / 2) * sd
    return expit(centre - half_width), expit(centre + half_width)


def _parts(data: ModelData, terms: Floats) -> Floats:
    host = expit(-terms[..., PURITY, None]) * softmax(terms[..., :PURITY], axis=-1)
    return kinds_of(data).join(host, expit(terms[..., PURITY]))


def _power(covariance: Floats, power: float) -> Floats:
    """Symmetric, so that one draw moves every tumour the same way. What does not vary stays 0."""
    sizes, axes = np.linalg.eigh(covariance)
    varies = sizes > 1e-12
    return axes * (varies * np.where(varies, sizes, 1) ** power)[:, None] @ axes.mT
