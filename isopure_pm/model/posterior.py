"""The models that NUTS samples. `given` is the fit, which supplies all that the tumours share.

The MAP models cannot serve: step 1 forces c_n = m, step 2 fixes α, and the strengths have no priors.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.arrays import shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.isopure import mixed
from isopure_pm.model.robust import observe

CONCENTRATION = "patient_concentration"
_CELLS = ("sample", "gene")


def isopure(data: ModelData, given: xr.Dataset) -> pm.Model:
    """The published mixture, with each patient's own cancer and normal tissue unknown.

        c_n ~ Dirichlet(κ_n α_n m)        h_n ~ Dirichlet(κ_n Bθ_n)        a_n ~ Beta(κ_n α_n, κ_n (1 − α_n))
        x_n ~ Multinomial(a_n c_n + (1 − a_n) h_n)

    A Dirichlet adds up over its parts, so a_n c_n + (1 − a_n) h_n ~ Dirichlet(κ_n x̂_n), and c_n, h_n and a_n
    integrate out exactly. The paper holds h_n at Bθ_n. With α free that blames every misfit on the cancer,
    and purities run toward 1.
    """
    x = data.counts
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        theta = pm.Dirichlet("theta", given["nu"].values, dims=("sample", "component"))
        _observe_patients(x.sum(axis=1), mixed(data, theta, given["m"].values), x)
    return model


def robust(data: ModelData, given: xr.Dataset) -> pm.Model:
    """The robust step 1, whose heavy-tailed noise holds each patient's departure from m and from the panel.

    The anchor is left out: it only fixes the scale of purity, and holding m does that here.
    """
    m, known = given["m"].values, data.known_purity
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        fitted = given["theta"].values[:, -1].clip(0.01, 0.99)
        cancer_share = pm.Uniform("cancer_share", 0, 1, dims="sample", initval=fitted)
        purity = pt.where(np.isnan(known), cancer_share, np.nan_to_num(known))[:, None]
        mixture = pm.Dirichlet("mixture", np.ones(len(data.normals)), dims=("sample", "normal"))
        parts = pt.concatenate([(1 - purity) * mixture, purity], axis=1)
        theta = pm.Deterministic("theta", parts, dims=("sample", "component"))
        offset = pm.Normal("offset", 0, 1, dims="sample")
        noise = pm.LogNormal("patient_noise", 0, 0.5, dims="sample")

        amounts = pt.exp(offset)[:, None] * theta
        normal, cancer = pt.dot(amounts[:, :-1], shares(data.panel)), amounts[:, -1, None] * m
        observe(data, given, normal, cancer, noise[:, None])
    return model


def let_patients_vary(step1: pm.Model) -> pm.Model:
    """Give a step 1 whose `x` is multinomial the unknown profiles of `isopure`, in place. Others have noise
    of their own that stands for them, and are left as they are.

    Args:
        step1: a model of step 1.

    Returns:
        The same model.

    Examples:
        >>> from isopure_pm.model.isopure import step1
        >>> "patient_concentration" in let_patients_vary(step1(fit.data)).named_vars
        True
    """
    x = step1.named_vars.get("x")
    if x not in step1.observed_RVs or not isinstance(x.owner.op, pm.Multinomial):
        return step1
    if tuple(step1.named_vars_to_dims.get("x", ())) != _CELLS:
        return step1
    (totals, expected), counts = _withdraw_x(step1)
    with step1:
        _observe_patients(totals, expected, counts)
    return step1


def _withdraw_x(model: pm.Model) -> tuple[list[pt.TensorVariable], pt.TensorVariable]:
    """Take the likelihood out of a model, and give its parameters and observations."""
    x = model["x"]
    observations = model.rvs_to_values.pop(x)
    model.observed_RVs.remove(x)
    del model.named_vars["x"], model.named_vars_to_dims["x"], model.values_to_rvs[observations]
    return x.owner.op.dist_params(x.owner), observations


def _observe_patients(totals: pt.TensorLike, expected: pt.TensorVariable, counts: pt.TensorLike) -> None:
    # A gene of average level differs between patients by √(genes / κ): a priori 4% to 230%, most likely 30%.
    genes = len(pm.modelcontext(None).coords["gene"])
    kappa = pm.LogNormal(CONCENTRATION, np.log(10 * genes), 2, dims="sample")
    pm.DirichletMultinomial("x", n=totals, a=kappa[:, None] * expected, observed=counts, dims=_CELLS)
