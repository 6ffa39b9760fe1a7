"""The tuned solver of the robust model, which `isopure_pm.model.robust` declares."""

from isopure_pm.inference.robust.solution import RobustStep1, RobustStep2
from isopure_pm.inference.robust.step1 import apply_step1, solve_step1
from isopure_pm.inference.robust.step2 import apply, solve_step2

__all__ = ["apply", "apply_step1", "solve_step1", "solve_step2", "step1_type", "step2_type"]

step1_type, step2_type = RobustStep1, RobustStep2
