"""A declaration as the model that users get, on which PyMC's and ArviZ's own tools work."""

import copy
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.distributions.distribution import _support_point
from pymc.logprob.transforms import SimplexTransform
from pymc.model.transform.optimization import freeze_dims_and_data
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable

from isopure_pm.arrays import Floats
from isopure_pm.inference.graphs import fitted_values, with_values
from isopure_pm.inference.nuts.compiling import evaluate
from isopure_pm.inference.nuts.transforms import transform_for
from isopure_pm.model.compat import TUMOR, rename_dim
from isopure_pm.model.data import Declare, ModelData
from isopure_pm.model.priors import proper_priors

_NUDGE = 1e-6
_FARTHEST_UNCONSTRAINED = 10.0


def for_users(declare: Declare, data: ModelData, given: xr.Dataset) -> pm.Model:
    """The same density, with the draws' dims, proper priors, no initial values, and its start at the fit."""
    with proper_priors(given):
        model = declare(data, given)
    fitted = fitted_values(model, given)
    for variable in model.free_RVs:
        _start_at(variable, _off_the_bounds(model, variable, fitted))
        model.rvs_to_initial_values[variable] = None
        if isinstance(model.rvs_to_transforms[variable], SimplexTransform):
            _hold_known_purities(model, variable, fitted[variable].shape[-1], data)
    rename_dim(model, "sample", TUMOR)
    # PyMC 5 silently draws an unknown from its prior again if a dim or a pm.Data above it might have changed.
    in_priors = set(ancestors(model.free_RVs))
    return freeze_dims_and_data(model, data=[each.name for each in model.data_vars if each in in_priors])


def _hold_known_purities(model: pm.Model, variable: pt.TensorVariable, parts: int, data: ModelData) -> None:
    """Freezing the model then makes the variable's value anew, in these coordinates."""
    if variable.name in ("theta", "parts") and not np.isnan(data.known_purity).all():
        transform = model.rvs_to_transforms[variable] = transform_for(model, variable, parts, data)
        model.rvs_to_values[variable].name = pm.util.get_transformed_name(variable.name, transform)


def _off_the_bounds(model: pm.Model, variable: pt.TensorVariable, fitted: dict[Any, Floats]) -> Floats:
    """The fitted value, moved off any bound, where PyMC's coordinates are infinite."""
    value, transform = fitted[variable], model.rvs_to_transforms[variable]
    if transform is None:
        return value
    if isinstance(transform, SimplexTransform):
        return (1 - _NUDGE) * value + _NUDGE / value.shape[-1]

    def through(direction: Any, point: Floats) -> Floats:
        return evaluate(with_values([direction(pt.as_tensor(point), *variable.owner.inputs)], fitted))[0]

    free = through(transform.forward, value)
    return through(
        transform.backward,
        np.nan_to_num(free, posinf=_FARTHEST_UNCONSTRAINED, neginf=-_FARTHEST_UNCONSTRAINED),
    )


@cache
def _with_own_start(kind: type) -> type:
    subclass = type(kind.__name__, (kind,), {})
    _support_point.register(subclass, lambda op, *inputs: pt.as_tensor(op.start))
    return subclass


def _start_at(variable: pt.TensorVariable, value: Floats) -> None:
    """Make the value the variable's support point, since `pm.do` and its like refuse an `initval`.

    From the priors' centres `pm.find_MAP` can end at a poor local maximum: under `robust`, on part of Beer,
    with a purity off by 0.62. PyMC looks a support point up by the op's class, so this variable's op gets a
    subclass of its own.
    """
    if isinstance(variable.owner.op, RandomVariable):
        op = variable.owner.op = copy.copy(variable.owner.op)
        op.__class__, op.start = _with_own_start(op.__class__), value
