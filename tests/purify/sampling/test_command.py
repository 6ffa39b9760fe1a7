import json
import shutil
import subprocess
import sys

import anndata
import arviz
import h5py
import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.purify import sampling
from isopure_pm.report.result_pages import PAGES
from isopure_pm.storage.intervals import add_uncertainty


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(12, 6, 300, seed=3)


@pytest.fixture(scope="module")
def fit(cohort):
    return iso.fit(cohort.tumors, cohort.normals, model="robust")


@pytest.fixture(scope="module")
def found(fit):
    return sampling.sample(fit, level=0.8, seed=4, draws=200)


@pytest.fixture
def folder(fit, tmp_path):
    fit.save(tmp_path / "fit", report=False)
    return tmp_path / "fit"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def table(folder):
    return pd.read_csv(folder / "purity.tsv", sep="\t", index_col="sample")


@pytest.mark.pymc
def test_the_command_and_python_give_the_same_folder(run, fit, found, tmp_path):
    ours, theirs = tmp_path / "command", tmp_path / "python"
    fit.save(ours, report=False, h5ad=True)
    status, printed = run("sample", ours, "--level", 0.8, "--seed", 4, "--draws", 200)
    assert status == 0 and "80% intervals (calibrated)" in printed
    fit.with_posterior(found.to_arviz()).save(theirs, report=False)
    assert (ours / "purity.tsv").read_bytes() == (theirs / "purity.tsv").read_bytes()

    written = table(ours)
    assert (written["lower"] < written["upper"]).all() and written["common_share"].between(0, 1).all()
    np.testing.assert_allclose(anndata.read_h5ad(ours / "purified.h5ad").obs["upper"], written["upper"])
    record = json.loads((ours / "run.json").read_text(encoding="utf-8"))
    assert (record["model"], record["sampling"]["method"], record["sampling"]["level"]) == (
        "robust",
        "calibrated",
        0.8,
    )
    assert "80%" in (ours / "report.html").read_text(encoding="utf-8")
    for posterior in (arviz.from_netcdf(str(ours / "posterior.nc")), iso.load(ours).posterior):
        purity = posterior.posterior["purity"].sel(tumor=list(written.index))
        np.testing.assert_allclose(purity.quantile(0.9, ("chain", "draw")), written["upper"])


def test_the_default_method_does_not_import_pymc(folder):
    script = (
        "import sys; from isopure_pm.cli.app import app; "
        "app(['sample', sys.argv[1], '--no-report', '--draws', '50'], standalone_mode=False); "
        "sys.exit('pymc' in sys.modules or 'pytensor' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True, capture_output=True)
    assert "lower" in table(folder) and not (folder / "report.html").exists()


def test_a_new_tumour_gets_an_interval_around_its_purity_on_all_genes(fit, cohort):
    new = fit.apply(cohort.tumors[["T001"]].iloc[30:])
    row = new.with_posterior(new.sample(draws=200)).purity_table.iloc[0]
    assert row["lower"] < row["purity"] < row["upper"]


def test_sampling_again_replaces_every_column_and_fitting_again_removes_them(by_nuts, run, tmp_path):
    by_nuts.save(tmp_path, report=False)
    assert iso.load(tmp_path).purity_table.equals(by_nuts.purity_table)
    assert run("sample", tmp_path, "--no-report", "--draws", 50)[0] == 0
    assert "r_hat" not in table(tmp_path) and set(table(tmp_path)["interval_method"]) == {"calibrated"}
    iso.load(tmp_path, posterior=False).save(tmp_path, overwrite=True, report=False)
    assert not (tmp_path / "posterior.nc").exists() and "lower" not in table(tmp_path)


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--level", 95], "give 0.9"), (["--tune", 50], "--method nuts"), (["--draws", 10**9], "lower --draws")],
)
def test_bad_options_change_nothing(run, folder, options, words):
    before = contents(folder)
    status, printed = run("sample", folder, *options)
    assert status == 2 and words in printed and contents(folder) == before


def test_a_failure_while_writing_changes_nothing(folder, found):
    before = contents(folder)
    with pytest.raises(ZeroDivisionError):
        add_uncertainty(folder, found, {"report.html": lambda fit: 1 / 0})
    assert contents(folder) == before


def test_a_users_own_file_is_never_replaced(run, folder):
    (folder / "posterior.nc").write_text("mine")
    status, printed = run("sample", folder)
    assert status == 2 and "did not write" in printed and (folder / "posterior.nc").read_text() == "mine"
    assert iso.load(folder).posterior is None


def test_a_fit_that_was_replaced_meanwhile_gets_no_intervals(folder, found, published):
    published.save(folder, overwrite=True, report=False)
    with pytest.raises(iso.InputError, match="replaced while it was sampled"):
        add_uncertainty(folder, found, PAGES)


def test_a_newer_damaged_or_foreign_posterior_is_named(folder, found, by_nuts, tmp_path):
    add_uncertainty(folder, found, PAGES, report=False)
    path = folder / "posterior.nc"
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(iso.InputError, match="format version 99"):
        iso.load(folder)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(iso.InputError, match="damaged"):
        iso.load(folder)
    by_nuts.save(tmp_path / "other", report=False)
    shutil.copy(tmp_path / "other" / "posterior.nc", path)
    with pytest.raises(iso.InputError, match="another fit"):
        iso.load(folder)
    add_uncertainty(folder, found, PAGES, report=False)
    assert iso.load(folder).uncertainty.level == 0.8


def test_a_folder_without_a_fit_or_its_record_is_named(run, folder, tmp_path):
    assert "holds no fit.nc" in run("sample", tmp_path / "absent")[1]
    (folder / "run.json").write_text("{")
    status, printed = run("sample", folder)
    assert status == 2 and "run.json is missing or damaged" in printed
