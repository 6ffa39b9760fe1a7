"""A PyMC model as a density of one unconstrained vector, with some of its variables held at the fit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from pymc.distributions.custom import CustomDistRV
from pymc.logprob.transforms import SimplexTransform
from pymc.logprob.utils import local_remove_check_parameter
from pytensor.compile.mode import Mode
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import in2out

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError
from isopure_pm.inference.graphs import dims_of, fitted_values, require_continuous, with_values
from isopure_pm.inference.nuts.compiling import evaluate
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.transforms import transform_for
from isopure_pm.model.data import ModelData
from isopure_pm.model.pointwise import logp_without, observed_genes

_NUDGE = 0.01
"""The MAP lies on the edge of its simplexes, so a start is this much of the way to their centre."""
_FARTHEST = 30.0


class Target:
    """`logp` and `value(name)` are graphs of `position`, and `start` is a position near the MAP."""

    def __init__(self, declaration: Declaration, data: ModelData, given: xr.Dataset) -> None:
        self.model = model = declaration.declare(data, given)
        for variable in model.free_RVs:
            require_continuous(variable, "sampling")
        self.fitted = fitted_values(model, given)
        self.held = [
            rv
            for rv in model.free_RVs
            if set(self.dims(rv.name)).intersection(declaration.held_dims)
            or (declaration.made_for_map and self._must_be_held(rv, declaration.cohort))
        ]
        self.free = [rv for rv in model.free_RVs if rv not in self.held]
        if not self.free:
            raise InputError(
                "The model has no unknown that belongs to a tumour, so there is nothing to sample."
            )

        transforms = {
            rv: transform_for(model, rv, np.atleast_1d(self.fitted[rv]).shape[-1], data) for rv in self.free
        }
        starts = [self._start(rv, transforms[rv]) for rv in self.free]
        self.sizes = [start.size for start in starts]
        self.start = np.concatenate([start.ravel() for start in starts])
        self.position = pt.tensor("position", shape=self.start.shape, dtype="float64")

        self._values = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        self._values |= {rv: pt.as_tensor(self.fitted[rv]) for rv in self.held}
        terms, used = list(model.potentials), 0
        for variable, start in zip(self.free, starts, strict=True):
            value = self.position[used : used + start.size]
            value = value.reshape(start.shape) if start.ndim else value[0]
            used += start.size
            if transform := transforms[variable]:
                terms.append(transform.log_jac_det(value, *variable.owner.inputs))
                value = with_values([transform.backward(value, *variable.owner.inputs)], self._values)[0]
            self._values[variable] = value
        densities = {
            rv: pm.logp(rv, self._values[rv], warn_rvs=False) for rv in self.free + model.observed_RVs
        }
        if declaration.hidden_genes:
            hidden = np.flatnonzero(np.isin(observed_genes(model, data), declaration.hidden_genes))
            if hidden.size:
                densities[model["x"]] = logp_without(model["x"], self._values[model["x"]], hidden)
        terms += densities.values()
        logp = with_values([pt.add(*(term.sum() for term in terms))], self._values)[0]
        self.logp = logp if model.check_bounds else _without_checks(logp)

    def value(self, name: str) -> pt.TensorVariable:
        return with_values([self.model[name]], self._values)[0]

    def at(self, graph: pt.TensorVariable, position: Floats) -> Floats:
        """One evaluation, with nothing compiled."""
        return evaluate(with_values([graph], {self.position: position}))[0]

    def dims(self, name: str) -> tuple[str, ...]:
        return dims_of(self.model, name)

    def is_per_sample(self, name: str) -> bool:
        return self.dims(name)[:1] == ("sample",)

    def is_per_sample_and_gene(self, name: str) -> bool:
        return {"sample", "gene"} <= set(self.dims(name))

    @property
    def observations(self) -> int:
        return sum(values.size for values in evaluate([self._values[rv] for rv in self.model.observed_RVs]))

    def simulator(self, fixed: Sequence[str] = (), *, seed: int = 0) -> Callable[..., list[Floats]]:
        """Draws θ and `x`, with the variables named in `fixed` as its arguments. The held ones are at the
        fit, and the rest come from their priors. Potentials play no part."""
        inputs, mode = [*self.held, *(self.model[name] for name in fixed)], Mode("py", "fast_compile")
        with pytensor.config.change_flags(cxx="", mode=mode):
            outputs = [self.model["theta"], self.model["x"]]
            draw = pm.pytensorf.compile(
                inputs, outputs, random_seed=seed, mode=mode, on_unused_input="ignore"
            )

        def simulate(*values: Floats) -> list[Floats]:
            try:
                return draw(*(self.fitted[variable] for variable in self.held), *values)
            except NotImplementedError as error:
                raise InputError(
                    "A variable of the model has no prior to draw from. Give every unknown a distribution."
                ) from error

        return simulate

    def _must_be_held(self, variable: pt.TensorVariable, cohort: bool) -> bool:
        if not (cohort or self.is_per_sample(variable.name)):
            return True
        if not isinstance(variable.owner.op, CustomDistRV):
            return False
        # A flat prior is improper, and the posterior may then be too.
        value = self.fitted[variable]
        near, far = self._at_fitted([pm.logp(variable, value * by, warn_rvs=False) for by in (1.5, 1e6)])
        return bool(np.isfinite(near).all() and np.array_equal(near, far))

    def _start(self, variable: pt.TensorVariable, transform: Any) -> Floats:
        value = self.fitted[variable]
        if transform is None:
            return value
        if isinstance(self.model.rvs_to_transforms[variable], SimplexTransform):
            nudge = _NUDGE / value.shape[-1] if "gene" in self.dims(variable.name) else _NUDGE
            value = (1 - nudge) * value + nudge / value.shape[-1]
        (start,) = self._at_fitted([transform.forward(pt.as_tensor(value), *variable.owner.inputs)])
        return np.nan_to_num(start).clip(-_FARTHEST, _FARTHEST)

    def _at_fitted(self, graphs: list[pt.TensorVariable]) -> list[Floats]:
        return evaluate(with_values(graphs, self.fitted))


def _without_checks(logp: pt.TensorVariable) -> pt.TensorVariable:
    graph = FunctionGraph(outputs=[logp], clone=False)
    in2out(local_remove_check_parameter).rewrite(graph)
    return graph.outputs[0]
