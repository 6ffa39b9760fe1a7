"""The cell types within the compartments, and how sure each is."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from isopure_pm.arrays import evenly_spaced
from isopure_pm.errors import InputError
from isopure_pm.purify.state import FitState
from isopure_pm.report.purity.sample_axes import MOST_DRAWN, WIDTH
from isopure_pm.report.style import INTERVAL_COLOUR, PALETTE, dot_size, new_figure, short_labels

_MOST_ROWS, _LEAST_SHARE = 40, 1e-4


def summary(fit: FitState) -> pd.DataFrame | None:
    """A row a type: its one tumour's share and interval, or the cohort's medians of them."""
    shares, ends, division = fit.cell_types, fit.cell_type_intervals, fit.division
    if shares is None or ends is None or division is None:
        return None
    parents = np.array([*fit.data.compartments, "normal tissue"], object)[division["parent_of"].values]
    part_of = pd.Series(parents, shares.columns[division["reported_in"].values]).groupby(level=0).first()
    numbers = {
        "share": shares.median(),
        "lower end": ends["lower"].median(),
        "upper end": ends["upper"].median(),
    }
    table = pd.DataFrame(numbers).rename(columns=str.capitalize if len(shares) == 1 else "Median {}".format)
    if len(shares) > 1:
        table["Largest share"] = shares.max()
    table.insert(0, "Part of", part_of.reindex(table.index, fill_value="cancer"))
    return table[1:].round(4).rename_axis("Cell type")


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
    figure, axes = new_figure(WIDTH, 1.2 + 0.3 * len(shown))
    places, many = np.arange(len(shown)), len(shares) > 1
    lower, upper = (ends[end][shown].median().clip(lower=_LEAST_SHARE) for end in ("lower", "upper"))
    label = "The median tumour's 90% interval" if many else "90% interval"
    axes.barh(places, upper - lower, 0.8, lower, color=INTERVAL_COLOUR, label=label)
    # Evenly over each type's order, so that a large cohort keeps its extremes.
    rows = evenly_spaced(np.arange(len(shares)), MOST_DRAWN)
    dots = np.sort(shares[shown].to_numpy(), axis=0)[rows].clip(_LEAST_SHARE)
    heights = places + many * np.random.default_rng(0).uniform(-0.28, 0.28, dots.shape)
    style = {"color": PALETTE[0], "ms": dot_size(4 * len(rows)), "mew": 0, "clip_on": False}
    axes.plot(dots.ravel(), heights.ravel(), "o", label="A tumour" if many else "Share", **style)
    axes.set_yticks(places, short_labels(shown, "type"))
    axes.set(xscale="log", xlim=(_LEAST_SHARE, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Share of the RNA")
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{'≤ ' * int(share <= _LEAST_SHARE)}{100 * share:g}%")
    )
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#e4e7ea")
    axes.set_axisbelow(True)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure
