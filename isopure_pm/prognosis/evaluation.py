"""How well risk scores and groups predict a test cohort's survival."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sksurv.exceptions import NoComparablePairException
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import kaplan_meier_estimator

from isopure_pm.arrays import Floats
from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.prognosis.scoring import Scores
from isopure_pm.stats.cox import fit_cox

_Z_95 = float(stats.norm.ppf(0.975))


@dataclass(frozen=True)
class Performance:
    """Figures that the data do not define are NaN, and `note` says why."""

    patients: int
    events: int
    high_risk: int | None
    hazard_ratio: float = np.nan
    """High against low risk, adjusted for stage where the outcomes have one."""
    lower: float = np.nan
    upper: float = np.nan
    wald_p: float = np.nan
    c_index: float = np.nan
    """Harrell's concordance of the continuous score."""
    note: str = ""


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    outcomes: Outcomes
    overall: Performance
    subgroups: pd.DataFrame
    """A row of `Performance` for each subgroup."""

    @property
    def groups(self) -> pd.Series:
        """The risk group of each patient who has an outcome."""
        return self.scores.table["risk_group"].loc[self.outcomes.patients.index]


def evaluate(scores: Scores, outcomes: Outcomes) -> Evaluation:
    rows = [asdict(performance(scores, outcomes.subset(members))) for members in outcomes.subgroups.values()]
    overall = performance(scores, outcomes)
    subgroups = pd.DataFrame(rows, pd.Index(list(outcomes.subgroups), name="subgroup"), list(asdict(overall)))
    return Evaluation(scores, outcomes, overall, subgroups)


def performance(scores: Scores, outcomes: Outcomes) -> Performance:
    table = scores.table.loc[outcomes.patients.index]
    high = (table["risk_group"] == "high").to_numpy(dtype=bool)
    patients, events = len(table), int(outcomes.event.sum())
    if table["risk_score"].isna().any():
        return Performance(patients, events, None, note="the signature is empty")
    counts = patients, events, int(high.sum())
    if patients < 2 or not events:
        return Performance(*counts, note="too few patients" if patients < 2 else "no events")
    try:
        c_index = float(concordance_index_censored(outcomes.event, outcomes.time, table["risk_score"])[0])
    except NoComparablePairException:
        c_index = np.nan
    if high.all() or not high.any():
        return Performance(*counts, c_index=c_index, note="all patients are in one risk group")

    fit = fit_cox(np.column_stack([stage_columns(outcomes), high]), outcomes.time, outcomes.event)
    log_ratio, error = fit.coefficients[-1], fit.standard_errors[-1]
    if np.isinf(error):
        return Performance(*counts, c_index=c_index, note="the events set no bound on the hazard ratio")
    ratio, lower, upper = np.exp(log_ratio + _Z_95 * error * np.array([0, -1, 1])).tolist()
    return Performance(
        *counts, ratio, lower, upper, float(2 * stats.norm.sf(abs(log_ratio) / error)), c_index
    )


def stage_columns(outcomes: Outcomes) -> Floats:
    """Main stages (I, II, ...) as indicator columns; none where no stage was given."""
    if not outcomes.has_stage:
        return np.empty((len(outcomes.patients), 0))
    return pd.get_dummies(outcomes.patients["stage"], drop_first=True).to_numpy(dtype=float)


def kaplan_meier(groups: pd.Series, outcomes: Outcomes) -> pd.DataFrame:
    """For each risk group and observed time: the number at risk, survival, and its 95% log-log interval."""
    columns = ["risk_group", "time", "at_risk", "events", "survival", "lower", "upper"]
    curves = []
    for group, patients in outcomes.patients.groupby(groups.loc[outcomes.patients.index]):
        time, event = patients["time"].to_numpy(dtype=float), patients["event"].to_numpy(dtype=bool)
        times, survival, bounds = kaplan_meier_estimator(event, time, conf_type="log-log")
        at_risk = time.size - np.searchsorted(np.sort(time), times)
        events = np.bincount(np.searchsorted(times, time[event]), minlength=times.size)
        values = group, times, at_risk, events, survival, *np.where(survival > 0, bounds, np.nan)
        curves.append(pd.DataFrame(dict(zip(columns, values, strict=True))))
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=columns)
