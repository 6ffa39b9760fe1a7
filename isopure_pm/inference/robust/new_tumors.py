"""Both steps for new tumours, with everything that a cohort shares taken from a saved fit."""

from dataclasses import replace

from isopure_pm.arrays import shares
from isopure_pm.inference.robust.noise import Noise
from isopure_pm.inference.robust.solution import RobustStep1, RobustStep2
from isopure_pm.inference.robust.step1 import solve_tumors
from isopure_pm.inference.robust.step2 import solve_profiles
from isopure_pm.inference.robust.tumors import LoggedTumors
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent


def apply(
    data: ModelData, step1: RobustStep1, step2: RobustStep2, *, progress: Progress = silent
) -> tuple[RobustStep1, RobustStep2]:
    """Purify `data`'s tumours, each by itself, on those of the reference's genes that it has."""
    progress("Purifying", 0, 2)
    first = apply_step1(data, step1)
    progress("Purifying", 1, 2)
    present = float(step1.level.sum())
    shared = replace(
        step2,
        centre=step2.centre / float(step1.m.sum()),
        counting=step2.counting / present,
        profile_floor=step2.profile_floor / present,
    )
    return first, solve_profiles(data, first, shared)


def apply_step1(data: ModelData, step1: RobustStep1) -> RobustStep1:
    """The new tumours' θ alone. Shares, and so the floor, grow as genes go missing."""
    floor = step1.floor / float(step1.level.sum())
    noise = Noise(shares(step1.level), floor, step1.sigma, step1.sigma0, step1.spread, step1.anchor)
    cohort = LoggedTumors(data, floor)
    return solve_tumors(cohort, shares(step1.m), cohort.even_amounts(), noise)
