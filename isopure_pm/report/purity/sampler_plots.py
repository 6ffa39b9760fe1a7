"""Plots of NUTS's diagnostics and of the predictive checks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from isopure_pm.errors import InputError
from isopure_pm.purify.sampling.diagnostics import LEAST_ESS, MOST_R_HAT
from isopure_pm.report.style import PALETTE, PANEL, new_figure, new_panels, short_labels

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from isopure_pm.purify.sampling.predictive import Replicates
    from isopure_pm.purify.state import FitState

_GREY = PALETTE[6]
_STATISTIC_LABELS = {
    "scatter": "Scatter (SD of log residuals)",
    "tails": "Tails (99th percentile / median)",
    "trend": "Trend (SD of high / low genes)",
}


def plot_diagnostics(fit: FitState) -> Figure:
    """R-hat and effective sample size of each purity, against their limits.

    Args:
        fit: a `Fit` that has NUTS's draws.

    Returns:
        A matplotlib figure.

    Examples:
        >>> one = fit.apply(cohort.tumors[["T001"]])
        >>> sampled = one.with_posterior(one.sample("nuts", draws=20, tune=20, chains=2))
        >>> plot_diagnostics(sampled).savefig("diagnostics.png")
    """
    table = _diagnosed(fit)
    figure, axes = new_panels(2, 2.6)
    panels = (
        ("r_hat", "R-hat", MOST_R_HAT, table["r_hat"] > MOST_R_HAT),
        ("ess_bulk", "Bulk ESS", LEAST_ESS, table["ess_bulk"] < LEAST_ESS),
    )
    for panel, (column, label, limit, failed) in zip(axes, panels, strict=True):
        panel.scatter(table["median"], table[column], s=16, c=np.where(failed, PALETTE[1], PALETTE[0]))
        panel.axhline(limit, color=_GREY, linestyle="--", linewidth=1)
        panel.set(xlabel="Purity (posterior median)", ylabel=label, xlim=(0, 1))
    axes[1].set_ylim(bottom=0)
    return figure


def plot_traces(fit: FitState, count: int = 3) -> Figure:
    """Each chain's purity, draw by draw and as a histogram, for the tumours with the worst R-hat.

    Args:
        fit: a `Fit` that has NUTS's draws.
        count: how many tumours to show.

    Returns:
        A matplotlib figure.

    Examples:
        >>> one = fit.apply(cohort.tumors[["T001"]])
        >>> sampled = one.with_posterior(one.sample("nuts", draws=20, tune=20, chains=2))
        >>> plot_traces(sampled).savefig("traces.png")
    """
    worst = _diagnosed(fit).nlargest(count, "r_hat")
    assert fit.uncertainty is not None
    purity = fit.uncertainty.groups["posterior"]["purity"].values
    labels = short_labels(fit.data.samples, "sample")
    height = 0.6 + 1.4 * len(worst)
    figure, axes = new_figure(PANEL, height, len(worst), 2, squeeze=False, sharey="row", width_ratios=[5, 1])
    for (trace, spread), (name, row) in zip(axes, worst.iterrows(), strict=True):
        place = fit.data.samples.get_loc(name)
        chains = purity[..., place]
        edges = np.histogram_bin_edges(chains, 20)
        for number, chain in enumerate(chains):
            colour = PALETTE[number % len(PALETTE)]
            trace.plot(chain, color=colour, linewidth=0.5, alpha=0.8)
            spread.hist(chain, edges, orientation="horizontal", histtype="step", color=colour)
        title = f"{labels[place]}\nR-hat {row['r_hat']:.3f}, bulk ESS {row['ess_bulk']:,.0f}"
        trace.set_title(title, loc="left", fontsize=9)
        trace.set(ylabel="Purity", xlim=(0, chains.shape[1]))
        spread.set_xticks([])
    axes[-1, 0].set_xlabel("Draw (a colour for each chain)")
    return figure


def plot_predictive(check: Replicates) -> Figure:
    """The prior's purities and scatter; and, after NUTS, each statistic of real and of simulated tumours.

    Args:
        check: what `Fit.predictive_check` returned.

    Returns:
        A matplotlib figure.

    Examples:
        >>> check = fit.predictive_check(draws=20)
        >>> plot_predictive(check).savefig("predictive.png")
    """
    posterior = check.statistics.get("posterior")
    figure, axes = new_figure(
        9.5, 3.0 if posterior is None else 6.0, 1 + (posterior is not None), 3, squeeze=False
    )
    purity, scatter, levels = axes[0]
    purity.hist(
        check.groups["prior"]["purity"].values.ravel(), 20, range=(0, 1), density=True, color=PALETTE[5]
    )
    purity.set(xlabel="Purity", ylabel="Density", title="Prior")
    _compare(scatter, check.statistics["prior"], "scatter", "Prior predictive")

    observed = check.groups["observed_data"]["x"].values
    logged = np.log1p if observed.dtype.kind in "iu" else np.asarray
    for draw in check.groups["prior_predictive"]["x"].values[0, :20]:
        levels.ecdf(logged(draw).ravel(), color=PALETTE[5], linewidth=0.6)
    levels.ecdf(logged(observed).ravel(), color=PALETTE[1])
    levels.set(xlabel="Log expression", ylabel="Cumulative share", title="Prior predictive")
    if posterior is not None:
        for panel, name in zip(axes[1], _STATISTIC_LABELS, strict=True):
            _compare(panel, posterior, name, "Posterior predictive")
    figure.legend(*scatter.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _compare(panel: Axes, found: xr.Dataset, name: str, title: str) -> None:
    observed, simulated = (found[kind].sel(statistic=name).values for kind in ("observed", "simulated"))
    order, places = np.argsort(observed), np.arange(1, observed.size + 1)
    low, high = simulated.min(axis=0)[order], simulated.max(axis=0)[order]
    width = float(np.clip(120 / observed.size, 0.5, 6))
    panel.vlines(places, low, high, color=PALETTE[5], linewidth=width, label="Simulated")
    panel.plot(places, observed[order], ".", color=PALETTE[1], label="Real")
    panel.set(xlabel="Tumours, in order", ylabel=_STATISTIC_LABELS[name], title=title, xticks=[])
    if high.max() > 20 * low.min():
        panel.set_yscale("log")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))


def _diagnosed(fit: FitState) -> pd.DataFrame:
    if fit.uncertainty is None or fit.uncertainty.method != "nuts":
        raise InputError("This plot needs NUTS's draws. Run `sample` with --method nuts first.")
    table = fit.uncertainty.table.dropna(subset="r_hat")
    if table.empty:
        raise InputError("Every purity was given, so none has chains to plot.")
    return table
