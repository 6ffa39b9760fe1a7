"""The tuned solver of the even-prior variant: the published one, with step 2's prior centred on 1/G."""

import numpy as np

from isopure_pm.inference.published import apply, apply_step1, solve_step1, step1_type, step2_type
from isopure_pm.inference.published.solution import PublishedStep1, PublishedStep2
from isopure_pm.inference.published.step2 import solve_around
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent

__all__ = ["apply", "apply_step1", "solve_step1", "solve_step2", "step1_type", "step2_type"]


def solve_step2(data: ModelData, step1: PublishedStep1, *, progress: Progress = silent) -> PublishedStep2:
    return solve_around(np.full(len(data.genes), 1 / len(data.genes)), data, step1, progress)
