"""Join a clinical table to the profiles' patients, and account for everyone left out."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.samples.codings import parse_events, parse_stages, survival_times
from isopure_pm.data.samples.normals import known_normals
from isopure_pm.data.samples.patients import patients_of
from isopure_pm.data.samples.table import find_column, read_sample_table
from isopure_pm.data.sources.tcga import are_barcodes, by_patient
from isopure_pm.data.vocabulary import categories
from isopure_pm.errors import InputError

logger = logging.getLogger(__name__)
_MOST_SUBGROUPS = 20


@dataclass(frozen=True)
class Outcomes:
    """Survival times and events, as `read_outcomes` gives them.

    Examples:
        >>> Outcomes(pd.DataFrame({"time": [9.0, 30.0], "event": [True, False]})).time.tolist()
        [9.0, 30.0]
    """

    patients: pd.DataFrame
    """By patient, in order of ID: `time`, `event` and, where asked for, `stage` and `substage`."""
    dropped: pd.Series = field(default_factory=lambda: pd.Series(name="reason", dtype=object))
    """The reason, for each sample of the profiles or row of the table that is not among the patients."""
    subgroups: dict[str, pd.Index] = field(default_factory=dict)
    time_name: str = "time"
    patient_names: pd.Series | None = None
    """The patient that each sample comes from, by which splits keep a patient whole."""

    @property
    def time(self) -> Floats:
        return self.patients["time"].to_numpy(dtype=float)

    @property
    def event(self) -> Bools:
        return self.patients["event"].to_numpy(dtype=bool)

    @property
    def has_stage(self) -> bool:
        return "stage" in self.patients

    def subset(self, patients: pd.Index) -> "Outcomes":
        return Outcomes(
            self.patients.loc[patients], time_name=self.time_name, patient_names=self.patient_names
        )


def read_outcomes(
    clinical: Any,
    samples: Iterable[object],
    *,
    time: str = "time",
    event: str = "event",
    stage: str | None = None,
    event_values: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    event_flag: str = "--event-value",
) -> Outcomes:
    """The outcomes of `samples`, from a clinical table (a path, or a DataFrame) in any row order.

    Normals are left out, and of a TCGA patient's tumours only the primary is kept.

    Args:
        clinical: a sample table, as for `read_sample_table`.
        samples: the names of the profiles.
        time, event, stage: column names. A patient who lacks any of those given is dropped. A time such as
            `days_to_death` is completed from `days_to_last_follow_up`, and the other way round.
        event_values: the cells that mean the event happened, where the coding does not say.
        subgroups: further columns, each of whose values makes a subgroup. Stages always do.
        event_flag: what messages call `event_values`.

    Returns:
        The patients' times and events, and the reason for everyone left out.

    Examples:
        >>> clinical = pd.DataFrame({"id": ["a", "b"], "time": [9, 30], "event": ["Dead", "Alive"]})
        >>> read_outcomes(clinical, ["a", "b"]).event.tolist()
        [True, False]
    """
    ids = pd.Index([str(sample) for sample in samples], name="sample")
    table = read_sample_table(clinical, samples=ids)
    reasons = _not_patients(table, ids)
    # In order of ID, so that no result depends on the order of a file.
    listed = ids[ids.isin(table.index) & ~ids.isin(list(reasons))].sort_values()
    patients = pd.DataFrame(index=listed)
    time_name = str(find_column(table, time).name)
    with _reading(table, event) as column:
        # Our patients may all have 1 in a table that is coded 1/2, so other rows are evidence too.
        texts = categories(column).dropna()
        rows = column.index.isin(listed) | column.index.isin(texts.index[texts == "2"])
        events = parse_events(column[rows], _texts(event_values), flag=event_flag)
    with _reading(table, time) as column:
        patients["time"], patients["event"] = (
            _checked(survival_times(table, column.loc[listed], events)),
            events,
        )
    if stage is not None:
        with _reading(table, stage) as column:
            patients = patients.join(parse_stages(column.loc[listed]))

    for kind in patients.columns.drop("substage", errors="ignore"):
        for sample in listed[patients[kind].isna()]:
            reasons.setdefault(sample, f"without {'an' if kind == 'event' else 'a'} {kind}")
    dropped = account_for(table, ids, reasons)
    patients = patients.dropna().astype({"event": bool})
    if patients.empty:
        raise InputError(
            f"{table.attrs['source']}: no patient is left ({count_reasons(dropped)}). Check the columns "
            "named; `signature score` needs no outcomes."
        )

    groups = _stage_groups(patients) if stage is not None else {}
    for wanted in _texts(subgroups):
        with _reading(table, wanted) as column:
            groups |= _value_groups(column.loc[patients.index])
    return Outcomes(patients, dropped, groups, time_name, patients_of(patients.index, table))


def account_for(table: pd.DataFrame, ids: pd.Index, reasons: dict[str, str]) -> pd.Series:
    """Add to `reasons` those who are on only one side of the join, and log the counts."""
    reasons = dict.fromkeys(ids.difference(table.index), "not in the clinical table") | reasons
    used = len(ids) - len(reasons)
    reasons |= dict.fromkeys(table.index.difference(ids), "without a profile")
    dropped = pd.Series(reasons, name="reason", dtype=object).rename_axis("sample").sort_index()
    if not dropped.empty:
        logger.info("%s: %d used; left out: %s.", table.attrs["source"], used, count_reasons(dropped))
    return dropped


def count_reasons(dropped: pd.Series) -> str:
    """Such as '9 without a time, 2 without a stage'."""
    return ", ".join(f"{count:,} {reason}" for reason, count in dropped.value_counts().items())


def _texts(values: Any) -> list[str]:
    return [str(value) for value in np.atleast_1d(values)]


@contextmanager
def _reading(table: pd.DataFrame, wanted: str) -> Iterator[pd.Series]:
    """A column; errors about its cells gain the names of the file and the column."""
    column, name = find_column(table, wanted), table.attrs["source"]
    try:
        yield column
    except InputError as error:
        if str(error).startswith(f"{name}, column"):
            raise
        raise InputError(f"{name}, column {column.name!r}: {error}") from None


def _checked(times: pd.Series) -> pd.Series:
    negative = times < 0
    # A few of TCGA's patients were last seen before the day of their diagnosis.
    if negative.any() and not (are_barcodes(list(times.index)) and negative.mean() < 0.1):
        raise InputError(
            f"sample {times.index[negative][0]} has the time {times[negative].iloc[0]:g}. "
            "Times are 0 or more; leave unknown ones empty."
        )
    return times.mask(negative)


def _not_patients(table: pd.DataFrame, ids: pd.Index) -> dict[str, str]:
    """Why a sample does not stand for a patient: it is a normal, or another stands for the same one."""
    normals = ids[known_normals(ids, table)]
    reasons = dict.fromkeys(normals, "of normal tissue") if len(normals) < len(ids) else {}
    for own in by_patient(ids[ids.isin(table.index) & ~ids.isin(list(reasons))]).values():
        reasons |= dict.fromkeys(list(own)[1:], "of a patient who has another sample")
    return reasons


def _stage_groups(patients: pd.DataFrame) -> dict[str, pd.Index]:
    groups = dict(patients.groupby("substage").groups) | dict(patients.groupby("stage").groups)
    order = sorted({*zip(patients["stage"], patients["substage"], strict=True)})
    return {f"stage {name}": groups[name] for pair in order for name in pair}


def _value_groups(column: pd.Series) -> dict[str, pd.Index]:
    texts = categories(column).dropna()
    if texts.nunique() > _MOST_SUBGROUPS:
        raise InputError(
            f"{texts.nunique()} different values are too many for subgroups (at most {_MOST_SUBGROUPS}). "
            "Add a column that sorts them into a few classes."
        )
    return {f"{column.name} {value}": members for value, members in texts.groupby(texts).groups.items()}
