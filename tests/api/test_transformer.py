"""`Purifier` as a scikit-learn transformer."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import isopure_pm as iso


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(30, 10, 500, seed=4)


def test_transformer_inside_cross_validation():
    cohort = iso.simulate(48, 6, 300, seed=5, signal=1.2)
    steps = (
        iso.Purifier(cohort.normals.T),
        FunctionTransformer(np.log1p),
        StandardScaler(),
        LogisticRegression(),
    )
    scores = cross_val_score(
        make_pipeline(*steps), cohort.tumors.T, cohort.clinical["label"], cv=2, scoring="roc_auc"
    )
    assert scores.mean() > 0.8


def test_transformer_takes_arrays_and_matches_fit(cohort):
    profiles = iso.Purifier(cohort.normals.to_numpy().T, model="isopure").fit_transform(
        cohort.tumors.to_numpy().T
    )
    expected = iso.fit(cohort.tumors, cohort.normals, model="isopure").cancer_profiles.T
    np.testing.assert_allclose(profiles, expected, rtol=1e-3, atol=0.01)


@pytest.mark.parametrize("moved", [slice(None), slice(400, None)])
def test_an_array_in_another_order_than_the_panel_is_refused(cohort, moved):
    values = cohort.tumors.T.to_numpy().copy()
    values[:, moved] = np.roll(values[:, moved], 1, axis=1)
    with pytest.raises(iso.InputError, match="set_output"):
        iso.Purifier(cohort.normals.T).fit(values)


def test_an_array_has_the_columns_that_fit_saw(cohort):
    tumors = cohort.tumors.T.iloc[:, ::-1]
    purifier = iso.Purifier(cohort.normals.T.iloc[:, 20:]).fit(tumors)
    np.testing.assert_allclose(purifier.transform(tumors.to_numpy()[:2]), purifier.transform(tumors[:2]))


def test_no_normals_must_be_asked_for():
    tumors = iso.simulate(6, 1, 600, infiltrate=True).tumors.T
    with pytest.raises(iso.InputError, match="--no-normals"):
        iso.Purifier().fit(tumors)
    assert iso.Purifier(no_normals=True).fit(tumors).fit_.normals.empty


def test_a_gene_map_names_the_features():
    cohort = iso.simulate(10, 4, 120)
    probes = [f"p{number}_at" for number in range(120)]
    tumors, normals = (table.set_axis(probes).T for table in (cohort.tumors, cohort.normals))
    gene_map = dict(zip(probes, cohort.tumors.index, strict=True))
    mapped = iso.Purifier(normals, model="robust", gene_map=gene_map).fit(tumors).transform(tumors[:2])
    plain = iso.Purifier(cohort.normals.T, model="robust").fit(cohort.tumors.T).transform(cohort.tumors.T[:2])
    assert list(mapped) == list(plain)
    np.testing.assert_allclose(mapped, plain)
