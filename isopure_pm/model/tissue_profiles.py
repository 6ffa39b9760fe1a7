"""Step 2 of the tissue model: each tumour's own cancer profile."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.arrays import shares
from isopure_pm.model.data import ModelData


def step2(data: ModelData, given: xr.Dataset) -> pm.Model:
    """The cancer has what the host leaves of each gene, and at least a tenth."""
    theta, tumors = given["theta"].values, shares(data.tumors) + 1e-12
    host = theta[:, data.components.host] @ data.as_fitted(given).host_shares
    cells = ("sample", "gene")
    with pm.Model(coords=data.coords) as model:
        log_left = pm.Normal("log_left", np.log(np.maximum(tumors - host, tumors / 10)), 1, dims=cells)
        pm.Deterministic("c", pm.math.softmax(log_left, axis=1), dims=cells)
        pm.Deterministic("theta", pt.as_tensor(theta), dims=("sample", "component"))
    return model
