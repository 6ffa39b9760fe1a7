"""The PyMC models that a fit is the mode of, as users get them."""

import pymc as pm

from isopure_pm.errors import InputError, NotInThisFit
from isopure_pm.inference.handover import for_users
from isopure_pm.model.cell_type_markers import Markers
from isopure_pm.model.cell_types import cell_types
from isopure_pm.purify.registry import ModelSource, model_of, require_current
from isopure_pm.purify.state import FitState


def declared_model(fit: FitState, step: int | str, model: ModelSource | None) -> pm.Model:
    """`Fit.pymc_model` describes the arguments."""
    if step not in (1, 2, "cell_types"):
        raise InputError(f"There is no step {step!r}; the steps are 1, 2 and 'cell_types'.")
    require_current(fit)
    if not isinstance(step, str):
        return for_users(model_of(fit, model).declaration(step), fit.data, fit.given(step))
    if (division := fit.division) is None:
        raise NotInThisFit("This fit has no cell types. They need --model tissue, and gene IDs that we know.")
    return for_users(lambda *_: cell_types(Markers(fit.data, fit.step1, division)), fit.data, division)
