"""Checks that every fit gets: each has a name, a verdict and a plain sentence."""

from isopure_pm.purify.checks.check import Check

__all__ = ["Check"]
