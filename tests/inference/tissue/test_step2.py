"""Step 2 on simulated tumours, into which the cases that matter are planted."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.atlas.levels import INTERFERON_GENES
from isopure_pm.inference import robust, tissue
from isopure_pm.model.data import ModelData
from isopure_pm.purify.tissue.compartments import with_atlas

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
