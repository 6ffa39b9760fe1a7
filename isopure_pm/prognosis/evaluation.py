"""How well risk scores and groups predict a test cohort's survival, adjusted for stage and covariates."""

import logging
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm
from sksurv.compare import compare_survival
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from isopure_pm.data.card import card
from isopure_pm.data.samples.covariates import describe_covariate, typed_covariate
from isopure_pm.data.samples.outcomes import Outcomes, count_reasons
from isopure_pm.errors import InputError
from isopure_pm.prognosis.cohorts import leave_out
from isopure_pm.prognosis.scoring import Scores
from isopure_pm.qc.verdicts import OVERRIDE, Screening
from isopure_pm.stats.cox import concordance, fit_cox, proportional_hazards

logger = logging.getLogger(__name__)
Z_95 = float(norm.ppf(0.975))
_PER_SD = {
    "hazard_ratio": "hazard_ratio_per_sd",
    "lower": "per_sd_lower",
    "upper": "per_sd_upper",
    "wald_p": "per_sd_p",
    "proportional_hazards_p": "per_sd_proportional_hazards_p",
}


@dataclass(frozen=True)
class Performance:
    """Figures that the data do not define are NaN, and `note` says why. Intervals are 95%."""

    patients: int
    events: int
    high_risk: int | None
    hazard_ratio: float = np.nan
    """High against low risk, adjusted for any stage and covariates."""
    lower: float = np.nan
    upper: float = np.nan
    wald_p: float = np.nan
    c_index: float = np.nan
    """Harrell's concordance of the continuous score, unadjusted."""
    c_index_lower: float = np.nan
    c_index_upper: float = np.nan
    hazard_ratio_per_sd: float = np.nan
    """For one standard deviation of these patients' scores, adjusted likewise."""
    per_sd_lower: float = np.nan
    per_sd_upper: float = np.nan
    per_sd_p: float = np.nan
    log_rank_chi_square: float = np.nan
    log_rank_p: float = np.nan
    """Between the two risk groups, unadjusted."""
    proportional_hazards_p: float = np.nan
    """Small where the risk groups' hazard ratio changes with time."""
    proportional_hazards_global_p: float = np.nan
    """The same for all the terms of that model together."""
    per_sd_proportional_hazards_p: float = np.nan
    note: str = ""

    def sentences(self) -> list[str]:
        """The figures that exist, in words."""
        templates = {
            "hazard_ratio": "Hazard ratio {hazard_ratio:.2f} (95% interval {lower:.2f} to {upper:.2f}, "
            "Wald p {wald_p:.2g}), high against low risk.",
            "hazard_ratio_per_sd": "Hazard ratio per SD of the score {hazard_ratio_per_sd:.2f} "
            "({per_sd_lower:.2f} to {per_sd_upper:.2f}, p {per_sd_p:.2g}).",
            "c_index": "C-index {c_index:.3f} ({c_index_lower:.3f} to {c_index_upper:.3f}); chance is 0.5.",
            "log_rank_p": "Log-rank p {log_rank_p:.2g}.",
            "proportional_hazards_p": "Test of proportional hazards: p {proportional_hazards_p:.2g}"
            + (", so the hazard ratio changes with time." if self.proportional_hazards_p < 0.05 else "."),
        }
        known = [text.format(**vars(self)) for name, text in templates.items() if pd.notna(vars(self)[name])]
        return [f"No hazard ratio: {self.note}.", *known] if self.note else known


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns; its example shows one."""

    scores: Scores
    outcomes: Outcomes
    """Of the patients who were tested; its `dropped` has the reason for each of the others."""
    overall: Performance
    subgroups: pd.DataFrame
    """A row of `Performance` for each subgroup."""
    covariates: pd.DataFrame | None = None
    terms: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each term of the two Cox models: that of the risk groups, and that of the score."""

    @property
    def groups(self) -> pd.Series:
        """The risk group of each patient who has an outcome."""
        return self.scores.table["risk_group"].loc[self.outcomes.patients.index]

    @property
    def adjusted_for(self) -> list[str]:
        """The stage, if there is one, and the covariates."""
        return ["stage"] * self.outcomes.has_stage + ([] if self.covariates is None else [*self.covariates])

    def describe(self) -> str:
        """Who was tested, and what the hazard ratios are adjusted for."""
        return (
            f"{self.overall.patients} patients with {self.overall.events} events; hazard ratios are adjusted "
            f"for {', '.join(self.adjusted_for) or 'nothing'}."
        )

    def _repr_html_(self) -> str:
        checks = self.scores.screening.sentences()
        return card("Test of a survival signature", self.describe(), *self.overall.sentences(), *checks)


def evaluate(scores: Scores, outcomes: Outcomes, covariates: pd.DataFrame | None = None) -> Evaluation:
    """Test risk scores against survival, in all patients and in each subgroup.

    Args:
        scores: from `score_patients`. Samples without a score are left out, as are the training patients.
        outcomes: from `read_outcomes`. A stage adjusts the hazard ratios.
        covariates: by sample, further columns to adjust for, such as `clinical[["age", "sex"]]`. Numbers
            get one slope, and text or a categorical dtype a level each. A patient who lacks one is left out.

    Returns:
        Hazard ratios, the C-index, the log-rank test and the tests of proportional hazards.

    Examples:
        >>> from isopure_pm import prognosis, simulate
        >>> cohort = simulate(90, 4, 200, signal=1.5)
        >>> first, second = cohort.tumors.iloc[:, :50], cohort.tumors.iloc[:, 50:]
        >>> training, test = (prognosis.read_outcomes(cohort.clinical, part) for part in (first, second))
        >>> signature = prognosis.train_signature(first, training, prognosis.Settings(size=10))
        >>> scores = prognosis.score_patients(signature, second)
        >>> evaluate(scores, test, cohort.clinical[["batch"]]).describe()[-19:]
        'adjusted for batch.'
    """
    scores = _without_training_patients(scores, outcomes)
    outcomes = _patients_left(outcomes, scores.screening.withheld)
    if covariates is not None:
        covariates = _read_covariates(covariates, outcomes)
        for name, column in covariates.items():
            logger.info("%s", describe_covariate(column.dropna(), is_category=column.dtype.kind != "f"))
            outcomes = _patients_left(outcomes, dict.fromkeys(column.index[column.isna()], f"without {name}"))
    overall, terms = _assess(scores, outcomes, covariates)
    rows = [
        asdict(performance(scores, outcomes.subset(own), covariates)) for own in outcomes.subgroups.values()
    ]
    subgroups = pd.DataFrame(rows, pd.Index(list(outcomes.subgroups), name="subgroup"), list(asdict(overall)))
    models = (
        pd.concat(terms, names=["model"]).reset_index() if terms else pd.DataFrame(columns=["model", "term"])
    )
    return Evaluation(scores, outcomes, overall, subgroups, covariates, models)


def _without_training_patients(scores: Scores, outcomes: Outcomes) -> Scores:
    """They, and copies of their samples, fail a check and lose their scores."""
    known = scores.training_patients
    seen = scores.copies | ({} if known is None else known.same_patients(outcomes))
    screening = scores.screening.with_failed(
        {s: why for s, why in seen.items() if s in outcomes.patients.index}
    )
    Screening({s: why for s, why in screening.failed.items() if s in seen}, ignored=screening.ignored).warn()
    table = scores.table.copy()
    table.loc[table.index.isin(list(screening.withheld)), ["risk_score", "risk_group"]] = np.nan
    return replace(scores, table=screening.annotate(table), screening=screening)


def _patients_left(outcomes: Outcomes, left_out: dict[str, str]) -> Outcomes:
    outcomes = leave_out(outcomes, left_out)
    if outcomes.patients.empty:
        raise InputError(
            f"No patient is left to test ({count_reasons(outcomes.dropped)}). Test on patients who pass the "
            f"checks and were not trained on. {OVERRIDE}"
        )
    return outcomes


def performance(scores: Scores, outcomes: Outcomes, covariates: pd.DataFrame | None = None) -> Performance:
    return _assess(scores, outcomes, covariates)[0]


def _assess(
    scores: Scores, outcomes: Outcomes, covariates: pd.DataFrame | None
) -> tuple[Performance, dict[str, pd.DataFrame]]:
    table = scores.table.loc[outcomes.patients.index]
    risk, high = table["risk_score"], (table["risk_group"] == "high").rename("high risk")
    patients, events = len(table), int(outcomes.event.sum())
    if risk.isna().any():
        return Performance(patients, events, None, note="the signature is empty"), {}
    counts = patients, events, int(high.sum())
    if patients < 2 or not events:
        return Performance(*counts, note="too few patients" if patients < 2 else "no events"), {}

    index, error = concordance(risk.to_numpy(), outcomes.time, outcomes.event)
    lower, upper = np.clip([index - Z_95 * error, index + Z_95 * error], 0, 1).tolist()
    figures: dict[str, Any] = {"c_index": index, "c_index_lower": lower, "c_index_upper": upper}
    models = {}
    if high.nunique() == 1:
        figures["note"] = "all patients are in one risk group"
    else:
        models["risk groups"] = _cox_table(high, outcomes, covariates)
        figures |= models["risk groups"].iloc[-1].to_dict() | _log_rank(high, outcomes)
        if np.isnan(figures["hazard_ratio"]):
            figures["note"] = "the events set no bound on the hazard ratio"
    if risk.nunique() > 1:
        models["score"] = _cox_table((risk / risk.std()).rename("score, per SD"), outcomes, covariates)
        figures |= models["score"].iloc[-1][list(_PER_SD)].rename(_PER_SD).to_dict()
    return Performance(*counts, **figures), models


def _log_rank(high: pd.Series, outcomes: Outcomes) -> dict[str, float]:
    try:
        statistic, p = compare_survival(Surv.from_arrays(outcomes.event, outcomes.time), high.to_numpy())
    except np.linalg.LinAlgError:  # no event has patients of both groups at risk
        return {}
    return {"log_rank_chi_square": float(statistic), "log_rank_p": float(p)}


def kaplan_meier(groups: pd.Series, outcomes: Outcomes) -> pd.DataFrame:
    """Kaplan-Meier curves, as a table.

    Args:
        groups: each patient's group, such as `Evaluation.groups`.
        outcomes: from `read_outcomes`.

    Returns:
        For each group and observed time: the number at risk, survival, and its 95% log-log interval.

    Examples:
        >>> patients = pd.DataFrame({"time": [1, 2, 3, 4], "event": [True, True, False, False]})
        >>> kaplan_meier(pd.Series(["low"] * 4), Outcomes(patients))["survival"].tolist()
        [0.75, 0.5, 0.5, 0.5]
    """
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


def _read_covariates(table: pd.DataFrame, outcomes: Outcomes) -> pd.DataFrame:
    """Each column for the patients of `outcomes`, as numbers or categories; missing where it is not known."""
    source, patients = table.attrs.get("source", "The covariates"), outcomes.patients
    table = table.rename(index=str, columns=str)
    if table.index.has_duplicates or table.index.intersection(patients.index).empty:
        raise InputError(f"{source}: needs one row for each patient, with the sample IDs as its index.")
    columns = {name: typed_covariate(cells.reindex(patients.index), source) for name, cells in table.items()}
    for name, column in columns.items():
        known = column.dropna()
        if known.nunique() < 2:
            raise InputError(f"{source}, column {name!r}: the patients do not differ in it. Leave it out.")
        pairs = pd.DataFrame({"event": patients["event"], "value": known}).dropna().drop_duplicates()
        if known.equals(patients["time"][known.index]) or len(pairs) == pairs["event"].nunique() == 2:
            raise InputError(f"{source}, column {name!r}: this is the outcome, so it cannot be a covariate.")
    return pd.DataFrame(columns, patients.index)


def adjusting_terms(outcomes: Outcomes, covariates: pd.DataFrame | None = None) -> list[pd.DataFrame]:
    """A block of columns for the main stage and for each covariate; categories are set against the first."""
    columns = [outcomes.patients["stage"]] if outcomes.has_stage else []
    if covariates is not None:
        columns += [column for _, column in covariates.loc[outcomes.patients.index].items()]
    return [
        column.to_frame()
        if column.dtype.kind == "f"
        else pd.get_dummies(column, prefix=column.name, prefix_sep=" ", drop_first=True, dtype=float)
        for column in columns
    ]


def _cox_table(predictor: pd.Series, outcomes: Outcomes, covariates: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each column of the model, with `predictor` last. A figure without a bound is NaN."""
    blocks = [*adjusting_terms(outcomes, covariates), predictor.astype(float).to_frame()]
    design, widths = pd.concat(blocks, axis=1), [block.shape[1] for block in blocks]
    # In standard deviations, so that no covariate's unit decides what counts as converged.
    units = design.std(ddof=0).where(design.nunique() > 1, np.inf).to_numpy()
    x = design.to_numpy() / units
    fit, columns = fit_cox(x, outcomes.time, outcomes.event), np.arange(x.shape[1])
    terms = [*np.split(columns, np.cumsum(widths)[:-1]), columns]
    *by_term, overall = proportional_hazards(fit, x, outcomes.time, outcomes.event, terms)
    error = np.where(np.isinf(fit.standard_errors), np.nan, fit.standard_errors) / units
    effect = np.where(np.isnan(error), np.nan, fit.coefficients / units)
    with np.errstate(over="ignore"):
        ratios = np.exp(effect + Z_95 * error * np.array([[0], [-1], [1]]))
    figures = dict(zip(("hazard_ratio", "lower", "upper"), ratios, strict=True)) | {
        "wald_p": 2 * norm.sf(np.abs(effect) / error),
        "proportional_hazards_p": np.repeat(by_term, widths),
        "proportional_hazards_global_p": overall,
    }
    return pd.DataFrame(figures, design.columns.rename("term"))
