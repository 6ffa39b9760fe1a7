import numpy as np
import pytest

from isopure_pm.data.simulate import simulate
from isopure_pm.inference import robust


@pytest.fixture
def apply(solved, arrays_as_data, on_genes):
    data = solved[0]

    def to(tumors, genes=slice(None), known=None):
        return robust.apply(arrays_as_data(tumors[:, genes], data.panel[:, genes], known), *on_genes(genes))

    return to


def test_a_fits_own_tumours_get_their_results_back(solved, apply):
    data, step1, step2 = solved
    first, second = apply(data.tumors)
    np.testing.assert_allclose(first.theta, step1.theta, atol=1e-6)
    np.testing.assert_allclose(second.c, step2.c, rtol=1e-4)
    assert set(first.to_dataset(data)) == set(step1.to_dataset(data)) - {"objective"}
    assert set(second.to_dataset(data)) == set(step2.to_dataset(data))


def test_each_tumour_is_solved_by_itself(solved, apply):
    tumors = solved[0].tumors
    together, alone = apply(tumors), apply(tumors[3:4])
    np.testing.assert_allclose(alone[0].theta[0], together[0].theta[3], atol=1e-12)
    np.testing.assert_allclose(alone[1].c[0], together[1].c[3], rtol=1e-9)


def test_missing_genes_give_shares_of_those_present(solved, apply):
    data, step1, step2 = solved
    genes = np.arange(0, data.tumors.shape[1], 2)
    first, second = apply(data.tumors, genes)
    expected = step1.theta * np.vstack([data.B, step1.m])[:, genes].sum(axis=1)
    np.testing.assert_allclose(first.theta[:, -1], expected[:, -1] / expected.sum(axis=1), atol=0.04)
    whole = step2.c[:, genes]
    seen = data.tumors[:, genes] > 0
    assert np.median(np.abs(np.log((second.c * whole.sum(axis=1, keepdims=True))[seen] / whole[seen]))) < 0.02


@pytest.mark.parametrize("known", [0, 0.3, 1])
def test_a_known_purity_is_kept(solved, apply, known):
    first, second = apply(solved[0].tumors[:1], known=[known])
    assert first.theta_held[0, -1]
    assert second.theta[0, -1] == pytest.approx(known, abs=1e-9)
    assert np.isfinite(second.c).all()


def test_left_out_normals_have_little_cancer(arrays_as_data):
    cohort = simulate(24, 18, 1500, seed=4)
    tumors, normals = cohort.tumors.to_numpy().T, cohort.normals.to_numpy().T
    step1 = robust.solve_step1(arrays_as_data(tumors, normals[:10]))
    assert robust.apply_step1(arrays_as_data(normals[10:], normals[:10]), step1).theta[:, -1].max() <= 0.1
