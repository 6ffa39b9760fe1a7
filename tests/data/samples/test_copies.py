import numpy as np
import pandas as pd
import pytest

from isopure_pm.data import find_copies
from isopure_pm.data.simulate import simulate

TUMORS = simulate(n_tumors=300, n_normals=1, n_genes=400, seed=3).tumors
RNG = np.random.default_rng(0)
COPY = {
    "exact": lambda x: x,
    "rescaled_and_rounded": lambda x: (1e6 * x / x.sum()).round(1),
    "sequenced_again": lambda x: pd.DataFrame(RNG.poisson(x / 2), x.index, x.columns),
    "noisy": lambda x: x * RNG.lognormal(0, 0.05, x.shape),
}


@pytest.mark.parametrize("kind", COPY)
@pytest.mark.parametrize("size", [24, 300])
def test_copies_point_to_their_originals_and_no_other_sample_does(kind, size):
    originals = TUMORS.iloc[:, :size]
    merged = originals.join(COPY[kind](originals.iloc[:, :20]).add_suffix("_again"))
    assert find_copies(merged).tolist() == [*originals.columns, *originals.columns[:20]]


def test_a_cohort_of_one_tumour():
    assert set(find_copies(pd.DataFrame({n: TUMORS.iloc[:, 0] * (n + 1) for n in range(20)}))) == {0}


@pytest.mark.parametrize("shape", [(400, 1), (400, 2), (5, 300)])
def test_small_tables_have_no_chance_copies(shape):
    assert find_copies(TUMORS.iloc[: shape[0], : shape[1]]).is_unique
