"""Step 1 on public data. benchmarks/real_tumors.py measures it on TCGA, which the atlas was fitted to."""

import numpy as np
import pandas as pd
import pytest

from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.inference.tissue import intervals, solve_step1
from isopure_pm.model.data import ModelData
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.tissue.preparation import prepare
from tests.cohorts import read_shared


def solved(tumors, normals):
    data = prepare(ModelData.from_frames(tumors, normals), Preparation({}, {}, lambda note: None))
    step1 = solve_step1(data).to_dataset(data)
    return pd.DataFrame(step1["theta"].values, data.samples, data.components.labels), data, step1


def test_a_blend_of_real_cell_types(shared_data):
    folder = shared_data / "blends" / "lung-tissue"
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col=0)
    theta, data, step1 = solved(*read_shared(folder))
    assert (theta["cancer"] - truth["purity"]).abs().mean() <= 0.06
    assert theta["cancer"].corr(truth["purity"]) >= 0.9
    assert theta[list(COMPARTMENTS)].corrwith(truth).min() >= 0.85
    drawn = data.components.purity(intervals.draw(data, step1, 400, 0)["theta"].values)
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
