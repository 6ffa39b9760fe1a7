from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import isopure_pm as iso
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.inference import tissue
from isopure_pm.inference.tissue import intervals
from isopure_pm.inference.tissue.compartments import with_atlas
from isopure_pm.model.data import ModelData


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(24, 8, 2000, infiltrate=True)


def prepared(tumors, normals, **options):
    return with_atlas(ModelData.from_frames(tumors, normals, **options), shipped_atlas(), lambda note: None)


def purity(data):
    return data.components.purity(tissue.solve_step1(data).theta)


@pytest.fixture(scope="module")
def data(cohort):
    return prepared(cohort.tumors, cohort.normals)


@pytest.fixture(scope="module")
def solution(data):
    return tissue.solve_step1(data)


def test_it_finds_the_true_purities_and_compartments(cohort, data, solution):
    assert np.abs(data.components.purity(solution.theta) - cohort.purity).mean() < 0.04
    found = solution.theta[:, data.components.compartments]
    for name, column in zip(COMPARTMENTS, found.T, strict=True):
        assert np.corrcoef(column, cohort.composition[name])[0, 1] > 0.8, name


@pytest.mark.pymc
@pytest.mark.parametrize(("normals", "known"), [(8, False), (8, True), (1, False), (0, False), (0, True)])
def test_the_solution_is_a_maximum_of_the_declared_model(cohort, normals, known):
    from isopure_pm.inference.density import Density
    from isopure_pm.inference.optimality import assess
    from isopure_pm.model.tissue import step1

    given_purity = cohort.purity[:3] if known else None
    aids = {"known_purity": given_purity, "known_cells": cohort.cell_purity[3:5] if known else None}
    data = prepared(cohort.tumors.iloc[:, :6], cohort.normals.iloc[:, :normals], **aids)
    found = tissue.solve_step1(data).to_dataset(data)
    density = Density(step1(data, found))
    assert assess(density, found).residual < 1e-6
    assert assess(density, found.assign(log_shown=found["log_shown"] + 0.1)).residual > 0.1
    declared = density.deterministics({name: found[name].values for name in density.domains})
    for name in ("theta", "cell_purity", "rna_per_cell", "activity", "other_mixture"):
        np.testing.assert_allclose(declared[name], found[name], atol=1e-8)
    assert assess(density, found).logp == pytest.approx(float(found["log_density"].sum()))
    np.testing.assert_allclose(declared["m"], found["m"], rtol=1e-6)


@pytest.mark.pymc
def test_the_noise_is_the_logit_of_a_beta():
    from isopure_pm.model.tissue import step1_model as declared

    value, q = np.linspace(-3, 5, 9), 0.15
    share = stats.logistic.cdf(value, 1, 0.5)
    expected = stats.beta.logpdf(share, 1 - q, q) + stats.logistic.logpdf(value, 1, 0.5)
    logp = declared._skew_logistic_logp(value, 1.0, 0.5, np.float64(q)).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(logp, expected, rtol=1e-6)


@settings(max_examples=5)
@given(st.integers(0, 2**31))
def test_units_and_order_play_no_part(cohort, data, solution, seed):
    rng = np.random.default_rng(seed)
    tumors, normals = (
        table * rng.lognormal(0, 3, table.shape[1]) for table in (cohort.tumors, cohort.normals)
    )
    tumors = tumors.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
    found = purity(prepared(tumors, normals.loc[tumors.index].iloc[:, ::-1]))
    expected = data.components.purity(solution.theta)[data.samples.get_indexer(tumors.columns)]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_tumour_gets_its_own_result_back_whoever_comes_with_it(data, solution):
    again = tissue.apply_step1(data.subset(np.array([7, 2])), solution)
    np.testing.assert_allclose(again.theta, solution.theta[[7, 2]], atol=1e-7)


def test_one_tumour_alone_is_near_its_result_in_the_cohort(data, solution):
    alone = [purity(data.subset(slice(row, row + 1)))[0] for row in range(8)]
    assert np.abs(alone - data.components.purity(solution.theta)[:8]).mean() < 0.1


def test_a_normal_among_the_tumours_gets_little_purity(cohort):
    tumors = cohort.tumors.join(cohort.normals.iloc[:, :2])
    assert purity(prepared(tumors, cohort.normals.iloc[:, 2:]))[-2:].max() <= 0.15


def test_known_purities_are_kept_and_move_the_others_their_way(data, solution):
    fitted = data.components.purity(solution.theta)
    known = np.where(np.arange(fitted.size) < 12, 1 - (1 - fitted) * 0.7, np.nan)
    found = purity(replace(data, known_purity=known))
    np.testing.assert_allclose(found[:12], known[:12])
    assert np.all(found[12:] > fitted[12:])


def test_intervals_cover_the_truth_and_allow_for_normal_tissue_that_is_not_seen(cohort, data):
    def ends(data):
        drawn = intervals.draw(data, tissue.solve_step1(data).to_dataset(data), 400, 0, compositions=True)[
            "theta"
        ].values
        np.testing.assert_allclose(drawn.sum(axis=-1), 1)
        return np.quantile(data.components.purity(drawn), [0.05, 0.95], axis=0)

    seen, unseen = ends(data), ends(prepared(cohort.tumors, cohort.normals.iloc[:, :0]))
    for lower, upper in (seen, unseen):
        assert cohort.purity.between(lower, upper).mean() >= 0.8
    assert np.diff(unseen, axis=0).mean() > 1.3 * np.diff(seen, axis=0).mean()
