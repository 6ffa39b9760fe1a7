"""Each method against the frozen outputs of reference/reference.R."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

from isopure_pm.discovery import Training, predictors
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.discovery.preprocessing import PRIOR_COUNT, Normaliser
from isopure_pm.discovery.selectors import SELECTORS, forest
from isopure_pm.stats import partial_auc
from isopure_pm.stats.mixture import expressed
from isopure_pm.stats.surrogates import count_surrogates
from isopure_pm.stats.tmm import learn_tmm

R = json.loads(gzip.decompress((Path(__file__).parent / "reference" / "reference.json.gz").read_bytes()))
COUNTS, LABELS = np.array(R["counts"], dtype=float), np.array(R["y"]) == 1
TMM, SIZES = learn_tmm(COUNTS)


def training(kind, design="plain"):
    expression = Normaliser(kind, TMM, PRIOR_COUNT / SIZES.mean()).log_expression(COUNTS)
    covariates = np.array([R["smoker"], R["quality"]], dtype=float).T[:, : 1 if design == "plain" else 2]
    counts = (COUNTS, SIZES) if kind == "counts" else ()
    return Training(expression, LABELS, covariates, np.arange(len(LABELS)), *counts)


def rank(name, *arguments):
    return SELECTORS[name].rank(training(*arguments), np.random.default_rng(0))


def assert_agrees(ranking, expected, *, spearman, atol, rtol=0.0):
    assert spearmanr(ranking.importance, np.abs(expected)).statistic >= spearman
    np.testing.assert_allclose(
        ranking.importance * np.sign(ranking.direction), expected, atol=atol, rtol=rtol
    )


def test_tmm_factors_and_log_cpm():
    np.testing.assert_allclose(SIZES / COUNTS.sum(axis=0), R["tmm"], atol=1e-6, rtol=0)
    np.testing.assert_allclose(training("cpm").expression[0], R["log_cpm_first_gene"], atol=1e-6, rtol=0)


def test_the_filter_makes_mclusts_calls():
    assert (expressed(COUNTS) == (np.array(R["lowest_on"]) <= COUNTS)).mean() >= 0.999


@pytest.mark.parametrize("design", ["plain", "quality"])
def test_edger(design):
    assert_agrees(rank("edger", "counts", design), R["edger"][design], spearman=0.999, atol=0.03, rtol=0.02)


@pytest.mark.parametrize("design", ["plain", "quality"])
def test_limma_and_voom(design):
    assert_agrees(rank("limma", "counts", design), R["voom"][design], spearman=0.999, atol=0.01)
    assert_agrees(rank("limma", "cpm", design), R["limma"][design], spearman=0.999, atol=1e-6)


def test_deseq2_with_its_outliers_replaced():
    assert_agrees(rank("deseq2", "counts"), R["deseq2"], spearman=0.999, atol=0.05)


@pytest.mark.parametrize("kind", ["counts", "cpm"])
def test_sva(kind):
    design = np.column_stack([np.ones(len(LABELS)), LABELS])
    found = count_surrogates(training(kind).expression, design, np.random.default_rng(0))
    assert found == R["sva"][kind]["count"]
    assert_agrees(rank("sva", kind), R["sva"][kind]["t"], spearman=0.999, atol=0.1)


def test_partial_auc_under_the_same_permutations():
    areas = partial_auc.partial_areas(training("counts").expression, np.array(R["labellings"]) == 1)
    np.testing.assert_allclose(areas[0], R["partial_auc"]["area"], atol=1e-9)
    np.testing.assert_allclose(partial_auc.standardised(areas), R["partial_auc"]["t"], atol=1e-6)


@pytest.mark.parametrize("kind", ["counts", "cpm"])
def test_elastic_net_selector(kind):
    ours = np.nan_to_num(rank("elastic_net", kind).importance)
    np.testing.assert_allclose(ours, np.abs(R["elastic_net"][kind]), atol=0.01)


def test_forest_selector_once_both_have_enough_trees_to_settle():
    ours = np.nan_to_num(forest(training("counts"), np.random.default_rng(0), trees=20_000).importance)
    np.testing.assert_allclose(ours, R["forest_importance"], atol=0.003)
    assert np.corrcoef(ours, R["forest_importance"])[0, 1] >= 0.99


@pytest.mark.parametrize(
    ("name", "atol"), [("ridge", 1e-3), ("svm", 1e-3), ("naive_bayes", 1e-5), ("forest", 0.05)]
)
def test_predictor_scores(name, atol, monkeypatch):
    expected, predictor = R["predictors"], PREDICTORS[name]
    monkeypatch.setattr(predictors, "stratified_folds", lambda *_: np.array(expected["folds"]))
    x, train = training("cpm").expression[expected["genes"]].T, np.array(expected["train"])
    state = predictor.fit(x[train], LABELS[train], np.arange(train.sum()), np.random.default_rng(0))
    np.testing.assert_allclose(predictor.score(state, x), expected[name], atol=atol, rtol=0)
