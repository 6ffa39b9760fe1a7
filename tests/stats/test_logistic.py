import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from isopure_pm.errors import InputError
from isopure_pm.stats.logistic import LogisticProblem
from isopure_pm.stats.splits import stratified_folds

R = json.loads(gzip.decompress((Path(__file__).parent / "glmnet.json.gz").read_bytes()))
X, Y = np.array(R["x"]), np.array(R["y"])


@pytest.mark.parametrize("case", R["cases"], ids=lambda c: f"{c['alpha']}-{c['standardize']}-{c['columns']}")
def test_path_and_cross_validation_match_glmnet(case):
    options = {"mixing": case["alpha"], "standardize": case["standardize"], "tolerance": 1e-13}
    fit = LogisticProblem(X[:, : case["columns"]], Y, **options).cross_validate(R["folds"])
    np.testing.assert_allclose(fit.path.penalties, case["lambdas"], rtol=1e-6)
    for step, expected in zip(case["steps"], case["coefficients"], strict=True):
        np.testing.assert_allclose(fit.path.coefficients(step), expected[1:], atol=1e-4)
        links = X[:, : case["columns"]] @ expected[1:] + expected[0]
        np.testing.assert_allclose(fit.path.log_odds(X)[:, step], links, atol=1e-3)
    np.testing.assert_allclose(fit.deviance, case["deviance"], rtol=1e-4)
    assert fit.best == case["best"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    n=st.integers(6, 40),
    p=st.integers(1, 150),
    alpha=st.sampled_from([0, 0.05, 0.5, 1]),
    n_lambdas=st.sampled_from([2, 7, 50]),
)
def test_every_solution_meets_the_optimality_conditions(seed, n, p, alpha, n_lambdas):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3 == 0
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + np.outer(y, rng.normal(size=p))
    problem = LogisticProblem(x, y, alpha, standardize=False, tolerance=1e-14)
    path, _ = problem.path(problem.penalty_grid(n_lambdas), problem.everyone)
    errors = y[:, None] - expit(path.log_odds(x))
    np.testing.assert_allclose(errors.mean(axis=0), 0, atol=1e-5)
    for step, penalty in enumerate(path.penalties):
        beta = path.coefficients(step)
        pull = x.T @ errors[:, step] / n - penalty * (1 - alpha) * beta
        assert np.abs(pull).max() <= penalty * alpha + 1e-4
        np.testing.assert_allclose(pull[beta != 0], penalty * alpha * np.sign(beta[beta != 0]), atol=1e-4)


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_a_fold_learns_nothing_from_its_held_out_samples(alpha):
    x, folds = X.copy(), np.array(R["folds"])
    x[:, 0] = np.where(folds == 1, x[:, 0], 0.1)
    fit = LogisticProblem(x, Y, alpha, tolerance=1e-13).cross_validate(folds)
    others = LogisticProblem(x[folds != 1], Y[folds != 1], alpha, tolerance=1e-13)
    alone, _ = others.path(fit.path.penalties, others.everyone)
    np.testing.assert_allclose(fit.held_out[folds == 1], alone.log_odds(x[folds == 1]), atol=1e-3)
    assert alone.coefficients(-1)[0] == 0


def test_folds_spread_each_class():
    folds = stratified_folds(Y, 5, np.random.default_rng(0))
    assert np.ptp(np.bincount(folds[Y == 1])) <= 1
    assert np.ptp(np.bincount(folds)) <= 1


@pytest.mark.parametrize(
    ("x", "y", "mixing", "message"),
    [
        (X, Y * 0, 1, "both classes"),
        (X * np.nan, Y, 1, "missing"),
        (X.T, Y, 1, "samples × features"),
        (X, Y, 2, "mixing"),
    ],
)
def test_bad_input_is_named(x, y, mixing, message):
    with pytest.raises(InputError, match=message):
        LogisticProblem(x, y, mixing)


@pytest.mark.parametrize("case", R["cases"][:5], ids=lambda c: f"{c['alpha']}-{c['standardize']}")
def test_the_default_tolerance_is_close_enough_to_choose_glmnets_penalty(case):
    fit = LogisticProblem(X, Y, case["alpha"], standardize=case["standardize"]).cross_validate(R["folds"])
    np.testing.assert_allclose(fit.deviance, case["deviance"], rtol=0.01)
    assert fit.best == case["best"]
