"""On a Gaussian, Laplace's method is exact."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm.inference.nuts.laplace import Layout, has_layout, laplace


def arrow(tumors, own, shared, rng):
    """A layout in shuffled places, and a precision matrix that has it."""
    places = rng.permutation(tumors * own + shared)
    layout = Layout(places[shared:].reshape(tumors, own), places[:shared])
    layout = layout if (tumors, shared) != (1, 0) else Layout.dense(own)
    precision = np.eye(places.size)
    for row in layout.own:
        together = np.r_[row, layout.shared]
        root = rng.normal(size=(together.size, together.size)) * rng.lognormal(0, 1, together.size)
        precision[np.ix_(together, together)] += root @ root.T
    return layout, precision


def gaussian(mean, precision):
    return lambda x: [-(x - mean) @ precision @ (x - mean) / 2, precision @ (mean - x)]


@given(st.integers(1, 5), st.integers(1, 4), st.integers(0, 3), st.integers(0, 99))
def test_the_mean_and_covariance_are_recovered(tumors, own, shared, seed):
    rng = np.random.default_rng(seed)
    layout, precision = arrow(tumors, own, shared, rng)
    mean = rng.normal(size=len(precision)) + 3
    assert has_layout(gaussian(mean, precision), 0 * mean, layout)
    found = laplace(gaussian(mean, precision), 0 * mean, layout)
    root = np.array([found.position(unit) - found.centre for unit in np.eye(mean.size)]).T
    np.testing.assert_allclose(found.centre, mean, atol=0.01)
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(precision), atol=1e-4)
    np.testing.assert_allclose(found.pull_back(mean), root.T @ mean, atol=1e-9)


@given(st.integers(0, 5), st.integers(1, 5))
def test_any_tie_between_two_tumours_is_seen(first, apart):
    layout, precision = arrow(6, 2, 1, np.random.default_rng(0))
    one, other = layout.own[[first, (first + apart) % 6], 0]
    precision[one, other] = precision[other, one] = 0.1
    assert not has_layout(gaussian(np.zeros(13), precision), np.zeros(13), layout)


def test_a_false_maximum_far_out_is_not_reached():
    """As a Dirichlet-multinomial has at a concentration of e^50, where its log-gammas cancel."""

    def density(x):
        if x[0] > 40:
            return [1e8, np.zeros(1)]
        # Nearly straight up to its mode at 25, so that a line search takes ever longer steps.
        return [40 * x[0] - 80 * np.logaddexp(0, x[0] - 25), 40 - 80 / (1 + np.exp(25 - x))]

    assert laplace(density, np.zeros(1), Layout.dense(1)).centre == pytest.approx(25, abs=0.02)
