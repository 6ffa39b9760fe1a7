"""The genes' levels, the profiles and their SDs are the declared model's, whatever solves it."""

import numpy as np
import pymc as pm
import pytest

import isopure_pm as iso
from isopure_pm.inference.density import Density
from isopure_pm.inference.tissue import regression
from isopure_pm.model import tissue
from isopure_pm.model.tissue.step2_model import gene_levels

pytestmark = [pytest.mark.pymc, pytest.mark.slow]
COHORT = iso.simulate(12, 3, 600, infiltrate=True)


@pytest.fixture(scope="module")
def fit():
    return iso.fit(COHORT.tumors, COHORT.normals, intervals=False)


def test_the_general_engine_gives_the_same_profiles_and_sds(fit):
    general = iso.fit(COHORT.tumors, COHORT.normals, solver="general", intervals=False)
    assert general.converged and not np.array_equal(general.step2["centre"], fit.step2["centre"])
    for name in ("cancer_profiles", "cancer_profiles_sd"):
        off = np.abs(np.log((getattr(general, name) + 1e-9) / (getattr(fit, name) + 1e-9))).to_numpy()
        assert np.mean(off < 0.1) > 0.99 and np.median(off) < 0.01


def test_the_declared_gradient_is_that_of_the_declared_density(fit):
    density = Density(gene_levels(fit.data, fit.given(2), slice(40)))
    point = fit.step2["prior_mean"].values[:40]
    slope = density({"coefficients": point})[1]["coefficients"]
    for column, step in enumerate(0.01 * np.eye(point.shape[1])):
        up, down = (density({"coefficients": point + sign * step})[0] for sign in (1, -1))
        assert (up - down) / 0.02 == pytest.approx(slope[:, column].sum(), rel=0.03, abs=0.1)


def test_levels_that_are_not_the_mode_fail_the_check(monkeypatch):
    monkeypatch.setattr(regression, "_MOST_ROUNDS", 1)
    assert not iso.fit(COHORT.tumors, COHORT.normals, intervals=False).converged


def mostly_lymphoid(data, given):
    with tissue.step1(data, given) as model:
        lymphoid = model["theta"][:, data.components.labels.index("lymphoid")]
        pm.Normal("pin", lymphoid, 0.01, observed=np.full(len(data.samples), 0.4))
    return model


def test_apply_of_a_variant_splits_at_the_variant_s_composition(fit):
    some = COHORT.tumors.iloc[:, :3]
    variant = iso.fit(
        some, COHORT.normals, model=iso.Variant(mostly_lymphoid, base="tissue"), intervals=False
    )
    applied = variant.apply(some, intervals=False)
    assert (applied.composition["lymphoid"] > 2 * fit.composition["lymphoid"][:3]).any()
    np.testing.assert_allclose(applied.composition, variant.composition, atol=5e-3)
    np.testing.assert_allclose(applied.from_cancer, variant.from_cancer, atol=0.03)
