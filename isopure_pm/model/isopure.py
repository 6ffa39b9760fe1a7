"""ISOpure as published (Quon et al. 2013). The numbers in comments are the paper's equations.

Profiles are rows here and columns in the paper, so its Bω is `omega @ B`.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.priors import constant, strength


def step1(data: ModelData, given: xr.Dataset | None = None) -> pm.Model:
    """Purities and the reference cancer profile m, with every c_n forced to equal m."""
    with pm.Model(coords=data.coords) as model:
        m = reference_profile(data)
        nu = strength("nu", lower=1, dims="component")
        theta = pm.Dirichlet("theta", nu, dims=("sample", "component"))  # (5)
        observe(data, theta, m)
    return model


def step2(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Each tumour's own cancer profile. `prior_mean` is step 1's m, floored at one count."""
    return profiles_around(given["prior_mean"].values, data, given)


def reference_profile(data: ModelData) -> pt.TensorVariable:
    """m, drawn toward a mixture ω of the normals, or of the candidate tissues of origin."""
    origins = data.origin_shares
    omega = pm.Dirichlet("omega", np.ones(len(origins)), dims="origin")
    k_prime = strength("k_prime", lower=1 / origins.min())
    centre = pt.dot(omega, constant("origin_profiles", origins, ("origin", "gene")))
    return pm.Dirichlet("m", k_prime * centre, dims="gene")  # (8)


def profiles_around(mean: Floats, data: ModelData, given: xr.Dataset) -> pm.Model:
    """Step 2's model, with every c_n drawn toward `mean`."""
    with pm.Model(coords=data.coords) as model:
        k = strength("k", lower=float(given["k_bound"]), dims="sample")
        c = pm.Dirichlet(
            "c", k[:, None] * constant("prior_mean", mean, "gene"), dims=("sample", "gene")
        )  # (7)
        observe(data, theta_at_fixed_purity(given), c)
    return model


def theta_at_fixed_purity(given: xr.Dataset) -> pt.TensorVariable:
    """(5) with α known: a Dirichlet is a Beta on its last entry times a Dirichlet on the others' shares.

    Args:
        given: step 2's, whose `theta` has the purities.

    Returns:
        `theta`, added to the open model with `nu`, `alpha` and `mixture`.

    Examples:
        >>> with pm.Model(coords=fit.data.coords):
        ...     theta_at_fixed_purity(fit.step1).name
        'theta'
    """
    alpha = np.clip(given["theta"].values[:, -1], 1e-12, 1 - 1e-12)
    nu = strength("nu", lower=1, dims="component")
    pm.Beta("alpha", nu[-1], nu[:-1].sum(), observed=alpha, dims="sample")
    host = "host" if "host" in pm.modelcontext(None).coords else "normal"
    mixture = pm.Dirichlet("mixture", nu[:-1], dims=("sample", host))
    theta = pt.concatenate([(1 - alpha[:, None]) * mixture, alpha[:, None]], axis=1)
    return pm.Deterministic("theta", theta, dims=("sample", "component"))


def mixed(data: ModelData, theta: pt.TensorVariable, cancer: pt.TensorVariable) -> pt.TensorVariable:
    """x̂: each tumour's expected share of each gene.

    Args:
        data: the tumours and normals.
        theta: sample × component.
        cancer: the cancer's shares, by gene or by sample and gene.

    Returns:
        sample × gene.

    Examples:
        >>> mixed(fit.data, fit.step1["theta"].values, fit.step1["m"].values).ndim
        2
    """
    parts = data.components
    host = constant("host_profiles", data.host_B, (parts.host_dim, "gene"))
    return pt.dot(theta[:, parts.host], host) + theta[:, parts.cancer, None] * cancer  # (3), (4)


def observe(data: ModelData, theta: pt.TensorVariable, cancer: pt.TensorVariable) -> None:
    """Add `x`, the tumours' counts as a multinomial draw from the mixture, to the open model.

    Args:
        data: the tumours and normals.
        theta: sample × component.
        cancer: the cancer's shares, by gene or by sample and gene.

    Examples:
        >>> with pm.Model(coords=fit.data.coords) as model:
        ...     theta = pm.Dirichlet("theta", np.ones(5), dims=("sample", "component"))
        ...     observe(fit.data, theta, fit.step1["m"].values)
        >>> model.named_vars_to_dims["x"]
        ('sample', 'gene')
    """
    x = data.counts
    pm.Multinomial(
        "x", n=x.sum(axis=1), p=mixed(data, theta, cancer), observed=x, dims=("sample", "gene")
    )  # (6)
