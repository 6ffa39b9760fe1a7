from dataclasses import replace

import numpy as np
import pytest

from isopure_pm.data.simulate import simulate
from isopure_pm.errors import InputError
from isopure_pm.inference import published, robust
from isopure_pm.inference.calibrated import draw
from isopure_pm.inference.calibrated.cohort_error import scale_factors
from isopure_pm.inference.calibrated.half_samples import FittedCohort
from isopure_pm.model.data import ModelData
from isopure_pm.purify.reference import Reference

TRUTH = simulate(40, 12, 1000, seed=3)


def cohort(tumors=40, normals=12, genes=1000):
    return ModelData.from_frames(TRUTH.tumors.iloc[:genes, :tumors], TRUTH.normals.iloc[:genes, :normals])


def solve(data, solver=robust):
    return data, solver.solve_step1(data).to_dataset(data)


def bounds(drawn):
    return np.quantile(drawn["purity"].values, [0.05, 0.95], axis=0)


def width(drawn):
    return np.diff(bounds(drawn), axis=0)[0]


def coverage(drawn, purity):
    lower, upper = bounds(drawn)
    return np.mean((lower <= purity) & (purity <= upper))


@pytest.fixture(scope="module")
def drawn():
    return draw(robust, *solve(cohort()))


def test_intervals_cover_the_truth_without_being_wide(drawn):
    assert coverage(drawn, TRUTH.purity) >= 0.8
    assert width(drawn).mean() < 0.15


def test_draws_are_compositions_and_the_split_adds_up(drawn):
    theta = drawn["theta"].values
    assert theta.shape == (1000, 40, 13) and theta.min() >= 0
    np.testing.assert_allclose(theta.sum(axis=2), 1)
    np.testing.assert_array_equal(theta[:, :, -1], drawn["purity"])
    inside = (TRUTH.purity < 0.85).to_numpy()
    total = np.hypot(drawn["common_sd"], drawn["own_sd"])
    np.testing.assert_allclose(drawn["purity"].std("draw")[inside], total[inside], rtol=0.1)


def test_a_difference_between_similar_tumours_has_only_their_own_errors(drawn):
    pair = np.argsort(np.abs(TRUTH.purity.to_numpy() - 0.5))[:2]
    difference = np.diff(drawn["purity"].values[:, pair])
    assert difference.std() == pytest.approx(np.hypot(*drawn["own_sd"].values[pair]), rel=0.1)


@pytest.mark.parametrize("fewer", [{"tumors": 4}, {"normals": 3}, {"genes": 150}], ids=str)
def test_less_data_gives_wider_intervals(drawn, fewer):
    widths = width(draw(robust, *solve(cohort(**fewer))))
    assert widths.mean() > 1.1 * width(drawn)[: widths.size].mean()


def test_a_noisier_sample_gets_a_wider_interval(drawn):
    data = cohort()
    tumors = data.tumors.copy()
    tumors[0] *= np.random.default_rng(0).lognormal(0, 0.8, tumors.shape[1])
    growth = width(draw(robust, *solve(replace(data, tumors=tumors)))) / width(drawn)
    assert growth[0] > 1.2 * np.median(growth)


def test_the_seed_decides_the_draws():
    fit = solve(cohort(4, 3, 200))
    first, again, other = (draw(robust, *fit, draws=20, seed=seed) for seed in (1, 1, 2))
    assert first.identical(again) and not np.allclose(first["purity"], other["purity"])


@pytest.mark.parametrize("count", [2, 6])
def test_known_purities_stay_fixed(count):
    known = np.where(np.arange(6) < count, TRUTH.purity[:6], np.nan)
    found = draw(robust, *solve(replace(cohort(6, 4, 300), known_purity=known)), draws=50)
    assert np.all(found["purity"].values[:, :count] == known[:count])
    assert np.all(found["own_sd"][:count] == 0) and np.all(found["common_sd"][:count] == 0)
    assert np.all(width(found)[count:] > 0.01)
    assert "known purities were taken as exact" in found.attrs["description"]


@pytest.mark.parametrize("solver", [robust, published], ids=["robust", "published"])
@pytest.mark.parametrize("new", [slice(20, 40), slice(20, 21)], ids=["many", "one"])
def test_new_tumours_need_none_of_the_references(solver, new):
    fitted = solve(cohort(20, 6), solver)
    step2 = solver.solve_step2(fitted[0], solver.step1_type.from_dataset(fitted[1]))
    reference = Reference.of(*fitted, step2.to_dataset(fitted[0]))
    data = cohort(normals=6).subset(new)
    shared, _ = reference.shared(data.genes)
    step1 = solver.apply_step1(data, solver.step1_type.from_dataset(shared)).to_dataset(data)
    found = draw(solver, data, step1, reference=(reference.data, reference.step1))
    assert np.all(found["common_sd"] > 0.002) and found["own_sd"].mean() > 0.002
    assert "simulated from the reference" in found.attrs["description"]
    if len(data.tumors) > 1:
        assert coverage(found, TRUTH.purity[new]) >= 0.7


def test_one_normal_is_said_to_leave_an_error_unmeasured():
    found = draw(robust, *solve(cohort(4, 1, 200)), draws=20)
    assert "could not be measured" in found.attrs["description"]
    assert np.isfinite(found["theta"]).all()


def test_too_few_genes_are_refused():
    with pytest.raises(InputError, match="Too few genes"):
        draw(robust, *solve(cohort(4, 3, 2)))


def test_the_scale_is_sure_only_where_many_genes_agree_on_it():
    data, rng = cohort(2, 1), np.random.default_rng(0)
    theta = np.array([[0.7, 0.3], [0.4, 0.6]])

    def factors(ratio, shortfall=0):
        m = data.B[0] * rng.permutation(ratio)
        return scale_factors(FittedCohort(data, theta, m / m.sum()), shortfall, 2000, rng)

    even = np.linspace(0, 2, 1000)
    np.testing.assert_allclose(factors(np.where(even < 0.4, 0, even)), 1, atol=1e-6)
    loose = factors(even)
    assert np.quantile(loose, 0.95) > 1.2 and loose.max() * 0.6 <= 1
    agreed = np.where(even < 0.4, 0, even)
    assert factors(agreed, shortfall=0.2).max() == pytest.approx(1.2, abs=0.01)
    assert factors(agreed, shortfall=5).max() == pytest.approx(1 / 0.6, abs=0.01)


def test_half_a_panel_keeps_each_tissue():
    tissues = np.vstack([cohort().panel[:3], cohort().panel[:3, ::-1]])[[0, 3, 1, 4, 2, 5]]
    data = replace(cohort(2, 6), panel=tissues)
    expression, rng = FittedCohort(data, np.full((2, 7), 1 / 7), data.B[0]), np.random.default_rng(0)
    halves = {tuple(expression.half_of_panel(rng)) for _ in range(30)}
    assert len(halves) > 3
    assert all(len(half) == 3 and {normal % 2 for normal in half} == {0, 1} for half in halves)
