"""`isopure-pm report`, and the estimates that stay with a result."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.report.result_pages import PAGES


@pytest.fixture
def folder(fit, tmp_path):
    fit.with_estimates(None).save(tmp_path / "fit", report=False)
    return tmp_path / "fit"


@pytest.fixture
def sheet(cohort, tmp_path):
    """As a pathologist might send it: percentages, in another order, with one sample missing."""
    percent = (100 * cohort.purity).round().iloc[:0:-1]
    table = pd.DataFrame({"Slide (%)": percent, "age": 60})
    table.to_csv(tmp_path / "slides.csv", sep=";")
    return tmp_path / "slides.csv"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_report_writes_the_page_that_save_does(fit, folder, run, tmp_path):
    before = contents(folder)
    assert run("report", folder)[0] == 0
    assert {name for name, data in contents(folder).items() if data != before.get(name)} == {
        "report.html",
        "explore.html",
        "isopure-pm-files.json",
    }
    fit.with_estimates(None).save(tmp_path / "again")
    assert contents(tmp_path / "again")["report.html"] == contents(folder)["report.html"]


@pytest.mark.usefixtures("undrawn")
def test_estimates_are_kept_with_the_fit_and_its_intervals(fit, cohort, with_errors, sheet, run, tmp_path):
    folder = tmp_path / "sampled"
    with_errors(fit, 0.02, 0.01).save(folder, report=False)
    assert run("report", folder, "--estimates", sheet, "--estimates-column", "slide (%)")[0] == 0
    kept = iso.load(folder)
    assert kept.estimates.name == "Slide (%)"
    assert np.isnan(kept.estimates.iloc[0])
    np.testing.assert_allclose(kept.estimates.iloc[1:], cohort.purity.iloc[1:], atol=0.005)
    pd.testing.assert_series_equal(kept.purity, fit.purity)

    (folder / "report.html").unlink()
    assert run("report", folder / "fit.nc")[0] == 0
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "39 tumours can be compared" in page
    assert "Yours inside the interval" in page


@pytest.mark.usefixtures("undrawn")
def test_estimates_never_affect_a_fit_or_what_it_is_applied_to(fit, cohort, sheet, run, tmp_path):
    for name in ("tumors", "normals"):
        getattr(cohort, name).to_csv(tmp_path / f"{name}.tsv", sep="\t")
    tumors, normals = tmp_path / "tumors.tsv", tmp_path / "normals.tsv"
    options = ("--no-intervals", "--estimates", sheet, "--estimates-column", "Slide (%)", "--out")
    assert run("fit", tumors, normals, "--model", "robust", "--no-report", *options, tmp_path / "a")[0] == 0
    refitted = iso.load(tmp_path / "a")
    np.testing.assert_allclose(refitted.purity, fit.purity, atol=1e-9)
    assert refitted.estimates.count() == 39
    assert not (tmp_path / "a" / "report.html").exists()

    assert refitted.apply(cohort.tumors.iloc[:, :2]).estimates is None
    assert run("apply", tmp_path / "a", tumors, *options, tmp_path / "b")[0] == 0
    assert "39 tumours can be compared" in (tmp_path / "b" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--estimates", "SHEET"], "name it with --estimates-column"),
        (["--estimates", "SHEET", "--estimates-column", "absent"], "Slide (%)"),
        (["--estimates", "absent.tsv"], "no such file"),
        (["--estimates-column", "age"], "Give that file too"),
    ],
)
def test_bad_estimates_change_nothing(folder, sheet, run, options, message):
    before = contents(folder)
    status, printed = run("report", folder, *(sheet if option == "SHEET" else option for option in options))
    assert (status, contents(folder)) == (2, before)
    assert message in printed


def test_a_page_that_fails_leaves_the_fit_as_it_was(folder, sheet, run, monkeypatch):
    def full_disk(fit):
        raise OSError(28, "No space left on device")

    before = contents(folder)
    monkeypatch.setitem(PAGES, "report.html", full_disk)
    assert run("report", folder, "--estimates", sheet, "--estimates-column", "Slide (%)")[0] == 1
    assert contents(folder) == before


def test_the_users_own_page_is_not_replaced(folder, run):
    (folder / "report.html").write_text("mine")
    assert run("report", folder)[0] == 2
    assert (folder / "report.html").read_text() == "mine"


def test_a_folder_without_a_fit_is_refused(run, tmp_path):
    status, printed = run("report", tmp_path / "absent")
    assert status == 2
    assert "holds no fit.nc" in printed
    assert not (tmp_path / "absent").exists()
