import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from isopure_pm import simulate
from isopure_pm.prognosis import clarke


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_it_tracks_true_purity_given_each_tumours_own_normal(seed):
    cohort = simulate(seed=seed)
    purity = clarke(cohort.tumors, cohort.normal_profiles, paired=True).purity
    assert purity.corr(cohort.purity) > 0.95
    assert (purity - cohort.purity).abs().mean() < 0.08


@given(st.floats(0.05, 0.95), st.floats(0.01, 100))
def test_it_is_exact_without_noise_whatever_the_normals_units(purity, units):
    normal, cancer = np.random.default_rng(0).lognormal(5, 1, (2, 1000))
    cancer[::5] = 0
    cancer *= normal.sum() / cancer.sum()
    tumor = purity * cancer + (1 - purity) * normal
    result = clarke(pd.DataFrame({"t": tumor}), pd.DataFrame({"n": normal * units}))
    assert result.purity["t"] == pytest.approx(purity)
    assert_allclose(result.cancer_profiles["t"], np.maximum(cancer, tumor.min()))


def test_the_match_is_the_nearest_normal_by_spearman(study):
    tumors, normals = study.training.tumors, study.cohort.normals
    expected = pd.concat([tumors, normals], axis=1).corr("spearman").loc[tumors.columns, normals.columns]
    assert list(clarke(tumors, normals).matched_normal) == list(expected.idxmax(axis=1))
