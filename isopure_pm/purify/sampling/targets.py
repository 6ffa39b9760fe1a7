"""Which model NUTS samples for a fit, and the words for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from isopure_pm.api.fit import Fit
from isopure_pm.arrays import Floats
from isopure_pm.inference.nuts import profiles
from isopure_pm.inference.nuts.target import Declaration
from isopure_pm.model import posterior
from isopure_pm.model.data import ModelData
from isopure_pm.purify.registry import Method

ProfileDraws = Callable[[ModelData, xr.Dataset, xr.Dataset, np.random.Generator], Floats]

PATIENTS_VARY = (
    "Each patient's own cancer and normal profiles are unknown, Dirichlet around their expected ones with a "
    "concentration κ ~ LogNormal(log(10 × genes), 2), and are integrated out exactly."
)
_ISOPURE = (
    f"The target is the published mixture, with θ ~ Dirichlet(ν). {PATIENTS_VARY} The reference cancer "
    "profile m, ν and the panel are held at the fit."
)
_ROBUST = (
    "The target is the robust model's step 1 without its anchor: purity ~ Uniform(0, 1), the normals' "
    "shares ~ Dirichlet(1), an offset ~ Normal(0, 1), and Student-t departures of each patient from the "
    "mixture, scaled by a factor ~ LogNormal(0, 0.5). The reference cancer profile m, each gene's noise and "
    "the panel are held at the fit."
)


@dataclass(frozen=True)
class Plan:
    declaration: Declaration
    words: str
    draw_profiles: ProfileDraws | None = None
    """For a model that integrates the cancer profiles out."""
    profile_words: str = ""


def plan_for(method: Method) -> Plan:
    if method.variant is None and method.base == "robust":
        how = "Cancer profiles were drawn from step 2's model at each draw of θ, by Laplace's method."
        return Plan(Declaration(posterior.robust, separable=True), _ROBUST, profiles.robust, how)
    if method.variant is None:
        declaration = Declaration(posterior.isopure, separable=True)
        if method.base == "evenprior":
            return Plan(declaration, _ISOPURE)
        return Plan(
            declaration, _ISOPURE, profiles.isopure, "Cancer profiles were drawn exactly at each draw."
        )
    if method.variant.posterior is not None:
        return Plan(
            Declaration(method.declare_posterior),
            f"The target is the model that `posterior` declares in {method.name}, with its priors.",
        )
    return Plan(
        Declaration(lambda *on: posterior.let_patients_vary(method.declare(1, *on)), made_for_map=True),
        f"The target is step 1 of {method.name}, with its priors.",
    )


def step2_of(method: Method) -> Declaration:
    """θ is held whole: deep counts tie its normals to every gene of c, on a ridge too narrow for NUTS."""
    return Declaration(
        partial(method.declare, 2),
        made_for_map=True,
        separable=not method.is_users(2),
        held_dims=("component", "normal"),
    )


def given_by(fit: Fit) -> xr.Dataset:
    """Both steps' solutions in one, step 1's names winning."""
    return fit.step2.assign(fit.step1)
