"""The tissue model's step 2 at each draw of step 1, for one tumour. `draws` has them along "sample"."""

from dataclasses import replace

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.inference.split_draws import draw_cancer_shares, log_total
from isopure_pm.model.data import ModelData
from isopure_pm.model.sources import Sources
from isopure_pm.model.tissue.markers import by_kind, kinds_of
from isopure_pm.model.tissue.profiles import with_programmes
from isopure_pm.model.tissue.sources import Expected, GeneLevels, MixedTumors, unit_of


def profiles(tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, rng: np.random.Generator) -> Floats:
    """draw × gene, as shares."""
    return shares(tumor.tumors * draw_cancer_shares(sources_at(tumor, given, draws, programmes=True), rng))


def log_probabilities(tumor: ModelData, given: xr.Dataset, draws: xr.Dataset, genes: Ints) -> Floats:
    """draw × gene: of each count, as `isopure_pm.model.pointwise` has it."""
    sources, total = sources_at(tumor, given, draws, genes), tumor.tumors.sum() * tumor.scale
    one_count = 1 / (total * unit_of(tumor, given)[:, genes])
    counts = tumor.counts[:, genes]
    middle = sources.total + (counts - tumor.tumors[:, genes] * tumor.scale) * one_count
    lower, upper = middle - (counts > 0) * one_count / 2, middle + one_count / 2
    found = log_total(replace(sources, total=middle.astype(np.float32))) + np.log(np.log(upper / lower))
    if (zeros := counts[0] == 0).any():
        top = replace(sources, total=upper.astype(np.float32))
        found[:, zeros] = log_total(Sources(*(each[:, zeros] for each in vars(top).values())), or_less=True)
    return found


def sources_at(
    tumor: ModelData,
    given: xr.Dataset,
    draws: xr.Dataset,
    genes: Ints | slice = slice(None),
    *,
    programmes: bool = False,
) -> Sources:
    """A variant's draws may say nothing of `activity`, and then it is the fit's.

    The tumour's `programmes` were read from its genes, so they are no part of a prediction of those.
    """
    values = {name: each.values for name, each in given.items()}
    values |= {name: draws[name].values for name in ("theta", "activity") if name in draws}
    if "log_shown" in draws:
        host = by_kind(tumor, values["theta"])[:, kinds_of(tumor).host]
        values["activity"] = draws["log_shown"].values - np.log(host)
    levels = GeneLevels.fitted(tumor, values, genes)
    if programmes and "programmes" in values:
        levels = with_programmes(levels, values, values["programme_score"])
    return Expected(MixedTumors.of(tumor, values, genes), levels).sources
