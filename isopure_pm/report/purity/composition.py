"""What each tumour is made of, by compartment and by cell type, and how sure that is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator

from isopure_pm.arrays import evenly_spaced
from isopure_pm.errors import InputError
from isopure_pm.inference.tissue.intervals import compartment_intervals
from isopure_pm.purify.state import FitState
from isopure_pm.report.colours import colours_of
from isopure_pm.report.names import cell_type_labels
from isopure_pm.report.purity.samples import (
    MOST_DRAWN,
    averaged,
    compartment_weights,
    draw_band,
    fill_steps,
    in_order,
    normal_weights,
    sample_axes,
    sample_table,
)
from isopure_pm.report.style import PANEL, legend, new_figure, short_labels

_USUAL_LEVEL = 0.9
_MOST_PANELS, _ACROSS = 12, 3
# Greys and browns, which no cell type has.
_OF_NORMALS = ("#3d4349", "#d9c7a7", "#7d868f", "#8c6d46", "#e9ecef", "#b39b77")
_MOST_ROWS, _LEAST_SHARE = 40, 1e-4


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

    def by_sample(self, samples: pd.Index) -> pd.DataFrame:
        """As text, "0.12 (0.05–0.20)", which sorts by its share."""
        share, lower, upper = (
            end.loc[samples].map("{:.2f}".format) for end in (self.share, self.lower, self.upper)
        )
        return (share if self.level is None else share + " (" + lower + "–" + upper + ")").rename_axis(
            "Sample"
        )

    def summary(self) -> pd.DataFrame:
        """How each compartment runs over the cohort."""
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
    colour_of = colours_of(["cancer", "normal tissue", "other tissue", *compartments.index])
    layers = [(shares.iloc[:, fit.data.components.cancer], "cancer", colour_of["cancer"])]
    if len(compartments):
        # Beside compartments, the normals are one tissue.
        coloured = _largest(compartments)
        colours = [colour_of[name] for name in coloured.index]
    else:
        coloured = normals[: len(_OF_NORMALS)]
        colours = list(_OF_NORMALS) if len(normals) > 1 else [colour_of["normal tissue"]]
    for (name, label), colour in zip(coloured["label"].items(), colours, strict=False):
        layers.append((shares[name], label, colour))
    if len(rest := compartments.index.difference(coloured.index)):
        layers.append((shares[rest].sum(axis=1), "other compartments", "black"))
    if fit.data.components.has_other:
        other = shares.iloc[:, fit.data.components.other.start]
        layers.append((other, "other tissue", colour_of["other tissue"]))
    if len(rest := normals.index.difference(coloured.index)):
        label = f"{len(rest):,} other normals" if len(rest) > 1 else normals["label"].iloc[-1]
        label = "normal tissue" if len(compartments) else label
        layers.append((shares[rest].sum(axis=1), label, colour_of["normal tissue"]))

    figure, axes, named = sample_axes(table, "Share of RNA", 3.2)
    drawn, edges = averaged(pd.DataFrame(np.column_stack([layer for layer, _, _ in layers])))
    start, handles = np.zeros(len(drawn)), []
    for layer, (_, _, colour) in zip(drawn.to_numpy().T, layers, strict=True):
        if named:
            handles.append(axes.barh(table["place"], layer, left=start, color=colour))
        else:
            handles.append(fill_steps(axes, edges, start, start + layer, color=colour))
        start = start + layer
    legend(figure, handles, [label for _, label, _ in layers])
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
    rows, columns = -(-len(shown) // _ACROSS), min(len(shown), _ACROSS)
    figure, axes = new_figure(PANEL, 0.4 + 1.5 * rows, rows, columns, sharey=True, squeeze=False)
    titles = pd.Series(short_labels(found.share, "comp.", 15), found.share.columns)
    places = np.arange(1, len(found.share) + 1)
    for panel, (name, colour) in zip(axes.flat, colours_of(shown.index).items(), strict=False):
        order = found.share[name].sort_values(kind="stable").index
        if found.level is not None:
            ends = pd.concat([found.lower[name], found.upper[name]], axis=1).loc[order]
            draw_band(panel, ends, color=colour, alpha=0.3)
        panel.plot(
            places, found.share.loc[order, name], "o", color=colour, ms=np.clip(50 / len(order), 1.2, 4)
        )
        panel.set_title(titles[name], fontsize=9, y=1)
        panel.set(xlim=(0.5, len(order) + 0.5), xticks=[])
    for panel in axes.flat[len(shown) :]:
        panel.set_visible(False)
    axes[0, 0].set_ylim(bottom=0)
    figure.supylabel("Share of RNA", fontsize=10)
    figure.supxlabel("Tumours, in order of each share", fontsize=10)
    return figure


def _largest(compartments: pd.DataFrame) -> pd.DataFrame:
    return compartments.nlargest(_MOST_PANELS, "mean").sort_values("place")


def cell_type_summary(fit: FitState) -> pd.DataFrame | None:
    """How each cell type runs over the cohort."""
    shares, ends, division = fit.cell_types, fit.cell_type_intervals, fit.division
    if shares is None or ends is None or division is None:
        return None
    parents = np.array([*fit.data.compartments, "normal tissue"], object)[division["parent_of"].values]
    part_of = pd.Series(parents, shares.columns[division["reported_in"].values]).groupby(level=0).first()
    table = pd.DataFrame(
        {
            "Median share": shares.median(),
            "Median lower end": ends["lower"].median(),
            "Median upper end": ends["upper"].median(),
            "Largest share": shares.max(),
        }
    )
    table.insert(0, "Part of", part_of.reindex(table.index, fill_value="cancer"))
    return table.set_axis(cell_type_labels(table.index))[1:].round(3).rename_axis("Cell type")


def plot_cell_types(fit: FitState) -> Figure:
    """A row for each cell type: a dot for each tumour's share, over the median tumour's 90% interval.

    Args:
        fit: a `Fit` that has cell types.

    Returns:
        A matplotlib figure.

    Examples:
        >>> cohort = iso.simulate(6, 4, 600, infiltrate=True)
        >>> plot_cell_types(iso.fit(cohort.tumors, cohort.normals)).savefig("cell_types.png")
    """
    fit = fit.passing()
    shares, ends = fit.cell_types, fit.cell_type_intervals
    if shares is None or ends is None:
        raise InputError("This fit has no cell types. They need --model tissue, and gene IDs that we know.")
    means = shares.mean()[1:]
    shown = means.index[means.index.isin(means[means > 0].nlargest(_MOST_ROWS).index)]
    figure, axes = new_figure(PANEL, 0.6 + 0.28 * len(shown))
    places, colours = np.arange(len(shown)), list(colours_of(shown).values())
    lower, upper = (ends[end][shown].median().clip(lower=_LEAST_SHARE) for end in ("lower", "upper"))
    axes.barh(places + 0.22, upper - lower, 0.36, lower, color=colours)
    # Evenly over each type's order, so that a large cohort keeps its extremes.
    rows = evenly_spaced(np.arange(len(shares)), MOST_DRAWN)
    dots = np.sort(shares[shown].to_numpy(), axis=0)[rows].clip(_LEAST_SHARE)
    heights = places - 0.17 + (len(shares) > 1) * np.random.default_rng(0).uniform(-0.15, 0.15, dots.shape)
    size = np.clip(30 / np.sqrt(len(rows)), 1.3, 4)
    axes.plot(dots.ravel(), heights.ravel(), "o", color="#1d2329", ms=size, mew=0, alpha=0.7, clip_on=False)
    axes.set_yticks(places, short_labels(cell_type_labels(shown), "type", 22))
    axes.set(xscale="log", xlim=(_LEAST_SHARE, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Share of RNA")
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{'≤ ' * int(share <= _LEAST_SHARE)}{100 * share:g}%")
    )
    axes.xaxis.set_minor_locator(NullLocator())
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#e4e7ea")
    axes.set_axisbelow(True)
    keys = [Line2D([], [], marker="o", color="#1d2329", ms=3, ls="none"), Patch(fill=False)]
    legend(figure, keys, ["Tumour", "The median tumour's 90% interval"])
    return figure
