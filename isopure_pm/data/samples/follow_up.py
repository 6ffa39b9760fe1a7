"""Survival times, which TCGA and the GDC keep in two columns: one for the dead, and one for the living."""

import re

import numpy as np
import pandas as pd

from isopure_pm.data.names import fold, listing
from isopure_pm.data.samples.table import find_column, numbers
from isopure_pm.data.sources.gdc import field_name
from isopure_pm.data.vocabulary import categories
from isopure_pm.errors import InputError

_UNIT = re.compile(r"(day|week|month|year)s?to")
_DEATH = re.compile(r"death")
_LAST_SEEN = re.compile(r"(last)?follow?up|lastfu|lastcontact|lastknownalive")
_VITAL = re.compile(r"vital|death|dead|died|deceased|alive|living|^os(status|event)?$|overallsurvival")


def survival_times(table: pd.DataFrame, column: pd.Series, events: pd.Series) -> pd.Series:
    """The time of each patient of `column`, completed from the table's other half where it is only one."""
    times = _times(column)
    happened = events.reindex(times.index)
    died, censored = happened.eq(True), happened.eq(False)
    unit, until = _span(str(column.name))
    if unit:
        last_seen, death = (_latest(table, times.index, unit, kind) for kind in (_LAST_SEEN, _DEATH))
        if not _LAST_SEEN.fullmatch(until):
            # Whoever died without a recurrence was followed until then.
            end = last_seen if _DEATH.fullmatch(until) else death.fillna(last_seen)
            times = times.mask(censored & times.isna(), end)
        elif _VITAL.search(fold(field_name(str(events.name)))) or _marks_deaths(death, died, censored):
            times = times.mask(censored, last_seen).mask(died, death.fillna(times))
    for side, other, who in (
        (censored, died, "censored, as the living are"),
        (died, censored, "with an event"),
    ):
        lacking = side & times.isna()
        if lacking.sum() >= max(3, 0.8 * side.sum()) and times[other].notna().mean() > 0.5:
            raise InputError(
                f"{lacking.sum()} of the {side.sum()} patients {who} have no time "
                f"({listing(times.index[lacking], 3)}), and leaving them out would bias the result. Name a "
                "column with the time to the event or else to the last follow-up."
            )
    return times


def _times(column: pd.Series) -> pd.Series:
    return numbers(column.mask(categories(column).isna()))


def _span(heading: str) -> tuple[str, str]:
    """`day` and `death` for days_to_death and death_days_to; no unit for any other heading."""
    text = fold(field_name(heading))
    match = _UNIT.search(text)
    return (match[1], text[: match.start()] + text[match.end() :]) if match else ("", text)


def _latest(table: pd.DataFrame, patients: pd.Index, unit: str, kind: re.Pattern[str]) -> pd.Series:
    latest = pd.Series(np.nan, patients)
    for heading in map(str, table.columns):
        if (span := _span(heading))[0] == unit and kind.fullmatch(span[1]):
            latest = latest.combine(_times(find_column(table, heading).loc[patients]), np.fmax)
    return latest


def _marks_deaths(death: pd.Series, died: pd.Series, censored: pd.Series) -> bool:
    return bool(death[died].notna().any() and death[censored].isna().all())
