"""What the report knows about each sample, and axes that hold one tumour or ten thousand."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.ticker import MaxNLocator

from isopure_pm.arrays import Floats
from isopure_pm.purify.state import FitState
from isopure_pm.report.purity.checks import all_checks
from isopure_pm.report.style import PANEL, new_figure, short_labels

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
MOST_NAMED = 30
"""Up to this many samples get a named row each; more stand side by side, unnamed."""
MOST_DRAWN = 600
"""More would be thinner than a pixel, so neighbours are averaged."""
_GROUPS = 150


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


def in_order(table: pd.DataFrame, by: str = "purity") -> pd.DataFrame:
    return table.sort_values(by, kind="stable").assign(place=np.arange(1, len(table) + 1))


def averaged(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows of numbers as they are or, if too many, the means of neighbours; and the places between them."""
    size = len(table)
    groups = np.arange(size) if size <= MOST_DRAWN else np.arange(size) * _GROUPS // size
    return table.groupby(groups).mean(), np.r_[0, np.bincount(groups).cumsum()] + 0.5


def draw_band(axes: Any, ends: pd.DataFrame, **style: Any) -> None:
    """Intervals side by side, from their lower and upper ends in order."""
    means, edges = averaged(ends)
    lower, upper = means.to_numpy().T
    fill_steps(axes, edges, lower, upper, **style)


def fill_steps(axes: Any, edges: Floats, lower: Any, upper: Floats, **style: Any) -> StepPatch:
    """As `axes.stairs`, which takes longer to find its limits, a segment at a time, than a plot to draw."""
    axes.update_datalim([(edges[0], lower.min()), (edges[-1], upper.max())])
    return axes.add_artist(StepPatch(upper, edges, baseline=lower, fill=True, lw=0, **style))


def sample_axes(table: pd.DataFrame, measure: str, height: float = 2.8) -> tuple[Figure, Any, bool]:
    """Axes with the samples along one side and shares along the other, and whether samples are named rows."""
    named, span = len(table) <= MOST_NAMED, (0.5, len(table) + 0.5)
    figure, axes = new_figure(PANEL, 0.7 + 0.2 * len(table) if named else height)
    if named:
        axes.set_yticks(table["place"], table["label"])
        axes.set(xlim=(0, 1), ylim=span, xlabel=measure)
        axes.tick_params(axis="y", length=0)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.set(xlim=span, ylim=(0, 1), xlabel="Tumours, in order of purity", ylabel=measure)
    axes.set_axisbelow(True)
    return figure, axes, named
