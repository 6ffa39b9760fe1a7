"""What the checks found in a table of profiles."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from isopure_pm.data.names import count, listing
from isopure_pm.errors import InputError

logger = logging.getLogger(__name__)
NO_PROFILE = "no profile"
OVERRIDE = "--ignore-checks overrides this."


@dataclass(frozen=True)
class Screening:
    """The samples that failed a check, and the failed checks that bear on the whole result."""

    failed: dict[str, str] = field(default_factory=dict)
    """The reason, by sample."""
    doubts: dict[str, str] = field(default_factory=dict)
    """A sentence, by check."""
    ignored: bool = False
    """Whether the user asked for numbers all the same."""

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

    def with_failed(self, failed: Mapping[str, str]) -> "Screening":
        """A sample keeps its first reason, unless the new one is that nothing can score it."""
        new = {name: why for name, why in failed.items() if name not in self.failed or why == NO_PROFILE}
        return replace(self, failed=self.failed | new)

    def joined(self, other: "Screening", prefix: str = "") -> "Screening":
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
