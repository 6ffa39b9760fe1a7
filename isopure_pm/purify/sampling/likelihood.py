"""The pointwise log likelihood that `arviz.loo` needs, and a score on genes that the posterior never saw."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import xarray as xr
from scipy.special import logsumexp

from isopure_pm.arrays import Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.inference.graphs import with_values
from isopure_pm.inference.nuts.compiling import compile_graphs, evaluate
from isopure_pm.inference.nuts.jobs import Task
from isopure_pm.inference.nuts.samplers import sample_laplace
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model.data import ModelData
from isopure_pm.model.pointwise import log_probability, observed_genes
from isopure_pm.progress import Progress
from isopure_pm.purify.model import SamplingTarget
from isopure_pm.purify.registry import ModelSource, model_of, require_current
from isopure_pm.purify.sampling.diagnostics import modes_found
from isopure_pm.purify.sampling.request import Names, Request, spread_genes
from isopure_pm.purify.state import FitState
from isopure_pm.qc.verdicts import warn_of_failed

UNIT = "The log probability of one gene's count in one tumour."


def of_one_tumor(fit: FitState, draws: xr.Dataset, n: int) -> tuple[ModelData, xr.Dataset, xr.Dataset]:
    """Its data, its `given`, and its draws along the dim "sample", as if each were a tumour."""
    row = slice(n, n + 1)
    own = draws.isel(sample=n, drop=True).rename(draw="sample")
    return fit.data.subset(row), fit.given_for_sampling.isel(sample=row), own


class Likelihood:
    """Of some genes at each draw. Making one raises any reason why the model cannot be scored."""

    def __init__(self, fit: FitState, sampling: SamplingTarget, cohort: bool, genes: Ints) -> None:
        data, target = fit.data, Target(sampling.chosen(cohort), fit.data, fit.given_for_sampling)
        seen = observed_genes(target.model, data)
        self._names = [variable.name for variable in target.free]
        if each := list(filter(target.is_per_sample_and_gene, self._names)):
            raise InputError(
                f"{each[0]!r} has an unknown for every tumour and gene, so no value can be left out or "
                "predicted. Integrate it out in the model's `posterior`."
            )
        columns = pd.Index(seen).get_indexer(genes)
        self._fit, self._genes, self._in_x, self._by_step2 = fit, genes, columns >= 0, sampling.other_genes
        if self._by_step2 is None and not self._in_x.all():
            lacking = data.genes[genes[~self._in_x][0]]
            raise InputError(f"The model's `x` lacks the gene {lacking!r}. Name the genes to score.")
        if self._in_x.any():
            (observed,) = evaluate([target.value("x")])
            graph = log_probability(target.model["x"], observed, data, seen, columns[self._in_x])
            self._by_model = _as_function_of_unknowns(graph, target)

    def __call__(self, draws: xr.Dataset, progress: Progress) -> xr.Dataset:
        fit, in_x, (chains, count, tumors, _) = self._fit, self._in_x, draws["theta"].shape
        found = np.empty((chains, count, tumors, in_x.size), np.float32)
        if in_x.any():
            unknowns = [draws[name].values for name in self._names]
            for done, run in enumerate(np.ndindex(chains, count)):
                progress("Computing the log likelihood", done, chains * count)
                (found[run][:, in_x],) = self._by_model(np.concatenate([x[run].ravel() for x in unknowns]))
        if self._by_step2 is not None and not in_x.all():
            for n in range(tumors):
                progress("Computing the log likelihood of step 2", n, tumors)
                tumor, given, own = of_one_tumor(fit, draws, n)
                for chain in range(chains):
                    scores = self._by_step2(tumor, given, own.isel(chain=chain), self._genes[~in_x])
                    found[chain, :, n][:, ~in_x] = scores
        labels = {"gene": list(fit.data.genes[self._genes])}
        return xr.Dataset({"x": (("chain", "draw", "sample", "gene"), found)}, labels, {"unit": UNIT})


def _as_function_of_unknowns(graph: pt.TensorVariable, target: Target) -> Callable[[Floats], list[Floats]]:
    """Its argument is the free variables' values, flattened and joined."""
    flat = pt.tensor(shape=(sum(target.fitted[rv].size for rv in target.free),), dtype="float64")
    values, used = {rv: target.fitted[rv] for rv in target.held}, 0
    for rv in target.free:
        fitted = target.fitted[rv]
        values[rv] = flat[used : used + fitted.size].reshape(fitted.shape)
        used += fitted.size
    return compile_graphs(flat, with_values([graph], values))


def held_out_score(
    fit: FitState, names: Names, draws: int, seed: int, model: ModelSource | None, progress: Progress
) -> pd.DataFrame:
    """genes × tumours: the log of each count's mean probability over draws that were made without them."""
    require_current(fit)
    data, target = fit.data, model_of(fit, model).target
    if names is None:
        names = data.genes[spread_genes(data, len(data.genes) // 5)]
    request = Request.checked(data, "laplace", 0.5, seed, draws, log_likelihood=names)
    genes = request.scored
    if 2 * genes.size > len(data.genes):
        raise InputError(f"At most half of the {len(data.genes):,} genes can be held out. Name fewer.")
    likelihood = Likelihood(fit, target, False, genes)
    declaration = replace(target.declaration, hidden_genes=tuple(genes))
    task = Task(declaration, data, fit.given_for_sampling, request.seed, check_size=request.check_size)
    sampled = sample_laplace(task, request.draws, progress)
    warn_of_failed([modes_found(sampled.stats, data)])
    (each,) = likelihood(sampled.variables, progress)["x"].values
    scores = logsumexp(each.astype(float), axis=0) - np.log(len(each))
    return pd.DataFrame(scores.T, data.genes[genes].rename("gene"), data.samples.rename("sample"))
