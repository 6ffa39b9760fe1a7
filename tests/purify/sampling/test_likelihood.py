"""The log likelihood is a probability of counts, whatever the model observes."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import isopure_pm as iso
from isopure_pm.inference.nuts.compiling import evaluate
from isopure_pm.inference.split_draws import draw_cancer_shares, log_total
from isopure_pm.model.pointwise import log_probability, logp_without
from isopure_pm.model.sources import Sources

pytestmark = pytest.mark.pymc
COUNTS = np.arange(3000.0)


def scored(published, x, observed):
    """Of one tumour that has every count from 0 up."""
    data = replace(published.data.subset([0]), tumors=COUNTS[None], scale=np.ones(1))
    genes = np.arange(COUNTS.size)
    return evaluate([log_probability(x, observed[None], data, genes, genes)])[0][0]


@pytest.mark.parametrize(
    ("observed", "mean", "sd"),
    [(np.log(COUNTS / 1e7 + 1e-6), np.log(2e-6), 0.8), (np.log2(COUNTS + 3), 4, 1.5), (COUNTS / 50, 1, 2)],
    ids=["log share", "log2 count", "linear"],
)
def test_probabilities_on_any_scale_sum_to_one(published, observed, mean, sd):
    x = pm.Normal.dist(np.full((1, COUNTS.size), mean), sd)
    assert np.exp(scored(published, x, observed)).sum() == pytest.approx(1, abs=2e-3)


def test_an_unknown_scale_is_refused(published):
    with pytest.raises(iso.InputError, match="scale of this model's `x`"):
        scored(published, pm.Normal.dist(np.zeros((1, COUNTS.size))), np.sqrt(COUNTS))


def test_the_published_models_values_are_beta_binomial_and_are_saved(published, tmp_path):
    draws = published.sample("laplace", draws=20, log_likelihood=True)
    first, data = draws["posterior"].isel(chain=0, draw=7), published.data
    kappa = first["patient_concentration"].values[:, None]
    own = kappa * first["theta"].values @ np.vstack([data.B, published.step1["m"]])
    wanted = stats.betabinom.logpmf(data.counts, data.counts.sum(axis=1, keepdims=True), own, kappa - own)
    np.testing.assert_allclose(draws["log_likelihood"]["x"][0, 7], wanted, rtol=1e-5)
    published.with_posterior(draws).save(tmp_path, report=False)
    np.testing.assert_array_equal(
        iso.load(tmp_path).posterior["log_likelihood"]["x"], draws["log_likelihood"]["x"]
    )


def test_hidden_counts_are_pooled():
    x, a = np.array([[3, 1, 4, 2]]), np.array([[2.0, 1, 3, 0.5]])
    found = logp_without(pm.DirichletMultinomial.dist([10], a), pt.as_tensor(x), np.array([1, 3]))
    assert evaluate([found])[0] == pytest.approx(
        stats.dirichlet_multinomial.logpmf([3, 4, 3], [2, 3, 1.5], 10)
    )


def test_a_held_out_gene_does_not_reach_the_draws(robust, small):
    fit, genes = robust, small.tumors.mean(axis=1).sort_values().index[70:130]
    tumors = fit.data.tumors.copy()
    # Swapped between two hidden genes, so that the totals stay.
    pair = fit.data.genes.get_indexer(genes[[0, -1]])
    tumors[:, pair] = tumors[:, pair[::-1]]
    swapped = replace(fit, data=replace(fit.data, tumors=tumors))
    before, after = (each.held_out_score(genes, draws=30) for each in (fit, swapped))
    np.testing.assert_allclose(after.loc[genes[1:-1]], before.loc[genes[1:-1]], atol=1e-3)
    assert after.loc[genes[0]].mean() < before.loc[genes[0]].mean() - 1


def test_step_2s_integrals_and_draws_agree_with_simulation():
    rng = np.random.default_rng(0)
    cancer = 3 * np.exp(np.clip(0.5 * rng.standard_t(3, 400_000), -50, 50))
    total = cancer + 5 * np.exp(0.3 * rng.standard_t(31, cancer.size))

    def at(values):
        return Sources(values, *(np.full(len(values), x, np.float32) for x in (3, 5, 0.5, 0.3, 0)))

    points = np.array([5, 8, 15.0])
    near = np.abs(np.log(total[:, None] / points)) < 0.02
    np.testing.assert_allclose(np.exp(log_total(at(points))), near.mean(axis=0) / 0.04, rtol=0.06)
    below = (total[:, None] < points).mean(axis=0)
    np.testing.assert_allclose(np.exp(log_total(at(points), or_less=True)), below, rtol=0.03)
    drawn = draw_cancer_shares(at(np.full(20_000, 8.0)), rng)
    assert stats.ks_2samp(drawn, (cancer / total)[near[:, 1]]).statistic < 0.02
