"""Step 1 on public data. benchmarks/real_tumors.py measures it on TCGA, which the atlas was fitted to."""

import numpy as np
import pandas as pd
import pytest

from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.inference.tissue import intervals, solve_step1
from isopure_pm.inference.tissue.preparation import prepare
from isopure_pm.model.data import ModelData, Preparation
from tests.cohorts import read_shared


def solved(tumors, normals, **options):
    data = prepare(ModelData.from_frames(tumors, normals), Preparation(**options))
    step1 = solve_step1(data).to_dataset(data)
    return pd.DataFrame(step1["theta"].values, data.samples, data.components.labels), data, step1


def test_a_blend_of_real_cell_types(shared_data):
    folder = shared_data / "blends" / "lung-tissue"
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col=0)
    theta, data, step1 = solved(*read_shared(folder))
    assert (theta["cancer"] - truth["purity"]).abs().mean() <= 0.06
    assert theta["cancer"].corr(truth["purity"]) >= 0.9
    assert theta[list(COMPARTMENTS)].corrwith(truth).min() >= 0.85
    drawn = data.components.purity(intervals.draw(data, step1, 400, 0, compositions=True)["theta"].values)
    assert truth["purity"].between(*np.quantile(drawn, [0.05, 0.95], axis=0)).mean() >= 0.8


def test_cell_lines_whose_genes_have_no_names(shared_data):
    folder = shared_data / "mixtures" / "lung-cell-lines"
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col=0)["purity"]
    assert (solved(*read_shared(folder))[0]["cancer"] - truth).abs().mean() <= 0.02


@pytest.fixture(scope="module")
def beer(shared_data):
    tumors, normals = read_shared(shared_data / "cohorts" / "beer")
    return tumors, normals, solved(tumors, normals)[0]["cancer"]


def test_arrays_do_not_hang_on_one_normal(beer):
    tumors, normals, purity = beer
    for name in normals.columns[:3]:
        theta = solved(tumors.join(normals[name]), normals.drop(columns=name))[0]
        assert (theta["cancer"] - purity).abs().mean() <= 0.03
        assert theta.loc[name, "cancer"] <= 0.15


def test_one_array_alone_is_not_mistaken_for_its_background(beer):
    tumors, normals, purity = beer
    alone = pd.concat([solved(tumors[[name]], normals)[0]["cancer"] for name in tumors.columns[:5]])
    assert (alone - purity).abs().mean() <= 0.1


@pytest.mark.parametrize("with_normals", [True, False])
def test_a_lineage_that_lacks_genes_of_the_atlas_s_cells_is_still_the_cancer(shared_data, with_normals):
    """The atlas's B cells have some GZMA and NKG7, and these B-cell lines have next to none."""
    lines = pd.read_csv(
        shared_data / "counts" / "montgomery-pickrell" / "counts.tsv.gz", sep="\t", index_col=0
    )
    lines = lines.iloc[:, :16]
    host = read_shared(shared_data / "cohorts" / "tcga-brca-50")[1].iloc[:, :26] if with_normals else lines
    lines, host = (table.groupby(symbols(table.index)).sum() for table in (lines, host))
    lines, host = (table / table.sum() for table in lines.align(host, join="inner", axis=0))
    truth = np.linspace(0.3, 0.9, 16) if with_normals else np.ones(16)
    tumors = truth * lines + (1 - truth) * host.to_numpy()[:, :16]
    theta = solved(1e7 * tumors, 1e7 * host.iloc[:, 16:], cancer_lineage="b_plasma")[0]
    assert (theta["cancer"] - truth).abs().mean() <= 0.07


def test_normals_divided_by_other_lengths_than_the_atlas_s_change_little(shared_data):
    tumors, normals = read_shared(shared_data / "cohorts" / "tcga-coad")
    genes = pd.read_csv(shared_data / "references" / "genes.tsv.gz", sep="\t").drop_duplicates("symbol")
    length = (
        genes.set_index("symbol")["length"].reindex(symbols(normals.index)).fillna(genes["length"].median())
    )
    tumors, normals = tumors.iloc[:, :25], normals.iloc[:, :15]
    bridged, data, _ = solved(tumors, normals.div(length.to_numpy(), axis=0))
    assert "panel_shift" in data.gene_table
    assert (bridged["cancer"] - solved(tumors, normals)[0]["cancer"]).abs().mean() <= 0.04


def test_fatty_normals_on_the_tumours_own_arrays_need_no_bridge(shared_data):
    data = ModelData.from_frames(*read_shared(shared_data / "cohorts" / "breast-gse42568"))
    table = prepare(data, Preparation()).gene_table
    assert "panel_shift" not in table and "panel_sd" not in table
