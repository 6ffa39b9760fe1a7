"""The contract of a user's model."""

import hashlib
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import pymc as pm
import pytest

import isopure_pm as iso
from isopure_pm.model import isopure

pytestmark = pytest.mark.pymc

COPY_OF_THE_PAPER = """
from pathlib import Path
from isopure_pm.model.isopure import step1, step2
Path(__file__).with_suffix(".ran").touch()
"""


@pytest.fixture(scope="module")
def tables():
    cohort = iso.simulate(10, 3, 80)
    return cohort.tumors, cohort.normals


def test_a_saved_fit_runs_its_file_only_when_named_again_and_unchanged(tables, tmp_path):
    file, trace = tmp_path / "mine.py", tmp_path / "mine.ran"
    file.write_text(COPY_OF_THE_PAPER)
    fit = iso.fit(*tables, model=file)
    assert (fit.model, fit.record.solver, fit.converged) == ("mine.py", "general", True)
    assert fit.record.model_checksum == hashlib.sha256(file.read_bytes()).hexdigest()
    np.testing.assert_allclose(fit.purity, iso.fit(*tables, model="isopure").purity, atol=1e-4)
    fit.save(tmp_path / "out")
    trace.unlink()

    loaded = iso.load(tmp_path / "out")
    for needs_code in (loaded.pymc_model, lambda: loaded.apply(tables[0])):
        with pytest.raises(iso.InputError, match="name it again"):
            needs_code()
    file.write_text(COPY_OF_THE_PAPER + "# changed")
    with pytest.raises(iso.InputError, match="checksum"):
        loaded.apply(tables[0], model=file)
    assert not trace.exists()

    file.write_text(COPY_OF_THE_PAPER)
    np.testing.assert_allclose(loaded.apply(tables[0], model=file).purity, fit.purity, atol=1e-3)


PULL = {"toward": 0.5}


def pulled(data, given, sd=0.1):
    with isopure.step1(data, given) as model:
        pm.Normal("pull", model["theta"][:, -1], sd, observed=np.full(len(data.samples), PULL["toward"]))
    return model


def test_a_changed_variant_is_not_taken_for_the_saved_one(tables, tmp_path, monkeypatch):
    saved = iso.Variant(partial(pulled, sd=0.1))
    iso.fit(*tables, model=saved, intervals=False).save(tmp_path, report=False)
    fit = iso.load(tmp_path)
    # The released versions stored a checksum that can no longer be computed.
    released = replace(fit, record=replace(fit.record, model_checksum=64 * "0"))
    for each in (fit, released):
        assert "pull" in each.pymc_model(model=iso.Variant(partial(pulled, sd=0.1))).named_vars
        for other in (iso.Variant(partial(pulled, sd=0.11)), iso.Variant(isopure.step1)):
            with pytest.raises(iso.InputError, match="not the model that this fit was made with"):
                each.pymc_model(model=other)
    for part in ("step2", "posterior", "compartments"):
        with pytest.raises(iso.InputError, match="checksum differs"):
            fit.pymc_model(model=replace(saved, **{part: pulled}))
    monkeypatch.setitem(PULL, "toward", 0.51)
    with pytest.raises(iso.InputError, match="gives other numbers"):
        fit.apply(tables[0], model=saved)


@pytest.mark.parametrize("base", ["isopure", "robust"])
def test_a_variant_in_python_keeps_known_purities(tables, base):
    declaration = import_module(f"isopure_pm.model.{base}")
    fit = iso.fit(*tables, model=iso.Variant(declaration.step1, base=base), purity={"T001": 0.3})
    assert fit.converged
    assert fit.purity["T001"] == pytest.approx(0.3, abs=1e-6)
    np.testing.assert_allclose(
        fit.purity, iso.fit(*tables, model=base, purity={"T001": 0.3}).purity, atol=2e-3
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def step1(:", "SyntaxError.*line 1"),
        ("x = 1", "must define step1"),
        ("BASE = 'other'\ndef step1(data, given): pass", "its base is 'other'"),
        ("def step1(data, given): pass", "must return its pm.Model"),
        ("def step1(data, given):\n    return 1 / 0", "step1, line 2: ZeroDivisionError"),
        ("import pymc\ndef step1(data, given): return pymc.Model()", "needs a variable.*'theta'"),
    ],
)
def test_mistakes_in_a_model_file_are_named(tables, tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(iso.InputError, match=message):
        iso.fit(*tables, model=tmp_path / "mine.py")


@pytest.mark.parametrize(
    ("model", "message"), [("isopur", "no model 'isopur'"), ("absent.py", "Cannot read")]
)
def test_unknown_models(tables, model, message):
    with pytest.raises(iso.InputError, match=message):
        iso.fit(*tables, model=model)
