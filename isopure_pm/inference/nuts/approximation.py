"""Draws from Laplace's approximation of the density that NUTS samples, in the same coordinates.

pymc-extras' `fit_laplace` forms one dense Hessian, which for 500 tumours and 50 normals would take 7 GB.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.curvature import MOST_COLUMNS, laplace
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.jobs import Plan, ProfileCells, Sampled, layout_of
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent

_CHUNK_CELLS = 250_000
_STAGE = "Approximating the posterior"


def approximate_cohort(
    declaration: Declaration,
    data: ModelData,
    given: xr.Dataset,
    draws: int,
    *,
    seed: int = 0,
    cells: ProfileCells | None = None,
    admit: Callable[[int], None] | None = None,
    progress: Progress = silent,
) -> Sampled:
    """One chain. Its `stats` have each tumour's `mode_distance`: how far the search ended from the mode."""
    tumors = len(data.samples)
    progress(_STAGE, 0, tumors)
    chunks = min(-(-data.tumors.size // _CHUNK_CELLS), tumors) if declaration.separable else 1
    plan = Plan(declaration, data, given, np.array_split(np.arange(tumors), chunks), cells, admit)
    reported: list[list[Floats]] = []
    distances: list[float] = []
    for rows, job in zip(plan.parts, plan.jobs(seed), strict=True):
        if (layout := layout_of(job)) is None:
            raise InputError(
                f"Laplace's method takes up to {MOST_COLUMNS} unknowns, counting one tumour's and those that "
                "the tumours share, and this model has more. Use --method nuts."
            )
        gaussian = laplace(job.density, job.start, layout, partial(progress, _STAGE, len(distances), tumors))
        distances += list(np.broadcast_to(gaussian.distances(job.density(gaussian.centre)[1]), rows.size))
        rng = np.random.default_rng(job.seed)
        drawn = [job.report(gaussian.position(rng.normal(size=job.start.size))) for _ in range(draws)]
        reported.append([np.array(values)[None] for values in zip(*drawn, strict=True)])
        progress(_STAGE, len(distances), tumors)
    return plan.gather(reported, xr.Dataset({"mode_distance": ("sample", distances)}), separately=False)
