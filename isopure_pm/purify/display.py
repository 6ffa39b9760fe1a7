"""A result in a notebook: a line about it, its failed checks, and the first rows of its table."""

from collections.abc import Iterable
from html import escape

import pandas as pd

from isopure_pm.qc.verdicts import Check

_MOST_ROWS, _MOST_LETTERS = 6, 400


def card(title: str, table: pd.DataFrame, checks: Iterable[Check], note: str = "") -> str:
    """HTML of a bounded size, in the notebook's own style."""

    def text(words: str) -> str:
        return escape(words if len(words) <= _MOST_LETTERS else words[:_MOST_LETTERS] + "…")

    failed = "".join(f"<li>{text(check.sentence)}</li>" for check in checks if not check.passed)
    return "".join(
        [
            f"<div><p><strong>{text(title)}</strong></p>",
            f"<p>Failed checks:</p><ul>{failed}</ul>" if failed else "",
            table.to_html(
                max_rows=_MOST_ROWS, max_cols=10, float_format="{:.3f}".format, na_rep="", border=0
            ),
            f"<details><summary>Method</summary>{escape(note)}</details>" if note else "",
            "</div>",
        ]
    )
