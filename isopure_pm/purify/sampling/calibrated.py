"""The default method. It needs the base model's solver alone: no PyMC, and none of a user's code."""

import logging
from collections.abc import Iterator

import xarray as xr

from isopure_pm.inference.solution import ABSENT
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress
from isopure_pm.purify.registry import ModelSource, base_of, model_of
from isopure_pm.purify.sampling.drawn import Drawn
from isopure_pm.purify.sampling.request import Request
from isopure_pm.purify.state import FitState

logger = logging.getLogger(__name__)

_BLOCK_TUMORS = 64


def draw_calibrated(fit: FitState, request: Request, model: ModelSource | None, progress: Progress) -> Drawn:
    if fit.record.model_checksum is None:
        model_of(fit, model)
    elif model is not None:
        logger.info("The calibrated method does not run a model file; NUTS and Laplace's method do.")
    draw_errors = base_of(fit).draw_errors
    if draw_errors is None:
        found = _by_resampling(fit, request.draws, request.seed, progress)
    else:
        found = draw_errors(fit.data, fit.step1, request.draws, request.seed)
    description, numbers, allowances, settings = account_of(fit, found)
    found = found.drop_attrs()
    variables = found.drop_vars(["common_sd", "own_sd"]).expand_dims("chain")
    return Drawn(
        variables,
        found[["common_sd", "own_sd"]],
        description,
        diagnostics=numbers,
        settings=settings,
        allowances=allowances,
    )


def draw_purities(
    fit: FitState, draws: int, seed: int, progress: Progress
) -> Iterator[tuple[slice, xr.Dataset]]:
    """For some tumours at a time: draws of `purity`, the same with only the `common` error, and their SDs."""
    draw, tumors = base_of(fit).draw_purity, len(fit.data.samples)
    if draw is None:
        yield slice(None), _by_resampling(fit, draws, seed, progress, compositions=False)
        return
    for start in range(0, tumors, _BLOCK_TUMORS):
        progress("Intervals", start, tumors)
        rows = slice(start, start + _BLOCK_TUMORS)
        yield rows, draw(fit.data.subset(rows), fit.step1.isel(sample=rows), draws, seed)
    progress("Intervals", tumors, tumors)


def account_of(
    fit: FitState, found: xr.Dataset
) -> tuple[str, dict[str, float], dict[str, str], dict[str, str]]:
    """How the draws were made: in words, in figures, the allowances, and their `kind` if not resampled."""
    description = found.attrs["description"]
    if fit.record.model_checksum is not None and "kind" not in found.attrs:
        description += f" The errors were measured with {fit.record.base}, the base of {fit.model}."
    numbers = {name: float(value) for name, value in found.attrs.items() if isinstance(value, int | float)}
    kind = {"kind": found.attrs["kind"]} if "kind" in found.attrs else {}
    return description, numbers, found.attrs.get("allowances", {}), kind


def _by_resampling(
    fit: FitState, draws: int, seed: int, progress: Progress, compositions: bool = True
) -> xr.Dataset:
    from isopure_pm.inference.calibrated import draw

    base, applied = base_of(fit), fit.applied_to

    def as_solved(data: ModelData, step1: xr.Dataset) -> tuple[ModelData, xr.Dataset]:
        """A user's compartments, as the base's solver takes them."""
        if base.view is None or not len(data.compartments):
            return data, step1
        viewed = base.view(data, step1.get("compartment_profiles", ABSENT))
        return viewed, step1.drop_vars("compartment_profiles", errors="ignore")

    return draw(
        base.solver,
        *as_solved(fit.data, fit.step1),
        reference=None if applied is None else as_solved(applied.data, applied.step1),
        draws=draws,
        seed=seed,
        compositions=compositions,
        progress=progress,
    )
