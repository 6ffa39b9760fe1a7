"""The tuned solver against the PyMC declaration, the general engine and known truths."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isopure_pm as iso
from isopure_pm.inference import evenprior, published
from isopure_pm.model.data import ModelData
from tests.cohorts import exact_mixtures, model_data


@pytest.fixture(scope="module")
def solved():
    data = model_data(iso.simulate(12, 4, 150))
    step1 = published.solve_step1(data)
    return data, step1, published.solve_step2(data, step1)


def purity(step):
    return step.theta[:, -1]


@pytest.mark.pymc
def test_objective_is_pymcs_own_logp(solved):
    from pymc.model.transform.conditioning import remove_value_transforms

    from isopure_pm.inference.density import Density
    from isopure_pm.model import isopure

    data, step1, _ = solved
    model = remove_value_transforms(isopure.step1(data))
    point = {variable.name: getattr(step1, variable.name) for variable in model.value_vars}
    logp = model.compile_logp(mode="FAST_COMPILE")(point)
    assert step1.objective.item() == pytest.approx(logp, abs=1e-3)
    assert Density(isopure.step1(data))(point)[0] == pytest.approx(logp, abs=1e-5)


@pytest.mark.pymc
@pytest.mark.parametrize("model", ["isopure", "evenprior"])
def test_general_engine_reaches_the_same_optimum_from_cold(model):
    cohort = iso.simulate(12, 4, 150)
    tuned, general = (
        iso.fit(cohort.tumors, cohort.normals, model=model, solver=solver) for solver in ("tuned", "general")
    )
    assert tuned.converged and general.converged
    assert (tuned.record.solver, general.record.solver) == ("tuned", "general")
    np.testing.assert_allclose(general.purity, tuned.purity, atol=1e-4)
    assert np.median(np.abs(np.log2(general.cancer_profiles / tuned.cancer_profiles))) < 1e-4
    for step in ("step1", "step2"):
        assert general.record.optimality[step]["logp"] == pytest.approx(
            tuned.record.optimality[step]["logp"], rel=1e-5
        )


def test_recovers_purity_and_reference_where_the_model_holds():
    tumors, normals, theta, m = exact_mixtures()
    step1 = published.solve_step1(ModelData.from_frames(tumors, normals))
    # The prior draws m a little toward the normals, which raises every purity by one factor.
    factors = purity(step1) / theta[:, -1]
    assert 1 < factors.min() < factors.max() < 1.05 and np.ptp(factors) < 0.01
    assert np.median(np.abs(np.log(step1.m / m[0]))) < 0.03


def test_restarts_are_seeded_and_find_the_same_optimum(solved):
    data, step1, _ = solved
    first, second = (published.solve_step1(data, seed=3, restarts=4) for _ in range(2))
    assert first.to_dataset(data).identical(second.to_dataset(data))
    assert first.objective.max() < step1.objective.item() + 0.01


def test_even_prior_draws_profiles_toward_one_over_g(solved):
    data, step1, around_m = solved
    even = evenprior.solve_step2(data, step1)
    np.testing.assert_allclose(even.prior_mean, 1 / 150)
    assert float(even.k_bound) == pytest.approx(150)
    # So weak a prior lets each tumour be reconstructed almost exactly, which equation 7's does not.
    shares = data.tumors / data.tumors.sum(axis=1, keepdims=True)

    def error(step2):
        theta = step2.theta
        return np.median(np.abs(np.log((theta[:, :-1] @ data.B + theta[:, -1:] * step2.c) / shares)))

    assert error(even) < error(around_m) / 10


@pytest.mark.parametrize("model", ["isopure", "robust"])
def test_omega_picks_the_tissue_of_origin(model):
    cohort = iso.simulate(20, 4, 300, seed=1)
    tissues = {f"tissue{seed}": iso.simulate(1, 1, 300, seed=seed).normals.iloc[:, 0] for seed in range(4)}
    fit = iso.fit(cohort.tumors, cohort.normals, origins=pd.DataFrame(tissues), model=model)
    assert fit.omega.sum() == pytest.approx(1)
    assert fit.omega["tissue1"] > 0.7


def test_a_tumour_equal_to_the_reference_keeps_k_on_its_bound():
    tumors, normals, _, _ = exact_mixtures()
    data = ModelData.from_frames(tumors, normals)
    step2 = published.solve_step2(data, published.solve_step1(data))
    assert step2.k_held.all()
    np.testing.assert_array_equal(step2.k, float(step2.k_bound))


@pytest.mark.pymc
@pytest.mark.parametrize(("tumors", "normals"), [(1, 4), (2, 4), (5, 4), (6, 1), (3, 30)])
def test_tiny_cohorts_converge_with_no_strength_running_away(tumors, normals):
    cohort = iso.simulate(tumors, normals, 150, seed=2)
    fit = iso.fit(cohort.tumors, cohort.normals, model="isopure", ignore_checks=True)
    assert fit.converged
    assert np.isfinite(fit.cancer_profiles.to_numpy()).all()
    assert fit.step1["nu"].max() < 1e5
    assert fit.step1["k_prime"] * fit.data.origin_shares.min() < 1000
    assert (fit.step2["k"] < 10 * fit.data.counts.sum(axis=1).max()).all()


@given(
    seed=st.integers(0, 10_000),
    tumors=st.integers(1, 8),
    normals=st.integers(1, 5),
    depth=st.sampled_from([300, 1e4, 5e6]),
)
def test_any_cohort_gives_proper_shares(seed, tumors, normals, depth):
    data = model_data(iso.simulate(tumors, normals, 60, seed=seed, depth=depth))
    step1 = published.solve_step1(data)
    step2 = published.solve_step2(data, step1)
    for shares in (step1.theta, step1.m, step1.omega, step2.theta, step2.c):
        assert (shares >= 0).all()
        np.testing.assert_allclose(shares.sum(axis=-1), 1)
    np.testing.assert_allclose(purity(step2), purity(step1), atol=1e-9)


@given(seed=st.integers(0, 10_000))
def test_order_of_genes_and_samples_does_not_matter(seed):
    cohort = iso.simulate(8, 3, 80, seed=seed)
    forward = published.solve_step1(model_data(cohort))
    backward = published.solve_step1(
        ModelData.from_frames(cohort.tumors.iloc[::-1, ::-1], cohort.normals.iloc[::-1, ::-1])
    )
    np.testing.assert_allclose(purity(backward)[::-1], purity(forward), atol=1e-4)


def test_a_repeated_normal_changes_no_purity(solved):
    cohort = iso.simulate(12, 4, 150)
    twice = ModelData.from_frames(cohort.tumors, cohort.normals.assign(again=cohort.normals.iloc[:, 0]))
    np.testing.assert_allclose(purity(published.solve_step1(twice)), purity(solved[1]), atol=2e-3)


def test_zeros_do_not_move_the_bounds_on_the_strengths():
    tumors, normals, _, _ = exact_mixtures()
    with_zeros = [table.reindex([*table.index, "SILENT"], fill_value=0) for table in (tumors, normals)]
    results = []
    for data in (ModelData.from_frames(tumors, normals), ModelData.from_frames(*with_zeros)):
        step1 = published.solve_step1(data)
        results.append((purity(step1), float(published.solve_step2(data, step1).k_bound)))
    np.testing.assert_allclose(results[1][0], results[0][0], atol=2e-3)
    assert results[1][1] == pytest.approx(results[0][1], rel=0.1)
