"""The robust model's step 2: each measured value is split between two sources."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from isopure_pm.arrays import Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.priors import flat
from isopure_pm.model.sources import CANCER_FREEDOM, HOST_FREEDOM, Sources


def split_model(data: ModelData, theta: Floats, sources: Sources) -> pm.Model:
    """The logs of the cancer's and the host's part of a value are Student-t, and the parts add up to it.

    Given their sum, one number is left: `split`, the log of their ratio. The change of variables from the two
    logs to the log of the sum and `split` has a Jacobian of 1.
    """
    over_cancer, over_host, cancer_scale, host_scale = sources.logged()
    cells = ("sample", "gene")
    with pm.Model(coords=data.coords) as model:
        split = flat("split", cells)
        log_from_host = -pt.softplus(split)
        log_from_cancer = split + log_from_host
        for name, freedom, log_fold, scale in (
            ("cancer", CANCER_FREEDOM, over_cancer + log_from_cancer, cancer_scale),
            ("host", HOST_FREEDOM, over_host + log_from_host, host_scale),
        ):
            density = pm.logp(pm.StudentT.dist(np.float64(freedom), sigma=1.0), log_fold / scale)
            pm.Potential(f"{name}_part", density - np.log(scale), dims=cells)
        cancer = pt.exp(log_from_cancer) * data.tumors
        pm.Deterministic("c", cancer / cancer.sum(axis=1)[:, None], dims=cells)
        pm.Deterministic("theta", pt.as_tensor(theta), dims=("sample", "component"))
    return model
