import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import isopure_pm as iso
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas


@given(seed=st.integers(0, 1000))
def test_same_seed_same_cohort(seed):
    first, second, other = (iso.simulate(5, 2, 50, seed=number) for number in (seed, seed, seed + 1))
    pd.testing.assert_frame_equal(first.tumors, second.tumors)
    pd.testing.assert_frame_equal(first.clinical, second.clinical)
    assert not first.tumors.equals(other.tumors)


def test_looks_real_and_its_truth_is_true():
    cohort = iso.simulate(200, 40, 1000)
    expected = cohort.cancer_profiles * cohort.purity + cohort.normal_profiles * (1 - cohort.purity)
    assert np.median(np.abs(np.log((cohort.tumors + 1) / (expected + 1)))) < 0.1
    assert ((cohort.tumors - expected) ** 2 / expected).to_numpy().mean() > 10
    level = cohort.normals.mean(axis=1)
    assert level.quantile(0.99) > 1000 * level.quantile(0.01)
    variances = np.linalg.svd(np.log(cohort.normal_profiles).T.apply(lambda gene: gene - gene.mean()))[1] ** 2
    assert variances[:7].sum() > 0.4 * variances.sum()

    logs = np.log(cohort.cancer_profiles / cohort.cancer_profiles.sum()).T
    assert spearmanr(logs @ cohort.genes["survival"], cohort.clinical["time"]).statistic < -0.25
    assert spearmanr(logs @ cohort.genes["label"], cohort.clinical["label"] == "case").statistic > 0.6


def test_without_infiltrate_it_is_the_released_cohort():
    cohort = iso.simulate(5, 2, 50)
    seen = cohort.tumors.to_numpy().sum(), cohort.normals.to_numpy().sum(), cohort.clinical["time"].sum()
    assert seen == pytest.approx((24731117, 10735975, 202.7), abs=1e-6)
    assert cohort.cell_purity is None


def test_infiltrate_is_in_the_counts_at_its_stated_shares():
    cohort = iso.simulate(80, 10, 600, infiltrate=True)
    np.testing.assert_allclose(cohort.composition.sum(axis=1), 1)
    expected = cohort.cancer_profiles * cohort.purity + cohort.normal_profiles * (1 - cohort.purity)
    assert np.median(np.abs(np.log((cohort.tumors + 1) / (expected + 1)))) < 0.1
    marker = shipped_atlas().genes["marker"].reindex(cohort.tumors.index)
    for name in COMPARTMENTS:
        own = cohort.tumors[marker == name]
        assert len(own) >= 8
        assert 0.8 < (own.sum() / cohort.tumors.sum()).corr(cohort.composition[name]) < 0.995
        assert (cohort.normals[marker == name].sum() > 10 * len(own)).all()
    assert 0.02 < (cohort.purity - cohort.cell_purity).mean() < 0.15


@pytest.mark.parametrize("arguments", [{"infiltrate": 2}, {"infiltrate": True, "n_genes": 50}])
def test_impossible_infiltrate_is_refused(arguments):
    with pytest.raises(iso.InputError, match="infiltrate"):
        iso.simulate(**arguments)
