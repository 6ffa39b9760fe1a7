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
