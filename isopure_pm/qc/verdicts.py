"""A `Check` is the one kind of verdict. A run gathers them in a `Checklist`; a `Screening` sums them up."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools
from isopure_pm.data.names import count, listing
from isopure_pm.errors import InputError, worded

logger = logging.getLogger(__name__)

OVERRIDE = "Experts can override this with --ignore-checks."

# Why a sample gets no number.
CONSTANT = "nearly the same value for every gene"
SHUFFLED = "unlike the typical profile, as if its genes were shuffled"
OTHER_RANGE = "another range of values, as logs, roots or a failed assay have"
OTHER_UNIT = "another unit, as counts are beside TPM"
OTHER_DEPTH = "values in another unit, or of a far different depth"
OTHER_PLATFORM = "even its housekeeping genes differ, as on another platform"
NO_PROFILE = "no profile"


@dataclass(frozen=True)
class Check:
    """One verdict on a fit.

    Args:
        name: as docs/checks.md lists it.
        passed: False where the result needs attention.
        sentence: the finding and any remedy, in plain words.
        samples: the samples that the sentence is about, all of them.
        reasons: why, for each tumour that fails so badly as to get no number.

    Examples:
        >>> fit.checks["converged"].passed, fit.checks["enough_tumors"].passed
        (True, False)
    """

    name: str
    passed: bool
    sentence: str
    samples: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentence", worded(self.sentence))

    @property
    def of_tumors(self) -> bool:
        """Whether `samples` are tumours. A normal may share its name with its patient's tumour."""
        return self.name not in ("clean_panel", "sound_normals")

    @property
    def verdict(self) -> str:
        """Padded, so that a list of checks lines up."""
        return "ok     " if self.passed else "WARNING"


def failed_sentences(checks: Iterable[Check]) -> list[str]:
    return [f"Failed check {check.name}: {check.sentence}" for check in checks if not check.passed]


def about_samples(name: str, flagged: Iterable[str], *, quiet: str, fired: str, reason: str = "") -> Check:
    """A check that passes when no sample is flagged; `fired` has {} where their names go.

    With a `reason`, the flagged tumours get no number.
    """
    samples = list(flagged)
    sentence = fired.replace("{}", listing(samples)) if samples else quiet
    return Check(name, not samples, sentence, samples, dict.fromkeys(samples, reason) if reason else {})


def warn_of_failed(checks: Iterable[Check]) -> None:
    for check in checks:
        if not check.passed:
            logger.warning("%s", check.sentence, extra={"check": check.name})


@dataclass
class Checklist:
    """The checks of one run, and the one place where a failed check becomes a refusal."""

    ignored: bool = False
    """Refuse nothing and leave nothing out: only record."""
    by_name: dict[str, Check] = field(default_factory=dict)
    """A check that is made again, on more tumours, takes the place of the first."""

    def add(self, *checks: Check) -> None:
        self.by_name |= {check.name: check for check in checks}

    def passed(self, name: str, sentence: str) -> None:
        self.add(Check(name, True, sentence))

    def refuse(self, name: str, sentence: str, samples: Iterable[str] = ()) -> None:
        """Stop the run or, if checks are ignored, record a failed check."""
        if not self.ignored:
            raise InputError(f"{sentence} {OVERRIDE}")
        self.add(Check(name, False, sentence, list(samples)))

    def withhold(self, check: Check, samples: pd.Index) -> Bools:
        """Record a check, and tell which of the samples keep their numbers. It refuses if none does."""
        self.add(check)
        kept = np.asarray(self.ignored | ~samples.isin(list(check.reasons)))
        if not kept.any():
            self.refuse(check.name, check.sentence)
        return kept


@dataclass(frozen=True)
class Screening:
    """The samples that failed a check, and the failed checks that bear on the whole result."""

    failed: dict[str, str] = field(default_factory=dict)
    """The reason, by sample."""
    doubts: dict[str, str] = field(default_factory=dict)
    """A sentence, by check."""
    ignored: bool = False
    """Whether the user asked for numbers all the same."""

    @classmethod
    def of(cls, checks: Iterable[Check], *, ignored: bool = False) -> Screening:
        """A sample keeps its first reason. A check with no reasons withholds nobody, and is a doubt."""
        found = cls(ignored=ignored)
        for check in checks:
            if not (check.passed or check.reasons):
                found.doubts[check.name] = check.sentence
            found = found.with_failed(check.reasons)
        return found

    @property
    def withheld(self) -> dict[str, str]:
        """The failed samples that get no number."""
        return {name: why for name, why in self.failed.items() if not self.ignored or why == NO_PROFILE}

    def passing(self, profiles: pd.DataFrame) -> pd.DataFrame:
        withheld = profiles.columns.isin(list(self.withheld))
        return profiles.loc[:, ~withheld] if withheld.any() else profiles

    def require_any(self, samples: pd.Index) -> None:
        """Refuse a table in which no sample gets a number."""
        if samples.isin(list(self.withheld)).all():
            raise InputError(f"No sample passes the checks. {' '.join(self.sentences())} {OVERRIDE}")

    def with_failed(self, failed: Mapping[str, str]) -> Screening:
        """A sample keeps its first reason, unless the new one is that nothing can score it."""
        new = {name: why for name, why in failed.items() if name not in self.failed or why == NO_PROFILE}
        return replace(self, failed=self.failed | new)

    def joined(self, other: Screening, prefix: str = "") -> Screening:
        doubts = {f"{prefix}{name}": sentence for name, sentence in other.doubts.items()}
        return replace(self.with_failed(other.failed), doubts=self.doubts | doubts)

    def annotate(self, table: pd.DataFrame, *, by_sample: bool = True) -> pd.DataFrame:
        """A table with the columns `reason`, `failed_checks` and `checks_ignored`, where they apply."""
        if by_sample and table.index.isin(list(self.failed)).any():
            table = table.assign(reason=[self.failed.get(sample) for sample in table.index])
        if self.doubts:
            table = table.assign(failed_checks=", ".join(self.doubts))
        return table.assign(checks_ignored=True) if self.ignored else table

    def table(self) -> pd.DataFrame:
        """As in checks.tsv."""
        rows = [(None, f"{name}: {sentence}", "noted") for name, sentence in self.doubts.items()]
        withheld = self.withheld
        samples = [(s, why, "withheld" if s in withheld else "ignored") for s, why in self.failed.items()]
        return pd.DataFrame([*rows, *samples], columns=["sample", "finding", "action"])

    def summary(self) -> dict[str, Any]:
        """As in summary.json."""
        return {"failed_checks": self.doubts, "failed_samples": self.failed, "ignore_checks": self.ignored}

    def sentences(self) -> list[str]:
        sentences = [f"Failed check {name}: {sentence}" for name, sentence in self.doubts.items()]
        withheld = self.withheld
        for why in dict.fromkeys(self.failed.values()):
            samples = [sample for sample, reason in self.failed.items() if reason == why]
            action = "No number for" if samples[0] in withheld else "Used in spite of the checks:"
            sentences.append(f"{action} {count(len(samples), 'sample')} ({listing(samples)}): {why}.")
        return [*sentences, *["Checks were ignored, as asked."] * self.ignored]

    def warn(self) -> None:
        for sentence in self.sentences():
            logger.warning("%s", sentence)


def with_verdicts(table: pd.DataFrame, checks: Sequence[Check], *, ignored: bool) -> pd.DataFrame:
    """As `Screening.annotate`, but each row's `failed_checks` are only those that bear on its tumour."""
    if reasons := Screening.of(checks).failed:
        table = table.assign(reason=[reasons.get(sample, "") for sample in table.index])
    if failed := [check for check in checks if not check.passed]:
        # One that names no tumour is about them all.
        named = [check.samples if check.samples and check.of_tumors else table.index for check in failed]
        bears = np.column_stack([table.index.isin(samples) for samples in named])
        names = np.array([check.name for check in failed])
        table = table.assign(failed_checks=[", ".join(names[row]) for row in bears])
    return table.assign(checks_ignored=True) if ignored else table
