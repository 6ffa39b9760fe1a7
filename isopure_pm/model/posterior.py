"""The models that are sampled. `given` is the fit, which supplies all that the tumours share.

The MAP models cannot serve: step 1 forces c_n = m, step 2 fixes α, and the strengths have no priors.
With `cohort`, what the tumours share is unknown too.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.model import tissue as tissue_step1
from isopure_pm.model.data import ModelData
from isopure_pm.model.isopure import mixed
from isopure_pm.model.priors import constant
from isopure_pm.model.robust import observe, sources
from isopure_pm.model.tissue.markers import MarkerGenes

CONCENTRATION, NORMAL_IN_M = "patient_concentration", "normal_in_m"
_CELLS = ("sample", "gene")


def tissue(data: ModelData, given: xr.Dataset, cohort: bool = False) -> pm.Model:
    """The tissue model's step 1, whose `x` is the marker genes alone.

    The other genes are step 2's, which is run at each draw and never acts back on θ: thousands of genes taken
    as independent would be sure of themselves, and call a subtype infiltrate.
    """
    if not cohort:
        model = tissue_step1.step1(data, given)
        # PyMC's sampler would keep every gene of m at every draw.
        model.deterministics.remove(model["m"])
        del model.named_vars["m"], model.named_vars_to_dims["m"]
        model.check_bounds = False
        return model
    markers = MarkerGenes(data, given)
    with pm.Model(coords=tissue_step1.coords(markers), check_bounds=False) as model:
        theta, noise = tissue_step1.composition(markers), pm.LogNormal("cohort_noise", 0, 0.5)
        tissue_step1.observe(markers, theta, noise, as_cohort=True)
    return model


def isopure(data: ModelData, given: xr.Dataset, cohort: bool = False) -> pm.Model:
    """The published mixture, with each patient's own cancer and normal tissue unknown.

        c_n ~ Dirichlet(κ_n α_n m)        h_n ~ Dirichlet(κ_n Bθ_n)        a_n ~ Beta(κ_n α_n, κ_n (1 − α_n))
        x_n ~ Multinomial(a_n c_n + (1 − a_n) h_n)

    A Dirichlet adds up over its parts, so a_n c_n + (1 − a_n) h_n ~ Dirichlet(κ_n x̂_n), and c_n, h_n and a_n
    integrate out exactly. The paper holds h_n at Bθ_n. With α free that blames every misfit on the cancer,
    and purities run toward 1.
    """
    x = data.counts
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        nu = _concentrations("component") if cohort else constant("nu", given["nu"], "component")
        theta = pm.Dirichlet("theta", nu, dims=("sample", "component"))
        _observe_patients(x.sum(axis=1), mixed(data, theta, _reference(data, given, cohort)), x, cohort)
    return model


def robust(data: ModelData, given: xr.Dataset, cohort: bool = False) -> pm.Model:
    """The robust step 1, whose heavy-tailed noise holds each patient's departure from m and from the panel.

    The anchor is left out: it only fixes the scale of purity, and m does that here.
    """
    known, parts = data.known_purity, data.components
    fitted = parts.purity(given["theta"].values).clip(0.01, 0.99)
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        m = _reference(data, given, cohort)
        if cohort:
            of_cancer, of_host = (1 + pm.Exponential(f"{name}_weight", 0.2) for name in ("cancer", "host"))
            cancer_share = pm.Beta("cancer_share", of_cancer, of_host, dims="sample", initval=fitted)
        else:
            cancer_share = pm.Uniform("cancer_share", 0, 1, dims="sample", initval=fitted)
        purity = pt.where(np.isnan(known), cancer_share, np.nan_to_num(known))
        mixture = pm.Dirichlet("mixture", np.ones(parts.cancer), dims=("sample", parts.host_dim))
        theta = parts.join((1 - purity[:, None]) * mixture, purity, pt.concatenate)
        theta = pm.Deterministic("theta", theta, dims=("sample", "component"))
        offset = pm.Normal("offset", 0, 1, dims="sample")
        usual = pt.log(pm.LogNormal("cohort_noise", 0, 0.5)) if cohort else 0
        noise = pm.LogNormal("patient_noise", usual, 0.5, dims="sample")
        host, cancer = sources(data, pt.exp(offset)[:, None] * theta, m)
        observe(data, given, host, cancer, noise[:, None])
    return model


def _concentrations(dim: str) -> pt.TensorVariable:
    """ν, at least 1 as in the paper."""
    return pm.Deterministic("nu", 1 + pm.Exponential("nu_above_1", 0.2, dims=dim), dims=dim)


def _reference(data: ModelData, given: xr.Dataset, cohort: bool) -> pt.TensorVariable:
    """m. What a cohort leaves open is how much of it looks like normal tissue, which scales every purity."""
    if not cohort:
        return constant("m", given["m"], "gene")
    m = with_normal_tissue(data, constant("fitted_m", given["m"], "gene"), pm.Beta(NORMAL_IN_M, 1.5, 15))
    return pm.Deterministic("m", m, dims="gene")


def with_normal_tissue(data: ModelData, m: Any, share: Any) -> Any:
    """m with this share of the mean normal, for arrays or tensors."""
    return (1 - share) * m + share * data.host_B.mean(axis=0)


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


def _observe_patients(
    totals: pt.TensorLike, expected: pt.TensorVariable, counts: pt.TensorLike, cohort: bool = False
) -> None:
    # A gene of average level differs between patients by √(genes / κ): a priori 4% to 230%, most likely 30%.
    genes = len(pm.modelcontext(None).coords["gene"])
    usual, spread = np.log(10 * genes), 2.0
    if cohort:
        usual, spread = pt.log(pm.LogNormal("cohort_concentration", usual, spread)), 1.0
    kappa = pm.LogNormal(CONCENTRATION, usual, spread, dims="sample")
    pm.DirichletMultinomial("x", n=totals, a=kappa[:, None] * expected, observed=counts, dims=_CELLS)
