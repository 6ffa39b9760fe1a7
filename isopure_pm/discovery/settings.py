"""What a run is told, apart from its matrices and its grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from isopure_pm.data.samples.labels import Classes
from isopure_pm.errors import InputError

SEED = 150112
Values = Literal["auto", "counts", "other"]


@dataclass(frozen=True)
class DiscoverySettings:
    """The keywords of `discover` that name the sample table's columns and shape the experiment.

    docs/discovery.md explains each, under its option's name.

    Examples:
        >>> DiscoverySettings("status", covariates="sex").adjusted_for
        ['sex']
    """

    label: str
    positive: Classes = None
    negative: Classes = None
    covariates: Sequence[str] = ()
    quality: str | None = None
    batch: str = "auto"
    patient: str = "auto"
    validation_batches: Sequence[str] = ()
    validation_share: float = 0.25
    positive_controls: Sequence[str] = ()
    negative_controls: int | None = None
    """Shuffles of each label. The default is one, or none when the run itself is shuffled."""
    control_splits: int = 25
    shuffle_labels: bool = False
    seed: int = SEED
    ignore_checks: bool = False
    """Use and score the samples that failed a check too. The result records it."""

    def __post_init__(self) -> None:
        for name in ("covariates", "validation_batches", "positive_controls"):
            given = getattr(self, name)
            object.__setattr__(
                self, name, (given,) if isinstance(given, str) else tuple(() if given is None else given)
            )
        if not 0 < self.validation_share < 1:
            raise InputError(f"The validation share must be between 0 and 1, not {self.validation_share}.")
        if self.seed < 0 or self.control_splits < 1 or self.shuffles < 0:
            raise InputError(
                "The seed and negative_controls must be 0 or more, and control_splits 1 or more."
            )

    @property
    def adjusted_for(self) -> list[str]:
        return [*self.covariates, *([] if self.quality is None else [self.quality])]

    @property
    def shuffles(self) -> int:
        return int(not self.shuffle_labels) if self.negative_controls is None else self.negative_controls
