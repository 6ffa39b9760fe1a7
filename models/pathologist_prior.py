"""The tissue model, with a pathologist's estimates as one more observation of each share of cells.

    isopure-pm fit TUMORS NORMALS --out DIR --model models/pathologist_prior.py --sample-sheet SHEET

The sheet's column `pathologist` has a fraction or a percentage for each tumour, or nothing. `--purity` would
take them for nearly exact; here they are as rough as readings of a slide are.
"""

import numpy as np
import pymc as pm
import xarray as xr

from isopure_pm.data import read_purity
from isopure_pm.model import tissue
from isopure_pm.model.data import ModelData

BASE = "tissue"
PATHOLOGIST_SD = 0.1


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    estimates = read_purity(data.column("pathologist"), data.samples).to_numpy()
    seen = np.flatnonzero(~np.isnan(estimates))
    with tissue.step1(data, given) as model:
        pm.Normal("pathologist", model["cell_purity"][seen], PATHOLOGIST_SD, observed=estimates[seen])
    return model
