import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from isopure_pm.inference import robust


def solve(data):
    step1 = robust.solve_step1(data)
    return step1.theta, robust.solve_step2(data, step1).c


def assert_same(found, solved, tolerance):
    np.testing.assert_allclose(found[0], solved[1].theta, atol=tolerance)
    np.testing.assert_allclose(found[1], solved[2].c, rtol=100 * tolerance)


@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_units_and_order_do_not_matter(solved, arrays_as_data, seed):
    data, rng = solved[0], np.random.default_rng(seed)
    rows, genes, normals = (rng.permutation(size) for size in (*data.tumors.shape, len(data.panel)))
    tumors, panel = (
        table[order][:, genes] * 10 ** rng.uniform(-8, 4, (order.size, 1))
        for table, order in ((data.tumors, rows), (data.panel, normals))
    )
    theta, c = solve(arrays_as_data(tumors, panel))
    back = np.argsort(rows)
    assert_same((theta[back][:, [*np.argsort(normals), -1]], c[back][:, np.argsort(genes)]), solved, 1e-6)


def test_a_tiny_change_has_a_tiny_effect(solved, arrays_as_data):
    data = solved[0]
    tumors = data.tumors * np.random.default_rng(0).normal(1, 1e-6, data.tumors.shape)
    assert_same(solve(arrays_as_data(tumors, data.panel)), solved, 1e-5)


def test_genes_that_nobody_expresses_change_nothing(solved, arrays_as_data):
    data = solved[0]
    genes = data.tumors.shape[1]
    theta, c = solve(
        arrays_as_data(*(np.pad(table, ((0, 0), (0, 2 * genes))) for table in (data.tumors, data.panel)))
    )
    assert_same((theta, c[:, :genes]), solved, 1e-6)
    assert c[:, genes:].max() < 1e-10


def test_random_starts_reach_the_same_optimum(solved):
    data, step1, _ = solved
    restarted = robust.solve_step1(data, seed=3, restarts=3)
    np.testing.assert_allclose(restarted.objective, step1.objective.item(), rtol=0, atol=0.01)
    np.testing.assert_allclose(restarted.theta, step1.theta, atol=1e-4)
