"""The tuned solver of the tissue model, which `isopure_pm.model.tissue` declares."""

from isopure_pm.inference.tissue.step1 import TissueStep1, apply_step1, solve_step1
from isopure_pm.inference.tissue.step2 import TissueStep2, apply, apply_step2, solve_step2

step1_type, step2_type = TissueStep1, TissueStep2

__all__ = ["apply", "apply_step1", "apply_step2", "solve_step1", "solve_step2", "step1_type", "step2_type"]
