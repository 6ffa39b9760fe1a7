"""The robust model with a hierarchical batch effect: a factor for each batch and gene, drawn toward 1.

    isopure-pm fit TUMORS NORMALS --out DIR --model models/batch_effect.py --sample-sheet SHEET

The sheet's column `batch` names each tumour's. `fit.step1["batch_effect"]` has the factors' logs, and
`batch_sd` how large each batch's are. The cancer profiles are free of them, and so of any true difference
between the batches' patients too. The normals are taken to be like the mean batch.
"""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.arrays import shares
from isopure_pm.model import robust
from isopure_pm.model.data import ModelData
from isopure_pm.model.priors import groups

BASE = "robust"


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    names, batch = groups(data, given, "batch")
    # From zero the effects' SD would shrink to nothing, so they start at what the base leaves unexplained.
    fitted = given["theta"].values @ data.components.stack(data.host_shares, given["m"].values)
    left = np.log((shares(data.tumors) + given["floor"].values) / (fitted + given["floor"].values))
    left -= np.median(left, axis=1, keepdims=True) + left.mean(axis=0)
    members = np.eye(len(names))[batch].T
    start = members @ left / np.maximum(members.sum(axis=1, keepdims=True), 1)

    with pm.Model(coords=data.coords | {"batch": names}) as model:
        variance = pm.InverseGamma("batch_variance", 2, 0.02, dims="batch", initval=start.var(axis=1) + 1e-4)
        sd = pm.Deterministic("batch_sd", pt.sqrt(variance), dims="batch")
        raw = pm.Normal("uncentred_effect", 0, sd[:, None], dims=("batch", "gene"), initval=start)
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
