"""How far a solution is from a maximum of the declared model."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from isopure_pm.arrays import Bools, Floats
from isopure_pm.inference.density import ChunkedDensity, Density, Point

_CONVERGED_NATS = 0.1
_CONVERGED_NATS_PER_TUMOR_OR_GENE = 0.001
_PROBE = 1e-4


@dataclass(frozen=True)
class Optimality:
    logp: float
    residual: float
    """The nats still to be gained by moving each variable along its projected gradient."""
    tolerance: float

    @property
    def converged(self) -> bool:
        return bool(np.isfinite(self.logp) and self.residual <= self.tolerance)

    @property
    def summary(self) -> dict[str, float]:
        """As run.json holds it."""
        return {"logp": self.logp, "residual": self.residual, "converged": self.converged}


def held_entries(
    density: Density | ChunkedDensity, point: Point, solution: xr.Dataset, shared_held: bool
) -> dict[str, Bools]:
    """What is fixed, not optimised: entries marked in `<name>_held`; for new tumours, all shared ones."""
    held = {}
    for name, values in point.items():
        marks = solution.get(f"{name}_held")
        held[name] = np.full(values.shape, shared_held and not density.is_per_sample(name))
        if marks is not None and marks.shape == values.shape:
            held[name] |= marks.values
    return held


def assess(
    density: Density | ChunkedDensity,
    solution: xr.Dataset,
    *,
    shared_held: bool = False,
    each_gene: bool = False,
) -> Optimality:
    """Evaluate the declaration at a solution.

    A raw gradient means little when the data are millions of counts, so each variable's slope is turned into
    nats with the curvature along it, which one more gradient gives. With `each_gene`, the genes are the
    separate problems, and not the tumours.
    """
    point = {name: np.asarray(solution[name].values, dtype=float) for name in density.domains}
    held = held_entries(density, point, solution, shared_held)
    logp, gradient = density(point)
    residual = 0.0
    problems = solution.sizes.get("gene" if each_gene else "sample", 0)
    tolerance = max(_CONVERGED_NATS, _CONVERGED_NATS_PER_TUMOR_OR_GENE * problems)
    for name, domain in density.domains.items():
        direction, longest = domain.ascent(point[name], gradient[name], held[name])
        slope = _slope(direction, gradient[name], held[name])
        if not np.isfinite(slope):
            return Optimality(logp, np.inf, tolerance)
        if slope <= 0 or not np.isfinite(longest):
            continue
        probe = _PROBE * longest
        probed_logp, probed_gradient = density(point | {name: point[name] + probe * direction})
        curvature = max((slope - _slope(direction, probed_gradient[name], held[name])) / probe, 0)
        del direction, probed_gradient
        length = longest if curvature * longest <= slope else slope / curvature
        gain = length * (slope - length * curvature / 2)
        # Next to a pole of the gradient the quadratic is no guide, and the probe has the answer itself.
        residual += min(gain, max(probed_logp - logp, 0)) if 0.9 * probe < length < 2 * probe else gain
    return Optimality(logp, residual, tolerance)


def _slope(direction: Floats, gradient: Floats, held: Bools) -> float:
    # A held entry's gradient can be infinite.
    return float(np.vdot(direction, np.where(held, 0, gradient) if held.any() else gradient))
