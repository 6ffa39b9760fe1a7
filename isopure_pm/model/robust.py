"""The robust model: ISOpure's mixture and two steps, with noise on the log scale and an anchored purity.

`given` holds the constants that the solver measured on the cohort; docs/methods.md says how.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.arrays import Floats, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.priors import constant, flat
from isopure_pm.model.robust_sources import is_format_1, robust_sources
from isopure_pm.model.sources import CANCER_DOF, HOST_DOF, Sources


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Purities and the reference cancer profile m, with every c_n forced to equal m."""
    with pm.Model(coords=data.coords) as model:
        m = pm.Dirichlet("m", np.ones(len(data.genes)), dims="gene")
        amounts = component_amounts(data, given)
        host, cancer = sources(data, amounts, m)
        observe(data, given, host, cancer)
    return model


def step2(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Each value's split between the cancer, around `centre` (m, lifted off zero), and normal tissue."""
    if is_format_1(given):
        return _gaussian_step2(data, given)
    return split_model(data, given["theta"].values, robust_sources(data, given))


def _gaussian_step2(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Of a fit stored in format 1: c_n is a Gaussian log fold change away from `centre`."""
    theta, floor = given["theta"].values, given["profile_floor"].values
    amounts = np.exp(given["offset"].values)[:, None] * theta
    normal = amounts[:, :-1] @ shares(data.panel)
    typical = normal + amounts[:, -1, None] * given["centre"].values
    # The patient's own normal tissue is noise here, and matters as far as it makes up the gene.
    variance = (given["normal_sd"].values * (normal + floor)) ** 2 + given["counting"].values * typical
    sd = np.sqrt(variance / (typical + floor) ** 2 + given["technical_sd"].values ** 2)

    cells = ("sample", "gene")
    with pm.Model(coords=data.coords) as model:
        log_fold = pm.Normal("log_fold", 0, given["tau"].values, dims=cells)
        cancer = given["centre"].values * pt.exp(log_fold)
        expected = normal + amounts[:, -1, None] * cancer
        pm.Normal("x", pt.log(expected + floor), sd, observed=np.log(shares(data.tumors) + floor), dims=cells)
        pm.Deterministic("c", cancer / cancer.sum(axis=1)[:, None], dims=cells)
        pm.Deterministic("theta", pt.as_tensor(theta), dims=("sample", "component"))
    return model


def component_amounts(data: ModelData, given: xr.Dataset) -> pt.TensorVariable:
    """exp(offset) · θ. The offset keeps a few huge genes, which set a sample's total, from mattering."""
    theta = pm.Dirichlet("theta", np.ones(len(data.components)), dims=("sample", "component"))
    offset = pm.Normal("offset", 0, 1, dims="sample")
    amounts = pt.exp(offset)[:, None] * theta
    normals = amounts[:, data.components.normals]

    # The anchor: call as much as possible normal tissue. What stops it is m ≥ 0.
    pm.Potential("most_normal", given["anchor"].values.sum() * pt.log(normals.sum(axis=1)), dims="sample")
    # A patient's normal tissue resembles the whole panel, unless the data insist otherwise.
    uneven = pt.sqr(normals - normals.mean(axis=1)[:, None]).sum(axis=1)
    pm.Potential("even_mixture", -given["evenness"].values * uneven / 2, dims="sample")
    return amounts


def sources(data: ModelData, amounts: pt.TensorVariable, m: pt.TensorLike) -> list[pt.TensorVariable]:
    """sample × gene: what the host gives, and what the cancer does."""
    parts = data.components
    host = constant("host_profiles", data.host_shares, (parts.host_dim, "gene"))
    return [pt.dot(amounts[:, parts.host], host), amounts[:, parts.cancer, None] * m]


def observe(
    data: ModelData,
    given: xr.Dataset,
    normal: pt.TensorVariable,
    cancer: pt.TensorVariable,
    noise: pt.TensorLike = 1,
) -> None:
    """Heavy-tailed noise on the log of each gene's share, wider where more of the gene is the cancer's.

    `noise` multiplies its scale.
    """
    floor = given["floor"].values
    expected = normal + cancer + floor
    least, spread = (constant(name, given[name], given[name].dims) for name in ("sigma0", "spread"))
    sigma = least * pt.sqrt(1 + spread * pt.sqr(cancer / expected))
    pm.StudentT(
        "x",
        nu=given["dof"].values,
        mu=pt.log(expected),
        sigma=noise * sigma,
        observed=np.log(shares(data.tumors) + floor),
        dims=("sample", "gene"),
    )


def split_model(data: ModelData, theta: Floats, sources: Sources) -> pm.Model:
    """The logs of the cancer's and the host's part of a value are Student-t, and the parts add up to it.

    Given their sum, one number is left: `split`, the log of their ratio. The change of variables from the two
    logs to the log of the sum and `split` has a Jacobian of 1.
    """
    over_cancer, over_host, cancer_scale, host_scale = sources.logged()
    cells = ("sample", "gene")
    with pm.Model(coords=data.coords) as model:
        split = flat("split", cells)
        log_from_host = -pt.softplus(split)
        log_from_cancer = split + log_from_host
        for name, dof, log_fold, scale in (
            ("cancer", CANCER_DOF, over_cancer + log_from_cancer, cancer_scale),
            ("host", HOST_DOF, over_host + log_from_host, host_scale),
        ):
            density = pm.logp(pm.StudentT.dist(np.float64(dof), sigma=1.0), log_fold / scale)
            pm.Potential(f"{name}_part", density - np.log(scale), dims=cells)
        cancer = pt.exp(log_from_cancer) * data.tumors
        pm.Deterministic("c", cancer / cancer.sum(axis=1)[:, None], dims=cells)
        pm.Deterministic("theta", pt.as_tensor(theta), dims=("sample", "component"))
    return model
