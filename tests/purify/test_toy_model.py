"""A new model, with a compartment of its own, needs this one file to work with every verb."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.inference import published
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.model import isopure, posterior
from isopure_pm.purify import registry
from isopure_pm.purify.model import Declarations, Model, SamplingTarget, Words
from isopure_pm.qc.solution import bound_checks, cohort_checks
from isopure_pm.qc.verdicts import Check
from tests.cohorts import exact_mixtures

pytestmark = [pytest.mark.pymc, pytest.mark.slow]

BULK, NORMALS, THETA, _ = exact_mixtures(12, 3, 120)
BLOOD = pd.Series(np.random.default_rng(1).dirichlet(np.full(120, 2.0)), BULK.index)
# Some tumours have none, or m could take what they all hold for its own.
SHARE = np.linspace(-0.1, 0.3, 12).clip(0)
TUMORS = BULK * (1 - SHARE) + np.outer(BLOOD, SHARE * BULK.sum())
PURITY = THETA[:, -1] * (1 - SHARE)


def add_blood(data, preparation):
    if preparation.reference is not None:
        preparation.note(f"Blood is the reference's, on {len(data.genes)} genes.")
        return data
    return data.with_compartments(BLOOD.to_frame("blood"))


def without_a_panel(data, preparation):
    """The normals become compartments too, and stay on as what m's prior is centred on."""
    if preparation.reference is not None:
        return add_blood(data, preparation)
    data = replace(data, origin_panel=data.panel).on_normals(np.arange(0))
    return data.with_compartments(NORMALS.assign(blood=BLOOD))


def little_blood(seen):
    most = seen.step1["theta"].values[:, seen.data.components.labels.index("blood")].max()
    yield Check("little_blood", bool(most < 0.5), f"No tumour is more than {most:.0%} blood.")


TARGET = SamplingTarget(Declaration(posterior.isopure, separable=True), "The target has blood in it.")
TOY = Model(
    name="toy",
    declare=lambda: Declarations(isopure.step1, isopure.step2, TARGET),
    solver=published,
    words=Words("The toy model adds blood.", "The toy model shrinks as ISOpure does."),
    checks=(cohort_checks, bound_checks, little_blood),
    prepare=add_blood,
)


@pytest.fixture(scope="module", params=[add_blood, without_a_panel])
def fit(request, tmp_path_factory):
    """As it comes back from its folder."""
    registry.register(replace(TOY, prepare=request.param))
    folder = tmp_path_factory.mktemp("toy")
    made = iso.fit(TUMORS, NORMALS, model="toy")
    made.save(folder, report=False)
    loaded = iso.load(folder)
    pd.testing.assert_frame_equal(loaded.composition, made.composition)
    yield loaded
    del registry.MODELS["toy"]


def test_it_finds_its_compartment(fit):
    assert fit.converged and fit.checks["little_blood"].passed
    assert list(fit.composition) == [*NORMALS, "blood", "cancer"]
    np.testing.assert_allclose(fit.composition.sum(axis=1), 1)
    np.testing.assert_allclose(fit.composition["blood"], SHARE, atol=0.02)
    np.testing.assert_allclose(fit.purity, PURITY, atol=0.06)
    assert fit.purity_table["misfit"].max() < 0.05


def test_its_profiles_add_up_to_the_tumours(fit):
    whole = fit.cancer_profiles * fit.purity + fit.normal_profiles * (1 - fit.purity)
    assert np.median(np.abs(np.log(whole / TUMORS))) < 0.01


def test_it_applies_on_some_of_the_genes(fit, tmp_path):
    fit.apply(TUMORS.iloc[20:, :3], purity={"T0": 0.4}).save(tmp_path, report=False)
    applied = iso.load(tmp_path)
    assert applied.converged and "Blood is the reference's, on 100 genes." in applied.record.notes
    assert applied.purity["T0"] == pytest.approx(0.4)
    np.testing.assert_allclose(applied.composition[1:], fit.composition[1:3], atol=0.01)
    table = applied.with_posterior(applied.sample(draws=50)).purity_table[1:]
    assert table["purity"].between(table["lower"], table["upper"]).all()


def test_it_is_sampled_and_reported(fit):
    drawn = fit.sample(draws=100)
    blood = drawn["posterior"]["composition"].sel(component="blood").mean(("chain", "draw"))
    np.testing.assert_allclose(blood, SHARE, atol=0.06)
    page = fit.with_posterior(drawn).report()
    assert all(words in page for words in (TOY.words.method, TOY.words.shrinkage, "% blood."))
    assert 'id="compartments"' in page and ">nan<" not in page


def test_nuts_samples_its_target(fit):
    one = fit.apply(TUMORS.iloc[:, -1:])
    drawn = one.sample("nuts", draws=40, tune=40, chains=2)["posterior"]
    assert "The target has blood in it." in drawn.attrs["description"]
    assert float(drawn["composition"].sel(component="blood").mean()) == pytest.approx(SHARE[-1], abs=0.03)
    assert float(drawn["purity"].mean()) == pytest.approx(one.purity.item(), abs=0.03)


def test_its_name_is_taken_and_its_fit_needs_it(fit, monkeypatch):
    with pytest.raises(iso.InputError, match="new name"):
        registry.register(TOY)
    monkeypatch.delitem(registry.MODELS, "toy")
    with pytest.raises(iso.InputError, match="'toy', which is not known"):
        fit.apply(TUMORS)
