"""The compact HTML that a notebook shows for a result."""

from html import escape

import pandas as pd

_MOST_ROWS = 10


def card(title: str, *sentences: str, table: pd.DataFrame | None = None) -> str:
    """A title, the sentences that are not empty, and a table's first rows. All text is escaped."""
    parts = [f"<strong>{escape(title)}</strong>", *(f"<p>{escape(text)}</p>" for text in sentences if text)]
    if table is not None and len(table):
        parts.append(table.head(_MOST_ROWS).to_html(float_format="{:.3g}".format, na_rep="", border=0))
        if len(table) > _MOST_ROWS:
            parts.append(f"<p>{_MOST_ROWS} of {len(table):,} rows.</p>")
    return f"<div>{''.join(parts)}</div>"
