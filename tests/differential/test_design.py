import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import read_sample_table
from isopure_pm.differential.design import Question, read_design


def design(groups, *, failed=(), covariates=(), **columns):
    samples = pd.Index([f"s{n}" for n in range(len(groups))], name="sample")
    table = pd.DataFrame(
        {"group": list(groups)} | {name: list(cells) for name, cells in columns.items()}, samples
    )
    return read_design(read_sample_table(table), samples, Question("group", covariates), dict(failed))


@pytest.mark.parametrize(
    ("groups", "columns", "words"),
    [
        ("aabbbb", {}, "Too few samples.*'a' has 2"),
        ("aaaabbbb", {"patient": "11223456"}, "Too few samples.*'a' has 2"),
        ("aaaabbbb", {"site": "xxxxyyyy"}, "cannot be told from the covariate 'site'"),
        ("aaaabbbb", {"site": "wwxxyyzz"}, "cannot be told from the covariate 'site'"),
        ("aaaabbbb", {"u": "12342345", "v": "12341234"}, "cannot be told from the covariate 'u', 'v'"),
        ("aaabbb", {"u": "123124", "v": "413522"}, "Too few samples: 6 cannot carry"),
        ("aaabbbccc", {}, "needs two classes"),
    ],
)
def test_what_cannot_be_tested_is_refused(groups, columns, words):
    with pytest.raises(InputError, match=words):
        design(groups, covariates=[name for name in columns if name != "patient"], **columns)


def test_samples_that_cannot_be_used_are_named():
    found = design(
        [*"aaaaabbbb", ""], failed={"s0": "junk"}, covariates=["age"], age=[*"1", "NA", *"34527689"]
    )
    assert found.samples["left_out"].dropna().to_dict() == {
        "s0": "junk",
        "s1": "no value for 'age'",
        "s9": "in neither group of 'group'",
    }
    assert found.weights.shape == (7, 10) and "'s1'" in " ".join(found.notes)


def test_a_patient_counts_once_in_a_group():
    found = design("aaaabbb", patient="1123456")
    assert found.groups.pairs is None
    np.testing.assert_array_equal(found.weights.loc["1"], [0.5, 0.5, 0, 0, 0, 0, 0])


def test_pairs_are_lined_up_and_a_patients_own_covariate_drops_out():
    found = design("abbabaaba", patient="132213445", covariates=["age"], age="132213445")
    first, second = found.groups.pairs
    assert list(found.weights.index[first]) == list(found.weights.index[second]) == list("1234")
    assert not found.groups.positive[first].any() and found.groups.positive[second].all()
    assert list(found.samples["left_out"].dropna().index) == ["s8"]
    assert found.groups.covariates.shape == (8, 0) and "within patients" in found.notes[-1]


def test_a_lone_pair_is_not_counted_as_two_patients():
    found = design("aaaaabbb", patient="12345167")
    assert found.groups.pairs is None and list(found.samples["left_out"].dropna().index) == ["s0"]
