"""The tuned solver of the published model, which `isopure_pm.model.isopure` declares."""

from isopure_pm.inference.published.solution import PublishedStep1, PublishedStep2
from isopure_pm.inference.published.step1 import apply_step1, solve_step1
from isopure_pm.inference.published.step2 import apply, solve_step2

__all__ = ["apply", "apply_step1", "solve_step1", "solve_step2", "step1_type", "step2_type"]

step1_type, step2_type = PublishedStep1, PublishedStep2
