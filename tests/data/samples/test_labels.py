import pandas as pd
import pytest

from isopure_pm.data.samples.labels import two_classes
from isopure_pm.errors import InputError


def column(*cells):
    return pd.Series(cells, index=[f"s{i}" for i in range(len(cells))], name="status")


@pytest.mark.parametrize(
    "cells",
    [
        ("no", "Yes", " YES ", "No"),
        ("N", "yes", "Y", "no"),
        ("0", "1.0", "1", "0,0"),
        (0, 1, 1, 0),
        (False, True, True, False),
        ("F", "male", "M", "Female"),
        ("control", "case", "Case", "CONTROL"),
        ("wild-type", "mutant", "mutant", "Wild type"),
        ("non-responder", "complete", "complete", "non_responder"),
        ("no.", "ｙｅｓ", "Yes.", "no"),
        ("-", "+", "+", "-"),
        ("2", "10", "10", "2"),
        ("unaffected", "affected", "Affected", "unaffected"),
        ("COPD", "cancer", "cancer", "COPD"),
    ],
)
def test_spellings_give_the_same_classes(cells):
    assert two_classes(column(*cells)).values.tolist() == [False, True, True, False]


def test_unknown_cells_are_left_out_and_listed():
    label = two_classes(column("a", None, "b", "Unknown", "[Not Available]"))
    assert label.values.to_dict() == {"s0": False, "s2": True}
    assert label.left_out == ["s1", "s3", "s4"]


def test_named_classes_are_taken_out_of_many():
    label = two_classes(column("I", "II", "III", "IV"), positive=["iii", "IV"], negative="I")
    assert label.values.to_dict() == {"s0": False, "s2": True, "s3": True}
    assert (label.positive, label.negative, label.left_out) == ("III or IV", "I", ["s1"])


def test_naming_one_class_turns_the_label():
    assert two_classes(column("no", "yes"), positive="No").values.tolist() == [True, False]
    assert two_classes(column("no", "yes"), negative="yes").values.tolist() == [True, False]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (("case", "control", "contrl"), {}, r"has 3: .*'contrl' \(1\)"),
        (("case", "control", "contrl"), {"positive": "case"}, "--negative"),
        (("yes", "Y", "true"), {}, "two classes"),
        ((None, None), {}, "no values"),
        (("a", "b"), {"positive": "c"}, "no sample is 'c'"),
        (("a", "b"), {"positive": "a", "negative": "A"}, "both classes"),
    ],
)
def test_anything_else_names_the_cause(cells, options, message):
    with pytest.raises(InputError, match=message):
        two_classes(column(*cells), **options)
