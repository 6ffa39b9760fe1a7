"""Against frozen outputs of glmnet and survival; the scripts in reference/ make them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from isopure_pm.prognosis import (
    Scores,
    Settings,
    evaluate,
    kaplan_meier,
    read_outcomes,
    score_patients,
    train_signature,
)
from isopure_pm.prognosis.contrasts import likelihood_ratio
from isopure_pm.prognosis.scaling import Scaling
from isopure_pm.stats.coxnet import CoxProblem

COHORTS = ["wide", "tall", "tied"]


def frozen(name):
    return pd.read_csv(Path(__file__).parent / "reference" / f"{name}.tsv.gz", sep="\t")


def cohort(name, **columns):
    table = frozen(name).rename(index="p{:03d}".format).rename_axis("sample")
    return table.iloc[:, 4:].T, read_outcomes(table.iloc[:, :3], table.index, **columns)


@pytest.mark.parametrize("name", COHORTS)
def test_coefficients_at_fixed_penalties(name):
    profiles, outcomes = cohort(name)
    for penalty, expected in frozen(f"{name}_coefficients").set_index("penalty").iterrows():
        signature = train_signature(profiles, outcomes, Settings(penalty=penalty))
        assert expected.any()
        assert_allclose(signature.coefficients.reindex(expected.index, fill_value=0), expected, atol=1e-5)


@pytest.mark.parametrize("name", COHORTS)
def test_cross_validation_curve(name):
    profiles, outcomes = cohort(name)
    expected = frozen(f"{name}_curve")
    problem = CoxProblem(
        Scaling.of(profiles).standardize(profiles).to_numpy().T, outcomes.time, outcomes.event
    )
    grid = problem.penalty_grid()[: len(expected)]
    assert_allclose(grid, expected["penalty"], rtol=1e-6)

    curve = problem.cross_validate(grid, frozen(name)["fold"].to_numpy())
    best = expected["deviance"].idxmin()
    assert curve.best == best
    assert_allclose(curve.deviance[: best + 10], expected["deviance"][: best + 10], rtol=2e-4)
    assert_allclose(curve.standard_error[: best + 10], expected["standard_error"][: best + 10], rtol=5e-3)
    assert_allclose(curve.deviance, expected["deviance"], rtol=1e-2)


@pytest.fixture(scope="module")
def scores():
    profiles, _ = cohort("test")
    return {
        role: score_patients(
            train_signature(*cohort(name), Settings(penalty=penalty)), profiles, centre_on="self"
        )
        for role, name, penalty in (("first", "wide", 0.8), ("second", "tied", 0.3))
    }


def test_scores_and_groups_of_a_cohort_centred_on_itself(scores):
    expected = frozen("test_scores")
    for role, ours in scores.items():
        assert_allclose(ours.table["risk_score"], expected[f"{role}.score"], atol=5e-4)
        assert list(ours.table["risk_group"] == "high") == list(expected[f"{role}.high"])


def test_hazard_ratios_wald_tests_and_concordance(scores):
    adjusted = evaluate(scores["first"], cohort("test", stage="stage")[1])
    ours = {
        "adjusted": vars(adjusted.overall),
        "unadjusted": vars(evaluate(scores["first"], cohort("test")[1]).overall),
        "stage IB": adjusted.subgroups.loc["stage IB"],
    }
    for name, expected in frozen("test_figures").set_index("name").iterrows():
        assert_allclose([ours[name][figure] for figure in expected.index], expected, rtol=1e-6)


def test_likelihood_ratio(scores):
    groups = [scores[role].table["risk_group"] for role in ("first", "second")]
    ours = likelihood_ratio(*groups, cohort("test", stage="stage")[1])
    assert_allclose(ours, frozen("test_likelihood_ratio").iloc[0], rtol=1e-6)


def test_kaplan_meier_curves_and_numbers_at_risk(scores):
    keys = ["risk_group", "time"]
    ours = kaplan_meier(scores["first"].table["risk_group"], cohort("test")[1]).set_index(keys).sort_index()
    expected = frozen("test_kaplan_meier").astype({"time": float}).set_index(keys).sort_index()
    assert list(ours.index) == list(expected.index)
    assert_allclose(ours.to_numpy(dtype=np.float64), expected, rtol=1e-6)


def adjusted_evaluations():
    """On R's own scores, so that only the statistics are compared."""
    clinical = frozen("test").iloc[:, :3].join(frozen("test_covariates")).rename(index="p{:03d}".format)
    risk = frozen("test_scores").set_axis(clinical.index)
    groups = risk["first.high"].map({True: "high", False: "low"})
    table = pd.DataFrame({"risk_score": risk["first.score"], "risk_group": groups})

    def tested(table, clinical, covariates=None, **columns):
        outcomes = read_outcomes(clinical.rename_axis("sample"), clinical.index, **columns)
        return evaluate(Scores(table, "self", []), outcomes, covariates and clinical[covariates])

    return {
        "unadjusted": tested(table, clinical),
        "stage and covariates": tested(table, clinical, ["age", "smoking"], stage="stage"),
        "tied": tested(table.round(1), clinical.assign(time=np.ceil(clinical["time"] / 12)), ["age"]),
    }


def test_covariates_intervals_log_rank_and_proportional_hazards():
    evaluations = adjusted_evaluations()
    full = evaluations["stage and covariates"]
    ours = {name: vars(e.overall) for name, e in evaluations.items()} | {
        "stage IB": full.subgroups.loc["stage IB"]
    }
    for name, expected in frozen("test_adjusted").set_index("name").iterrows():
        assert_allclose([ours[name][figure] for figure in expected.index], expected, rtol=1e-5, err_msg=name)
    assert full.outcomes.dropped.value_counts().to_dict() == {"without age": 3, "without smoking": 1}

    expected = frozen("test_terms").set_index("term")
    terms = full.terms[full.terms["model"] == "risk groups"].set_index("term")
    order = ["high risk", "stage II", "stage III", "age", "smoking former", "smoking never"]
    assert_allclose(terms.loc[order, expected.columns], expected, rtol=1e-5)
