"""How sure each compartment's share is."""

import numpy as np
import xarray as xr
from scipy.special import ndtri

from isopure_pm.arrays import Floats
from isopure_pm.inference.tissue.intervals import LEVEL_SD
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import kinds_of


def compartment_intervals(data: ModelData, step1: xr.Dataset, level: float) -> tuple[Floats, Floats]:
    """The lower and upper ends, sample × compartment: step 1's error with that of the markers' level.

    Unseen normal tissue is no part of it: that comes out of the cancer's share.
    """
    amounts, z = step1["theta"].values[:, data.components.compartments], ndtri((1 + level) / 2)
    variances = np.diagonal(step1["covariance"].values, axis1=1, axis2=2)[:, kinds_of(data).compartments]
    own = z * np.sqrt(variances.clip(0))
    below, above = (np.hypot(own, amounts * np.expm1(side * z * LEVEL_SD)) for side in (-1, 1))
    return np.maximum(amounts - below, 0), np.minimum(amounts + above, 1)
