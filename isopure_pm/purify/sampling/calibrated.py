"""The default method. It needs the base model's solver alone: no PyMC, and none of a user's code."""

import logging

import xarray as xr

from isopure_pm.progress import Progress
from isopure_pm.purify.registry import ModelSource, base_of, model_of
from isopure_pm.purify.sampling.drawn import Drawn
from isopure_pm.purify.sampling.request import Request
from isopure_pm.purify.state import FitState

logger = logging.getLogger(__name__)


def draw_calibrated(fit: FitState, request: Request, model: ModelSource | None, progress: Progress) -> Drawn:
    users = fit.record.model_checksum is not None
    if not users:
        model_of(fit, model)
    elif model is not None:
        logger.info("The calibrated method does not run a model file; NUTS and Laplace's method do.")
    draw_errors = base_of(fit).draw_errors
    if draw_errors is None:
        found = _by_resampling(fit, request, progress)
    else:
        found = draw_errors(fit.data, fit.step1, request.draws, request.seed)
    description = found.attrs["description"]
    if users:
        description += f" The errors were measured with {fit.record.base}, the base of {fit.model}."
    numbers = {name: float(value) for name, value in found.attrs.items() if isinstance(value, int | float)}
    allowances, found = found.attrs.get("allowances", {}), found.drop_attrs()
    variables = found[["theta"]].expand_dims("chain")
    return Drawn(
        variables, found[["common_sd", "own_sd"]], description, diagnostics=numbers, allowances=allowances
    )


def _by_resampling(fit: FitState, request: Request, progress: Progress) -> xr.Dataset:
    from isopure_pm.inference.calibrated import draw

    applied = fit.applied_to
    return draw(
        base_of(fit).solver,
        fit.data,
        fit.step1,
        reference=None if applied is None else (applied.data, applied.step1),
        draws=request.draws,
        seed=request.seed,
        progress=progress,
    )
