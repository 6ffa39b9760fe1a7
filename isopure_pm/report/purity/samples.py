"""What the report knows about each sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.purify.checks import Check
from isopure_pm.purify.state import FitState
from isopure_pm.report.style import short_labels

_FEWEST_FOR_CORRELATION = 4
_FLAGS = {
    "told_from_normals": "like a normal",
    "purity_within_bounds": "at the bound",
    "samples_fit": "fits badly",
    "chains_agree": "chains disagree",
    "enough_draws": "few draws",
    "no_divergences": "divergences",
}


def all_checks(fit: FitState) -> list[Check]:
    """The fit's checks, then the sampler's."""
    return fit.record.checks + (fit.uncertainty.checks if fit.uncertainty else [])


def sample_table(fit: FitState) -> pd.DataFrame:
    """`purity_table`, with each sample's plot `label`, whether its purity was `given`, and its `flags`."""
    table = fit.purity_table
    flags: dict[str, list[str]] = {name: [] for name in table.index}
    for check in all_checks(fit):
        # Other checks name normals, and a normal may share its name with its patient's tumour.
        for name in check.samples if check.name in _FLAGS else ():
            flags[name].append(_FLAGS[check.name])
    return table.assign(
        label=short_labels(table.index, "sample"),
        given=~np.isnan(fit.data.known_purity),
        flags=[", ".join(words) for words in flags.values()],
        estimate=np.nan if fit.estimates is None else fit.estimates,
    )


def reference_purities(fit: FitState) -> pd.Series | None:
    """For a result of `apply`, the purities of the cohort that it was purified against."""
    if fit.applied_to is None:
        return None
    return pd.Series(fit.applied_to.data.components.purity(fit.applied_to.step1["theta"].values))


def normal_weights(fit: FitState) -> pd.DataFrame:
    """By normal, the most used first: its mean and largest share of a tumour."""
    return _weights(fit.composition.iloc[:, fit.data.components.normals], "normal")


def compartment_weights(fit: FitState) -> pd.DataFrame:
    """The same by compartment, in the model's order."""
    shares = fit.composition.iloc[:, fit.data.components.compartments]
    return _weights(shares, "compartment").sort_values("place")


def _weights(shares: pd.DataFrame, noun: str) -> pd.DataFrame:
    labels = short_labels(shares.columns, noun, 22)
    table = pd.DataFrame(
        {"place": range(1, len(labels) + 1), "label": labels, "mean": shares.mean(), "largest": shares.max()}
    )
    return table.sort_values("mean", ascending=False, kind="stable")


@dataclass(frozen=True)
class EstimateAgreement:
    """Purity against the user's estimates. A figure that these samples cannot give is None."""

    samples: int
    mean_difference: float
    mean_absolute_difference: float
    pearson: float | None
    spearman: float | None
    inside: int | None
    """How many of the estimates lie inside their sample's interval."""


def compared(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have an estimate. A purity that was given would only be compared with itself."""
    return table[table["estimate"].notna() & ~table["given"]]


def agreement(table: pd.DataFrame) -> EstimateAgreement | None:
    rows = compared(table)
    if rows.empty:
        return None
    ours, theirs = rows["purity"], rows["estimate"]
    correlated = len(rows) >= _FEWEST_FOR_CORRELATION and min(ours.std(), theirs.std()) > 1e-9
    return EstimateAgreement(
        len(rows),
        float((ours - theirs).mean()),
        float((ours - theirs).abs().mean()),
        float(ours.corr(theirs)) if correlated else None,
        float(ours.rank().corr(theirs.rank())) if correlated else None,
        int(theirs.between(rows["lower"], rows["upper"]).sum()) if "lower" in rows else None,
    )
