"""Axes with the samples in order of purity, for one tumour or ten thousand."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from isopure_pm.report.style import new_figure

WIDTH = 9.4
MOST_NAMED = 30
"""Up to this many samples get a named row each; more stand side by side, unnamed."""
MOST_DRAWN = 600
"""More would be thinner than a pixel, so neighbours are averaged."""
_GROUPS = 150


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
    axes.stairs(upper, edges, baseline=lower, fill=True, lw=0, **style)


def sample_axes(table: pd.DataFrame, measure: str, height: float = 3.4) -> tuple[Figure, Any, bool]:
    """Axes with the samples along one side and shares along the other, and whether samples are named rows."""
    named, span = len(table) <= MOST_NAMED, (0.5, len(table) + 0.5)
    figure, axes = new_figure(WIDTH, 1.5 + 0.22 * len(table) if named else height)
    if named:
        axes.set_yticks(table["place"], table["label"])
        axes.set(xlim=(0, 1), ylim=span, xlabel=measure)
        axes.tick_params(axis="y", length=0)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.set(xlim=span, ylim=(0, 1), xlabel="Tumours, in order of purity", ylabel=measure)
    axes.set_axisbelow(True)
    return figure, axes, named
