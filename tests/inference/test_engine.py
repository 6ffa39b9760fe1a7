"""The general engine and the optimality residual, on models whose modes are known."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr

import isopure_pm as iso
from isopure_pm.inference import density as densities
from isopure_pm.inference import published
from isopure_pm.inference.density import ChunkedDensity, Density
from isopure_pm.inference.engine import find_map
from isopure_pm.inference.optimality import assess
from isopure_pm.model import isopure
from tests.cohorts import model_data

pytestmark = pytest.mark.pymc


def textbook_model():
    with pm.Model() as model:
        pm.Dirichlet("simplex", np.array([3.0, 2.0, 1.0]))
        pm.Gamma("positive", 3, 2)
        pm.Beta("unit", 4, 2)
        pm.Normal("anywhere", -7, 1e-3)
        pm.TruncatedNormal("on_lower", 0, 1, lower=2)
        pm.TruncatedNormal("on_upper", 5, 1, upper=-1)
        pm.Normal("seen", pm.Uniform("on_edge", 0, 3), 1, observed=10)
    return model


def test_finds_modes_without_a_jacobian_and_on_bounds():
    found = find_map(textbook_model())
    modes = {"positive": 1, "unit": 0.75, "anywhere": -7, "on_lower": 2, "on_upper": -1, "on_edge": 3}
    assert {name: float(found[name]) for name in modes} == pytest.approx(modes, abs=1e-3)
    np.testing.assert_allclose(found["simplex"], [2 / 3, 1 / 3, 0], atol=1e-3)
    assert assess(Density(textbook_model()), found).converged


def test_residual_is_the_gap_of_a_gaussian():
    with pm.Model() as model:
        pm.Normal("level", 0, 0.1)
    assert assess(Density(model), xr.Dataset({"level": 0.3})).residual == pytest.approx(4.5)


def test_held_entries_stay_and_the_rest_of_their_simplex_adapts():
    with pm.Model(coords={"part": list("abc")}) as model:
        pm.Dirichlet("shares", np.array([4.0, 2.0, 9.0]), dims="part")
    start = xr.Dataset({"shares": ("part", [0.1, 0.7, 0.2]), "shares_held": ("part", [False, False, True])})
    np.testing.assert_allclose(find_map(model, start)["shares"], [0.6, 0.2, 0.2], atol=1e-4)


def test_leaves_a_bound_that_it_starts_on():
    with pm.Model(coords={"part": list("ab")}) as model:
        pm.Normal("seen", pm.Dirichlet("shares", np.ones(2), dims="part")[0], 0.01, observed=0.4)
    start = xr.Dataset({"shares": ("part", [1e-12, 1 - 1e-12])})
    assert not assess(Density(model), start).converged
    assert float(find_map(model, start)["shares"][0]) == pytest.approx(0.4, abs=1e-4)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: pm.Poisson("count", 3), "discrete"),
        (lambda: pm.ZeroSumNormal("effects", shape=3), "ZeroSumTransform"),
        (lambda: pm.Uniform("below", 0, pm.HalfNormal("top")), "itself random"),
        (lambda: pm.Gamma("seen", pm.HalfNormal("shape"), 1, observed=-1), "not finite"),
    ],
)
def test_what_cannot_be_optimised_is_explained(declare, message):
    with pm.Model() as model:
        declare()
    with pytest.raises(iso.InputError, match=message):
        find_map(model)


def test_residual_sees_a_purity_that_is_off_by_a_hundredth():
    data = model_data(iso.simulate(10, 3, 100))
    step1, density = published.solve_step1(data).to_dataset(data), Density(isopure.step1(data))
    assert assess(density, step1).converged
    theta = step1["theta"].values.copy()
    theta[0, -1] *= 0.99
    off = step1.assign(theta=(("sample", "component"), theta / theta.sum(axis=1, keepdims=True)))
    assert not assess(density, off).converged


def test_chunks_add_up_to_the_whole_model(monkeypatch):
    data = model_data(iso.simulate(10, 3, 100))
    step1 = published.solve_step1(data).to_dataset(data)
    monkeypatch.setattr(densities, "_CHUNK_CELLS", 300)
    whole, chunked = Density(isopure.step1(data)), ChunkedDensity(isopure.step1, data, step1)
    point = whole.start({})
    assert chunked(point)[0] == pytest.approx(whole(point)[0], rel=1e-12)
    for name, gradient in whole(point)[1].items():
        np.testing.assert_allclose(chunked(point)[1][name], gradient, rtol=1e-8, atol=1e-8)


def test_an_entry_pressed_against_the_edge_does_not_hide_the_others_residual():
    with pm.Model(coords={"part": list("abc")}) as model:
        shares = pm.Dirichlet("shares", np.ones(3), dims="part")
        pm.Potential("fit", -1e9 * shares[2] - 50 * (shares[0] - 0.6) ** 2)
    solution = xr.Dataset({"shares": ("part", [0.4, 0.6 - 1e-12, 1e-12])})
    assert assess(Density(model), solution).residual == pytest.approx(2, rel=0.01)
