import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import expit

from isopure_pm import InputError, simulate
from isopure_pm.inference.nuts.compiling import compile_graphs, evaluate
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.jobs import Task, is_separable
from isopure_pm.inference.nuts.target import Target
from isopure_pm.inference.nuts.transforms import Contrasts, PurityApart
from isopure_pm.model import isopure, posterior
from isopure_pm.model.components import Components
from isopure_pm.model.data import ModelData
from isopure_pm.model.priors import strength

pytestmark = pytest.mark.pymc


@pytest.fixture(scope="module")
def data():
    cohort = simulate(3, 3, 80, seed=2)
    return ModelData.from_frames(cohort.tumors, cohort.normals)


@pytest.fixture(scope="module")
def given(data):
    m = data.tumors.sum(axis=0) + 1
    theta = np.random.default_rng(0).dirichlet(np.ones(4), 3)
    return xr.Dataset(
        {
            "m": ("gene", m / m.sum()),
            "nu": ("component", [1.0, 2, 1, 5]),
            "theta": (("sample", "component"), theta),
        }
    )


def one(declaration, data, given, n):
    return Target(declaration, data.subset([n]), given.isel(sample=[n]))


def test_one_function_gives_each_tumours_density_and_gradient(data, given):
    kept = []
    for n in range(2):
        target = one(Declaration(posterior.isopure), data, given, n)
        density = compile_graphs(target.position, [target.logp], gradient=True)
        kept.append(density.func)

        def by_scipy(position, n=n, target=target):
            theta, kappa = target.at(target.value("theta"), position)[0], np.exp(position[-1])
            x, expected = data.counts[n], theta @ np.vstack([data.B, given["m"]])
            logp = stats.dirichlet_multinomial.logpmf(x, kappa * expected, x.sum())
            logp += stats.dirichlet.logpdf(theta, given["nu"].values) + np.log(theta).sum()
            return logp + stats.norm.logpdf(position[-1], np.log(10 * 80), 2)

        point = target.start + np.array([0.3, -0.2, 0.1, -1])
        logp, gradient = density(point)
        assert logp == pytest.approx(by_scipy(point), abs=1e-5)
        np.testing.assert_allclose(gradient, approx_fprime(point, by_scipy, 1e-4), rtol=1e-2, atol=2e-2)
    assert kept[0] is kept[1]


@pytest.mark.parametrize("numba", [False, True])
def test_both_backends_give_the_gradient_also_in_a_worker(numba):
    position, weights = pt.tensor(shape=(4,)), np.array([1.0, 2, 3, 4])
    logp = (pt.softplus(position) * weights * np.int8(2)).sum()
    density = compile_graphs(position, [logp], gradient=True, numba=numba)
    first, second = (pickle.loads(pickle.dumps(density)) for _ in range(2))
    assert first.func is second.func
    point = np.array([-800, -1, 2, 800.0])
    for function in (density, first):
        value, gradient = function(point)
        assert value == pytest.approx(2 * weights @ np.logaddexp(0, point))
        np.testing.assert_allclose(gradient, 2 * weights * expit(point), atol=1e-12)


@pytest.mark.parametrize(
    "transform",
    [Contrasts(4), PurityApart(Components(("N1", "N2"), ("blood",)), np.array([np.nan]))],
    ids=lambda t: t.name,
)
def test_a_transform_is_invertible_and_has_its_jacobian(transform):
    def backward(point):
        return evaluate([transform.backward(pt.as_tensor(point[None]))])[0][0]

    gaps = []
    for point in np.random.default_rng(0).normal(size=(3, 3)):
        value = pt.as_tensor(backward(point)[None])
        again, declared = evaluate(
            [transform.forward(value), transform.log_jac_det(pt.as_tensor(point[None]))]
        )
        np.testing.assert_allclose(again[0], point)
        gaps.append(declared[0] - np.linalg.slogdet(approx_fprime(point, backward)[:-1])[1])
    assert np.ptp(gaps) < 1e-5


def test_a_published_step_1_becomes_the_built_in_target(data, given):
    lifted = Declaration(lambda *on: posterior.let_patients_vary(isopure.step1(*on)), made_for_map=True)
    ours, built_in = Target(lifted, data, given), Target(Declaration(posterior.isopure), data, given)
    assert {variable.name for variable in ours.held} == {"omega", "k_prime", "m", "nu"}
    point = ours.start + 0.2
    assert ours.at(ours.logp, point) == pytest.approx(built_in.at(built_in.logp, point), abs=1e-6)


def with_extra(add):
    def declare(data, given):
        with pm.Model(coords=data.coords) as model:
            add(data, pm.Dirichlet("theta", np.ones(4), dims=("sample", "component"))[:, -1])
        return model

    return declare


@pytest.mark.parametrize(
    ("add", "separable"),
    [
        (lambda data, purity: pm.Normal("y", purity, 0.1, observed=data.scale), True),
        (lambda data, purity: pm.Normal("y", purity.mean(), 0.1, observed=0.3), False),
        (lambda data, purity: pm.Normal("y", purity, 1, observed=data.scale / data.scale.sum()), False),
        (lambda data, purity: pm.Normal("y", purity, pm.HalfNormal("sd"), observed=data.scale), False),
    ],
    ids=["own data", "coupled", "constant from the cohort", "shared unknown"],
)
def test_tumours_are_split_only_where_that_changes_nothing(data, given, add, separable):
    assert is_separable(Task(Declaration(with_extra(add)), data, given)) == separable


def test_a_strength_without_a_prior_is_held(data, given):
    declare = with_extra(lambda *_: (strength("k", 5, dims="sample"), pm.HalfNormal("own", dims="sample")))
    assert [rv.name for rv in Target(Declaration(declare, made_for_map=True), data, given).held] == ["k"]


def test_a_discrete_unknown_is_refused(data, given):
    with pytest.raises(InputError, match="'group' is discrete"):
        Target(Declaration(with_extra(lambda *_: pm.Bernoulli("group", 0.5))), data, given)
