import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

from isopure_pm.stats.cox import fit_cox
from isopure_pm.stats.coxnet import CoxProblem
from isopure_pm.stats.splits import stratified_folds, stratified_subset


def draw(seed, patients=60, features=3, coarseness=0.2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(patients, features))
    return x, np.ceil(rng.exponential(np.exp(-x[:, 0])) / coarseness), rng.random(patients) < 0.7


@given(st.integers(0, 999))
def test_efron_estimates_match_scikit_survival(seed):
    x, time, event = draw(seed)
    expected = CoxPHSurvivalAnalysis(ties="efron").fit(x, Surv.from_arrays(event, time)).coef_
    assert_allclose(fit_cox(x, time, event).coefficients, expected, atol=1e-5)


def test_a_group_without_events_has_no_bound_and_spares_the_rest():
    x, time, event = draw(0, features=1)
    spared = np.arange(60) < 10
    event[spared] = False
    fit, without = fit_cox(np.c_[spared, x], time, event), fit_cox(x[~spared], time[~spared], event[~spared])
    assert np.isinf(fit.standard_errors[0])
    assert_allclose(fit.coefficients[1], without.coefficients[0], rtol=1e-6)
    assert_allclose(fit.standard_errors[1], without.standard_errors[0], rtol=1e-6)


def test_a_repeated_covariate_adds_nothing():
    x, time, event = draw(0, features=1)
    fit = fit_cox(np.c_[x, x], time, event)
    assert (fit.rank, fit.coefficients[1], fit.standard_errors[1]) == (1, 0, np.inf)


@given(st.integers(0, 999), st.sampled_from([1e-6, 0.5, 2]))
def test_the_path_is_whole_and_optimal_however_many_times_are_tied(seed, coarseness):
    x, time, event = draw(seed, 40, 50, coarseness)
    problem = CoxProblem(x, time, event)
    penalties = problem.penalty_grid()[:40]
    path = problem.path(penalties, 1e-11)
    assert path.shape[1] == 40
    assert not path[:, 0].any()
    assert path[:, 1].any()

    beta, penalty = path[:, -1], penalties[-1]
    weights = (time >= time[event, None]) * np.exp(x @ beta)
    gradient = x.T @ (event - (weights / weights.sum(axis=1, keepdims=True)).sum(axis=0)) / 40
    pull = (gradient - 0.9 * penalty * beta) / (0.1 * penalty)
    assert_allclose(pull[beta != 0], np.sign(beta[beta != 0]), atol=5e-3)
    assert np.abs(pull).max() < 1.005


def test_cross_validation_keeps_the_penalties_above_a_failure(monkeypatch):
    problem = CoxProblem(*draw(0, 50, 60))
    penalties, folds = problem.penalty_grid(), np.arange(50) % 5
    whole, solve = problem.cross_validate(penalties, folds), CoxnetSurvivalAnalysis.fit

    def overflowing(model, x, y):
        if model.alphas.min() < penalties[61]:
            raise ArithmeticError("Numerical error, because weights are too large.")
        return solve(model, x, y)

    monkeypatch.setattr(CoxnetSurvivalAnalysis, "fit", overflowing)
    assert_allclose(problem.cross_validate(penalties, folds).deviance, whole.deviance[:62], rtol=5e-3)


def test_a_real_overflow_shortens_the_path():
    x = np.random.default_rng(0).normal(size=(30, 3))
    time, event = np.argsort(np.argsort(-x[:, 0])) + 1.0, np.ones(30, dtype=bool)
    penalties = np.geomspace(1, 1e-9, 12)
    with pytest.raises(ArithmeticError):
        CoxnetSurvivalAnalysis(alphas=penalties, l1_ratio=0.1).fit(x, Surv.from_arrays(event, time))
    path = CoxProblem(x, time, event).path(penalties)
    assert 2 < path.shape[1] < 12
    assert (np.diff(path[0]) > 0).all()


@given(st.integers(5, 40), st.integers(5, 40), st.integers(0, 99))
def test_folds_and_subsets_keep_the_share_of_events(events, others, seed):
    marked, rng = np.arange(events + others) < events, np.random.default_rng(seed)
    folds = stratified_folds(~marked, 5, rng)
    assert np.ptp(np.bincount(folds)) <= 1
    assert np.ptp(np.bincount(folds[marked], minlength=5)) <= 1
    chosen = stratified_subset(marked, 9, rng)
    assert len(set(chosen)) == 9
    assert abs(marked[chosen].sum() - 9 * marked.mean()) <= 0.5 + 1e-9
