import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sksurv.metrics import concordance_index_censored

from isopure_pm import InputError
from isopure_pm.prognosis import Scores, evaluate, read_outcomes, score_patients
from isopure_pm.stats.cox import concordance


@pytest.fixture(scope="module")
def scores(study, signature):
    return score_patients(signature, study.test.tumors)


@given(st.integers(0, 999))
def test_the_c_index_is_scikit_survivals(seed):
    risk, time, event = np.random.default_rng(seed).integers(0, [[5], [8], [2]], (3, 40))
    expected = concordance_index_censored(event == 1, time, risk)[0]
    assert concordance(risk, time, event == 1)[0] == pytest.approx(expected)


def test_a_covariates_unit_and_spelling_change_nothing(study, scores):
    rng = np.random.default_rng(0)
    clean = pd.DataFrame({"age": rng.normal(60, 9, 120), "sex": ["f", "m"] * 60}, study.test.tumors.columns)
    typed = clean.assign(age=(1e-7 * clean["age"]).astype(str), sex=["F", " m", "f", "M"] * 30)[::-1]
    first, second = (vars(evaluate(scores, study.test.outcomes, table).overall) for table in (clean, typed))
    assert first == pytest.approx(second)


@pytest.mark.parametrize(
    ("column", "message"),
    [("time", "the outcome"), ("event", "the outcome"), ("one", "do not differ"), ("id", "too many")],
)
def test_a_useless_covariate_is_refused(study, scores, column, message):
    clinical = study.test.clinical.assign(one=1, id=study.test.clinical.index)
    with pytest.raises(InputError, match=message):
        evaluate(scores, study.test.outcomes, clinical[[column]])


def test_an_effect_that_reverses_fails_the_test_of_proportional_hazards():
    rng, high = np.random.default_rng(0), np.arange(200) < 100
    time = rng.weibull(np.where(high, 0.5, 3))
    clinical = pd.DataFrame({"time": time, "event": 1}, [f"p{number}" for number in range(200)])
    table = pd.DataFrame(
        {"risk_score": 1.0 * high, "risk_group": np.where(high, "high", "low")}, clinical.index
    )
    result = evaluate(Scores(table, "self", []), read_outcomes(clinical, clinical.index)).overall
    assert result.proportional_hazards_p < 1e-6
    assert "changes with time" in result.sentences()[-1]


def test_a_notebook_shows_users_text_as_text(study, signature):
    tumors = study.test.tumors.rename(columns={"T081": "<b>"}).assign(**{"<i>": 1.0})
    scores = score_patients(signature, tumors)
    evaluation = evaluate(
        scores,
        read_outcomes(study.test.clinical, tumors.columns),
        study.test.clinical[["batch"]].add_prefix("<u>"),
    )
    shown = "".join(result._repr_html_() for result in (signature, scores, evaluation))
    assert [(f"<{tag}>" in shown, f"&lt;{tag}&gt;" in shown) for tag in "biu"] == [(False, True)] * 3
