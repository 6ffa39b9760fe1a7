"""The variants borrow a published fit's solution: what is tested is which model gets sampled."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import isopure_pm as iso
from isopure_pm.model import isopure
from isopure_pm.purify.registry import find_model

pytestmark = pytest.mark.slow

CELLS = ("sample", "gene")


def as_variant(fit, **functions):
    spec = find_model(iso.Variant(**{"step1": isopure.step1} | functions, name="mine"))
    return replace(fit, variant=spec, record=replace(fit.record, model="mine", model_checksum=spec.checksum))


def test_the_users_own_steps_are_what_is_sampled(published):
    def step1(data, given):
        with isopure.step1(data, given) as model:
            pm.Potential("told", -(((model["theta"][:, -1] - 0.2) / 0.001) ** 2) / 2, dims="sample")
        return model

    def step2(data, given):
        with pm.Model(coords=data.coords) as model:
            pm.Dirichlet("c", np.full(len(data.genes), 4.0), dims=CELLS, initval=0 * data.tumors + 1 / 150)
            pm.Deterministic("theta", pm.math.constant(given["theta"].values), dims=("sample", "component"))
        return model

    fit = as_variant(published, step1=step1, step2=step2)
    sampled = fit.with_posterior(fit.sample("nuts", tumors="T001", draws=40, tune=30, chains=2))
    np.testing.assert_allclose(sampled.purity_table["median"], [0.2, 0.2, 0.4], atol=0.003)
    shares = sampled.posterior.posterior["cancer_profile"].values.ravel() / fit.tumors["T001"].sum()
    assert stats.kstest(shares, stats.beta(4, 4 * 149).cdf).statistic < 0.02
    for words in ("step 1 of mine", "each tumour separately", "Held at the fit: omega", "step 2's model"):
        assert words in sampled.uncertainty.description


@pytest.mark.pymc
def test_a_posterior_with_a_shared_unknown_is_sampled_whole(published):
    def posterior(data, given):
        with pm.Model(coords=data.coords) as model:
            theta = pm.Dirichlet("theta", np.ones(4), dims=("sample", "component"))
            level = pm.Normal("level", 0.5, 0.03)
            pm.Normal("seen", theta[:2, -1] - level, 0.01, observed=np.zeros(2))
            pm.Deterministic("c", theta[:, :-1] @ data.B + theta[:, -1, None] * given["m"].values, dims=CELLS)
        return model

    fit = as_variant(published, posterior=posterior)
    sampled = fit.with_posterior(fit.sample("nuts", genes=["GENE00003"], draws=200, tune=30, chains=2))
    table, draws = sampled.purity_table.iloc[:2], sampled.posterior.posterior
    assert "all tumours together" in sampled.uncertainty.description
    np.testing.assert_allclose(np.hypot(table["common_sd"], table["own_sd"]), np.hypot(0.03, 0.01), rtol=0.2)
    assert table["common_share"].between(0.7, 0.95).all()
    profiles = np.vstack([fit.data.B, fit.step1["m"]])[:, 2]
    wanted = draws["composition"].values @ profiles * fit.tumors.sum().to_numpy()
    np.testing.assert_allclose(draws["cancer_profile"].values[..., 0], wanted, rtol=1e-4)
    with pytest.raises(iso.InputError, match="observed distribution named 'x'"):
        sampled.predictive_check()


def ignores_known_purity(data, given):
    with pm.Model(coords=data.coords) as model:
        free = pm.Dirichlet("free", np.ones(4), dims=("sample", "component"))
        pm.Deterministic("theta", 1 * free, dims=("sample", "component"))
        pm.Normal("shared")
    return model


def indexes_a_missing_tumour(data, given):
    with pm.Model(coords=data.coords) as model:
        theta = pm.Dirichlet("theta", np.ones(4), dims=("sample", "component"))
        pm.Potential("wrong", theta[np.array([0, 7])].sum())
    return model


@pytest.mark.pymc
@pytest.mark.parametrize(
    ("posterior", "words"),
    [
        (lambda data, given: None, "must return its pm.Model"),
        (lambda data, given: pm.Model(), "'theta' with dims"),
        (lambda data, given: given["absent"], r"mine, posterior, line \d+: KeyError"),
        (indexes_a_missing_tumour, "cannot be evaluated at the fit: index 7"),
        (ignores_known_purity, "move purities that are fixed"),
    ],
)
def test_a_faulty_posterior_is_bad_input(published, posterior, words):
    with pytest.raises(iso.InputError, match=words):
        as_variant(published, posterior=posterior).sample("nuts")


def test_nuts_never_runs_a_saved_fits_code_unasked(published):
    with pytest.raises(iso.InputError, match="name it again with --model"):
        replace(as_variant(published), variant=None).sample("nuts")
