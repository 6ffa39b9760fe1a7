"""Step 2 on simulated tumours, into which the cases that matter are planted."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import isopure_pm as iso
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.atlas.levels import INTERFERON_GENES
from isopure_pm.inference import robust, tissue
from isopure_pm.inference.tissue import programmes
from isopure_pm.inference.tissue.compartments import with_atlas
from isopure_pm.model.data import ModelData

SOLVERS = {"tissue": tissue, "robust": robust}


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(30, 8, 1500, infiltrate=True)


def solve(tumors, normals, model="tissue", **options):
    data = ModelData.from_frames(tumors, normals, **options)
    if model == "tissue":
        data = with_atlas(data, shipped_atlas(), lambda note: None)
    step2 = SOLVERS[model].solve_step2(data, SOLVERS[model].solve_step1(data))
    return pd.DataFrame(step2.c.T, tumors.index, tumors.columns) * tumors.sum(), step2


def logged(table):
    return np.log2(table / table.sum() * 1e6 + 1)


def error(profiles, truth):
    return np.sqrt(np.mean((logged(profiles) - logged(truth[profiles.columns])).to_numpy() ** 2))


def test_profiles_are_nearer_the_truth_and_their_sds_cover_it(cohort):
    profiles, step2 = solve(cohort.tumors, cohort.normals)
    assert error(profiles, cohort.cancer_profiles) < 0.7 * error(cohort.tumors, cohort.cancer_profiles)
    covered = (logged(profiles) - logged(cohort.cancer_profiles)).abs() < 1.645 * step2.profile_sd.T
    assert 0.8 < covered.to_numpy()[logged(cohort.cancer_profiles) > 3].mean() < 0.98


def test_it_helps_with_no_normals(cohort):
    profiles = solve(cohort.tumors, cohort.normals.iloc[:, :0])[0]
    assert error(profiles, cohort.cancer_profiles) < error(cohort.tumors, cohort.cancer_profiles)


@pytest.mark.parametrize("model", SOLVERS)
def test_an_outlier_and_a_gene_with_two_states_survive(cohort, model):
    tumors, normals = cohort.tumors.astype(float), cohort.normals.astype(float)
    on = np.arange(30) % 2 == 0
    tumors.loc["outlier"], normals.loc["outlier"] = [20_000] + [5] * 29, 200
    tumors.loc["Y gene"], normals.loc["Y gene"] = 1000 * on, 1000 * on[:8]
    profiles = solve(tumors, normals, model)[0]
    assert profiles.loc["outlier"].iloc[0] > 20_000
    assert profiles.loc["Y gene", on].median() > 500 and not profiles.loc["Y gene", ~on].any()


def test_what_follows_a_compartment_leaves_unless_it_answers_interferon(cohort):
    tumors, normals = cohort.tumors.astype(float), cohort.normals.astype(float)
    lymphoid, fibroblast = (cohort.composition[name] for name in ("lymphoid", "fibroblast"))
    tumors.loc["COL10A1"] = 1e-3 * fibroblast * cohort.tumors.sum()
    tumors.loc["CD274"] = 3e-3 * lymphoid * cohort.purity * cohort.tumors.sum()
    normals.loc["COL10A1"] = normals.loc["CD274"] = 1
    kept = (solve(tumors, normals)[0] / tumors).median(axis=1)
    assert "CD274" in INTERFERON_GENES and kept["COL10A1"] < 0.3 and kept["CD274"] > 1


def test_a_patients_own_normal_is_used_and_anothers_is_not():
    cohort = iso.simulate(12, 2, 1000, normal_variation=0.4, purity_range=(0.2, 0.6))
    own, known = cohort.normal_profiles, {"known_purity": cohort.purity}
    unpaired = solve(cohort.tumors, own.add_suffix("n"), **known)[0]
    paired, step2 = solve(cohort.tumors, own, **known)
    assert error(paired, cohort.cancer_profiles) < error(unpaired, cohort.cancer_profiles)
    assert np.median(step2.own_weight) > 0.8 and np.allclose(step2.theta.sum(axis=1), 1)
    mispaired = solve(cohort.tumors, own.set_axis(np.roll(own.columns, 1), axis=1), **known)[1]
    assert np.median(mispaired.own_weight) < 0.2


@pytest.mark.parametrize("count", [30, 1])
def test_an_erratic_host_gene_leaves_and_a_lineage_s_gene_stays(cohort, count):
    """No pure cancer of ours expresses either, so only the compartments' levels tell them apart."""
    tumors, normals, rng = cohort.tumors.astype(float), cohort.normals.astype(float), np.random.default_rng(0)
    depth = cohort.tumors.sum()
    tumors.loc["CXCL13"] = 1e-3 * cohort.composition["lymphoid"] * depth * rng.lognormal(0, 1.2, 30)
    tumors.loc["KLK3"] = 3e-3 * cohort.purity * depth * rng.lognormal(0, 0.5, 30)
    normals.loc["CXCL13"] = normals.loc["KLK3"] = 1
    tumors = tumors.iloc[:, :count]
    from_cancer = (solve(tumors, normals)[0] * cohort.purity).sum(axis=1) / tumors.sum(axis=1)
    assert from_cancer["CXCL13"] < 0.1 and from_cancer["KLK3"] > 0.9


def test_genes_share_strength_through_a_programme(cohort, monkeypatch):
    rng = np.random.default_rng(0)
    fold = np.exp(np.outer(rng.normal(0, 0.5, len(cohort.tumors)), rng.normal(size=30)))
    truth = cohort.cancer_profiles * fold
    truth *= cohort.cancer_profiles.sum() / truth.sum()
    tumors = truth * cohort.purity + cohort.normal_profiles * (1 - cohort.purity)

    def error_between_patients():
        return (logged(solve(tumors, cohort.normals)[0]) - logged(truth)).std(axis=1).mean()

    together = error_between_patients()
    monkeypatch.setattr(programmes, "programme_count", lambda tumors: 0)
    assert together < 0.95 * error_between_patients()


def test_the_cancer_s_own_genes_are_as_unsure_as_the_purity(cohort):
    """A gene that only the cancer has is its measured level over the purity."""
    tumors, normals = cohort.tumors.astype(float), cohort.normals.astype(float)
    tumors["T001"] = 0.2 * tumors["T001"] + 0.8 * cohort.normal_profiles["T001"]
    tumors.loc["KLK3"], normals.loc["KLK3"] = 3e-3 * cohort.tumors.sum(), 0
    step2 = solve(tumors, normals)[1]
    of_log2_purity = (1 - step2.theta[:, -1]) * step2.purity_logit_sd / np.log(2)
    np.testing.assert_allclose(step2.profile_sd[:, -1], of_log2_purity, rtol=0.3, atol=0.02)
    assert step2.profile_sd[0].min() > 0.1
    known = solve(tumors, normals, known_purity=pd.Series(step2.theta[:, -1], tumors.columns))[1]
    assert known.profile_sd[0, -1] < 0.3 * step2.profile_sd[0, -1]


@settings(max_examples=4, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([1, 13]), st.floats(-4, 0))
def test_any_shallow_spiky_cohort_is_split_into_parts_of_itself(cohort, seed, count, log_depth):
    rng = np.random.default_rng(seed)
    tumors = cohort.tumors.iloc[:, :count] * 10**log_depth * rng.lognormal(0, 0.5, (1500, count))
    tumors = tumors.mask(rng.random(tumors.shape) < 0.002, 1000 * tumors).round()
    profiles, step2 = solve(tumors, cohort.normals)
    assert np.isfinite(step2.profile_sd).all() and np.allclose(step2.c.sum(axis=1), 1)
    assert ((profiles >= 0) & (profiles * step2.theta[:, -1] <= tumors * (1 + 1e-6))).all(axis=None)
