"""Step 2 of the tissue model: each tumour's own cancer profile, with θ fixed at step 1's."""

from dataclasses import dataclass

import numpy as np

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.solution import Step2, variable
from isopure_pm.inference.tissue.step1 import TissueStep1, apply_step1, as_fitted
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class TissueStep2(Step2):
    log_left: Floats = variable("sample", "gene")


def solve_step2(data: ModelData, step1: TissueStep1, *, progress: Progress = silent) -> TissueStep2:
    tumors = shares(data.tumors) + 1e-12
    host = step1.theta[:, data.components.host] @ as_fitted(data, step1).host_shares
    left = np.maximum(tumors - host, tumors / 10)
    return TissueStep2(theta=step1.theta, c=shares(left), log_left=np.log(left))


def apply(
    data: ModelData, step1: TissueStep1, step2: TissueStep2, *, progress: Progress = silent
) -> tuple[TissueStep1, TissueStep2]:
    first = apply_step1(data, step1)
    return first, solve_step2(data, first)
