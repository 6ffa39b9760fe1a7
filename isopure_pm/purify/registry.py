"""The models by name. Nothing else branches on a model's name."""

import os
from pathlib import Path

from isopure_pm.errors import InputError
from isopure_pm.purify.built_in import EVENPRIOR, ISOPURE, ROBUST, TISSUE
from isopure_pm.purify.model import Model
from isopure_pm.purify.state import FitState
from isopure_pm.purify.variants import OTHER_MODEL, Variant, load_variant, variant_model
from isopure_pm.purify.verifying import made

ModelSource = str | os.PathLike[str] | Variant

AUTO = "auto"
"""Another name for the default."""
DEFAULT = TISSUE
MODELS = {model.name: model for model in (TISSUE, ISOPURE, EVENPRIOR, ROBUST)}


def register(model: Model) -> None:
    """Make a model known by its name, for `model=`, as a `BASE`, and for opening what it fitted.

    Args:
        model: its entry, under a new name in lower case.

    Examples:
        >>> from dataclasses import replace
        >>> register(replace(ROBUST, name="mine"))
        >>> MODELS.pop("mine").name
        'mine'
    """
    if model.name in (AUTO, *MODELS) or model.name != model.name.lower():
        raise InputError(
            f"A model cannot be registered as {model.name!r}. Give it a new name, in lower case."
        )
    MODELS[model.name] = model


def find_model(model: ModelSource, checksum: str | None = None) -> Model:
    """A registered model by its name, a `Variant`, or a model file, which this runs.

    With a `checksum` it must be the user's model that has it, and a file runs only if it does.
    """
    if checksum is None and not isinstance(model, Variant):
        name = os.fspath(model)
        if name.lower() in (AUTO, *MODELS):
            return MODELS.get(name.lower(), DEFAULT)
        if not name.lower().endswith(".py"):
            raise InputError(
                f"There is no model {name!r}. Choose {AUTO}, {', '.join(MODELS)}, or a file ending in .py."
            )
    variant, found = load_variant(model if isinstance(model, Variant) else Path(model), checksum)
    if variant.base not in MODELS:
        raise InputError(f"{variant.name}: its base is {variant.base!r}; choose one of {', '.join(MODELS)}.")
    return variant_model(variant, MODELS[variant.base], found)


def base_of(fit: FitState) -> Model:
    """The registered model that made a fit, or that its user's model varies. This runs no user's code."""
    if fit.record.base not in MODELS:
        raise InputError(
            f"This fit was made with the model {fit.record.base!r}, which is not known here. Upgrade "
            "isopure-pm, or register that model first."
        )
    return MODELS[fit.record.base]


def require_current(fit: FitState) -> None:
    """For all that needs the fit's own model."""
    if fit.is_outdated:
        raise InputError(
            "This fit was made with an earlier tissue model, which can no longer be sampled or declared. Its "
            "numbers stand. For more, fit its input again; it is still there, as `fit.tumors` and "
            "`fit.normals`."
        )


def model_of(fit: FitState, model: ModelSource | None = None) -> Model:
    """The model that made a fit. A user's runs only if it is in memory, or named again."""
    if fit.record.model_checksum is None:
        if model is not None and str(model).lower() not in (fit.model, AUTO):
            raise InputError(f"This fit was made with the built-in model {fit.model}. Leave --model out.")
        return base_of(fit)
    if model is not None:
        found = find_model(model, fit.record.model_checksum)
        # A function's source does not show the values that it reads.
        if (
            isinstance(model, Variant)
            and not fit.is_outdated
            and not (found.base == fit.record.base and made(found, fit))
        ):
            raise InputError(f"{OTHER_MODEL}: it gives other numbers at the fit's own solution.")
        return found
    if fit.variant is None:
        raise InputError(
            f"This fit was made with a user's model, {fit.model}, and a saved fit never runs code by "
            "itself. If you trust that file, name it again with --model."
        )
    return fit.variant
