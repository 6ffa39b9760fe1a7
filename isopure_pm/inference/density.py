"""A PyMC model's log density and gradient in the model's own coordinates.

MAP here means the mode in those coordinates, so PyMC's transforms only tell us each variable's domain.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from pymc.logprob import transforms
from pytensor.compile.mode import Mode
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors

from isopure_pm.arrays import Floats, shares
from isopure_pm.errors import InputError
from isopure_pm.inference.domains import Box, Domain, Simplex
from isopure_pm.inference.graphs import INTERPRETED, declared_start, require_continuous
from isopure_pm.model.data import Declare, ModelData

Point = dict[str, Floats]

_CHUNK_CELLS = 2_000_000


class Density:
    """Call it with a point to get the log density and its gradient."""

    # Recording where each node was made is a large part of the time to build the graph.
    @pytensor.config.change_flags(traceback__limit=0)
    def __init__(self, model: pm.Model, *, compiled: bool = False, per_sample_only: bool = False) -> None:
        self.model = model
        self.domains = {variable.name: _domain(model, variable) for variable in model.free_RVs}
        self.dims = {name: tuple(dims) for name, dims in model.named_vars_to_dims.items()}
        self._inputs = {variable: variable.type(name=variable.name) for variable in model.free_RVs}
        values = {observed: model.rvs_to_values[observed] for observed in model.observed_RVs} | self._inputs
        terms = {rv.name: pm.logp(rv, value, warn_rvs=False) for rv, value in values.items()}
        terms |= {potential.name: potential for potential in model.potentials}
        self._values = values
        terms = dict(zip(terms, clone_replace(list(terms.values()), values), strict=True))
        if per_sample_only:
            own = {value for variable, value in self._inputs.items() if self.is_per_sample(variable.name)}
            terms = {
                name: term
                for name, term in terms.items()
                if self.is_per_sample(name) or own.intersection(ancestors([term]))
            }
        logp = pt.sum([term.sum() for term in terms.values()])
        gradients = pytensor.grad(logp, list(self._inputs.values()), disconnected_inputs="ignore")
        self._function = self._compile([logp, *gradients], "NUMBA" if compiled else INTERPRETED)

    def __call__(self, point: Point) -> tuple[float, Point]:
        with np.errstate(all="ignore"):
            logp, *gradients = self._function(*(point[name] for name in self.domains))
        return float(logp), dict(zip(self.domains, gradients, strict=True))

    def is_per_sample(self, name: str) -> bool:
        return self.dims.get(name, ())[:1] == ("sample",)

    def deterministics(self, point: Point) -> Point:
        variables = self.model.deterministics
        function = self._compile(clone_replace(list(variables), self._values), INTERPRETED)
        values = function(*(point[name] for name in self.domains))
        return {variable.name: value for variable, value in zip(variables, values, strict=True)}

    def start(self, warm: Point) -> Point:
        """`warm`'s values where name and shape fit; for the rest, the `initval` or the prior's centre."""
        point: Point = {}
        for variable in self.model.free_RVs:
            earlier = {rv: point[rv.name] for rv in self._inputs if rv.name in point}
            value = declared_start(self.model, variable, earlier)
            if variable.name in warm and warm[variable.name].shape == value.shape:
                value = warm[variable.name]
            if isinstance(self.domains[variable.name], Simplex):
                value = shares(value)
            point[variable.name] = np.array(value, dtype=float)
        return point

    def _compile(self, outputs: Iterable[Any], mode: Mode | str) -> Callable[..., list[Floats]]:
        return pytensor.function(
            list(self._inputs.values()), list(outputs), mode=mode, on_unused_input="ignore"
        )


class ChunkedDensity:
    """A built-in model's density, summed over chunks of tumours so that its temporaries stay small."""

    def __init__(
        self, declare: Declare, data: ModelData, given: xr.Dataset, *, per_sample_only: bool = False
    ) -> None:
        tumors, genes = data.tumors.shape
        size = max(_CHUNK_CELLS // genes, 1)
        self._chunks = []
        for start in range(0, tumors, size):
            rows = slice(start, start + size)
            model = declare(data.subset(rows), given.isel(sample=rows))
            self._chunks.append((rows, Density(model, per_sample_only=per_sample_only or start > 0)))
        first = self._chunks[0][1]
        self.domains, self.is_per_sample = first.domains, first.is_per_sample

    def __call__(self, point: Point) -> tuple[float, Point]:
        total, gradient = 0.0, {name: np.zeros(point[name].shape) for name in self.domains}
        for rows, density in self._chunks:
            parts = {name: rows if self.is_per_sample(name) else ... for name in self.domains}
            logp, chunk_gradient = density({name: point[name][part] for name, part in parts.items()})
            total += logp
            for name, part in parts.items():
                gradient[name][part] += chunk_gradient[name]
        return total, gradient


def _domain(model: pm.Model, variable: pt.TensorVariable) -> Domain:
    transform = model.rvs_to_transforms[variable]
    require_continuous(variable, "MAP")
    if transform is None:
        return Box()
    if isinstance(transform, transforms.SimplexTransform):
        return Simplex()
    if isinstance(transform, transforms.LogTransform):
        return Box(np.zeros(()))
    if isinstance(transform, transforms.LogOddsTransform):
        return Box(np.zeros(()), np.ones(()))
    if isinstance(transform, transforms.IntervalTransform):
        return Box(*(_constant_bound(variable, bound) for bound in transform.args_fn(*variable.owner.inputs)))
    raise InputError(
        f"The model's variable {variable.name!r} has the transform {type(transform).__name__}. Only "
        "simplexes and fixed bounds can be optimised; build the variable from those with pm.Deterministic."
    )


def _constant_bound(variable: pt.TensorVariable, bound: Any) -> Floats | None:
    if bound is None:
        return None
    bound = pt.as_tensor(bound)
    if pm.pytensorf.rvs_in_graph([bound]):
        raise InputError(
            f"A bound of the model's variable {variable.name!r} is itself random. Use a fixed one."
        )
    value = np.asarray(bound.eval(mode=INTERPRETED), dtype=float)
    return value if np.isfinite(value).all() else None
