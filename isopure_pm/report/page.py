"""Turn a template, figures and tables into one self-contained HTML page."""

import base64
import io
import re
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from isopure_pm import __version__

_DOTS_PER_INCH = 160
_SHOWN_PIXELS_PER_INCH = 96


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
    environment.filters |= {"figure": _figure, "table": _table, "number": _number, "prose": _prose}
    return environment


def _figure(figure: Figure, description: str = "") -> Markup:
    """Not by `savefig`, which draws a figure twice."""
    figure.set_dpi(_DOTS_PER_INCH)
    image = io.BytesIO()
    FigureCanvasAgg(figure).print_png(image, metadata={"Software": None})
    return Markup('<img src="data:image/png;base64,{}" alt="{}" width="{}">').format(
        base64.b64encode(image.getvalue()).decode(),
        description,
        round(figure.get_figwidth() * _SHOWN_PIXELS_PER_INCH),
    )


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
    """A sortable table; the index is shown when it has a name."""
    if frame.index.name is not None:
        frame = frame.reset_index(allow_duplicates=True)
    return Markup(
        _environment()
        .get_template("table.html")
        .render(
            name=name,
            columns=frame.columns,
            numeric=[dtype.kind in "fiu" for dtype in frame.dtypes],
            rows=frame.itertuples(index=False),
        )
    )
