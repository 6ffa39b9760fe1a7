import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import read_sample_table
from isopure_pm.differential.design import DifferentialSettings, read_design


def design(groups, *, failed=(), covariates=(), asked=None, **columns):
    samples = pd.Index([f"s{n}" for n in range(len(groups))], name="sample")
    table = pd.DataFrame(
        {"group": list(groups)} | {name: list(cells) for name, cells in columns.items()}, samples
    )
    return read_design(
        read_sample_table(table),
        samples,
        DifferentialSettings("group", covariates, **asked or {}),
        dict(failed),
    )


@pytest.mark.parametrize(
    ("groups", "columns", "words"),
    [
        ("aabbbb", {}, "Too few samples.*'a' has 2"),
        ("aaaabbbb", {"patient": "11223456"}, "Too few samples.*'a' has 2"),
        ("aaaabbbb", {"site": "xxxxyyyy"}, "cannot be told from the covariate 'site'"),
        ("aaaabbbb", {"site": "wwxxyyzz"}, "cannot be told from the covariate 'site'"),
        ("aaaabbbb", {"u": "12342345", "v": "12341234"}, "cannot be told from the covariate 'u', 'v'"),
        ("aaabbb", {"u": "123124", "v": "413522"}, "Too few samples: 6 cannot carry"),
        ("aaaaaa", {}, "needs two classes"),
        ("aaabbc", {}, "Too few samples.*'c' has 1"),
        ("aaabbbccc", {"site": "xxxyyyyyy"}, "cannot be told from the covariate 'site'"),
        ("aaabbbcccddd", {"patient": "123123456456"}, "cannot be compared within the same patients"),
        ([f"g{n}" for n in range(13)] * 3, {}, "13 groups are more than"),
        ("12345", {}, "Too few samples: a slope"),
        ("00000012", {}, "Too few samples: a slope"),
        ([*"1234567", ">8"], {}, ">8"),
        ("12345678", {"age": "23456789"}, "cannot be told from the covariate 'age'"),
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
    assert found.comparison.differences is None
    np.testing.assert_array_equal(found.weights.loc["1"], [0.5, 0.5, 0, 0, 0, 0, 0])


def test_pairs_are_lined_up_and_a_patients_own_covariate_drops_out():
    found = design("abbabaaba", patient="132213445", covariates=["age"], age="132213445")
    second, first = (pick(found.comparison.differences, axis=1) for pick in (np.argmin, np.argmax))
    assert list(found.weights.index[first]) == list(found.weights.index[second]) == list("1234")
    assert set(found.label[first]) == {"a"} and set(found.label[second]) == {"b"}
    assert list(found.samples["left_out"].dropna().index) == ["s8"]
    assert found.comparison.covariates.shape == (8, 0) and "within patients" in found.notes[-1]


def test_a_lone_pair_is_not_counted_as_two_patients():
    found = design("aaaaabbb", patient="12345167")
    assert found.comparison.differences is None and list(found.samples["left_out"].dropna().index) == ["s0"]


@pytest.mark.parametrize(
    ("cells", "asked", "groups"),
    [
        (["0.5", "2.5"] * 3, {}, ["0.5", "2.5"]),
        (["10", "2", "1"] * 3, {}, ["1", "2", "10"]),
        ("123" * 3, {"label_as": "number"}, None),
        (["0.5", "1", "2"] * 3, {}, None),
        ("1234567" * 3, {}, None),
        ("1234567" * 3, {"label_as": "groups"}, list("1234567")),
        ("123456", {}, None),
        (["b", "control", "a"] * 3, {}, ["control", "a", "b"]),
        ("abc" * 3, {"positive": "b"}, ["a or c", "b"]),
        ("abcd" * 3, {"negative": ["c", "d"]}, ["c or d", "a", "b"]),
        ("abc" * 3, {"negative": ["a", "c"]}, ["a or c", "b"]),
    ],
)
def test_how_a_label_is_read(cells, asked, groups):
    label = design(cells, asked=asked).label
    assert label.dtype.kind == "f" if groups is None else list(label.cat.categories) == groups


@pytest.mark.parametrize("asked", [{"label_as": "slope"}, {"label_as": "number", "positive": "1"}])
def test_options_that_do_not_fit_are_refused(asked):
    with pytest.raises(InputError, match="--label-as"):
        design("123" * 3, asked=asked)


def test_a_named_baseline_is_the_only_one():
    contrasts = design("abc" * 3, asked={"negative": "b"}).comparison.contrasts
    assert [each.groups for each in contrasts] == [("a", "b"), ("c", "b")]


def test_a_named_baseline_is_never_dropped_for_being_small():
    with pytest.raises(InputError, match="'d' has 1"):
        design("aaabbbcccd", asked={"negative": "d"})


def test_a_tiny_group_among_several_is_left_out_and_named():
    found = design("aaabbbcccd")
    assert list(found.label.cat.categories) == list("abc") and "'s9'" in found.notes[0]


def test_a_patient_counts_once_in_a_slope():
    found = design("13456789", patient="11234567")
    assert found.comparison.differences is None and list(found.label) == [2, 4, 5, 6, 7, 8, 9]


def test_several_groups_are_compared_within_patients_who_lack_some():
    found = design("abcabcabcabbca", patient="11122233344556")
    assert found.comparison.differences.shape == (8, 13)
    assert list(found.samples["left_out"].dropna().index) == ["s13"]


@pytest.mark.parametrize("heading", ["batch", "Seq. batch", "PlateID", "site_code", "tumour subtype"])
def test_numbered_batches_are_adjusted_for_as_lettered_ones(heading):
    numbered, lettered = (
        design("ab" * 6, covariates=[heading], **{heading: cells * 4}).comparison.covariates
        for cells in ("123", "xyz")
    )
    np.testing.assert_allclose(numbered, lettered)


@pytest.mark.parametrize("heading", ["age", "number of sites", "distance to centre", "composite"])
def test_other_numbers_are_one_slope(heading):
    assert design("ab" * 6, covariates=[heading], **{heading: "123" * 4}).comparison.covariates.shape[1] == 1


@pytest.mark.parametrize(("heading", "cells", "groups"), [("cluster", "01234567", 8), ("subject", "ab", 2)])
def test_a_label_is_its_groups_and_neither_a_slope_nor_the_patient(heading, cells, groups):
    table = pd.DataFrame({heading: list(cells) * 3}).rename(index="s{}".format).rename_axis("sample")
    found = read_design(read_sample_table(table), table.index, DifferentialSettings(heading), {})
    assert found.label.value_counts().tolist() == [3] * groups
