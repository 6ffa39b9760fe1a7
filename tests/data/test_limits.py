import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from isopure_pm import InputError
from isopure_pm.data import check_size, limits, load_cohort, read_expression
from isopure_pm.data.tables import cells as grid
from tests.data.forms import NORMALS, saved, tsv


def test_the_limit_is_memory(monkeypatch):
    monkeypatch.setattr(limits, "usable_memory", lambda: 64e9)
    check_size(60_000, 10_000)
    with pytest.raises(InputError, match="GB of memory"):
        check_size(60_000, 10_000, beside=20_000_000_000)
    monkeypatch.setattr(limits, "usable_memory", lambda: 16e9)
    with pytest.raises(InputError, match=r"60,000 genes × 10,000 samples need about .* 16.0 GB is free"):
        check_size(60_000, 10_000)


def test_a_huge_sparse_matrix_is_refused_before_it_is_made_dense():
    with pytest.raises(InputError, match="past the limit"):
        read_expression(scipy.sparse.coo_array((10**6, 10**6), dtype=np.float32))


def test_a_large_file_is_refused_from_its_start(monkeypatch, tmp_path):
    monkeypatch.setattr(grid, "BLOCK_CELLS", 3000)
    monkeypatch.setattr(limits, "usable_memory", lambda: limits.BASE_BYTES + 2e6)
    # Reaching line 5,002, which is within the memory limit, would give another error.
    rows = ["gene\ta\tb\n", "g\t1\t2\n" * 5000, "g\t1\t2\t3\n", "g\t1\t2\n" * 100_000]
    with pytest.raises(InputError, match=r"judged from its start.*GB of memory"):
        load_cohort(saved(tmp_path, "".join(rows)), NORMALS)


def test_a_compressed_table_that_starts_with_zeros_is_not_overestimated(monkeypatch, tmp_path):
    values = np.random.default_rng(0).integers(1, 10**9, (20_000, 10))
    values[:10_000] = 0
    text = tsv(pd.DataFrame(values, [f"g{i}" for i in range(len(values))], list("abcdefghij")))
    monkeypatch.setattr(grid, "BLOCK_CELLS", 100_000)
    monkeypatch.setattr(limits, "MAX_GENES", 21_000)
    assert read_expression(saved(tmp_path, gzip.compress(text.encode(), 1))).shape == values.shape
