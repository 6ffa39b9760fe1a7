"""The log probability of chosen genes' counts, at each draw."""

import numpy as np
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.inference.graphs import with_values
from isopure_pm.inference.nuts.compiling import compile_graphs, evaluate
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model.data import ModelData
from isopure_pm.model.pointwise import log_probability, observed_genes
from isopure_pm.progress import Progress, silent

_STAGE = "Computing the log likelihood"


class Scorer:
    """Building one raises any reason why the model cannot be scored, so do that before sampling.

    `covered` marks those of `genes` that the model's `x` has.
    """

    def __init__(self, target: Target, data: ModelData, genes: Ints) -> None:
        seen, self._tumors = observed_genes(target.model, data), len(data.samples)
        if each := [rv.name for rv in target.free if {"sample", "gene"} <= set(target.dims(rv.name))]:
            raise InputError(
                f"{each[0]!r} has an unknown for every tumour and gene, so no value can be left out or "
                "predicted. Integrate it out in the model's `posterior`."
            )
        columns = np.full(len(data.genes), -1)
        columns[seen] = np.arange(seen.size)
        self.covered = columns[genes] >= 0
        self._names = [rv.name for rv in target.free]
        if not self.covered.any():
            return
        (observed,) = evaluate([target.value("x")])
        graph = log_probability(target.model["x"], observed, data, seen, columns[genes][self.covered])
        position = pt.tensor(shape=(sum(target.fitted[rv].size for rv in target.free),), dtype="float64")
        values, used = {rv: target.fitted[rv] for rv in target.held}, 0
        for rv in target.free:
            fitted = target.fitted[rv]
            values[rv] = position[used : used + fitted.size].reshape(fitted.shape)
            used += fitted.size
        self._function = compile_graphs(position, with_values([graph], values))

    def __call__(self, draws: xr.Dataset, progress: Progress = silent) -> Floats:
        """chain × draw × sample × covered gene."""
        runs = draws.sizes["chain"], draws.sizes["draw"]
        found = np.empty((*runs, self._tumors, self.covered.sum()))
        unknowns = [draws[name].values for name in self._names]
        for done, run in enumerate(np.ndindex(runs) if found.size else ()):
            progress(_STAGE, done, runs[0] * runs[1])
            (found[run],) = self._function(np.concatenate([values[run].ravel() for values in unknowns]))
        return found
