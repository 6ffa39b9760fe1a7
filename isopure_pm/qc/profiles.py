"""Checks of the profiles that signatures learn from and score, whose level matters, unlike a tumour's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.errors import InputError
from isopure_pm.qc import limits
from isopure_pm.qc.provenance import carried_checks, model_of
from isopure_pm.qc.verdicts import OTHER_DEPTH, OTHER_RANGE, OTHER_UNIT, OVERRIDE, SHUFFLED, Screening

_MOST_GENES, _LEAST_SHARE = 2000, 1e-3


@dataclass(frozen=True)
class ProfileQCReference:
    """Medians throughout, so that junk in the cohort itself does not widen the limits."""

    typical: pd.Series
    """The median profile, on an even selection of its expressed genes."""
    correlation: float = 0.0
    """The median sample's Spearman correlation with it."""
    log_range: float = 0.0
    """The median sample's range of log values, over the typical profile's."""
    depth_limit: float = 0.0
    """The largest accepted factor between a sample's values and the typical ones."""

    @classmethod
    def of(cls, profiles: pd.DataFrame) -> "ProfileQCReference":
        """Measure a cohort (genes × samples, linear)."""
        values = profiles.to_numpy(dtype=float)
        totals = values.sum(axis=0)
        values, totals = values[:, totals > 0], totals[totals > 0]
        if not values.size:
            return cls(pd.Series(dtype=float))
        typical = pd.Series(np.median(values / totals, axis=1) * np.median(totals), profiles.index)
        typical = typical[(typical > 0) & ~typical.index.duplicated(keep=False)].sort_index()
        qc_reference = cls(typical.iloc[:: len(typical) // _MOST_GENES + 1])
        if (figures := qc_reference._measure(profiles)) is None:
            return qc_reference
        correlation, log_range, depth = np.nan_to_num(np.median(figures, axis=1), posinf=0).tolist()
        # Three median deviations are about two standard deviations.
        limit = limits.PROFILE_DEPTH_FOLD * float(np.exp(3 * depth))
        return replace(qc_reference, correlation=correlation, log_range=log_range, depth_limit=limit)

    def reasons(self, profiles: pd.DataFrame) -> dict[str, str]:
        """The reason, for each sample that cannot be of this cohort's kind."""
        if (figures := self._measure(profiles)) is None:
            return {}
        correlation, log_range, depth = figures
        structured = self.correlation >= limits.LEAST_STRUCTURE
        findings = {
            SHUFFLED: structured
            & (correlation < limits.least_correlation(self.correlation, len(self.typical))),
            OTHER_RANGE: (structured and self.log_range > 0)
            & (
                (log_range < limits.PROFILE_LOG_RANGE[0] * self.log_range)
                | (log_range > limits.PROFILE_LOG_RANGE[1] * self.log_range)
            ),
            OTHER_DEPTH: np.exp(depth) > self.depth_limit,
        }
        reasons = np.select(list(findings.values()), list(findings), "")
        reasons = np.where((reasons == "") & self._in_other_unit(profiles), OTHER_UNIT, reasons)
        return {str(sample): str(why) for sample, why in zip(profiles.columns, reasons, strict=True) if why}

    def _in_other_unit(self, profiles: pd.DataFrame) -> Bools:
        """By the bias toward long genes, as TPM and counts can have one total."""
        shared = profiles[profiles.index.isin(self.typical.index)]
        typical = self.typical[shared.index].to_numpy()[:, None]
        values = np.hstack([typical, np.nan_to_num(shared.to_numpy(dtype=float))])
        bias = shipped_atlas().length_bias(np.log(np.maximum(values, _LEAST_SHARE * typical)), shared.index)
        gap = np.abs(bias[1:] - bias[0])
        as_a_table = len(gap) >= limits.FEWEST_TO_COMPARE and np.median(gap) > limits.TABLE_LENGTH_BIAS
        return gap > (limits.TABLE_LENGTH_BIAS / 2 if as_a_table else limits.LENGTH_BIAS[0])

    def _measure(self, profiles: pd.DataFrame) -> Floats | None:
        """(correlation, range, |log depth|) × samples; None if too few genes are shared."""
        rows = np.flatnonzero(profiles.index.isin(self.typical.index))
        if rows.size < limits.FEWEST_GENES_TO_JUDGE or not profiles.shape[1]:
            return None
        values = np.nan_to_num(profiles.to_numpy(dtype=float)[rows]).clip(min=0)
        typical = self.typical[profiles.index[rows]].to_numpy()[:, None]
        ranks = pd.DataFrame(np.hstack([typical, values])).rank().to_numpy() - (rows.size + 1) / 2
        ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
        upper = typical[:, 0] >= np.median(typical)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_range = _log_range(values[upper]) / _log_range(typical[upper])
            depth = np.abs(np.log(np.median(values[upper] / typical[upper], axis=0)))
        return np.array([ranks[:, 0] @ ranks[:, 1:], np.where(np.isnan(log_range), np.inf, log_range), depth])


def _log_range(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.5, 0.98], axis=0)
    return np.log(high / low)


def screen_cohort(profiles: pd.DataFrame, *, ignore: bool = False) -> Screening:
    """The checks that a cohort's table carries, and the samples that are unlike the rest of it."""
    return carried_checks(profiles, ignore=ignore).with_failed(
        ProfileQCReference.of(profiles).reasons(profiles)
    )


@dataclass(frozen=True)
class TrainingRecord:
    """The kind of profile that a signature learnt from. It says nothing of any one patient."""

    model: str | None
    """The model that had purified them; None for a table that came from no fit."""
    qc_reference: ProfileQCReference
    failed_checks: list[str]
    checks_ignored: bool

    @classmethod
    def of(cls, profiles: pd.DataFrame, screening: Screening) -> "TrainingRecord":
        return cls(
            model_of(profiles), ProfileQCReference.of(profiles), list(screening.doubts), screening.ignored
        )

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
        return {
            "kind": "as given" if self.model is None else "purified",
            "model": self.model,
            "likeness": vars(self.qc_reference) | {"typical": self.qc_reference.typical.to_dict()},
            "failed_checks": self.failed_checks,
            "checks_ignored": self.checks_ignored,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "TrainingRecord":
        stored = record["likeness"]
        figures = [float(stored[name]) for name in ("correlation", "log_range", "depth_limit")]
        typical = pd.Series(stored["typical"], dtype=float)
        if not (np.isfinite(figures).all() and (typical > 0).all()):
            raise ValueError("a number is missing or infinite")
        qc_reference = ProfileQCReference(typical, *figures)
        return cls(
            record["model"], qc_reference, list(record["failed_checks"]), bool(record["checks_ignored"])
        )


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
