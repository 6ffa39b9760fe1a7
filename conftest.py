"""What the package's doctests share: `iso`, a small `cohort`, its `fit`, and an empty folder to write in."""

from functools import cache

import pytest


@cache
def _examples():
    import isopure_pm as iso

    cohort = iso.simulate(12, 4, 200)
    return {"iso": iso, "cohort": cohort, "fit": iso.fit(cohort.tumors, cohort.normals, model="robust")}


@pytest.fixture(autouse=True)
def _doctest_setting(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
        # A module's own names win, but in api/, where `fit` is also a function.
        for name, value in _examples().items():
            if name not in request.node.dtest.globs or request.node.name.startswith("isopure_pm.api."):
                request.node.dtest.globs[name] = value
