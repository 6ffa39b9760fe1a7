"""What the report knows about each sample."""

import numpy as np
import pandas as pd

from isopure_pm.purify.checks import Check
from isopure_pm.purify.state import FitState
from isopure_pm.report.style import short_labels

MOST_LISTED = 1000
_FLAGS = {
    "told_from_normals": "like a normal",
    "purity_within_bounds": "at the bound",
    "cancer_lineage": "may be a compartment",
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
    table = fit.passing().purity_table
    flags: dict[str, list[str]] = {name: [] for name in table.index}
    for check in all_checks(fit):
        # Other checks name normals, and a normal may share its name with its patient's tumour.
        for name in flags.keys() & check.samples if check.name in _FLAGS else ():
            flags[name].append(_FLAGS[check.name])
    for name, organ in table.get("other_tissue", pd.Series()).items():
        flags[name] += [f"holds {organ}"] * bool(organ)
    for name, seen in table.get("cancer_seen", pd.Series()).items():
        flags[name] += ["cancer not seen"] * (not seen)
    return table.assign(
        label=short_labels(table.index, "sample"),
        given=~np.isnan(fit.data.known_purity),
        cells_given=~np.isnan(fit.data.known_cells),
        flags=[", ".join(words) for words in flags.values()],
        estimate=np.nan if fit.estimates is None else fit.estimates,
    )


def listed_samples(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that a page has room for, with each one's `place`: the flagged, then evenly over purity."""
    table = table.assign(place=np.arange(1, len(table) + 1))
    if len(table) <= MOST_LISTED:
        return table
    flagged = table[table["flags"] != ""][: MOST_LISTED // 2]
    rest = table.drop(flagged.index).sort_values("purity", kind="stable")
    evenly = np.linspace(0, len(rest) - 1, MOST_LISTED - len(flagged)).round().astype(int)
    return pd.concat([flagged, rest.iloc[evenly]]).sort_values("place")


def reference_purities(fit: FitState) -> pd.Series | None:
    """For a result of `apply`, the purities of the cohort that it was purified against."""
    if fit.applied_to is None:
        return None
    return pd.Series(fit.applied_to.data.components.purity(fit.applied_to.step1["theta"].values))


def normal_weights(fit: FitState) -> pd.DataFrame:
    """By normal, the most used first: its mean and largest share of a tumour."""
    return _weights(fit.passing().composition.iloc[:, fit.data.components.normals], "normal")


def compartment_weights(fit: FitState) -> pd.DataFrame:
    """The same by compartment, in the model's order."""
    shares = fit.passing().composition.iloc[:, fit.data.components.compartments]
    return _weights(shares, "compartment").sort_values("place")


def _weights(shares: pd.DataFrame, noun: str) -> pd.DataFrame:
    labels = short_labels(shares.columns, noun, 22)
    table = pd.DataFrame(
        {"place": range(1, len(labels) + 1), "label": labels, "mean": shares.mean(), "largest": shares.max()}
    )
    return table.sort_values("mean", ascending=False, kind="stable")
