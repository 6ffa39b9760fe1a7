"""What screening finds, and the one place where a finding becomes a refusal."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from isopure_pm.arrays import Ints
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks import Check

_OVERRIDE = "Experts can override this with --ignore-checks."


@dataclass
class Findings:
    """Gathered while a run is screened, for its record."""

    note: Callable[[str], None]
    ignored: bool = False
    """Refuse nothing and leave nothing out: only record."""
    checks: list[Check] = field(default_factory=list)
    submitted: list[str] = field(default_factory=list)
    """Every tumour in the order given, once any has been set aside."""

    def passed(self, name: str, sentence: str) -> None:
        self.checks.append(Check(name, True, sentence))

    def refuse(self, name: str, sentence: str, samples: list[str] | None = None) -> None:
        """Stop the run or, if checks are ignored, record a failed check."""
        if not self.ignored:
            raise InputError(f"{sentence} {_OVERRIDE}")
        self.checks.append(Check(name, False, sentence, samples or []))

    def set_aside(self, data: ModelData, reasons: list[str]) -> ModelData:
        """The tumours that have no reason against them."""
        failed = {name: why for name, why in zip(data.samples, reasons, strict=True) if why}
        if not failed:
            self.passed("sound_samples", "Every sample looks like an expression profile of the same kind.")
            return data
        found = " ".join(
            f"{listing([name for name in failed if failed[name] == why])}: {why}."
            for why in dict.fromkeys(failed.values())
        )
        lead = "These samples fail the checks." if self.ignored else "These samples get no number."
        if len(failed) == len(reasons):
            lead = "No sample passes the checks."
            found += " Give tumours that were measured and processed alike, or fit each kind by itself."
        self.checks.append(Check("sound_samples", False, f"{lead} {found}", list(failed), failed))
        rows = self.kept(data, self.checks[-1])
        return data if rows is None else data.subset(rows)

    def kept(self, data: ModelData, check: Check) -> Ints | None:
        """The tumours that a check leaves their numbers, or None for all of them."""
        if self.ignored or not check.reasons:
            return None
        rows = np.flatnonzero(~data.samples.isin(list(check.reasons)))
        if not rows.size:
            self.refuse(check.name, check.sentence)
        self.submitted = self.submitted or list(data.samples)
        return rows
