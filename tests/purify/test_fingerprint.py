"""A `Variant`'s checksum changes with anything that changes the model, and with nothing else."""

import hashlib
import inspect
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.purify.variants import load_variant

LEVEL = 1


def closing_over(value):
    def step1(data, given):
        return value

    return step1


def helper():
    return LEVEL


def through_a_helper(data, given, weight=1):
    return helper() * weight


class Holder:
    def __init__(self, value):
        self.value = value

    def __call__(self, data, given):
        return self.value


def checksum(step1, **others):
    return load_variant(iso.Variant(step1, **others))[1]


def variants():
    values = [1, 2, "1", np.ones(2000), np.r_[np.ones(1999), 2], pd.Series([1], ["a"]), pd.Series([1], ["b"])]
    return [
        *(checksum(closing_over(value)) for value in [*values, {"a", "b", "c"}, helper]),
        *(checksum(partial(through_a_helper, weight=weight)) for weight in (2, 3)),
        *(checksum(Holder(value)) for value in (1, 2)),
        *map(checksum, (lambda data, given: 1, lambda data, given: 2)),
        *(checksum(helper, **{name: helper}) for name in ("step2", "posterior", "compartments")),
        checksum(helper),
        checksum(helper, base="robust"),
    ]


def test_different_models_differ_and_the_same_ones_agree():
    assert len(set(variants())) == len(variants()) and variants() == variants()


def test_a_global_that_a_helper_reads_counts(monkeypatch):
    before = checksum(through_a_helper)
    monkeypatch.setitem(globals(), "LEVEL", 2)
    with pytest.raises(iso.InputError, match="checksum differs"):
        load_variant(iso.Variant(through_a_helper), before)


def test_another_process_gets_the_same_checksums():
    code = f"import runpy; print(*runpy.run_path({__file__!r})['variants']())"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert printed.stdout.split() == variants()


def test_a_checksum_of_format_1_is_still_accepted():
    old = hashlib.sha256(f"isopure\n{inspect.getsource(helper)}\n".encode()).hexdigest()
    assert load_variant(iso.Variant(helper), old)[1] == old != checksum(helper)
