import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics

from isopure_pm.discovery.evaluation import COLUMNS, SplitResult
from isopure_pm.discovery.grid import Model
from isopure_pm.discovery.leaderboard import average_splits, best_model
from isopure_pm.stats.classification import auc, auc_interval, consistency, measure


@given(st.integers(0, 10_000))
def test_measures_match_scikit_learn(seed):
    scores, labels = np.random.default_rng(seed).integers(-3, 4, 30).astype(float), np.arange(30) < 11
    called = scores > 0
    expected = [
        metrics.roc_auc_score(labels, scores),
        metrics.accuracy_score(labels, called),
        *(metrics.recall_score(labels, called, pos_label=side) for side in (True, False)),
        *(metrics.precision_score(labels, called, pos_label=side) for side in (True, False)),
        metrics.matthews_corrcoef(labels, called),
    ]
    np.testing.assert_allclose(measure(scores, labels), expected, atol=1e-12)


@pytest.mark.parametrize("truth", [0.5, 0.8, 0.97])
def test_the_interval_covers_the_true_auc_in_a_set_of_seventeen(truth):
    rng, labels = np.random.default_rng(0), np.arange(17) < 7
    draws = rng.normal(size=(1000, 17)) + labels * np.sqrt(2) * norm.ppf(truth)
    bounds = np.array([auc_interval(auc(scores, labels), 10, 7) for scores in draws])
    assert 0.93 <= ((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])).mean() <= 0.995


def test_consistency_on_the_pipelines_own_examples():
    values = consistency(np.array([10, 5000, 10]), np.array([5000, 5000, 10]), np.array([500, 500, 1]))
    np.testing.assert_array_equal(values, [1, 0, np.nan])


def test_a_failed_split_is_counted_and_never_averaged():
    def split(test_auc, genes, problem=""):
        row = np.array([[1.0, test_auc, *[0.5] * (len(COLUMNS) - 2)]]) * (np.nan if problem else 1)
        return SplitResult(row, [problem], np.array(genes, dtype=int), np.array([len(genes)]), {})

    model = Model("cpm", 5, "limma", "unbalanced", 10, "svm")
    board = average_splits([model], [split(0.9, [0, 1, 2]), split(0, [], "failed: no"), split(0.7, [2])], 5)
    row = board.models.iloc[0]
    assert row[["test_auc", "overfitting", "splits_scored", "mean_genes"]].tolist() == [0.8, 0.2, 2, 2]
    assert row["consistency"] == 1 - (3 - 2) / (4 - 2)
    assert board.problems == {(model, "failed: no"): 1}
    assert board.stability(0).tolist() == [0.5, 0.5, 1, 0, 0]


def board(**columns):
    rising = np.linspace(0, 1, 20)
    table = {"overfitting": rising, "consistency": 1 - rising, "test_auc": rising, "mcc": 0, "size": 10}
    return pd.DataFrame(table | {"splits_scored": 25, "mean_genes": 10} | columns)


def test_the_rule_takes_the_best_auc_inside_both_tenths():
    assert best_model(board()) == (1, 10)
    assert best_model(board(overfitting=0, consistency=1)) == (19, 10)
    assert best_model(board(consistency=np.nan)) == (1, 10)


def test_the_tenths_widen_until_they_meet():
    assert best_model(board(consistency=np.linspace(0, 1, 20))) == (11, 60)


def test_a_model_that_often_failed_cannot_win():
    assert best_model(board(splits_scored=[25, 20] + [25] * 18))[0] == 2


def test_a_tie_goes_to_the_model_that_gives_the_size_asked_for():
    assert best_model(board(test_auc=1))[0] == 0
    assert best_model(board(test_auc=1, mean_genes=[4] + [10] * 19))[0] == 1
