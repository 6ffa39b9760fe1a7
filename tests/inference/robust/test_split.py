"""The quadrature, the mode and the sum, against SciPy's densities on a fine grid."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_expit, logsumexp, softmax

from isopure_pm.inference.robust.split import modes
from isopure_pm.model.quadrature import moments
from isopure_pm.model.sources import CANCER_DOF, HOST_DOF, Sources, at_purity

FINE = np.linspace(-20, 20, 4001)[:, None]


@pytest.fixture(scope="module")
def sources():
    rng = np.random.default_rng(0)
    cancer, host = rng.lognormal(0, 1.5, (2, 1, 200))
    total = (cancer + host) * rng.lognormal(0, 0.7, cancer.shape)
    return Sources(*np.float32([total, cancer, host, *rng.uniform(0.25, 0.8, (2, 1, 200)), 0 * total]))


def log_density(sources, split):
    cancer, host = (np.log(sources.total) + log_expit(sign * split) for sign in (1, -1))
    return stats.t.logpdf(cancer, CANCER_DOF, np.log(sources.cancer), sources.cancer_scale) + stats.t.logpdf(
        host, HOST_DOF, np.log(sources.host), sources.host_scale
    )


def test_the_moments_are_the_posteriors(sources):
    weights, found = softmax(log_density(sources, FINE), axis=0), moments(*sources.logged())
    mean = np.sum(weights * log_expit(FINE), axis=0)
    sd = np.sqrt(np.sum(weights * (log_expit(FINE) - mean) ** 2, axis=0))
    assert np.all(np.abs(found.mean[0] - mean) < 0.1 * sd) and np.median(np.abs(found.mean[0] - mean)) < 0.002
    assert np.median(np.abs(np.sqrt(found.variance[0]) / sd - 1)) < 0.02


@pytest.mark.parametrize("name", ["cancer", "host", "cancer_scale", "host_scale"])
def test_the_slopes_are_the_likelihoods(sources, name):
    up, down = (
        logsumexp(
            log_density(replace(sources, **{name: getattr(sources, name) * np.exp(step)}), FINE), axis=0
        )
        for step in (0.01, -0.01)
    )
    errors = np.abs(getattr(moments(*sources.logged()), f"by_{name}")[0] - (up - down) / 0.02)
    assert errors.max() < 0.1 and np.median(errors) < 0.002


def test_the_density_is_the_integral(sources):
    exact = logsumexp(log_density(sources, FINE), axis=0) + np.log(FINE[1] - FINE[0])
    assert np.abs(moments(*sources.logged()).log_density[0] - exact).max() < 0.02


@pytest.mark.parametrize("name", ["cancer", "host"])
def test_the_mean_moves_with_each_median_as_stated(sources, name):
    moved = (replace(sources, **{name: getattr(sources, name) * np.exp(step)}) for step in (0.01, -0.01))
    up, down = (np.sum(softmax(log_density(each, FINE), axis=0) * log_expit(FINE), axis=0) for each in moved)
    errors = np.abs(getattr(moments(*sources.logged()), f"mean_by_{name}")[0] - (up - down) / 0.02)
    assert errors.max() < 0.1 and np.median(errors) < 0.002


@pytest.mark.parametrize("start", [-8.0, 0.0, 0.5, 8.0])
def test_the_mode_is_a_maximum_from_any_start(sources, start):
    split = modes(sources, np.full(sources.total.shape, start))
    for step in (-0.01, 0.01):
        assert (log_density(sources, split) > log_density(sources, split + step)).all()


@given(st.floats(0, 1), st.integers(0, 1000), st.floats(-13, 13))
def test_the_cancer_never_has_more_of_a_gene_than_was_measured(purity, seed, centre):
    rng = np.random.default_rng(seed)
    tumor, odds = rng.dirichlet(np.full(50, 0.3)), np.exp(rng.normal(centre, 3, 50).clip(-14, 14))
    profile = at_purity(tumor, odds, purity)
    assert profile.sum() == pytest.approx(1) and (purity * profile <= tumor * (1 + 1e-6)).all()


def test_a_purity_of_nothing_leaves_the_profile_recognisable():
    tumor = np.random.default_rng(0).dirichlet(np.ones(500))
    assert np.ptp(np.log(at_purity(tumor, np.full(500, 1e-3), 0.0) / tumor)) < 2
