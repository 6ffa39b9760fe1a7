"""Step 1 of the robust model: purities and the reference cancer profile, with every c_n = m."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.robust.descent import descend
from isopure_pm.inference.robust.likelihood import DOF
from isopure_pm.inference.robust.noise import Noise, choose_floor, first_noise, measure_noise
from isopure_pm.inference.robust.solution import RobustStep1
from isopure_pm.inference.robust.tumors import EDGE, LoggedTumors
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent

# A fixed number of rounds, not a stopping rule, so that the result is a smooth function of the input.
_NOISE_ROUNDS = 4
_PILOT_NATS_PER_CELL = 1e-5
_FINAL_NATS = 1e-4
_TUMOR_NATS = 1e-7


def solve_step1(
    data: ModelData, *, seed: int = 0, restarts: int = 1, progress: Progress = silent
) -> RobustStep1:
    """The MAP of step 1: the best of the default start and `restarts` − 1 random ones.

    Pilot fits from the default start set the noise and the anchor, which all starts then share.
    """
    level, floor = choose_floor(data.tumors, data.panel)
    cohort = LoggedTumors(data, floor)
    steps = itertools.count()

    def tick() -> None:
        progress("Step 1", next(steps), None)

    m, amounts, noise = _pilot(cohort, level, tick)
    constants = noise.constants(cohort.components)
    rng = np.random.default_rng(seed)
    losses: list[float] = []
    for attempt in range(restarts):
        start = (_random_m(cohort, rng), cohort.even_amounts()) if attempt else (m, amounts)
        point = descend(cohort, *start, constants, _FINAL_NATS, tick)
        if not losses or point.loss < min(losses) - 100 * _FINAL_NATS:
            m, amounts = point.m, point.amounts
        losses.append(point.loss)
        del point
    return replace(solve_tumors(cohort, m, amounts, noise), objective=-np.array(losses))


def apply_step1(data: ModelData, step1: RobustStep1) -> RobustStep1:
    """The new tumours' θ alone. Shares, and so the floor, grow as genes go missing."""
    floor = step1.floor / float(step1.level.sum())
    noise = Noise(shares(step1.level), floor, step1.sigma, step1.sigma0, step1.spread, step1.anchor)
    cohort = LoggedTumors(data, floor)
    return solve_tumors(cohort, shares(step1.m), cohort.even_amounts(), noise)


def solve_tumors(cohort: LoggedTumors, m: Floats, start: Floats, noise: Noise) -> RobustStep1:
    """The solution at this m and noise, with each tumour solved from the amounts `start`."""
    constants = noise.constants(cohort.components)
    best = cohort.best_at(m, start, constants, _TUMOR_NATS)
    theta, offset = cohort.theta_and_offset(best.amounts)
    return RobustStep1(
        theta=theta,
        theta_held=cohort.components.held(cohort.known_purity),
        offset=offset,
        nats_left=best.nats_left,
        m=shares(np.maximum(m, EDGE)),
        level=noise.level,
        sigma=noise.sigma,
        sigma0=noise.sigma0,
        anchor=noise.anchor,
        floor=noise.floor,
        evenness=constants.evenness,
        dof=DOF,
        spread=noise.spread,
    )


def _pilot(cohort: LoggedTumors, level: Floats, tick: Callable[[], None]) -> tuple[Floats, Floats, Noise]:
    """Alternate between fitting and measuring the noise."""
    typical = np.maximum(np.exp(cohort.logged.mean(axis=0)) - cohort.floor, 0)
    m = shares(np.maximum(typical - 0.3 * cohort.panel.mean(axis=0), typical / 10) + EDGE * level)
    amounts, noise = cohort.even_amounts(), first_noise(cohort, level)
    nats = _PILOT_NATS_PER_CELL * len(amounts) / cohort.floor / 10
    for done in range(_NOISE_ROUNDS):
        constants = noise.constants(cohort.components)
        point = descend(cohort, m, amounts, constants, nats if done else 100 * nats, tick)
        m, amounts = point.m, point.amounts
        del point
        noise = measure_noise(cohort, m, amounts, noise, fit_spread=done > 0)
    return m, amounts, noise


def _random_m(cohort: LoggedTumors, rng: np.random.Generator) -> Floats:
    """A random blend of the tumours, with noise."""
    tumors, genes = cohort.logged.shape
    return shares(np.exp(rng.dirichlet(np.full(tumors, 0.2)) @ cohort.logged + rng.normal(0, 0.2, genes)))
