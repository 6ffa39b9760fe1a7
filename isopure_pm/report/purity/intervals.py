"""How sure the purities are: the error that the cohort shares, each sample's own, and their order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from isopure_pm.errors import InputError
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.report.purity.samples import MOST_DRAWN, draw_band
from isopure_pm.report.style import INTERVAL_COLOUR, PALETTE, dot_size, new_panels

_FEWEST_TO_RANK, _MOST_RANKED = 3, 2_000_000
_SOURCES = {
    "sd_from_genes": ("Which genes were measured", "own"),
    "sd_from_unseen_normal": ("Normal tissue that is not in the panel", "own"),
    "sd_from_unfitted": ("Expression that the mixture does not fit", "own"),
    "sd_from_refits": ("Which tumours, normals and genes made the cancer profile", "common"),
    "sd_from_scale": ("The scale of purity", "common"),
}


@dataclass(frozen=True)
class Sureness:
    """Medians over the samples whose purity was estimated."""

    samples: int
    width: float
    own_sd: float
    common_sd: float
    common_share: float
    """NaN, like `common_sd`, where the method leaves the common error out."""
    places: int | None
    """How many places in the order a rank's interval covers; None where there are too few to rank."""
    outside: int
    """How many point estimates lie outside their own interval."""


def level_name(uncertainty: Uncertainty) -> str:
    return f"{100 * uncertainty.level:g}%"


def cell_level(fit: FitState) -> str:
    """That of the draws, where they have cell purity."""
    drawn = fit.uncertainty
    return level_name(drawn) if drawn is not None and "cell_lower" in drawn.table else "90%"


def sureness(fit: FitState) -> Sureness | None:
    """None for a fit without intervals, or with every purity given."""
    table = _estimated(fit)
    if table is None:
        return None
    ranked = len(table) >= _FEWEST_TO_RANK
    return Sureness(
        len(table),
        float((table["upper"] - table["lower"]).median()),
        float(table["own_sd"].median()),
        float(table["common_sd"].dropna().median()),
        float(table["common_share"].dropna().median()),
        int(np.ceil((table["last_rank"] - table["first_rank"]).median())) + 1 if ranked else None,
        int((~table["purity"].between(table["lower"] - 5e-4, table["upper"] + 5e-4)).sum()),
    )


def error_sources(fit: FitState) -> pd.DataFrame:
    """The errors that the calibrated method found; no rows for any other fit."""
    measured = {} if fit.uncertainty is None else fit.uncertainty.diagnostics
    # A source that could not be measured, or does not apply, is recorded as 0.
    rows = [(*source, round(measured[name], 3)) for name, source in _SOURCES.items() if measured.get(name)]
    return pd.DataFrame(rows, columns=["Source of error", "Kind", "Typical SD"])


def plot_uncertainty(fit: FitState) -> Figure:
    """Each sample's error, split into the cohort's and its own; and the interval of its rank.

    Args:
        fit: a `Fit` that has a posterior.

    Returns:
        A matplotlib figure.

    Examples:
        >>> sampled = fit.with_posterior(fit.sample(draws=50))
        >>> plot_uncertainty(sampled).savefig("uncertainty.png")
    """
    table = _estimated(fit)
    if table is None:
        raise InputError("This fit has no estimated purity with an interval. Run `sample` on it first.")
    ranked, size = len(table) >= _FEWEST_TO_RANK, dot_size(len(table))
    figure, axes = new_panels(1 + ranked, 2.8)
    errors = axes[0]
    for column, label, marker, colour in (
        ("common_sd", "Common to all", "s", INTERVAL_COLOUR),
        ("own_sd", "Its own", "o", PALETTE[0]),
    ):
        if table[column].notna().any():
            errors.plot(table["purity"], table[column], marker, c=colour, ms=size, label=label, clip_on=False)
    tallest = max(table[["common_sd", "own_sd"]].max().max(), 1e-6)
    errors.set(xlim=(0, 1), ylim=(0, 1.08 * tallest), xlabel="Purity", ylabel="Standard error")
    errors.legend(frameon=False, fontsize=9, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    if ranked:
        order, places = axes[1], table["purity"].rank(method="first")
        width = float(np.clip(200 / len(table), 0.5, 4))
        ends = table[["first_rank", "last_rank"]]
        if len(table) <= MOST_DRAWN:
            order.vlines(places, *ends.to_numpy().T, color=INTERVAL_COLOUR, lw=width)
        else:
            draw_band(order, ends.iloc[np.argsort(places.to_numpy())], color=INTERVAL_COLOUR)
        order.plot(places, places, "o", color=PALETTE[0], ms=width + 0.5)
        order.set(xlabel="Tumours, in order of purity", ylabel="Rank, with its interval")
        for axis in (order.xaxis, order.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return figure


def _estimated(fit: FitState) -> pd.DataFrame | None:
    """`purity_table` without the purities that were given, and with the interval of each one's rank."""
    estimated = np.isnan(fit.data.known_purity)
    if fit.uncertainty is None or not estimated.any():
        return None
    draws = fit.uncertainty.purity_draws.loc[:, estimated]
    ranks = draws.iloc[:: -(-draws.size // _MOST_RANKED)].rank(axis=1)
    tail = (1 - fit.uncertainty.level) / 2
    first, last = np.quantile(ranks, [tail, 1 - tail], axis=0, method="nearest")
    return fit.passing().purity_table[estimated].assign(first_rank=first, last_rank=last)
