"""Simulate data from a declared model."""

from collections.abc import Sequence

import pymc as pm
import pytensor
from pytensor.compile.mode import Mode

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.target import Target

_NUMPY = Mode("py", "fast_compile")


class Simulator:
    """Draws θ and `x`, with the held variables at the fit, those named in `fixed` as given at each call, and
    the rest from their priors. Potentials play no part."""

    def __init__(self, target: Target, fixed: Sequence[str] = (), *, seed: int = 0) -> None:
        model = target.model
        self._held = [target.fitted[variable] for variable in target.held]
        inputs = [*target.held, *(model[name] for name in fixed)]
        with pytensor.config.change_flags(cxx="", mode=_NUMPY):
            self._draw = pm.pytensorf.compile(
                inputs, [model["theta"], model["x"]], random_seed=seed, mode=_NUMPY, on_unused_input="ignore"
            )

    def __call__(self, *fixed: Floats) -> list[Floats]:
        try:
            return self._draw(*self._held, *fixed)
        except NotImplementedError as error:
            raise InputError(
                "A variable of the model has no prior to draw from. Give every unknown a distribution."
            ) from error
