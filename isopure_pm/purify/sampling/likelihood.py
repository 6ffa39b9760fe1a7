"""The pointwise log likelihood that `arviz.loo` needs, and a score on genes that the posterior never saw."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from isopure_pm.arrays import Ints
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.approximation import approximate_cohort
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.scoring import Scorer
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model.data import ModelData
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
    def __init__(self, fit: FitState, target: SamplingTarget, declaration: Declaration, genes: Ints) -> None:
        self._fit, self._genes, self._of_others = fit, genes, target.other_genes
        self._scorer = Scorer(Target(declaration, fit.data, fit.given_for_sampling), fit.data, genes)
        if self._of_others is None and not self._scorer.covered.all():
            lacking = fit.data.genes[genes[~self._scorer.covered][0]]
            raise InputError(f"The model's `x` lacks the gene {lacking!r}. Name the genes to score.")

    def __call__(self, draws: xr.Dataset, progress: Progress) -> xr.Dataset:
        fit, covered, theta = self._fit, self._scorer.covered, draws["theta"].values
        found = np.empty((*theta.shape[:3], covered.size), np.float32)
        found[..., covered] = self._scorer(draws, progress)
        if self._of_others is not None and not covered.all():
            others, (chains, _, tumors, _) = self._genes[~covered], found.shape
            for n in range(tumors):
                progress("Computing the log likelihood of step 2", n, tumors)
                tumor, given, own = of_one_tumor(fit, draws, n)
                for chain in range(chains):
                    found[chain, :, n][:, ~covered] = self._of_others(
                        tumor, given, own.isel(chain=chain), others
                    )
        labels = {"gene": list(fit.data.genes[self._genes])}
        return xr.Dataset({"x": (("chain", "draw", "sample", "gene"), found)}, labels, {"unit": UNIT})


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
    likelihood = Likelihood(fit, target, target.declaration, genes)
    sampled = approximate_cohort(
        replace(target.declaration, hidden_genes=tuple(genes)),
        data,
        fit.given_for_sampling,
        request.draws,
        seed=request.seed,
        admit=request.admit,
        progress=progress,
    )
    warn_of_failed([modes_found(sampled.stats, data)])
    (each,) = likelihood(sampled.variables, progress)["x"].values
    scores = logsumexp(each.astype(float), axis=0) - np.log(len(each))
    return pd.DataFrame(scores.T, data.genes[genes].rename("gene"), data.samples.rename("sample"))
