import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm.storage import numerals, tables


def same_text(values):
    return numerals.compiled_numeral_rows(values).to_pylist() == numerals.numeral_rows(values).to_pylist()


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_the_compiled_loop_prints_what_arrow_prints(values):
    assert same_text(np.array([values, values[::-1]]))


def test_at_every_size_and_at_the_edges_of_rounding():
    edges = [0, 1, 1.5, 2, 9.99999999, 9.999999994, 9.999999996, 1.000000005, np.nextafter(1, 0), np.nan]
    mantissas = np.concatenate([edges, np.random.default_rng(0).uniform(1, 10, 500)])
    values = np.outer(10.0 ** np.arange(-20, 20), mantissas)
    assert same_text(values) and same_text(-values.T)


def test_a_large_table_is_the_same_file(monkeypatch, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(0, 5, (30, 4)), [f"={i}x" for i in range(30)])
    tables.write_table(frame, tmp_path / "small.tsv")
    monkeypatch.setattr(tables, "_CELLS_WORTH_COMPILING", 0)
    monkeypatch.setattr(tables, "_BLOCK_CELLS", 50)
    tables.write_table(frame, tmp_path / "large.tsv")
    assert (tmp_path / "large.tsv").read_bytes() == (tmp_path / "small.tsv").read_bytes()
