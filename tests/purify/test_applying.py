"""New tumours against a saved reference, and known purities."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from tests.cohorts import exact_mixtures, read_shared

MODELS = ["isopure", "evenprior", "robust"]


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(30, 10, 500, seed=4)


@pytest.fixture(scope="module", params=MODELS)
def fit(request, cohort):
    return iso.fit(cohort.tumors.iloc[:, :25], cohort.normals, model=request.param)


def test_a_fits_own_tumours_get_their_results_back(fit):
    again = fit.apply(fit.tumors)
    assert again.converged
    np.testing.assert_allclose(again.purity, fit.purity, atol=0.005)
    assert np.median(np.abs(np.log2(again.cancer_profiles / fit.cancer_profiles))) < 0.01


def test_a_tumour_does_not_depend_on_its_company(fit, cohort):
    new = cohort.tumors.iloc[:, 25:]
    together, alone = fit.apply(new * [1, 1e-3, 50, 1, 1]), fit.apply(new.iloc[:, :1])
    pd.testing.assert_frame_equal(alone.purity_table, together.purity_table.iloc[:1], rtol=1e-9)
    pd.testing.assert_frame_equal(alone.cancer_profiles, together.cancer_profiles.iloc[:, :1], rtol=1e-8)


def test_another_platform_gets_no_number(fit, cohort):
    per_gene = np.random.default_rng(0).lognormal(0, 1, 500)
    new = cohort.tumors.iloc[:, 25:27].assign(other=cohort.tumors.iloc[:, 27] * per_gene)
    assert fit.apply(new).purity.isna().tolist() == [False, False, True]


@pytest.mark.parametrize("model", ["isopure", "robust"])
def test_purity_keeps_its_meaning_when_the_cancers_top_genes_are_missing(model):
    tumors, normals, _, m = exact_mixtures()
    fit = iso.fit(tumors, normals, model=model)
    fewer = tumors.iloc[np.argsort(m[0] - normals.mean(axis=1).to_numpy() / 3e6)[:-20]]
    applied = fit.apply(fewer)
    assert any("20 are missing" in note for note in applied.record.notes)
    np.testing.assert_allclose(applied.purity, fit.purity, atol=0.01)
    known = fit.apply(fewer, purity={"T0": 0.5})
    assert known.purity["T0"] == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_known_purities_are_kept_and_set_the_scale_of_the_rest(model, cohort):
    known = cohort.purity.iloc[:20].copy()
    fit = iso.fit(cohort.tumors, cohort.normals, model=model, purity=known)
    assert fit.converged
    np.testing.assert_allclose(fit.purity[known.index], known, atol=1e-6)
    assert (fit.purity - cohort.purity).iloc[20:].abs().mean() < 0.08


@pytest.mark.parametrize("model", MODELS)
def test_known_purities_of_zero_and_one(model, cohort):
    fit = iso.fit(cohort.tumors, cohort.normals, model=model, purity={"T001": 0, "T002": 1})
    assert fit.converged
    np.testing.assert_allclose(fit.purity.iloc[:2], [0, 1], atol=1e-5)
    assert (
        np.isfinite(fit.cancer_profiles.to_numpy()).all()
        and np.isfinite(fit.normal_profiles.to_numpy()).all()
    )


def test_an_applied_result_holds_nothing_that_names_the_reference_tumours(fit, cohort, tmp_path):
    fit.apply(cohort.tumors.iloc[:, 29:]).save(tmp_path, report=False)
    assert b"T030" in (tmp_path / "fit.nc").read_bytes()
    assert not any(b"T001" in path.read_bytes() for path in tmp_path.iterdir())
    np.testing.assert_allclose(iso.load(tmp_path).apply(fit.tumors).purity, fit.purity, atol=0.005)


def test_beer_held_out(shared_data):
    tumors, normals = read_shared(shared_data / "cohorts" / "beer")
    tumors = tumors.sample(frac=1, axis=1, random_state=0)
    full, part = (iso.fit(tumors.iloc[:, :size], normals) for size in (86, 60))
    np.testing.assert_allclose(full.apply(tumors).purity, full.purity, atol=0.005)
    others = part.apply(tumors.iloc[:, 60:]).purity
    assert others.corr(full.purity) >= 0.99
    assert part.apply(tumors.iloc[:, [70]]).purity.iloc[0] == pytest.approx(others.iloc[10], abs=1e-9)


@pytest.mark.parametrize(("model", "limit"), [("robust", 0.1), ("isopure", 0.11)])
def test_beers_normals_left_out_of_the_panel(shared_data, model, limit):
    tumors, normals = read_shared(shared_data / "cohorts" / "beer")
    applied = iso.fit(tumors, normals.iloc[:, 3:], model=model).apply(normals.iloc[:, :3])
    assert applied.purity.max() <= limit
    assert applied.checks["told_from_normals"].samples == list(normals.columns[:3])
