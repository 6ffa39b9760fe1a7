"""The best m for fixed constants, by damped Newton steps with every tumour's amounts profiled out.

Purity's scale is a long, nearly flat valley that alternating between m and the amounts would crawl along.
The Schur complement of the amounts' Hessian follows it; conjugate gradients solve it without forming it.
"""

import logging
from collections.abc import Callable

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.inference.robust.likelihood import Constants
from isopure_pm.inference.robust.tumors import Iterate, LoggedTumors

logger = logging.getLogger(__name__)

_MAX_STEPS = 300
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-2, 1e-7, 1e6
# Only a step this lightly damped shows that the valley, too, has no more to give.
_TRUSTED_DAMPING = 1e-3
_PATIENCE = 4
_CG_STEPS, _CG_RESTARTS, _CG_REDUCTION = 40, 3, 1e-3


def descend(
    cohort: LoggedTumors,
    m: Floats,
    amounts: Floats,
    constants: Constants,
    nats: float,
    tick: Callable[[], None],
) -> Iterate:
    """Go downhill from (m, amounts) until a step gains less than `nats`."""
    tolerance = min(np.sqrt(nats), 1.0)
    point = cohort.best_at(m, amounts, constants, tolerance)
    damping, idle = _FIRST_DAMPING, 0
    for _ in range(_MAX_STEPS):
        tick()
        model = _Quadratic(cohort, point, damping)
        step = model.minimum()
        gain = promised = -np.inf
        if step is not None and (point.m + step).sum() > 0:
            promised = model.promise(step)
            trial = cohort.best_at(*model.after(step), constants, tolerance)
            gain = point.loss - trial.loss
            point = trial if gain > 0 else point
            del trial
        logger.debug("loss %.5f, gained %.3g of %.3g, damping %.1g", point.loss, gain, promised, damping)
        is_small = abs(gain) < nats and abs(promised) < nats
        idle = idle + 1 if is_small else 0
        if (is_small and damping <= _TRUSTED_DAMPING) or idle == _PATIENCE or damping > _MOST_DAMPING:
            break
        if gain <= 0:
            damping = max(5 * damping, 1e-4)
        elif gain > promised / 2:
            damping = max(damping / 5, _LEAST_DAMPING)
        elif gain < promised / 4:
            damping *= 2
    return point


class _Quadratic:
    """The loss to second order in m. It depends on m / Σm, so steps need not keep the sum."""

    def __init__(self, cohort: LoggedTumors, point: Iterate, damping: float) -> None:
        self.point, self.parts = point, cohort.components
        self.panel = cohort.panel.astype(np.float32)
        slope, curvature, weight, steepness = point.sums
        self.gradient = slope - slope @ point.m
        weight = weight + 1e-12
        self.damping = damping * weight
        # A gene among its outliers has little or negative curvature, and a Newton step would throw it far.
        self.diagonal = np.maximum(curvature, min(0.02 + 20 * damping, 0.5) * weight)
        # The change in m_g that would double the gene's prediction: the quadratic holds no further.
        reach = np.minimum(np.sqrt(weight / (steepness + 1e-12)), 1)
        self.lowest, self.highest = -np.minimum(point.m, reach / 2), reach

    def _response(self, step: Floats) -> Floats:
        """How far each tumour's amounts fall back when m moves by `step`, which sums to 0."""
        single = step.astype(np.float32)
        pull = self.parts.join(
            self.point.with_normal @ (self.panel * single).T, self.point.with_cancer @ single
        )
        return np.einsum("nij,nj->ni", self.point.inverse_hessians, pull)

    def _times(self, step: Floats) -> Floats:
        level = step - self.point.m * step.sum()
        response = self._response(level).astype(np.float32)
        relief = np.einsum("rg,rg->g", response[:, self.parts.normals].T @ self.point.with_normal, self.panel)
        product = self.diagonal * level - relief - response[:, self.parts.cancer] @ self.point.with_cancer
        return product - product @ self.point.m + self.damping * step

    def minimum(self) -> Floats | None:
        """The step within each gene's limits, or None if the damping is too weak to make this convex."""
        scale = self.diagonal + self.damping
        alone = -self.gradient / scale
        stopped = (alone <= self.lowest) | (alone >= self.highest)
        step = np.where(stopped, np.clip(alone, self.lowest, self.highest), 0)
        enough = _CG_REDUCTION * np.sum(np.clip(alone, self.lowest, self.highest) ** 2 * scale)
        for _ in range(_CG_RESTARTS):
            if not self._refine(step, ~stopped / scale, enough):
                return None
            beyond = (step < self.lowest) | (step > self.highest)
            step, stopped = np.clip(step, self.lowest, self.highest), stopped | beyond
            if not beyond.any():
                break
        return step

    def _refine(self, step: Floats, preconditioner: Floats, enough: float) -> bool:
        residual = -self.gradient - self._times(step)
        direction = preconditioner * residual
        size = residual @ direction
        for _ in range(_CG_STEPS):
            if size <= enough:
                break
            product = self._times(direction)
            curvature = direction @ product
            if curvature <= 0:
                return False
            step += size / curvature * direction
            residual -= size / curvature * product
            size, earlier = residual @ (preconditioner * residual), size
            direction = preconditioner * residual + size / earlier * direction
        return True

    def promise(self, step: Floats) -> float:
        return float(-step @ (self.gradient + (self._times(step) - self.damping * step) / 2))

    def after(self, step: Floats) -> tuple[Floats, Floats]:
        """The new m, and a first-order guess at its amounts."""
        m = self.point.m + step
        m /= m.sum()
        before, normals = self.point.amounts, self.parts.normals
        amounts = np.maximum(before - self._response(m - self.point.m), 0)
        # The anchor's logarithm needs some normal tissue in every tumour.
        emptied = amounts[:, normals].sum(axis=1) < before[:, normals].sum(axis=1) / 10
        amounts[emptied, normals] = before[emptied, normals] / 10
        return m, amounts
