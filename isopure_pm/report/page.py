"""Turn a template, figures and tables into one self-contained HTML page."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Iterator
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from isopure_pm import __version__
from isopure_pm.report.names import headed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 170
# In letters: a printed table's width in the smallest type, the word that is broken, and a cell's margins.
_SHEET, _LONGEST_WORD, _PADDING = 130, 28, 2


def render(template_name: str, **context: Any) -> str:
    """Fill one of `templates/`. All text is escaped."""
    return _environment().get_template(template_name).render(version=__version__, **context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": _figure,
        "table": _table,
        "headed": headed,
        "number": _number,
        "prose": _prose,
    }
    return environment


def _figure(figure: Figure, description: str, good: str) -> Markup:
    """A figure with its caption: what it shows, and what a good result looks like."""
    html = _environment().get_template("figure.html")
    return Markup(html.render(images=_images(figure), description=description, good=good))


def _images(figure: Figure) -> Iterator[tuple[str, float]]:
    """PNGs in base 64, with their widths in inches. `style.new_panels`' panels and legend get one each."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.image import imsave

    figure.set_dpi(_DOTS_PER_INCH)
    canvas = FigureCanvasAgg(figure)
    # Not by `savefig`, which draws a figure twice.
    canvas.draw()
    upward = np.asarray(canvas.buffer_rgba())[::-1]
    for part in [*figure.subfigs, *figure.legends] if figure.subfigs else [figure]:
        left, bottom, right, top = np.rint(part.get_window_extent().extents).astype(int).clip(0)
        png = io.BytesIO()
        imsave(png, upward[bottom:top, left:right], format="png", origin="lower", metadata={"Software": ""})
        yield base64.b64encode(png.getvalue()).decode(), (right - left) / _DOTS_PER_INCH


def _prose(sentence: str) -> Markup:
    """A message that was written for the terminal, with its `commands` and --options set as code."""
    commands = r"`(isopure-pm [a-z -]+)`|(?<= )(--[a-z][a-z-]*)"
    return Markup(re.sub(commands, lambda found: f"<code>{found[1] or found[2]}</code>", escape(sentence)))


def _number(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    size = abs(float(value))
    if 0 < size < 0.001:
        return f"{value:.1e}"
    return f"{value:,.0f}" if size >= 1000 else f"{value:.3f}"


def _table(frame: pd.DataFrame, name: str | None = None) -> Markup:
    """A sortable table. The index is shown when it has a name, and the first column should name the rows.

    Columns that would not fit on a sheet go to further tables, each after the rows' names again.
    """
    if frame.index.name is not None:
        frame = frame.reset_index(allow_duplicates=True)
    widths = [_letters(heading, column, place > 0) for place, (heading, column) in enumerate(frame.items())]
    blocks = [[0]]
    for place in range(1, len(widths)):
        if sum(widths[each] for each in [*blocks[-1], place]) > _SHEET:
            blocks.append([0])
        blocks[-1].append(place)
    return Markup("").join(
        Markup(
            _environment()
            .get_template("table.html")
            .render(
                name=name if block is blocks[0] else None,
                letters=sum(widths[place] for place in block),
                columns=frame.columns[block],
                numeric=[dtype.kind in "fiu" for dtype in frame.dtypes.iloc[block]],
                rows=frame.iloc[:, block].itertuples(index=False),
            )
        )
        for block in blocks
        if widths
    )


def _letters(heading: object, column: pd.Series, wraps: bool) -> int:
    """The least width of a column, whose heading may wrap between words in any case."""
    cells = list(map(_number, column))
    unbroken = str(heading).split() + (" ".join(cells).split() if wraps else cells)
    return min(max(map(len, unbroken), default=0), _LONGEST_WORD) + _PADDING
