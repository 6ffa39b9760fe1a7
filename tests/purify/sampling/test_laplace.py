"""Laplace's method against NUTS and known truths, and the cohort's own unknowns."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from benchmarks.nuts_coverage import covered, ranks

pytestmark = pytest.mark.slow


def test_its_intervals_are_those_of_nuts(published, by_nuts):
    found = published.with_posterior(published.sample("laplace"))
    ours, exact = found.purity_table, by_nuts.purity_table
    width = exact["upper"] - exact["lower"]
    np.testing.assert_allclose(ours["upper"] - ours["lower"], width, rtol=0.25, atol=1e-9)
    assert ((ours["median"] - exact["median"]).abs() <= width / 5).all()
    assert found.posterior["posterior"].attrs["kind"] == "approximate posterior"
    assert [(check.name, check.passed) for check in found.uncertainty.checks] == [("modes_found", True)]


def test_the_published_models_draws_cover_truths_from_its_prior():
    found = ranks("isopure", seed=0, tumors=16, settings=None)
    shares = np.r_[found["purity"], found["normals"]]
    assert covered(found["purity"], 0.9) >= 0.75
    assert 0.8 <= covered(shares, 0.9) <= 0.97 and 0.35 <= covered(shares, 0.5) <= 0.65
    assert 0.85 <= covered(found["cancer profile"], 0.9) <= 0.95


def test_the_tissue_models_draws_cover_truths_from_its_prior():
    found = ranks("tissue", seed=0, tumors=20, settings=None)
    assert 0.8 <= covered(np.r_[found["purity"], found["normals"], found["compartments"]], 0.9) <= 0.97
    assert 0.85 <= covered(found["cancer profile"], 0.9) <= 0.95


@pytest.mark.pymc
@pytest.mark.parametrize("model", ["tissue", "robust"])
def test_cohort_unknowns_give_an_error_in_common(model):
    cohort = iso.simulate(8, 3, 200, infiltrate=True)
    fit = iso.fit(
        cohort.tumors,
        cohort.normals,
        model=model,
        purity=pd.Series({"T001": 0.5}, name="RNA"),
        ignore_checks=True,
    )
    found = fit.with_posterior(fit.sample("laplace", draws=400, cohort=True))
    table = found.purity_table
    assert found.uncertainty.checks[0].passed and found.posterior["posterior"]["cohort_noise"].std() > 0
    # With no error in common, chance gives 400 draws a share of about 1/400.
    assert table["common_share"].iloc[1:].median() > 0.02
    assert table.loc["T001", "lower"] == table.loc["T001", "upper"] == pytest.approx(0.5)
