import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.atlas import shipped_atlas


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(30, 6, 1500, infiltrate=True)


@pytest.fixture(scope="module", params=["tissue", "robust"])
def fit(cohort, request):
    known = dict(zip(cohort.tumors.columns, [0.0, 1.0], strict=False)) if request.param == "robust" else None
    return iso.fit(cohort.tumors, cohort.normals, model=request.param, purity=known, intervals=False)


def test_the_parts_add_up_to_what_was_measured(fit):
    cancer = fit.cancer_profiles * fit.purity
    assert fit.converged
    np.testing.assert_allclose(cancer + fit.normal_profiles * (1 - fit.purity), fit.tumors, 1e-5, 0.1)
    np.testing.assert_allclose(fit.from_cancer * fit.tumors, cancer, 1e-5, 0.1)
    assert ((fit.from_cancer >= 0) & (fit.from_cancer <= 1)).all(axis=None)


def test_a_tumour_gets_its_own_profile_back_from_apply(fit, cohort):
    name = cohort.tumors.columns[5]
    applied = fit.apply(cohort.tumors[[name]], intervals=False)
    np.testing.assert_allclose(applied.cancer_profiles[name], fit.cancer_profiles[name], rtol=0.01)
    np.testing.assert_allclose(applied.cancer_profiles_sd[name], fit.cancer_profiles_sd[name], rtol=0.01)


def test_files_and_anndata_hold_the_tables(fit, tmp_path):
    fit.save(tmp_path / "result")
    layers = fit.to_anndata().layers
    for name in ("from_cancer", "cancer_profiles_sd"):
        saved = pd.read_csv(tmp_path / "result" / f"{name}.tsv", sep="\t", index_col=0)
        np.testing.assert_allclose(saved, getattr(fit, name), rtol=1e-6)
        np.testing.assert_array_equal(layers[name].T, getattr(fit, name))
    genes = pd.read_csv(tmp_path / "result" / "genes.tsv", sep="\t", index_col="gene")
    assert list(genes) == ["symbol", "from_cancer", "determined"] and (genes["symbol"] == genes.index).all()
    np.testing.assert_allclose(genes["from_cancer"], fit.from_cancer.median(axis=1), rtol=1e-6)


@pytest.mark.parametrize("fit", ["tissue"], indirect=True)
def test_markers_are_not_the_cancers_and_the_rest_goes_to_their_compartment(fit):
    marker = shipped_atlas().genes["marker"].reindex(fit.genes.index)
    markers, others = fit.genes[marker.notna()], fit.genes[marker.isna()]
    assert markers["from_cancer"].median() < 0.1 < others["from_cancer"].median()
    assert markers["determined"].mean() < 0.5 < others["determined"].mean()
    rest = fit.attribution.host_by_kind(slice(None)).set_axis(marker.index)
    assert (rest.drop(columns="normal tissue").idxmax(axis=1) == marker)[marker.notna()].mean() > 0.9


def test_the_published_model_has_shares_but_no_sds():
    cohort = iso.simulate(12, 4, 100)
    fit = iso.fit(cohort.tumors, cohort.normals, model="isopure", intervals=False)
    cancer, host = fit.cancer_profiles * fit.purity, fit.normal_profiles * (1 - fit.purity)
    np.testing.assert_allclose(fit.from_cancer, cancer / (cancer + host))
    assert not hasattr(fit, "cancer_profiles_sd") and "cancer_profiles_sd" not in fit.to_anndata().layers
