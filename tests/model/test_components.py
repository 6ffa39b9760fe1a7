import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm.model.components import Components, GeneCoverage

SIZES = st.tuples(st.integers(0, 4), st.integers(0, 3)).filter(any)


def components(normals, compartments):
    return Components(tuple(f"N{n}" for n in range(normals)), tuple(f"C{n}" for n in range(compartments)))


@given(SIZES)
def test_each_column_is_of_one_kind(sizes):
    parts = components(*sizes)
    labels = np.array(parts.labels)
    assert tuple(labels[parts.normals]) == parts.normal_names
    assert tuple(labels[parts.compartments]) == parts.compartment_names
    assert labels[parts.cancer] == "cancer" and len(parts) == sum(sizes) + 1
    assert list(parts.join(labels[parts.host], np.array("cancer"))) == parts.labels
    assert list(labels[parts.keeping(np.arange(0))]) == [*parts.compartment_names, "cancer"]


def test_normals_keep_their_names():
    labels = Components(("cancer", "myeloid", "cancer_"), ("myeloid",)).labels
    assert labels == ["cancer", "myeloid", "cancer_", "myeloid_", "cancer__"]


@given(SIZES, st.floats(0, 0.99))
def test_a_new_purity_keeps_the_hosts_proportions(sizes, purity):
    parts, known = components(*sizes), np.array([purity, np.nan])
    theta = np.random.default_rng(0).dirichlet(np.ones(len(parts)), 2)
    moved = parts.with_purity(theta, known)
    np.testing.assert_allclose(moved[0, :-1] / (1 - purity), theta[0, :-1] / (1 - theta[0, -1]))
    assert moved[0, -1] == purity and np.array_equal(moved[1], theta[1])
    assert np.argwhere(parts.held(known)).tolist() == [[0, sum(sizes)]]


@given(SIZES, st.integers(0, 1000))
def test_shares_of_some_genes_convert_back_to_shares_of_all(sizes, seed):
    parts, rng = components(*sizes), np.random.default_rng(seed)
    theta, profiles = rng.dirichlet(np.ones(len(parts)), 3), rng.dirichlet(np.ones(10), len(parts))
    coverage = GeneCoverage(parts, profiles[:, :4].sum(axis=1))
    rna = (theta[:, :, None] * profiles[:, :4]).sum(axis=2)
    on_subset = rna / rna.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(coverage.on_all_genes(on_subset), theta)

    known = np.array([0.3, np.nan, 0.9])
    held = parts.with_purity(on_subset, coverage.purity_on_subset(known))
    np.testing.assert_allclose(coverage.on_all_genes(held, known)[:, -1], [0.3, theta[1, -1], 0.9])
