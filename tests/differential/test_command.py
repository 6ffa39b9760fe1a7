import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.qc.verdicts import Check


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(30, 6, 1000, infiltrate=True, signal=1.2)


@pytest.fixture(scope="module")
def fit(cohort):
    return iso.fit(cohort.tumors, cohort.normals, intervals=False)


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


def test_several_groups_from_a_saved_fit_to_the_files(run, cohort, fit, tmp_path):
    fit.save(tmp_path / "fit", report=False)
    other = np.where(np.arange(30) % 2, "=a/../{b}", "<i>$x^$")
    cohort.clinical["label"].mask(lambda label: label == "case", other).to_csv(tmp_path / "samples.csv")
    out = tmp_path / "out"
    status, printed = run(
        "differential", tmp_path / "fit", tmp_path / "samples.csv", "--label", "label", "--out", out
    )
    assert status == 0 and "=a/../{b} against control" in printed

    table, contrasts = (
        pd.read_table(out / f"{name}.tsv", index_col="gene") for name in ("differential", "contrasts")
    )
    assert (cohort.genes["label"][table.index[table["call"] == "differs"]] != 0).mean() > 0.8
    assert contrasts.groupby(["contrast", "group", "against"]).size().to_dict() == {
        (1, "<i>$x^$", "control"): 1000,
        (2, "'=a/../{b}", "control"): 1000,
        (3, "'=a/../{b}", "<i>$x^$"): 1000,
    }
    assert sorted(path.name for path in out.glob("*.rnk")) == [f"ranked_{n}.rnk" for n in (1, 2, 3)]
    assert len(pd.read_table(out / "composition_contrasts.tsv")) == 3 * len(
        pd.read_table(out / "group_composition.tsv")
    )
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;$x^$" in page and "<i>$x" not in page


def test_the_split_and_the_shares_are_the_fits(cohort, fit):
    result = iso.differential(fit, cohort.purity.to_frame("truth"), "truth")
    tested = result.table["from_cancer"].dropna()
    np.testing.assert_allclose(tested, fit.from_cancer.mean(axis=1)[tested.index], atol=1e-6)
    np.testing.assert_allclose(result.samples["cd8_t"], fit.cell_types["cd8_t"])
    shares = result.composition
    assert shares.index.is_unique and {"lymphoid", "treg", "fibroblast (cell type)"} < set(shares.index)
    assert shares.loc["purity", "fdr"] < 1e-6 and 0.7 < shares.loc["purity", "difference"] < 1.3
    assert len(result.significant) <= 5 < result.summary["bulk_significant"] / 20
    assert "rises with truth" in result.report()


def test_numbered_clusters_are_groups_if_they_are_categorical(cohort, fit):
    samples = pd.DataFrame({"cluster": pd.Categorical(np.arange(30) % 7)}, cohort.clinical.index)
    assert len(iso.differential(fit, samples, "cluster").contrasts) == 21


@pytest.mark.parametrize("stored", ["1/isopure", "1/robust_applied", "2/tissue"])
def test_fits_of_earlier_formats(stored):
    fit = iso.load(Path(__file__).parents[1] / "storage" / "formats" / stored, posterior=False)
    samples = pd.DataFrame({"label": np.arange(len(fit.purity)) % 2}, fit.purity.index)
    tested = iso.differential(fit, samples, "label", ignore_checks=True).table.query("determined")
    assert len(tested) > 10 and 0.3 < tested["p"].median() < 0.8


@pytest.mark.parametrize("kind", ["tpm", "array", "no normals", "robust", "applied"])
def test_other_units_and_fits(cohort, fit, kind):
    def measured(counts):
        if kind == "tpm":
            counts = counts.div(cohort.genes["length"], axis=0)
        return 1e6 * counts / counts.sum() + 30 * (kind == "array")

    if kind == "applied":
        other = fit.apply(cohort.tumors.iloc[20:])
    elif kind == "no normals":
        other = iso.fit(cohort.tumors, no_normals=True, intervals=False)
    elif kind == "robust":
        # It knows of no infiltrate.
        cohort = iso.simulate(30, 6, 500, signal=1.2)
        other = iso.fit(cohort.tumors, cohort.normals, model="robust", intervals=False)
    else:
        other = iso.fit(measured(cohort.tumors), measured(cohort.normals), intervals=False)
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
    result = iso.differential(
        iso.fit(tumors, cohort.normals, intervals=False), cohort.clinical, "label", ignore_checks=True
    )
    assert list(result.summary["left_out"]) == ["T005"] and "T005" in result._repr_html_()
    assert_finds_the_programme(result.table, cohort)


def test_profiles_are_not_taken_for_data(cohort, fit):
    with pytest.raises(iso.InputError, match="needs a fit"):
        iso.differential(fit.cancer_profiles, cohort.clinical, "label")


def test_the_function_is_not_hidden_by_the_package_of_its_name():
    code = "import isopure_pm.differential, isopure_pm as iso; assert 'differential' not in vars(iso)"
    subprocess.run([sys.executable, "-c", code], check=True)
