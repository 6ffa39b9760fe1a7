"""Step 2 of the tissue model: each tumour's own cancer profile. docs/profiles.md describes it."""

import pymc as pm
import xarray as xr

from isopure_pm.model.data import ModelData
from isopure_pm.model.split import split_model
from isopure_pm.model.tissue_sources import tissue_sources


def step2(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Each value's split between cancer and host, given θ and what the cohort says of each gene."""
    return split_model(data, given["theta"].values, tissue_sources(data, given))
