"""What each tumour is made of, and how sure that is."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from isopure_pm.errors import InputError
from isopure_pm.inference.tissue.intervals import compartment_intervals
from isopure_pm.purify.state import FitState
from isopure_pm.report.purity.sample_axes import WIDTH, averaged, draw_band, in_order, sample_axes
from isopure_pm.report.purity.samples import compartment_weights, normal_weights, sample_table
from isopure_pm.report.style import PALETTE, new_figure

_USUAL_LEVEL = 0.9
_MOST_COLOURED, _MOST_PANELS, _ACROSS = 6, 12, 6
_HOST_COLOURS = (PALETTE[4], PALETTE[2], PALETTE[3], PALETTE[5], PALETTE[1], PALETTE[7])
_MORE_COLOURS = ("#332288", "#882255", "#999933", "#44AA99", "#000000", "#8c6d31")
_GREY, _DARK_GREY = "#c3c9ce", "#5b6670"


@dataclass(frozen=True)
class Compartments:
    """Tables of samples × compartments. Where the model gives no interval, its ends are missing."""

    share: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    level: float | None

    @classmethod
    def of(cls, fit: FitState) -> "Compartments":
        columns = fit.data.components.compartments
        share = fit.passing().composition.iloc[:, columns]
        if "term_covariance" not in fit.step1 or share.empty:
            return cls(share, share * np.nan, share * np.nan, None)
        level = _USUAL_LEVEL if fit.uncertainty is None else fit.uncertainty.level
        # Under `apply`, the shares shown are of all the reference's genes.
        fitted = np.maximum(fit.step1["theta"].values[:, columns], 1e-300)
        lower, upper = (share * (end / fitted) for end in compartment_intervals(fit.data, fit.step1, level))
        return cls(share, lower, upper.clip(upper=1), level)

    def summary(self) -> pd.DataFrame:
        """A row a compartment: its one tumour's share, or how it runs over the cohort."""
        if len(self.share) == 1:
            columns = {"Share": self.share.iloc[0], "Lower": self.lower.iloc[0], "Upper": self.upper.iloc[0]}
        else:
            columns = {
                "Median share": self.share.median(),
                "Largest share": self.share.max(),
                "Median width of an interval": (self.upper - self.lower).median(),
            }
        return pd.DataFrame(columns).dropna(axis=1, how="all").round(3).rename_axis("Compartment")


def plot_composition(fit: FitState) -> Figure:
    """Each sample as cancer, any compartments, and normals. The least used of these share one colour.

    Args:
        fit: a `Fit`.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_composition(fit).savefig("composition.png")
    """
    table, compartments, normals = in_order(sample_table(fit)), compartment_weights(fit), normal_weights(fit)
    shares = fit.composition.loc[table.index]
    # Beside compartments, the normals are one tissue.
    coloured = _largest(compartments) if len(compartments) else normals[:_MOST_COLOURED]
    layers = [(shares.iloc[:, fit.data.components.cancer], "Cancer", PALETTE[0])]
    layers += [(shares[name], coloured.at[name, "label"], colour) for name, colour in _colours(coloured)]
    if len(rest := compartments.index.difference(coloured.index)):
        layers.append((shares[rest].sum(axis=1), "Other compartments", PALETTE[6]))
    if fit.data.components.has_other:
        layers.append((shares.iloc[:, fit.data.components.other.start], "Other tissue", _DARK_GREY))
    if len(rest := normals.index.difference(coloured.index)):
        label = f"{len(rest):,} other normals" if len(rest) > 1 else normals["label"].iloc[-1]
        layers.append((shares[rest].sum(axis=1), "Normal tissue" if len(compartments) else label, _GREY))

    figure, axes, named = sample_axes(table, "Share of the RNA", 3.8)
    drawn, edges = averaged(pd.DataFrame(np.column_stack([layer for layer, _, _ in layers])))
    start, handles = np.zeros(len(drawn)), []
    for layer, (_, _, colour) in zip(drawn.to_numpy().T, layers, strict=True):
        if named:
            handles.append(axes.barh(table["place"], layer, left=start, color=colour))
        else:
            handles.append(axes.stairs(start + layer, edges, baseline=start, fill=True, color=colour, lw=0))
        start = start + layer
    labels = [label for _, label, _ in layers]
    columns = len(labels) if sum(map(len, labels)) < 70 else 4
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    return figure


def plot_compartments(fit: FitState) -> Figure:
    """A panel for each compartment: the tumours in order of their share of it, with its interval.

    Args:
        fit: a `Fit` that has compartments.

    Returns:
        A matplotlib figure.

    Examples:
        >>> cohort = iso.simulate(6, 4, 600, infiltrate=True)
        >>> plot_compartments(iso.fit(cohort.tumors, cohort.normals)).savefig("compartments.png")
    """
    found, shown = Compartments.of(fit), _largest(compartment_weights(fit))
    if shown.empty:
        raise InputError("This fit has no compartments. They need --model tissue, and gene IDs that we know.")
    rows = -(-len(shown) // _ACROSS)
    figure, axes = new_figure(WIDTH, 0.5 + 2 * rows, rows, -(-len(shown) // rows), sharey=True, squeeze=False)
    places = np.arange(1, len(found.share) + 1)
    for panel, (name, colour) in zip(axes.flat, _colours(shown), strict=False):
        order = found.share[name].sort_values(kind="stable").index
        if found.level is not None:
            ends = pd.concat([found.lower[name], found.upper[name]], axis=1).loc[order]
            draw_band(panel, ends, color=colour, alpha=0.3)
        panel.plot(
            places, found.share.loc[order, name], "o", color=colour, ms=np.clip(60 / len(order), 1.5, 5)
        )
        panel.set_title(shown.at[name, "label"], fontsize=10)
        panel.set_xlim(0.5, len(order) + 0.5)
        panel.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
    for panel in axes.flat[len(shown) :]:
        panel.set_visible(False)
    axes[0, 0].set(ylim=(0, None), ylabel="Share of the RNA")
    figure.supxlabel("Tumours, in order of each share", fontsize=10)
    return figure


def _largest(compartments: pd.DataFrame) -> pd.DataFrame:
    return compartments.nlargest(_MOST_PANELS, "mean").sort_values("place")


def _colours(weights: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(weights.index, cycle(_HOST_COLOURS + _MORE_COLOURS)))
