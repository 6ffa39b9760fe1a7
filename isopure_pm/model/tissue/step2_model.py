"""Step 2 of the tissue model: each gene's levels, and each tumour's own cancer profile.

A measured value is the sum of the cancer's part and the host's, whose logs are Student-t. The unknowns are
the genes' coefficients. How each value splits is integrated out, and the profiles are its posterior means.
docs/methods.md describes the model.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.gradient import disconnected_grad
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from isopure_pm.arrays import Ints
from isopure_pm.model.data import ModelData
from isopure_pm.model.quadrature import Moments, moments
from isopure_pm.model.sources import Sources, conserved
from isopure_pm.model.tissue.profiles import Operations, estimates
from isopure_pm.model.tissue.sources import Columns, Expected, GeneLevels, MixedTumors, level_tumors

_DIMS = {"c": "gene", "profile_sd": "gene", "programme_score": "programme"}


def step2(data: ModelData, given: xr.Dataset, genes: Ints | slice | None = None) -> pm.Model:
    """`given` has step 1, and step 2's constants: the genes' priors, the programmes and the pairs' weights.

    With `genes`, the model has only their levels, and no profiles.
    """
    if genes is not None:
        return gene_levels(data, given, genes)
    with gene_levels(data, given) as model:
        levels = GeneLevels.of(model["coefficients"], given["host_constants"], len(data.compartments), pt)
        pm.Deterministic("centre", levels.centre, dims="gene")
        pm.Deterministic("normal_gain", levels.normal_gain, dims="gene")
        if len(data.compartments):
            pm.Deterministic("compartment_cpm", levels.compartment_cpm, dims=("compartment", "gene"))
        if "programmes" in given:
            model.add_coord("programme", length=given.sizes["programme"])
        on_tensors = Operations(pt, _moments, _OnArrays(lambda *arrays: [conserved(*arrays)], 1))
        for name, values in estimates(data, given, levels, on_tensors).items():
            pm.Deterministic(name, values, dims=("sample", _DIMS[name]))
        pm.Deterministic("theta", pt.as_tensor(given["theta"].values), dims=("sample", "component"))
    return model


def gene_levels(data: ModelData, given: xr.Dataset, genes: Ints | slice = slice(None)) -> pm.Model:
    """The prior and the likelihood. Genes are independent in both, so some can be declared alone."""
    # Without patients' own normals, so that one paired by mistake cannot bend the levels.
    unpaired = given.assign(theta=given["panel_theta"], own_weight=0 * given["own_weight"])
    rows = level_tumors(data.components.purity(given["panel_theta"].values))
    tumors = MixedTumors.of(data.subset(rows), unpaired.isel(sample=rows), genes)
    mean, sd, bounds = (given[name].values[genes] for name in ("prior_mean", "prior_sd", "host_constants"))
    coords = data.coords | {"gene": list(data.genes[genes]), "coefficient": Columns.labels(data.compartments)}
    with pm.Model(coords=coords) as model:
        coefficients = pm.Normal("coefficients", mean, sd, dims=("gene", "coefficient"))
        levels = GeneLevels.of(coefficients, bounds, len(data.compartments), pt)
        pm.Potential("x", _log_density(Expected(tumors, levels, pt).sources).sum(axis=0), dims="gene")
    return model


def _log_density(sources: Sources) -> Any:
    """Of the log of each value. The integral gives its own slopes, which `moved` hands to PyTensor."""
    found = _moments(*sources.logged(pt))
    slopes = found.by_cancer, found.by_host, found.by_cancer_scale, found.by_host_scale
    logs = map(pt.log, (sources.cancer, sources.host, sources.cancer_scale, sources.host_scale))
    moved = (
        disconnected_grad(slope) * (log - disconnected_grad(log))
        for slope, log in zip(slopes, logs, strict=True)
    )
    return disconnected_grad(found.log_density) + sum(moved)


def _moments(*logged: Any) -> Moments:
    return Moments(*_OnArrays(moments, len(Moments._fields))(*logged))


class _OnArrays(Op):
    """A NumPy function that returns `count` matrices, as a node of a graph."""

    def __init__(self, function: Callable[..., Any], count: int) -> None:
        self.function, self.count = function, count

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(map(pt.as_tensor, inputs)), [pt.dmatrix() for _ in range(self.count)])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        for output, values in zip(outputs, self.function(*inputs), strict=True):
            output[0] = np.asarray(values, dtype=float)
