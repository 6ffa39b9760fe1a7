"""Scoring models on data with known answers. docs/custom-models.md defines the figures."""

from isopure_pm.benchmarking.known import KnownCohort, read_known
from isopure_pm.benchmarking.scores import Answer, profile_scores, purity_scores, score, score_folder

__all__ = ["Answer", "KnownCohort", "profile_scores", "purity_scores", "read_known", "score", "score_folder"]
