"""The look that all plots share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#F0E442")
INTERVAL_COLOUR = "#a9cfe5"
PANEL = 4.2
"""The width, in inches, whose 9-point text a phone shows at 10 pixels. A wider figure is made of panels."""
# In points: a legend's key, and the space on either side of its label.
_KEY = 28


def new_figure(
    width: float = PANEL, height: float = 4.0, rows: int = 1, columns: int = 1, **subplot_options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, made without pyplot so that no global state changes."""
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots(rows, columns, **subplot_options)
    _tidy(figure)
    return figure, axes


def new_panels(count: int, height: float, width: float = PANEL, **subplot_options: Any) -> tuple[Figure, Any]:
    """A figure of panels, each of this size, and the axes of each.

    A page cuts the panels and `legend` apart, so that a phone can show one under another, and drops the rest.
    So each panel needs labels of its own.
    """
    columns = min(count, round(2 * PANEL / width))
    rows = -(-count // columns)
    figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subfigure(grid[place]).subplots(**subplot_options) for place in range(count)]
    _tidy(figure)
    return figure, axes


def _tidy(figure: Figure) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """Below the figure, which grows to make room, in as many columns as a panel's width holds."""
    font = font_manager.FontProperties(size=9)
    widths = [text_to_path.get_text_width_height_descent(label, font, False)[0] + _KEY for label in labels]
    columns = max(len(labels), 1)
    while columns > 1 and sum(map(max, np.array_split(widths, columns))) > 72 * PANEL:
        columns -= 1
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.19 * -(-len(labels) // columns))
    look = {"frameon": False, "fontsize": 9, "handlelength": 1.2, "handletextpad": 0.5, "columnspacing": 1.2}
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, **look | options)


def dot_size(points: int) -> float:
    """A marker size that suits a scatter of this many points."""
    return 2.5 if points > 150 else 5


def short_labels(names: Iterable[object], noun: str, longest: int = 28) -> list[str]:
    """Labels that fit, differ and are not maths. A name without one goes by its place: "sample no. 3"."""
    texts = [" ".join(str(name).split()) for name in names]
    side = (longest - 1) // 2
    cut = [text if len(text) <= longest else f"{text[:side]}…{text[-side:]}" for text in texts]
    uses, letters = Counter(cut), _drawable()
    return [
        text.replace("$", r"\$") if uses[text] == 1 and letters.issuperset(text) else f"{noun} no. {place}"
        for place, text in enumerate(cut, 1)
    ]


def _drawable() -> frozenset[str]:
    return _letters_of(font_manager.findfont(font_manager.FontProperties()))


@cache
def _letters_of(font_file: str) -> frozenset[str]:
    return frozenset(map(chr, font_manager.get_font(font_file).get_charmap())) | {"\n"}
