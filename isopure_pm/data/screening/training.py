"""What a signature remembers of its training profiles, and holds new ones against."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.screening.findings import OVERRIDE, Screening
from isopure_pm.data.screening.likeness import Likeness
from isopure_pm.data.screening.provenance import carried_checks, model_of
from isopure_pm.errors import InputError


def screen_cohort(profiles: pd.DataFrame, *, ignore: bool = False) -> Screening:
    """The checks that a cohort's table carries, and the samples that are unlike the rest of it."""
    return carried_checks(profiles, ignore=ignore).with_failed(Likeness.of(profiles).strangers(profiles))


@dataclass(frozen=True)
class TrainingRecord:
    """The kind of profile that a signature learnt from. It says nothing of any one patient."""

    model: str | None
    """The model that had purified them; None for a table that came from no fit."""
    likeness: Likeness
    failed_checks: list[str]
    checks_ignored: bool

    @classmethod
    def of(cls, profiles: pd.DataFrame, screening: Screening) -> "TrainingRecord":
        return cls(model_of(profiles), Likeness.of(profiles), list(screening.doubts), screening.ignored)

    def admit(self, profiles: pd.DataFrame, *, ignore: bool) -> Screening:
        """Refuse another kind of profile; or else give the table's checks, with the doubts of training."""
        doubts = {
            f"training {name}": "The signature's training profiles failed it." for name in self.failed_checks
        }
        if self.checks_ignored:
            doubts["training ignore_checks"] = "The signature was trained with the checks ignored."
        kind = same_kind(self.model, profiles, ignore=ignore)
        return carried_checks(profiles, ignore=ignore).joined(kind).joined(Screening(doubts=doubts))

    def to_record(self) -> dict[str, Any]:
        likeness = vars(self.likeness) | {"typical": self.likeness.typical.to_dict()}
        return {"kind": "as given" if self.model is None else "purified", **vars(self), "likeness": likeness}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "TrainingRecord":
        stored = record["likeness"]
        limits = [float(stored[name]) for name in ("correlation", "log_range", "depth_limit")]
        typical = pd.Series(stored["typical"], dtype=float)
        if not (np.isfinite(limits).all() and (typical > 0).all()):
            raise ValueError("a number is missing or infinite")
        likeness = Likeness(typical, *limits)
        return cls(record["model"], likeness, list(record["failed_checks"]), bool(record["checks_ignored"]))


def same_kind(trained_on: str | None, profiles: pd.DataFrame, *, ignore: bool) -> Screening:
    """Refuse profiles of another model, or of none; if told to `ignore` that, it becomes a doubt."""
    if (model := model_of(profiles)) == trained_on:
        return Screening()
    finding = (
        f"The signature was trained on {describe_kind(trained_on)}, and these are {describe_kind(model)}."
    )
    if ignore:
        return Screening(doubts={"same_kind": finding})
    remedy = (
        "Give the tumours as they were measured."
        if trained_on is None
        else "Purify them with `isopure-pm apply` and the training fit, and give that result's folder."
    )
    raise InputError(f"{finding} {remedy} {OVERRIDE}")


def describe_kind(model: str | None) -> str:
    return "profiles that come from no fit" if model is None else f"profiles purified by the {model} model"
