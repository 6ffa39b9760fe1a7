"""What the MAP engine and NUTS both need of a PyMC model's graphs: values put in, and a place to start."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.distributions.distribution import support_point
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.graph.replace import clone_replace
from pytensor.graph.rewriting.basic import MergeOptimizer, SequentialGraphRewriter, in2out, node_rewriter

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError


class _Fill(Op):
    """Gradients are full of `fill`, which has no NumPy ufunc and would run an element at a time."""

    __props__ = ()

    def perform(self, node: Any, inputs: list[Floats], outputs: list[list[Any]]) -> None:
        outputs[0][0] = np.broadcast_arrays(*inputs)[1].copy()


@node_rewriter([pt.second])
def _fill_by_broadcasting(graph: Any, node: Any) -> list[pt.TensorVariable]:
    return Apply(_Fill(), node.inputs, [node.outputs[0].type()]).outputs


INTERPRETED = Mode("py", SequentialGraphRewriter(in2out(_fill_by_broadcasting), MergeOptimizer()))
"""NumPy runs each node: slower a call than compiled code, but ready at once and with no compiler."""


def with_values(graphs: Iterable[pt.TensorVariable], values: Mapping[Any, Any]) -> list[pt.TensorVariable]:
    """The graphs with arrays or other graphs in the place of some variables."""
    typed = {rv: rv.type.filter_variable(pt.as_tensor(x).astype(rv.dtype)) for rv, x in values.items()}
    return clone_replace(list(graphs), typed)


def declared_start(model: pm.Model, variable: pt.TensorVariable, earlier: Mapping[Any, Floats]) -> Floats:
    """A variable's `initval`, or its prior's centre, given the values of those declared before it."""
    values = {rv: pt.as_tensor(value) for rv, value in earlier.items()}

    def value_of(graph: pt.TensorVariable) -> Floats:
        with np.errstate(all="ignore"):
            return clone_replace(graph, values, rebuild_strict=False).eval(mode=INTERPRETED)

    start, initval = value_of(support_point(variable)), model.rvs_to_initial_values.get(variable)
    if initval is not None and not isinstance(initval, str):
        start = np.broadcast_to(value_of(pt.as_tensor(initval)), np.shape(start))
    return np.array(start, dtype=float)


def fitted_values(model: pm.Model, given: xr.Dataset) -> dict[pt.TensorVariable, Floats]:
    """For each unknown, the fit's value of that name and shape; else its `initval`, or its prior's centre."""
    values: dict[pt.TensorVariable, Floats] = {}
    for variable in model.free_RVs:
        fitted = given.get(variable.name)
        if (
            fitted is not None
            and fitted.dims == dims_of(model, variable.name)
            and all(len(model.coords.get(dim) or range(size)) == size for dim, size in fitted.sizes.items())
        ):
            values[variable] = fitted.values.astype(float)
        else:
            values[variable] = declared_start(model, variable, values)
    return values


def dims_of(model: pm.Model, name: str) -> tuple[str, ...]:
    """With ArviZ's names for those that the model leaves unnamed."""
    named = model.named_vars_to_dims.get(name, (None,) * model[name].ndim)
    return tuple(dim or f"{name}_dim_{axis}" for axis, dim in enumerate(named))


def require_continuous(variable: pt.TensorVariable, method: str) -> None:
    if not variable.dtype.startswith("float"):
        raise InputError(
            f"The model's variable {variable.name!r} is discrete. Marginalise it: {method} needs gradients."
        )
