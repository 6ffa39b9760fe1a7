"""The published model with one reference cancer profile for each subtype, in both steps.

    isopure-pm fit TUMORS NORMALS --out DIR --model models/subtypes.py --sample-sheet SHEET

The sheet's column `subtype` names each tumour's. `fit.step1["m_subtype"]` has the profiles.
"""

import numpy as np
import pymc as pm
import xarray as xr

from isopure_pm.model.data import ModelData
from isopure_pm.model.isopure import observe, theta_at_fixed_purity
from isopure_pm.model.priors import groups, strength

BASE = "isopure"


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    names, subtype = groups(data, given, "subtype")
    # Every subtype gets the prior that the published fit found for m, and starts from that m.
    prior = float(given["k_prime"]) * given["omega"].values @ data.origin_shares
    start = np.tile(given["m"].values, (len(names), 1))
    with pm.Model(coords=data.coords | {"subtype": names}) as model:
        m_subtype = pm.Dirichlet("m_subtype", np.maximum(prior, 1), dims=("subtype", "gene"), initval=start)
        pm.Deterministic("m", m_subtype.mean(axis=0), dims="gene")
        theta = pm.Dirichlet("theta", strength("nu", lower=1, dims="component"), dims=("sample", "component"))
        observe(data, theta, m_subtype[subtype])
    return model


def step2(data: ModelData, given: xr.Dataset) -> pm.Model:
    mean = given["m_subtype"].values[groups(data, given, "subtype")[1]]
    with pm.Model(coords=data.coords) as model:
        c = pm.Dirichlet("c", np.maximum(float(given["k_bound"]) * mean, 1), dims=("sample", "gene"))
        observe(data, theta_at_fixed_purity(given), c)
    return model
