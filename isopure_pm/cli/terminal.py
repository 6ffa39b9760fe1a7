"""What the commands show: sentences, tables and progress bars."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console
from rich.table import Table

from isopure_pm.progress import Progress, silent

if TYPE_CHECKING:
    import pandas as pd

    from isopure_pm.qc.verdicts import Check

# Names come from users' files, so nothing in them may be read as markup.
_results = Console(markup=False, emoji=False, highlight=False)
_messages = Console(markup=False, emoji=False, highlight=False, stderr=True)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ALARMS = ("yellow", "red")
_SECONDS_BETWEEN_LINES = 30


@contextmanager
def quietly(quiet: bool) -> Iterator[None]:
    """If `quiet`, show only warnings and errors, which is what is yellow or red, and on standard error."""
    before, _results.quiet = _results.quiet, quiet
    try:
        yield
    finally:
        _results.quiet = before


def _printable(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def say(text: str, style: str | None = None) -> None:
    """Print a result on standard output."""
    if _results.quiet:
        tell(text, style)
    else:
        _results.print(_printable(text), style=style, soft_wrap=True)


def tell(text: str, style: str | None = None) -> None:
    """Print a note or an error on standard error."""
    if style in _ALARMS or not _results.quiet:
        _messages.print(_printable(text), style=style, soft_wrap=True)


def show_checks(checks: list[Check]) -> None:
    for check in checks:
        say(f"{check.verdict} {check.name}: {check.sentence}", None if check.passed else "yellow")


def show_table(frame: pd.DataFrame) -> None:
    """Print a table; its index is shown when it has a name."""
    if frame.index.name is not None:
        frame = frame.reset_index()
    table = Table(box=None, header_style="bold")
    for name, dtype in frame.dtypes.items():
        table.add_column(_printable(str(name)), justify="right" if dtype.kind in "fiu" else "left")
    for row in frame.itertuples(index=False):
        table.add_row(*map(_cell, row))
    _results.print(table)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return _printable(str(value))
    if math.isnan(value):
        return ""
    return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for the running stage in a terminal; in a log, a line a stage and a few for a long one."""
    if _results.quiet:
        yield silent
        return
    if not _messages.is_interactive:
        yield _progress_lines()
        return
    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=_messages, transient=True) as display:
        running: dict[str, bars.TaskID] = {}

        def update(stage: str, done: int, total: int | None) -> None:
            if stage not in running:
                if running:
                    display.remove_task(running.popitem()[1])
                running[stage] = display.add_task(_printable(stage), total=total)
            display.update(running[stage], completed=done, total=total)

        yield update


def _progress_lines() -> Progress:
    """At most a line a tenth of a stage. Where its length is unknown, each wait is twice the last."""
    shown: dict[str, tuple[int | None, float, float]] = {}

    def update(stage: str, done: int, total: int | None) -> None:
        now = _messages.get_time()
        tenth = 10 * done // total if total else None
        if stage not in shown:
            tell(f"{stage} ...")
            shown[stage] = tenth, now, _SECONDS_BETWEEN_LINES
            return
        last_tenth, last_time, wait = shown[stage]
        if now - last_time >= wait and (tenth is None or tenth != last_tenth):
            tell(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))
            shown[stage] = tenth, now, wait if total else 2 * wait

    return update
