import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.purify.checks import Check


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(30, 6, 1000, infiltrate=True, signal=1.2)


@pytest.fixture(scope="module")
def fit(cohort):
    return iso.fit(cohort.tumors, cohort.normals)


def assert_finds_the_programme(table, cohort):
    effects = cohort.genes["label"]
    found = table.index[table["fdr"] <= 0.05]
    assert (effects[found] != 0).sum() >= 0.4 * (effects != 0).sum()
    assert (np.sign(table["log2_fold_change"][found]) == np.sign(effects[found])).mean() >= 0.8


def test_from_a_saved_fit_to_the_files(run, cohort, fit, tmp_path):
    fit.save(tmp_path / "fit", report=False)
    sheet = cohort.clinical.replace({"label": {"case": "<i>$x^$", "control": "=control"}})
    sheet.sample(frac=1, random_state=0).to_csv(tmp_path / "samples.csv")
    options = ["--label", "Label", "--positive", "<i>$x^$", "--covariate", "batch", "--covariate", "time"]
    arguments = ["differential", tmp_path / "fit", tmp_path / "samples.csv", *options]
    status, printed = run(*arguments, "--out", tmp_path / "out")
    assert status == 0, printed

    table = pd.read_table(tmp_path / "out" / "differential.tsv")
    fixed = [
        "gene",
        "symbol",
        "log2_fold_change",
        "lower",
        "upper",
        "p",
        "fdr",
        "bulk_log2_fold_change",
        "bulk_fdr",
    ]
    assert list(table)[:9] == fixed and len(table) == 1000
    assert_finds_the_programme(table.set_index("gene"), cohort)
    ranked = pd.read_table(tmp_path / "out" / "ranked.rnk", header=None, index_col=0)[1]
    assert ranked.is_monotonic_decreasing and len(ranked) == table["determined"].sum()
    assert ranked.index[0] == table.loc[table["t"].idxmax(), "symbol"]
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;$x^$" in page and "<i>$x" not in page
    assert "\t'=control" in (tmp_path / "out" / "groups.tsv").read_text(encoding="utf-8")

    status, printed = run(*arguments, "--out", tmp_path / "fit", "--overwrite")
    assert status == 2 and (tmp_path / "fit" / "fit.nc").exists()


@pytest.mark.parametrize("kind", ["tpm", "array", "no normals", "robust", "applied"])
def test_other_units_and_fits(cohort, fit, kind):
    def measured(counts):
        if kind == "tpm":
            counts = counts.div(cohort.genes["length"], axis=0)
        return 1e6 * counts / counts.sum() + 30 * (kind == "array")

    if kind == "applied":
        other = fit.apply(cohort.tumors.iloc[20:])
    elif kind == "no normals":
        other = iso.fit(cohort.tumors, no_normals=True)
    elif kind == "robust":
        # It knows of no infiltrate.
        cohort = iso.simulate(30, 6, 500, signal=1.2)
        other = iso.fit(cohort.tumors, cohort.normals, model="robust")
    else:
        other = iso.fit(measured(cohort.tumors), measured(cohort.normals))
    result = iso.differential(other, cohort.clinical, "label")
    assert_finds_the_programme(result.table, cohort)
    assert ("no immune or stromal" in result._repr_html_()) == (kind == "robust")


def test_failed_checks_travel_with_the_result(cohort, fit, tmp_path):
    checks = [Check("samples_fit", False, "Bad.", ["T003"]), Check("converged", False, "It stopped <short>.")]
    doubtful = replace(fit, record=replace(fit.record, checks=checks))
    result = iso.differential(doubtful, cohort.clinical, "label")
    assert list(result.summary["left_out"]) == ["T003"]
    assert set(result.table["failed_checks"]) == {"samples_fit, converged"}
    for text in (result.report(), result._repr_html_()):
        assert "T003" in text and "It stopped &lt;short&gt;." in text
    sound = replace(fit, record=replace(fit.record, checks=[]))
    without = iso.differential(sound, cohort.clinical.drop("T003"), "label")
    pd.testing.assert_series_equal(result.table["p"], without.table["p"])

    iso.differential(doubtful, cohort.clinical, "label", ignore_checks=True).save(tmp_path, report=False)
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    assert summary["ignore_checks"] and not summary["left_out"] and "T003" in summary["failed_samples"]
    assert pd.read_table(tmp_path / "differential.tsv")["checks_ignored"].all()


def test_a_sample_that_the_fit_withheld_is_named_and_never_used(cohort):
    tumors = cohort.tumors.assign(T005=np.random.default_rng(0).permutation(cohort.tumors["T005"]))
    result = iso.differential(iso.fit(tumors, cohort.normals), cohort.clinical, "label", ignore_checks=True)
    assert list(result.summary["left_out"]) == ["T005"] and "T005" in result._repr_html_()
    assert_finds_the_programme(result.table, cohort)


def test_profiles_are_not_taken_for_data(cohort, fit):
    with pytest.raises(iso.InputError, match="needs a fit"):
        iso.differential(fit.cancer_profiles, cohort.clinical, "label")


def test_the_function_is_not_hidden_by_the_package_of_its_name():
    code = "import isopure_pm.differential, isopure_pm as iso; assert 'differential' not in vars(iso)"
    subprocess.run([sys.executable, "-c", code], check=True)
