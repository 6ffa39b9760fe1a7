"""Survival signatures, and comparisons between kinds of profile, on plain genes × samples tables."""

from importlib import import_module
from typing import Any

from isopure_pm.data.samples.outcomes import Outcomes, read_outcomes
from isopure_pm.prognosis.class_study import ClassComparison, compare_classes, read_label
from isopure_pm.prognosis.evaluation import Evaluation, evaluate, kaplan_meier
from isopure_pm.prognosis.pathology import Agreement, pathologist_agreement
from isopure_pm.prognosis.scoring import Scores, score_patients
from isopure_pm.prognosis.signature import Settings, Signature, train_signature
from isopure_pm.prognosis.subtraction import clarke
from isopure_pm.prognosis.survival_study import SurvivalComparison, compare_survival

__all__ = [
    "Agreement",
    "ClassComparison",
    "Evaluation",
    "Outcomes",
    "Scores",
    "Settings",
    "Signature",
    "SurvivalComparison",
    "clarke",
    "compare_classes",
    "compare_survival",
    "evaluate",
    "kaplan_meier",
    "load_signature",
    "pathologist_agreement",
    "read_label",
    "read_outcomes",
    "save_signature",
    "score_patients",
    "train_signature",
]

# These are built on this package, so they live above it, and are imported on first use.
_HOMES = {"load_signature": "storage.prognosis", "save_signature": "storage.prognosis"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"isopure_pm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
