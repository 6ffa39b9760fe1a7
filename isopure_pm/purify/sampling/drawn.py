"""What every method hands back."""

from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from isopure_pm.qc.verdicts import Check


@dataclass(frozen=True)
class Drawn:
    variables: xr.Dataset
    """`theta` and whatever else was drawn, each beginning with the dims chain and draw."""
    columns: xr.Dataset
    """For purity.tsv: `common_sd`, `own_sd`, and any diagnostics of each sample."""
    description: str
    checks: list[Check] = field(default_factory=list)
    diagnostics: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    stats: xr.Dataset | None = None
    log_likelihood: xr.Dataset | None = None
    free: tuple[str, ...] = ()
    """The model's own unknowns among `variables`."""
    allowances: dict[str, str] = field(default_factory=dict)
