"""Events, stages and survival times, as clinical tables spell them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from isopure_pm.data.names import fold, listing, words
from isopure_pm.data.samples.table import find_column, numbers
from isopure_pm.data.sources.cbioportal import coded_events
from isopure_pm.data.sources.gdc import field_name
from isopure_pm.data.vocabulary import NO, YES, categories, category_key
from isopure_pm.errors import InputError

_HAPPENED = re.compile(
    r"dead|death|deceased|died|expired|event|dod|doc|(dead|died) (of|with|from|tumou?r) .+"
    r"|relapsed?|recurred|recurrence|progressed|progression|recurred/progressed"
)
_CENSORED = re.compile(
    r"alive|living|censored|censor|no event|ned|awd|alive (with|without|no) .+|lost to follow.?up"
    r"|disease.?free|no (relapse|recurrence|progression)"
)
_YES_OR_NO = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
_NAMES_THE_OPPOSITE = re.compile(
    r"alive|living|survived|survivor|censor|cnsr|remission|(?<![a-z])(cens|ned)(?![a-z])"
    r"|free( ?(status|flag|indicator))?\W*(\(.*)?$|^(is )?free (of|from)|^(no|not|without) "
)
_STAGE = re.compile(
    r"(?:(?:ajcc|figo|pathologic|pathological|clinical) )*[pc]?(?:stage|stg|st)?[ _:.-]*"
    r"(?P<main>iv|i{1,3}|[0-4])[ _-]?(?:(?P<part>[abc])[1-3]?|i?s|,? ?nos)?"
)
_UNSTAGED = ("x", "tis", "i/ii nos", "i or ii nos")
_ROMAN = {"1": "I", "2": "II", "3": "III", "4": "IV"}
_MOST_CATEGORIES = 12
_WRITTEN_DATE = r"\d{1,4}[-/.](?:\d\d?|[A-Za-z]{3})[-/.]\d{1,4}\b"
_UNIT = re.compile(r"(day|week|month|year)s?to")
_DEATH = re.compile(r"death")
_LAST_SEEN = re.compile(r"(last)?follow?up|lastfu|lastcontact|lastknownalive")
_VITAL = re.compile(r"vital|death|dead|died|deceased|alive|living|^os(status|event)?$|overallsurvival")


def parse_events(
    column: pd.Series, event_values: Sequence[str] = (), *, flag: str = "--event-value"
) -> pd.Series:
    """True where the event happened and False where follow-up ended first; missing cells are left out."""
    texts = categories(column).dropna()
    found = sorted(set(texts))
    if event_values:
        wanted = {category_key(value) for value in event_values}
        if len(found) > 1 and not wanted <= set(found):
            absent = listing(sorted(wanted - set(found)))
            raise InputError(f"no cell is {absent}, the event value. Give {flag} one of {listing(found)}.")
        return texts.isin(wanted)

    remedy = f"Name the value that means the event happened with {flag}; all others then count as censored."
    meanings = {text: _meaning(text) for text in found}
    coded = coded_events(found) or {}
    if not any(coded.get(text) and meanings[text] is False for text in found):  # as in 1:alive
        meanings |= coded
    legend = _legend(category_key(column.name), found)
    meanings |= legend
    unclear = [text for text in found if meanings[text] is None]
    if unclear:
        sample = texts.index[texts == unclear[0]][0]
        raise InputError(
            f"the coding {'/'.join(found[:6])} is ambiguous (sample {sample} has {unclear[0]!r}). {remedy}"
        )
    is_bare = any(text in _YES_OR_NO and text not in legend for text in found)
    if is_bare and _NAMES_THE_OPPOSITE.search(category_key(column.name)):
        raise InputError(f"under this name, {'/'.join(found)} could be read either way round. {remedy}")
    return texts.map(meanings).astype(bool)


def _legend(heading: str, found: list[str]) -> dict[str, bool]:
    """The codes that a heading such as `status (0: alive, 1: dead)` explains."""
    pairs = re.findall(r"(?<!\w)(\d) ?[:=] ?([a-z]+(?: [a-z]+)*)", heading)
    legend = {
        code: meaning
        for code, word in pairs
        if word not in _YES_OR_NO and (meaning := _meaning(word)) is not None
    }
    if len(legend) == 1 and {*found, *legend} <= {"0", "1"}:
        legend = {code: (code in legend) == any(legend.values()) for code in "01"}
    return legend


def _meaning(text: str) -> bool | None:
    # cBioPortal writes 1:DECEASED and 0:LIVING.
    word = re.sub(r"^\d ?[:=-] ?", "", text)
    if _HAPPENED.fullmatch(word):
        return True
    return False if _CENSORED.fullmatch(word) else _YES_OR_NO.get(text)


def parse_stages(column: pd.Series) -> pd.DataFrame:
    """`stage` (such as I) and `substage` (IB, or I where no letter is given), without the missing cells.

    A column with no numbered stage at all, such as limited/extensive, is taken as plain categories.
    """
    texts = categories(column).dropna()
    texts = texts.loc[[text.removeprefix("stage ") not in _UNSTAGED for text in texts]]
    matches = {text: _STAGE.fullmatch(text) for text in texts.unique()}
    if not any(matches.values()) and len(matches) <= _MOST_CATEGORIES:
        return pd.DataFrame({"stage": texts.str.upper(), "substage": texts.str.upper()})
    stages = {}
    for text, match in matches.items():
        if match is None:
            sample = texts.index[texts == text][0]
            raise InputError(
                f"sample {sample} has {column[sample]!r}, which is no stage. "
                "Write stages like 1b, IB or Stage IB, and leave unknown ones empty."
            )
        main = _ROMAN.get(match["main"], match["main"].upper())
        stages[text] = main, main + (match["part"] or "").upper()
    return pd.DataFrame([stages[text] for text in texts], texts.index, ["stage", "substage"])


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
    column = column.mask(categories(column).isna())
    texts = column.dropna().astype(str)
    if not (dates := texts[texts.str.match(_WRITTEN_DATE)]).size:
        times = numbers(column)
        early, late = times.quantile([0.1, 0.9])
        # Durations start near 0. Years, 20130129, and Excel's or R's count of days lie close together.
        heading = set(words(str(column.name)))
        too_late = early > (10_000 if heading & {"day", "days"} else 1900)
        if not (too_late and ("date" in heading or early > 1e6 or (len(texts) >= 10 and early > 0.6 * late))):
            return times
        dates = texts
    raise InputError(
        f"sample {dates.index[0]} has {dates.iloc[0]!r}, which looks like a date, and a survival time is a "
        "duration. Subtract the date of diagnosis or surgery, and name that column."
    )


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
