"""What `sample` found: the draws, the intervals, and a truthful account of how they were made."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.data.card import card
from isopure_pm.model.compat import TUMOR, to_arviz
from isopure_pm.progress import Progress, silent
from isopure_pm.qc.verdicts import Check, failed_sentences

RESAMPLED, APPROXIMATE, POSTERIOR = "resampled", "approximate posterior", "posterior"
_KIND_OF_METHOD = {"calibrated": RESAMPLED, "laplace": APPROXIMATE, "nuts": POSTERIOR}
RESTATED = "restated"
"""The attribute of the posterior group that names the variables which only repeat the others."""
_FACTS = "isopure_pm"
"""The attribute of the posterior group that carries everything but the arrays, as JSON."""


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty:
    """A fit's `uncertainty`: the draws, their intervals, and how they were made.

    Until the fit is sampled, it keeps 200 draws of `purity` and none of `composition`.

    Examples:
        >>> fit.with_posterior(fit.sample(draws=50)).uncertainty.purity_draws.shape
        (50, 12)
    """

    groups: dict[str, xr.Dataset]
    """ArviZ's groups. "posterior" has `purity` (chain, draw, tumor) and `composition`; "intervals" has a
    value a sample for each of `table`'s numeric columns; there may be "sample_stats" and "log_likelihood"."""
    method: str
    """ "calibrated", "laplace" or "nuts"."""
    level: float
    description: str
    """How the draws were made and what is held fixed, in sentences fit for a methods section."""
    checks: list[Check]
    settings: dict[str, Any]
    diagnostics: dict[str, float]
    seconds: float
    fit_checksum: str
    """Ties the draws to the fit that they were made for."""
    allowances: dict[str, str] = field(default_factory=dict)
    """The systematic errors that were set, not measured: a sentence for each, by name."""
    kind: str = RESAMPLED
    """What the draws are: "resampled", "approximate posterior" or "posterior"."""

    @property
    def table(self) -> pd.DataFrame:
        """The intervals' columns of purity.tsv."""
        intervals = self.groups["intervals"]
        samples = pd.Index(intervals[TUMOR].values.tolist(), name="sample")
        table = pd.DataFrame({name: values.values for name, values in intervals.items()}, samples)
        return table.assign(interval_level=self.level, interval_method=self.method)

    @property
    def purity_draws(self) -> pd.DataFrame:
        """Draws × samples, the chains one after another."""
        purity = self.groups["posterior"]["purity"].values
        return pd.DataFrame(np.concatenate(purity), columns=self.table.index)

    @property
    def facts(self) -> dict[str, Any]:
        """Everything but the arrays, as run.json holds it."""
        facts = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "groups"}
        return facts | {"checks": [asdict(check) for check in self.checks]}

    @classmethod
    def from_facts(cls, groups: dict[str, xr.Dataset], facts: dict[str, Any]) -> Uncertainty:
        checks: Any = [Check(**check) for check in facts["checks"]]
        # Earlier files have the kind among the settings, or leave it to the method.
        kind: Any = facts["settings"].get("kind", _KIND_OF_METHOD[facts["method"]])
        return cls(groups, **{"kind": kind} | facts | {"checks": checks})

    def annotated_groups(self) -> dict[str, xr.Dataset]:
        """Each variable says what kind of draws it holds too, since it may be taken out of its group."""
        kind, posterior = {"kind": self.kind}, self.groups["posterior"]
        posterior = posterior.assign({name: values.assign_attrs(kind) for name, values in posterior.items()})
        told = {"method": self.method, "description": self.description, _FACTS: json.dumps(self.facts)}
        if self.allowances:
            told["allowances"] = "\n".join(f"{name}: {words}" for name, words in self.allowances.items())
        return self.groups | {"posterior": posterior.assign_attrs(kind | told)}

    def to_arviz(self) -> Any:
        return to_arviz(self.annotated_groups())

    @classmethod
    def from_arviz(cls, groups: dict[str, xr.Dataset]) -> Uncertainty | None:
        """From the groups of what `to_arviz` gave; None for any others."""
        if "intervals" not in groups or _FACTS not in groups.get("posterior", xr.Dataset()).attrs:
            return None
        drawn = groups["posterior"].copy()
        groups["posterior"] = drawn.drop_vars(drawn.attrs.pop(RESTATED, "").split(), errors="ignore")
        return cls.from_facts(groups, json.loads(drawn.attrs[_FACTS]))

    def _repr_html_(self) -> str:
        columns = [name for name in ("lower", "median", "upper", "r_hat", "ess_bulk") if name in self.table]
        return card(repr(self), self.description, *failed_sentences(self.checks), table=self.table[columns])

    def __repr__(self) -> str:
        table = self.table
        width = (table["upper"] - table["lower"]).mean()
        return f"Uncertainty({self.method}: {100 * self.level:g}% intervals of mean width {width:.3f})"


@dataclass(eq=False, repr=False)
class DefaultIntervals:
    """A fit's own intervals. They are measured when first wanted, since that can take seconds."""

    measure: Callable[[Any, Progress], Uncertainty | None] | None
    found: Uncertainty | None = None

    def of(self, fit: Any, progress: Progress = silent) -> Uncertainty | None:
        if (measure := self.measure) is not None:
            self.found, self.measure = measure(fit, progress), None
        return self.found
