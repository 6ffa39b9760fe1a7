"""What the package's doctests share: `iso`, a small `cohort`, its `fit`, and an empty folder to write in."""

import re
from functools import cache

import pytest

import isopure_pm as iso


@cache
def _cohort():
    return iso.simulate(12, 4, 200)


@cache
def _fit():
    return iso.fit(_cohort().tumors, _cohort().normals, model="robust")


@pytest.fixture(autouse=True)
def _doctest_setting(request):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    test = request.node.dtest
    source = "".join(example.source for example in test.examples)
    test.globs["iso"] = iso
    for name, make in {"cohort": _cohort, "fit": _fit}.items():
        # Only where the name stands for a value: not an attribute, a call or an assignment.
        if re.search(rf"(?<![.\w]){name}\b(?!\(| =)", source):
            test.globs[name] = make()
