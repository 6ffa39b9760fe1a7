import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import nbinom
from sklearn.metrics import roc_auc_score

from isopure_pm.discovery import Ranking
from isopure_pm.discovery.interface import Unsupported
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.discovery.selectors import top_genes
from isopure_pm.stats.limma import design_matrix
from isopure_pm.stats.negative_binomial import fit_genes
from isopure_pm.stats.partial_auc import partial_areas
from isopure_pm.stats.tmm import learn_tmm
from isopure_pm.stats.trees import grow_forest, vote_share

seeds = st.integers(0, 10_000)


def test_weighted_voting_on_a_worked_example():
    # Gene 1: means 2 and 8, SDs 1 and 2, so weight 2 about 5.
    # Gene 2: means 6 and 4, SDs 1 and 1, so −1 about 5.
    x = np.array([[1, 5], [2, 6], [3, 7], [6, 3], [8, 4], [10, 5]], dtype=float)
    voting = PREDICTORS["weighted_voting"]
    state = voting.fit(x, np.arange(6) > 2, np.arange(6), None)
    # The votes are (4, −1), (−2, −2), (1, −3) and none.
    new = np.array([[7, 6], [4, 7], [5.5, 8], [5, 5]])
    np.testing.assert_allclose(voting.score(state, new), [3 / 5, -1, -2 / 4, 0])


@pytest.mark.parametrize("name", PREDICTORS)
def test_predictors_cope_with_constant_and_silent_genes(name):
    rng, labels = np.random.default_rng(0), np.arange(20) % 2 == 0
    x = np.column_stack([np.full(20, 3.3), labels * rng.uniform(4, 6, 20)])
    state = PREDICTORS[name].fit(x, labels, np.arange(20), rng)
    assert (PREDICTORS[name].score(state, np.array([[3.4, 0.0], [3.2, 5.0]])) > 0).tolist() == [False, True]


@given(seeds, st.sampled_from([5, 63, 64, 65, 200]))
def test_a_tree_classifies_every_sample_that_it_drew(seed, n):
    rng = np.random.default_rng(seed)
    values, labels = rng.normal(size=(5, n)), rng.random(n) < 0.4
    gene, cut, left, bags = grow_forest(values, labels, 1, rng)
    assert bags.sum() == n
    np.testing.assert_array_equal(vote_share(values, gene, cut, left, 1)[bags[0] > 0], labels[bags[0] > 0])


@given(seeds)
def test_a_root_takes_the_cut_of_least_gini_impurity_among_tied_values(seed):
    rng = np.random.default_rng(seed)
    values, labels = rng.integers(0, 9, (1, 90)).astype(float), rng.random(90) < 0.5
    _, cut, _, bags = grow_forest(values, labels, 1, rng)
    x, y = np.repeat(values[0], bags[0]), np.repeat(labels, bags[0])

    def impurity(at):
        return sum(side.sum() * y[side].var() for side in (x <= at, x > at))

    assert impurity(cut[0]) == pytest.approx(min(map(impurity, np.unique(x)[:-1])))


@given(seeds)
def test_partial_areas_with_ties_match_scikit_learn(seed):
    rng, labels = np.random.default_rng(seed), np.arange(37) < 14
    gene = rng.integers(0, 8, 37).astype(float)
    higher = labels if roc_auc_score(labels, gene) >= 0.5 else ~labels
    expected = 0.005 + (2 * roc_auc_score(higher, gene, max_fpr=0.1) - 1) * 0.095
    assert partial_areas(gene[None], labels[None])[0, 0] == pytest.approx(expected)


@given(seeds, st.sampled_from([0.001, 0.2, 5.0]))
def test_the_glm_reaches_the_maximum_likelihood(seed, dispersion):
    rng = np.random.default_rng(seed)
    terms, offset = np.array([np.ones(16), rng.normal(size=16), np.arange(16) % 2]), rng.normal(size=16)
    counts = np.ceil(rng.lognormal(3, 2, 16))

    def loss(beta):
        return -nbinom.logpmf(
            counts, 1 / dispersion, 1 / (1 + dispersion * np.exp(beta @ terms + offset))
        ).sum()

    beta = fit_genes(counts[None], terms, offset, np.array([dispersion]))[0][0]
    assert loss(beta) <= minimize(loss, beta).fun + 1e-6


def test_tmm_sizes_follow_depth_and_barely_mind_missing_genes():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(5, 1, (2000, 1)) * np.ones(6)).astype(float)
    tmm, sizes = learn_tmm(counts)
    np.testing.assert_allclose(tmm.library_sizes(counts * 3), sizes * 3, rtol=1e-3)
    counts[::3] = np.nan
    np.testing.assert_allclose(tmm.library_sizes(counts), sizes, rtol=0.01)


def test_the_design_drops_redundant_covariates_and_refuses_confounded_ones():
    labels, age = np.arange(8.0) % 2, np.arange(8.0) ** 2
    assert design_matrix(np.column_stack([age, 1e6 * age, np.full(8, 0.1)]), labels).shape == (8, 3)
    with pytest.raises(ValueError, match="determine the label"):
        design_matrix(1 - labels[:, None], labels)


def test_gene_sets_by_size_and_balance():
    ranking = Ranking(np.array([9, 8, 7, 6, 5, np.nan, np.nan]), np.array([1, 1, 1, -1, -1, -1, 1]))
    assert top_genes(ranking, "unbalanced", 3).tolist() == [0, 1, 2]
    assert top_genes(ranking, "unbalanced", 6).tolist() == [0, 1, 2, 3, 4]
    assert top_genes(ranking, "balanced", 2).tolist() == [0, 3]
    assert top_genes(ranking, "balanced", 6).tolist() == [0, 1, 3, 4]
    with pytest.raises(Unsupported, match="one direction"):
        top_genes(Ranking(np.arange(5.0), np.array([1, 1, 1, 1, -1])), "balanced", 4)
