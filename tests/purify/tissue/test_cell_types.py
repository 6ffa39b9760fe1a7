"""What becomes of each of a user's cell types."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.data.cell_types import read_cell_types
from isopure_pm.inference.tissue import solve_step1
from isopure_pm.inference.tissue.preparation import prepare
from isopure_pm.model.data import ModelData, Preparation


def prepared(tumors, normals, types):
    notes = []
    options = {"cell_types": read_cell_types(types, tumors.index)}
    return prepare(ModelData.from_frames(tumors, normals), Preparation(notes.append, **options)), notes


def amounts(data):
    return pd.DataFrame(solve_step1(data).theta, data.samples, data.components.labels)


@pytest.fixture(scope="module")
def fat(carcinomas, pure_cells):
    """A type with no compartment's markers, and twenty of its own."""
    genes = shipped_atlas().genes.loc[pure_cells.index]
    profile = pure_cells.mean(axis=1).where(genes["marker"].isna(), 0)
    rare = genes["marker"].isna() & (genes["typical"] < 0) & (pure_cells.max(axis=1) < profile.median() / 10)
    profile[genes.index[rare][:20]] = profile.sum() / 150
    return profile / profile.sum()


def test_each_type_finds_its_place_and_a_new_one_is_measured(carcinomas, pure_cells, fat, tmp_path):
    share = pd.Series(np.linspace(0, 0.2, 20), carcinomas.tumors.columns)
    tumors = carcinomas.tumors * (1 - share) + np.outer(fat, share * carcinomas.tumors.sum())
    types = {
        "T cells": pure_cells["lymphoid"],
        "tumour-associated macrophages": pure_cells["myeloid"],
        "Tumour cells": carcinomas.cancer_profiles.iloc[:, 0],
        "club": carcinomas.cancer_profiles.iloc[:, 1],
        "fat": fat * 1e6,
    }
    fit = iso.fit(tumors, carcinomas.normals, cell_types=pd.DataFrame(types))
    assert list(fit.data.compartments) == [*COMPARTMENTS, "fat"]
    assert (fit.composition["fat"] - share).abs().mean() < 0.03
    lean = amounts(prepared(carcinomas.tumors, carcinomas.normals, pure_cells[["myeloid"]])[0])["cancer"]
    assert (fit.purity - lean * (1 - share)).abs().mean() < 0.04
    notes = " ".join(fit.record.notes)
    assert "lymphoid is refined by 'T cells'" in notes and "myeloid is refined by 'tumour-ass" in notes
    assert "comes from: 'Tumour cells', 'club'" in notes
    fit.save(tmp_path, report=False)
    applied = iso.load(tmp_path).apply(tumors.iloc[:, -1:])
    np.testing.assert_allclose(applied.composition, fit.composition[-1:], atol=1e-4)


def test_only_a_table_of_all_five_sets_the_markers_level(carcinomas, pure_cells):
    weak = pure_cells.copy()
    weak.loc[shipped_atlas().genes["marker"].reindex(weak.index) == "myeloid", "myeloid"] /= 2
    found = [
        amounts(prepared(carcinomas.tumors, carcinomas.normals, types)[0])["myeloid"].mean()
        for types in (pure_cells, weak.drop(columns="endothelial"), weak)
    ]
    assert found[1] == pytest.approx(found[0], rel=0.2)
    assert found[2] == pytest.approx(2 * found[0], rel=0.2)


def test_a_signature_matrix_without_steady_genes(carcinomas, pure_cells):
    signature = pure_cells[shipped_atlas().genes["marker"].reindex(pure_cells.index).notna()]
    data, notes = prepared(carcinomas.tumors, carcinomas.normals, signature.set_axis(list("abcde"), axis=1))
    assert "The compartment myeloid is refined by 'c'." in notes
    assert (amounts(data)["cancer"] - carcinomas.purity).abs().mean() < 0.06


def test_with_unknown_ids_the_types_are_the_compartments_and_replicates_merge(carcinomas, pure_cells):
    ids = [f"probe_{number}" for number in range(len(pure_cells))]
    types = pure_cells.assign(
        again=pure_cells["myeloid"] * np.random.default_rng(0).lognormal(0, 0.1, len(ids))
    )
    tumors, normals, types = (each.set_axis(ids) for each in (carcinomas.tumors, carcinomas.normals, types))
    data, notes = prepared(tumors, normals, types)
    assert "myeloid and 1 like it" in data.compartments and len(data.compartments) == 5
    assert not any("no compartments" in note for note in notes)
    found = amounts(data)
    assert found["fibroblast"].corr(carcinomas.composition["fibroblast"]) > 0.9
    assert (found["cancer"] - carcinomas.purity).abs().mean() < 0.08


def test_shifted_names_and_useless_types_are_refused(carcinomas, pure_cells):
    with pytest.raises(iso.InputError, match="names stand above their own profiles"):
        prepared(carcinomas.tumors, carcinomas.normals, pure_cells.set_axis(np.roll(COMPARTMENTS, 1), axis=1))
    with pytest.raises(iso.InputError, match="None of the cell types"):
        prepared(carcinomas.tumors, carcinomas.normals, carcinomas.cancer_profiles.iloc[:, :2])


def test_healthy_lung_cells_do_no_harm_on_lung_tissue(shared_data):
    tumors, normals, truth = (
        pd.read_csv(shared_data / "blends" / "lung-tissue" / name, sep="\t", index_col=0)
        for name in ("tumors.tsv.gz", "normals.tsv.gz", "truth.tsv")
    )
    found = amounts(prepared(tumors, normals, shared_data / "references" / "lung_cell_types.tsv.gz")[0])
    assert (found["cancer"] - truth["purity"]).abs().mean() < 0.06
    assert found[list(COMPARTMENTS)].corrwith(truth).dropna().min() > 0.85
