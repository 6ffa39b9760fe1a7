"""Each tumour's own error, with all that the cohort shares held fixed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.inference.calibrated.half_samples import FittedCohort
from isopure_pm.inference.solution import Solver
from isopure_pm.model.components import Components
from isopure_pm.model.data import TARGET_DEPTH, ModelData

MOST_LEFT_OUT = 20
_PURITIES = np.linspace(0, 1, 6)


@dataclass(frozen=True)
class SharedFit:
    """Solves tumours against a fit's shared variables, with some of its normals."""

    solver: Solver
    step1: xr.Dataset
    components: Components

    def theta(self, data: ModelData, normals: Ints) -> Floats:
        columns = self.components.keeping(normals)
        kept = {"normal": normals, "component": columns, "host": columns[data.components.host]}
        shared = self.step1.drop_dims("sample").isel(kept, missing_dims="ignore")
        return self.solver.apply_step1(data, self.solver.step1_type.from_dataset(shared)).theta


def unseen_normal_sd(
    shared_fit: SharedFit, cohort: FittedCohort, rng: np.random.Generator, tick: Callable[[], None]
) -> Floats:
    """The error that a normal tissue outside the panel causes at each tumour's purity.

    Each normal in turn is blended with m at known purities, and the blends are purified without it.
    """
    data, purity = cohort.data, cohort.purity
    everyone = np.arange(len(data.panel))
    if everyone.size <= 1:
        return np.zeros(purity.size)
    errors = []
    for left_out in rng.permutation(everyone)[:MOST_LEFT_OUT]:
        others = np.delete(everyone, left_out)
        blends = (
            np.column_stack([1 - _PURITIES, _PURITIES]) @ cohort.profiles[[left_out, data.components.cancer]]
        )
        rest = with_tumors(data, blends).on_normals(others)
        errors.append(rest.components.purity(shared_fit.theta(rest, others)) - _PURITIES)
        tick()
    return np.interp(purity, _PURITIES, np.sqrt(np.mean(np.square(errors), axis=0)))


def unfitted_share(cohort: FittedCohort) -> Floats:
    """How far purity moves if each gene's residual is counted too, split as that gene's fit is.

    A few huge genes can carry a good part of a sample's RNA, and no resampling of the others shows that.
    """
    moves = np.empty(len(cohort.theta))
    for n, (tumor, theta) in enumerate(zip(cohort.data.tumors, cohort.theta, strict=True)):
        cancer_share = cohort.purity[n] * (cohort.m + 1e-12) / (theta @ cohort.profiles + 1e-12)
        moves[n] = abs(shares(tumor) @ cancer_share - cohort.purity[n])
    return moves


def with_tumors(data: ModelData, tumor_shares: Floats) -> ModelData:
    """The same panel, with made-up tumours of unknown purity."""
    count = len(tumor_shares)
    return replace(
        data,
        tumors=tumor_shares,
        known_purity=np.full(count, np.nan),
        known_cells=np.full(count, np.nan),
        scale=TARGET_DEPTH / tumor_shares.sum(axis=1),
        sample_table=pd.DataFrame(index=pd.RangeIndex(count)),
    )
