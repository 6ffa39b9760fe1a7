"""`sample`: draws and intervals for a fit, and the checks of a sampled model."""

from isopure_pm.purify.sampling.run import sample, uncertainty_of

__all__ = ["sample", "uncertainty_of"]
