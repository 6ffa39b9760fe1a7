"""Intervals by resampling, for the models whose posteriors are too narrow. See docs/methods.md."""

from isopure_pm.inference.calibrated.draws import draw

__all__ = ["draw"]
