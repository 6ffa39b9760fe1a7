"""A saved result opens whole, or says why not."""

import json
import shutil

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso

TABLES = ["purity_table", "composition", "cancer_profiles", "normal_profiles", "tumors", "normals"]
ODD_NAMES = ["=1+1", "<b>", "NA", "001", "Ünï 癌", "a/b"]


@pytest.fixture(scope="module")
def fit():
    cohort = iso.simulate(6, 3, 100)
    tumors = cohort.tumors.set_axis(ODD_NAMES, axis=1)
    normals = cohort.normals.set_axis(["cancer", "N2", "N3"], axis=1).iloc[2:]
    sheet = pd.DataFrame({"site": ["a", None, "b", "b", "c", "c"]}, ODD_NAMES)
    return iso.fit(tumors, normals, model="isopure", sample_sheet=sheet, origins=normals.iloc[:, 1:])


@pytest.fixture(scope="module")
def original(fit, tmp_path_factory):
    fit.save(folder := tmp_path_factory.mktemp("saved"), h5ad=True, report=False)
    return folder


@pytest.fixture
def saved(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_reloads_whole(fit, saved):
    loaded = iso.load(saved)
    assert loaded.record == fit.record
    assert loaded.step1.identical(fit.step1) and loaded.step2.identical(fit.step2)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name), check_exact=True)
    pd.testing.assert_series_equal(loaded.omega, fit.omega)
    assert loaded.data.column("site").fillna("-").tolist() == list("a-bbcc")
    assert loaded.unmatched_genes.to_numpy().tolist() == fit.unmatched_genes.to_numpy().tolist()
    assert len(loaded.unmatched_genes) == 2


def test_tables_are_consistent_and_on_the_inputs_scale(fit):
    np.testing.assert_allclose(fit.cancer_profiles.sum(), fit.tumors.sum())
    np.testing.assert_allclose(fit.normal_profiles.sum(), fit.tumors.sum())
    np.testing.assert_allclose(fit.composition.sum(axis=1), 1)
    assert fit.composition.columns.tolist() == ["cancer", "N2", "N3", "cancer_"]
    mixed = fit.cancer_profiles * fit.purity + fit.normal_profiles * (1 - fit.purity)
    assert np.median(np.abs(np.log(mixed / fit.tumors))) < 0.15


def test_run_json_and_h5ad(fit, saved):
    run = json.loads((saved / "run.json").read_text(encoding="utf-8"))
    assert (run["model"], run["converged"]) == ("isopure", True)
    assert {"read", "solve", "write"} <= set(run["seconds"])
    assert {"tumors", "normals"} <= set(run["input_checksums"])
    cells = anndata.read_h5ad(saved / "purified.h5ad")
    assert cells.obs_names.tolist() == ODD_NAMES
    np.testing.assert_array_equal(cells.X, fit.cancer_profiles.T)
    np.testing.assert_array_equal(cells.obs["purity"], fit.purity)


def test_formulas_stay_text_in_every_table(saved):
    for table in saved.glob("*.tsv"):
        assert not any(cell.startswith("=") for cell in table.read_text(encoding="utf-8").split())


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_cut_file_is_called_damaged(saved, kept):
    content = (saved / "fit.nc").read_bytes()
    (saved / "fit.nc").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(iso.InputError, match="damaged"):
        iso.load(saved)


def test_one_changed_value_is_called_damaged(saved):
    with h5py.File(saved / "fit.nc", "r+") as file:
        file["step1/m"][3] *= 2
    with pytest.raises(iso.InputError, match="damaged"):
        iso.load(saved)


@pytest.mark.parametrize(
    ("name", "value", "message"), [("format_version", 99, "Upgrade"), ("format", "other", "is not an")]
)
def test_newer_and_foreign_files(saved, name, value, message):
    with h5py.File(saved / "fit.nc", "r+") as file:
        file.attrs[name] = value
    with pytest.raises(iso.InputError, match=message):
        iso.load(saved)


def test_a_folder_with_no_fit(tmp_path):
    with pytest.raises(iso.InputError, match=r"holds no fit\.nc"):
        iso.load(tmp_path)
