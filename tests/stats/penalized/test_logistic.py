import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from isopure_pm.errors import InputError
from isopure_pm.stats.penalized.logistic import cross_validate_logistic, logistic_path
from isopure_pm.stats.splits import stratified_folds

R = json.loads(gzip.decompress((Path(__file__).parent / "glmnet.json.gz").read_bytes()))
X, Y = np.array(R["x"]), np.array(R["y"])


@pytest.mark.parametrize("case", R["cases"], ids=lambda c: f"{c['alpha']}-{c['standardize']}-{c['columns']}")
def test_path_and_cross_validation_match_glmnet(case):
    options = {"alpha": case["alpha"], "standardize": case["standardize"], "tolerance": 1e-13}
    fit = cross_validate_logistic(X[:, : case["columns"]], Y, R["folds"], **options)
    np.testing.assert_allclose(fit.path.lambdas, case["lambdas"], rtol=1e-6)
    for step, expected in zip(case["steps"], case["coefficients"], strict=True):
        np.testing.assert_allclose(fit.path.coefficients(step), expected[1:], atol=1e-4)
        links = X[:, : case["columns"]] @ expected[1:] + expected[0]
        np.testing.assert_allclose(fit.path.decision(X)[:, step], links, atol=1e-3)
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
    path = logistic_path(x, y, alpha=alpha, n_lambdas=n_lambdas, standardize=False, tolerance=1e-14)
    errors = y[:, None] - expit(path.decision(x))
    np.testing.assert_allclose(errors.mean(axis=0), 0, atol=1e-5)
    for step, penalty in enumerate(path.lambdas):
        beta = path.coefficients(step)
        pull = x.T @ errors[:, step] / n - penalty * (1 - alpha) * beta
        assert np.abs(pull).max() <= penalty * alpha + 1e-4
        np.testing.assert_allclose(pull[beta != 0], penalty * alpha * np.sign(beta[beta != 0]), atol=1e-4)


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_a_fold_learns_nothing_from_its_held_out_samples(alpha):
    x, folds = X.copy(), np.array(R["folds"])
    x[:, 0] = np.where(folds == 1, x[:, 0], 0.1)
    fit = cross_validate_logistic(x, Y, folds, alpha=alpha, tolerance=1e-13)
    alone = logistic_path(
        x[folds != 1], Y[folds != 1], alpha=alpha, lambdas=fit.path.lambdas, tolerance=1e-13
    )
    np.testing.assert_allclose(fit.held_out[folds == 1], alone.decision(x[folds == 1]), atol=1e-3)
    assert alone.coefficients(-1)[0] == 0


def test_folds_spread_each_class():
    folds = stratified_folds(Y, 5, np.random.default_rng(0))
    assert np.ptp(np.bincount(folds[Y == 1])) <= 1
    assert np.ptp(np.bincount(folds)) <= 1


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X, Y * 0, {}, "both classes"),
        (X * np.nan, Y, {}, "missing"),
        (X.T, Y, {}, "samples × features"),
        (X, Y, {"lambdas": [0.1, 0.2]}, "decreasing"),
        (X, Y, {"alpha": 2}, "alpha"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises(InputError, match=message):
        logistic_path(x, y, **options)


@pytest.mark.parametrize("case", R["cases"][:5], ids=lambda c: f"{c['alpha']}-{c['standardize']}")
def test_the_default_tolerance_is_close_enough_to_choose_glmnets_penalty(case):
    fit = cross_validate_logistic(X, Y, R["folds"], alpha=case["alpha"], standardize=case["standardize"])
    np.testing.assert_allclose(fit.deviance, case["deviance"], rtol=0.01)
    assert fit.best == case["best"]
