"""Cell types give the same profiles however they were saved."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from isopure_pm.data import cell_types
from isopure_pm.data.cell_types import read_cell_types
from isopure_pm.errors import InputError

GENES = pd.Index([f"G{number}" for number in range(60)])
RNG = np.random.default_rng(0)
LABELS = RNG.choice(["B", "T", "unknown"], 90)
COUNTS = RNG.multinomial(300, RNG.dirichlet(np.full(60, 0.3), 90)).astype(np.float32)
MEANS = pd.DataFrame(COUNTS, columns=GENES).groupby(LABELS).mean().T[["B", "T"]]


def cells(values=COUNTS, heading="cell_type", **more):
    obs = pd.DataFrame({"donor": "one", heading: LABELS}, [f"c{number}" for number in range(90)])
    return anndata.AnnData(values, obs, pd.DataFrame(index=GENES), **more)


def assert_means(found):
    profiles = found.profiles
    np.testing.assert_allclose(profiles / profiles.sum(), MEANS / MEANS.sum(), rtol=1e-4)
    assert list(profiles) == ["B", "T"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("scale", [np.asarray, np.log1p, lambda x: np.log2(x + 1), lambda x: x / 300])
def test_cells_are_averaged_on_the_linear_scale_in_blocks(form, scale, tmp_path, monkeypatch):
    monkeypatch.setattr(cell_types, "_BLOCK_NUMBERS", 1500)
    data = cells(form(scale(COUNTS)))
    assert_means(read_cell_types(data, GENES))
    data.write_h5ad(tmp_path / "cells.h5ad")
    found = read_cell_types(tmp_path / "cells.h5ad", GENES)
    assert_means(found)
    assert found.cells["T"] == (LABELS == "T").sum()


def test_scaled_cells_are_read_from_raw_or_counts_or_refused(tmp_path):
    with pytest.raises(InputError, match="has no counts"):
        read_cell_types(cells(COUNTS - 3), GENES)
    assert_means(read_cell_types(cells(COUNTS - 3, layers={"counts": COUNTS}), GENES))
    data = cells(np.log1p(COUNTS))
    data.raw = data.copy()
    data[:, :30].copy().write_h5ad(tmp_path / "cut.h5ad")
    assert_means(read_cell_types(tmp_path / "cut.h5ad", GENES))
    cells(COUNTS - 3, layers={"umis": COUNTS}).write_h5ad(tmp_path / "layer.h5ad")
    assert_means(read_cell_types(f"{tmp_path}/layer.h5ad::umis", GENES))


def test_an_unusual_column_must_be_named():
    with pytest.raises(InputError, match=r"--cell-type-column.*'donor', 'ann_level_2'"):
        read_cell_types(cells(heading="ann_level_2"), GENES)
    assert_means(read_cell_types(cells(heading="ann_level_2"), GENES, "Ann level 2"))


def test_tables_on_their_side_or_with_a_column_a_cell(tmp_path):
    assert_means(read_cell_types(MEANS.T * 1000, GENES))
    table = pd.DataFrame(COUNTS.T * 1000, GENES, LABELS).drop(columns="unknown").sort_index(axis=1)
    table.rename_axis("gene").to_csv(tmp_path / "cells.csv")
    assert_means(read_cell_types(tmp_path / "cells.csv", GENES))


def test_genes_match_across_kinds_of_id_and_absent_ones_are_missing():
    table = (MEANS * 1000).rename(index={"G0": "ENSG00000141510.18"})
    found = read_cell_types(table, pd.Index(["TP53", "EGFR", *GENES[1:]])).profiles
    np.testing.assert_allclose(found.loc["TP53"], table.iloc[0])
    assert found.loc["EGFR"].isna().all()


@pytest.mark.parametrize(
    ("table", "message"),
    [(np.log2(MEANS * 1000 + 1.5), "linear scale"), (MEANS.add_prefix("x", axis=0) * 1000, "only 0 genes")],
)
def test_unusable_tables(table, message):
    with pytest.raises(InputError, match=message):
        read_cell_types(table, GENES)
