import numpy as np
import pytest

from isopure_pm.data import read_expression
from tests.data.forms import TUMORS, as_anndata


def logged(base=None):
    data = as_anndata(np.log1p(TUMORS) / np.log(base or np.e))
    data.uns["log1p"] = {"base": base}
    return data


@pytest.mark.parametrize("flag", ["linear", "log2p1"])
@pytest.mark.parametrize("base", [None, 2, 10])
def test_log1p_is_undone_in_the_base_that_uns_records(base, flag):
    np.testing.assert_allclose(read_expression(logged(base), input_scale=flag), TUMORS)


@pytest.mark.parametrize("place", ["layer", "raw", "logged raw"])
def test_scaled_values_give_way_to_those_kept_beside_them(place, tmp_path):
    data = logged()
    if place == "layer":
        data.layers["counts"] = TUMORS.T.to_numpy()
    else:
        data.raw = as_anndata() if place == "raw" else logged()
    data.X = data.X - data.X.mean(axis=0)
    data.write_h5ad(tmp_path / "bulk.h5ad")
    np.testing.assert_allclose(read_expression(tmp_path / "bulk.h5ad"), TUMORS)


def test_counts_put_back_in_x_are_not_undone():
    data = as_anndata()
    data.uns["log1p"] = {"base": None}
    np.testing.assert_array_equal(read_expression(data), TUMORS)
