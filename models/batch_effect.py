"""The robust model with a hierarchical batch effect: a factor for each batch and gene, drawn toward 1.

    isopure-pm fit TUMORS NORMALS --out DIR --model models/batch_effect.py --sample-sheet SHEET

The sheet's column `batch` names each tumour's. `fit.step1["batch_effect"]` has the factors' logs, and
`batch_sd` how large each batch's are. The cancer profiles are divided by them, and so lose any true
difference between the batches' patients too. The normals are taken to be like the mean batch.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.model import robust
from isopure_pm.model.data import ModelData
from isopure_pm.model.priors import groups

BASE = "robust"
LEAST_SD = 0.01


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    names, batch = groups(data, given, "batch")
    sd = given["batch_sd"].values if "batch_sd" in given else spread_of_effects(data, given, batch)
    with pm.Model(coords=data.coords | {"batch": names}) as model:
        pm.Deterministic("batch_sd", pt.as_tensor(sd), dims="batch")
        raw = pm.Normal("uncentred_effect", 0, sd[:, None], dims=("batch", "gene"))
        # What all batches share is m's to explain.
        effect = pm.Deterministic("batch_effect", raw - raw.mean(axis=0), dims=("batch", "gene"))

        m = pm.Dirichlet("m", np.ones(len(data.genes)), dims="gene")
        host, cancer = robust.sources(data, robust.component_amounts(data, given), m)
        factor = pt.exp(effect)[batch]
        robust.observe(data, given, factor * host, factor * cancer)
    return model


def step2(data: ModelData, given: xr.Dataset) -> pm.Model:
    effect = given["batch_effect"].values[groups(data, given, "batch")[1]]
    return robust.step2(replace(data, tumors=data.tumors / np.exp(effect)), given)


def spread_of_effects(data: ModelData, given: xr.Dataset, batch: Ints) -> Floats:
    """Each batch's SD, by moments of what the base leaves unexplained.

    As a free variable it would shrink to zero with its effects, where the density has no bound.
    """
    fitted = given["theta"].values @ data.components.stack(data.host_shares, given["m"].values)
    expressed = fitted.mean(axis=0) > given["floor"].values
    left = pd.DataFrame(np.log(shares(data.tumors) / fitted + 1e-2)[:, expressed])
    left = left.sub(left.median(axis=1), axis=0)
    batches = (left - left.mean()).groupby(batch)
    by_chance = np.nan_to_num(batches.var().mean(axis=None)) / batches.size()
    return np.sqrt((batches.mean().var(axis=1) - by_chance).clip(lower=LEAST_SD**2).to_numpy())
