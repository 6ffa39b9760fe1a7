import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from isopure_pm import InputError
from isopure_pm.prognosis import compare_classes, read_label
from isopure_pm.prognosis.class_study import _nested_fold
from isopure_pm.stats.classification import corrected_resampled_test


@pytest.fixture(scope="module")
def comparison(study):
    part = study.training
    label, _ = read_label(part.clinical, part.tumors.columns, "label")
    unrelated = study.test.tumors.iloc[:, :80].set_axis(part.tumors.columns, axis=1)
    profiles = {"truth": part.cancer, "unpurified": unrelated, "copy": unrelated}
    return compare_classes(profiles, label, rounds=6, folds=4, mixings=(0.5, 0.9), jobs=1)


def test_signal_is_found_and_unrelated_profiles_give_chance(comparison):
    table = comparison.table
    assert table.loc["truth", "accuracy"] > 0.9
    assert abs(table.loc["unpurified", "accuracy"] - 0.5) < 0.12
    assert table.loc["truth", "lower"] > 0
    assert table.loc["truth", "corrected_p"] < 0.001
    assert table.loc["truth", "wilcoxon_p"] == pytest.approx(2 / 2**6)


def test_folds_are_identical_and_hold_out_each_patient_once_a_round(comparison):
    by_method = comparison.predictions.set_index("method")
    assert_frame_equal(*(by_method.loc[m].reset_index(drop=True) for m in ("copy", "unpurified")))
    assert list(comparison.table.loc["copy", ["difference", "corrected_p", "wilcoxon_p"]]) == [0, 1, 1]
    folds = by_method.loc["truth"].pivot(index="sample", columns="round", values="fold")
    assert folds.shape == (80, 6)
    assert not folds[1].equals(folds[2])


def test_held_out_labels_do_not_reach_the_model():
    x, y = np.random.default_rng(0).normal(size=(40, 60)), np.arange(40) % 2 == 0
    x[:, 0] += 2 * y
    held_out, inner = np.arange(40) < 10, np.arange(30) % 3
    first, second = (_nested_fold(x, labels, held_out, inner, (0.1, 0.9)) for labels in (y, y ^ held_out))
    np.testing.assert_array_equal(first[0], second[0])
    assert first[1] == second[1]


def test_the_corrected_test_on_a_worked_example():
    # Mean 0.05, variance 0.01 × 100/99, inflated by 1/100 + 1/9: t = 1.4295 on 99 degrees of freedom.
    p, lower, upper = corrected_resampled_test(np.tile([0.15, -0.05], 50), folds=10)
    assert (p, lower, upper) == pytest.approx((0.1560, -0.0194, 0.1194), abs=1e-4)


def test_a_class_too_small_to_cross_validate_is_refused(study):
    part = study.training
    label, dropped = read_label(part.clinical.assign(label=[1] * 3 + [0] * 76 + [None]), part.tumors, "label")
    assert dropped.to_dict() == {"T080": "in neither class"}
    with pytest.raises(InputError, match="3 samples of '1'"):
        compare_classes({"unpurified": part.tumors}, label)
