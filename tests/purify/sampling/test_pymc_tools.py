"""PyMC's and ArviZ's own functions, on what each built-in model's fit returns."""

import logging
from functools import cache
from pathlib import Path

import arviz
import numpy as np
import pymc as pm
import pytensor
import pytest
from pymc.initial_point import make_initial_point_expression

import isopure_pm as iso
from isopure_pm.inference.nuts.compiling import evaluate
from isopure_pm.model import isopure
from isopure_pm.purify.registry import MODELS

pytestmark = [pytest.mark.pymc, pytest.mark.slow]
FORMAT_1 = Path(__file__).parents[2] / "storage" / "formats" / "1" / "isopure"


@pytest.fixture(scope="module", autouse=True)
def no_compiler():
    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"):
        yield


@cache
def fitted(model):
    cohort = iso.simulate(5, 3, 200, seed=1, infiltrate=model == "tissue")
    return iso.fit(cohort.tumors, cohort.normals, model=model)


# evenprior has isopure's step 1 and posterior.
@pytest.fixture(scope="module", params=["tissue", "isopure", "robust"])
def fit(request):
    return fitted(request.param)


@pytest.fixture(scope="module")
def draws(fit):
    return fit.sample("laplace", draws=100, log_likelihood=fit.data.genes[::10])


def observed(fit):
    return ["x", "organ_markers", "cancer_genes", "score"] if fit.model == "tissue" else ["x"]


def predicted(draws, model, caplog):
    """The names that PyMC drew, and `x`."""
    with caplog.at_level(logging.INFO, "pymc"):
        found = pm.sample_posterior_predictive(draws, model, random_seed=0, progressbar=False)
    said = [message for message in caplog.messages if message.startswith("Sampling: ")]
    return said[-1].removeprefix("Sampling: "), found["posterior_predictive"]["x"]


def test_the_posterior_predictive_draws_only_observations_and_follows_each_tumour(fit, draws, caplog):
    model = fit.posterior_model()
    names, x = predicted(draws, model, caplog)
    assert names == f"[{', '.join(sorted(observed(fit)))}]" and x.dims[2] == "tumor"
    logged = np.log1p if x.dtype.kind == "i" else np.asarray
    seen, mean = logged(model.rvs_to_values[model["x"]].eval()), logged(x.values).mean(axis=(0, 1))
    # Draws from the prior would be the same for every tumour.
    assert np.corrcoef((seen - seen.mean(axis=0)).ravel(), (mean - mean.mean(axis=0)).ravel())[0, 1] > 0.3


# 100 draws are too few for Pareto's shape.
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_loo_and_summary_read_the_draws(fit, draws):
    assert draws["log_likelihood"]["x"].dims == ("chain", "draw", "tumor", "gene")
    loo = arviz.loo(draws)
    elpd = loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo
    # Counts near 10,000 that vary by tens of percent take about 10 nats each, whatever a model observes.
    assert -12 < elpd / loo.n_data_points < -8
    summary = arviz.summary(draws, var_names=["purity"], kind="stats")
    np.testing.assert_allclose(summary["mean"].astype(float), fit.purity, atol=0.12)


def test_do_observe_and_compute_log_likelihood(fit, draws):
    model, parts = fit.posterior_model(), fit.data.components
    assert model.data_vars
    x = []
    for purity in (0.1, 0.9):
        theta = parts.with_purity(fit.step1["theta"].values, np.full(5, purity))
        forced = pm.do(model, {"theta": theta})
        x.append(pm.draw(forced["x"], 30, random_seed=0, mode="FAST_COMPILE").mean(axis=0))
    assert not np.allclose(*x, rtol=0.02)
    assert [
        rv.name for rv in pm.observe(model, {"x": x[0].astype(model["x"].dtype)}).observed_RVs
    ] == observed(fit)
    own = pm.compute_log_likelihood(draws, model=model, extend_inferencedata=False, progressbar=False)
    assert np.isfinite(own["x"]).all()


@pytest.mark.filterwarnings("ignore:The effect of Potentials")
@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_a_graph_and_a_prior(name):
    fit = fitted(name)
    for model in (fit.pymc_model(1), fit.pymc_model(2), fit.posterior_model(cohort=True)):
        assert "tumor (5)" in pm.model_to_graphviz(model).source
        prior = pm.sample_prior_predictive(3, model, random_seed=0)
        np.testing.assert_allclose(prior["prior"]["theta"].sum("component"), 1)


def test_a_model_starts_at_the_fit(fit):
    model = fit.pymc_model()
    unknowns = model.free_RVs
    starts = make_initial_point_expression(
        free_rvs=unknowns, rvs_to_transforms=model.rvs_to_transforms, initval_strategies={}
    )
    for variable, start in zip(unknowns, evaluate(starts), strict=True):
        np.testing.assert_allclose(start, fit.step1[variable.name], rtol=1e-2, atol=1e-5)


def test_calibrated_draws_keep_their_compositions_and_say_what_they_are(fit, caplog):
    draws = fit.sample(draws=20)
    assert (
        draws["posterior"].attrs["kind"]
        == draws["posterior"]["purity"].attrs["kind"]
        == ("approximate posterior" if fit.model == "tissue" else "resampled")
    )
    drawn = set(predicted(draws, fit.posterior_model(), caplog)[0].strip("[]").split(", "))
    assert drawn <= {*observed(fit), "patient_concentration", "patient_noise"}
    assert set(fit.with_posterior(draws).uncertainty.groups["posterior"]) >= {"purity", "composition"}
    assert not {"theta", "mixture", "mixture_z"} & set(
        fit.with_posterior(draws).uncertainty.groups["posterior"]
    )


def test_calibrated_draws_of_format_1_and_draws_with_profiles_keep_their_theta(published, caplog):
    old = iso.load(FORMAT_1)
    assert predicted(old.posterior, old.posterior_model(), caplog)[0] == "[patient_concentration, x]"
    draws = published.sample("laplace", draws=20, genes="GENE00001", cohort=True)
    assert predicted(draws, published.posterior_model(cohort=True), caplog)[0] == "[x]"


def test_pymcs_own_samplers_keep_a_known_purity(published):
    model = published.posterior_model()
    transform, theta = model.rvs_to_transforms[model["theta"]], model["theta"]
    anywhere = np.random.default_rng(0).normal(size=(3, 3))
    assert evaluate([transform.backward(pm.math.constant(anywhere), *theta.owner.inputs)])[0][
        2, -1
    ] == pytest.approx(0.4)


def test_a_flat_prior_with_no_end_says_why_it_has_no_draws(published):
    with pytest.raises(iso.InputError, match=r"flat prior.*pymc_model"):
        pm.draw(isopure.step1(published.data)["nu"], mode="FAST_COMPILE")


# PyMC 6 warns of new arguments, which PyMC 5 lacks.
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pymcs_own_map_of_the_robust_model_stays_at_the_fit(robust):
    found = pm.find_MAP(model=robust.pymc_model(), maxeval=40, progressbar=False)
    np.testing.assert_allclose(found["theta"][:, -1], robust.purity, atol=0.01)
