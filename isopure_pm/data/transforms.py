"""The scales that values come on, and how each is undone."""

from dataclasses import dataclass

import numpy as np

from isopure_pm.arrays import Floats


@dataclass(frozen=True)
class Transform:
    formula: str
    base: float | None = None  # of a logarithm
    added: float = 0.0
    power: float = 1.0

    def undo(self, values: Floats) -> Floats:
        if self.base is None:
            return values if self.power == 1 else values ** (1 / self.power)
        linear = np.exp2(values if self.base == 2 else values * np.log2(self.base))
        if self.added:
            linear -= self.added
            np.maximum(linear, 0, out=linear)
        return linear


SCALES = {
    "linear": Transform("x"),
    "log2": Transform("log2(x)", 2),
    "log2p1": Transform("log2(x + 1)", 2, 1),
    "ln": Transform("ln(x)", np.e),
    "log1p": Transform("ln(x + 1)", np.e, 1),
    "log10": Transform("log10(x)", 10),
    "log10p1": Transform("log10(x + 1)", 10, 1),
    "sqrt": Transform("sqrt(x)", power=0.5),
}


def log_scale(base: float, *, plus_one: bool) -> str | None:
    """The name of the scale with this base, if there is one."""
    return next((name for name, t in SCALES.items() if (t.base, t.added) == (base, plus_one)), None)
