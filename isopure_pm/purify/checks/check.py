"""The result of one check."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

from isopure_pm.data.names import listing
from isopure_pm.errors import worded

logger = logging.getLogger(__name__)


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
