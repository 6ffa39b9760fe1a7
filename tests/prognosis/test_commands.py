import json

import numpy as np
import pandas as pd
import pytest

from isopure_pm.prognosis import evaluate, read_outcomes, score_patients
from isopure_pm.storage.prognosis import NAMES

COLUMNS = "--time", "time", "--event", "event"


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prognosis")
    for name, part in (("train", study.training), ("test", study.test)):
        part.tumors.to_csv(folder / f"{name}.tsv", sep="\t")
        part.cancer.to_csv(folder / f"{name}_truth.tsv", sep="\t")
    study.cohort.normals.to_csv(folder / "normals.tsv", sep="\t")
    study.cohort.clinical.to_csv(folder / "clinical.csv")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.fixture
def saved(signature, tmp_path):
    from isopure_pm.prognosis import save_signature

    save_signature(signature, tmp_path / "signature")
    return tmp_path / "signature"


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def tables(folder):
    return {path.name for path in folder.glob("*.tsv")}


def test_train_then_test_gives_the_librarys_figures(run, study, signature, tmp_path):
    assert run("signature", "train", "train.tsv", "clinical.csv", *COLUMNS, "--out", tmp_path / "s")[0] == 0
    status, text = run(
        "signature", "test", tmp_path / "s", "test.tsv", "clinical.csv", *COLUMNS,
        "--stage", "Stage", "--out", tmp_path / "t",
    )  # fmt: skip
    expected = evaluate(score_patients(signature, study.test.tumors), study.test.outcomes)
    written = summary(tmp_path / "t")
    assert status == 0
    assert written["hazard_ratio"] == pytest.approx(expected.overall.hazard_ratio)
    assert written["c_index"] == pytest.approx(expected.overall.c_index)
    assert written["subgroups"]["stage IB"]["patients"] == (study.test.clinical["stage"] == "IB").sum()
    assert written["dropped"] == {"without a profile": 80}
    assert f"ratio {expected.overall.hazard_ratio:.2f}" in text
    assert (tmp_path / "t" / "report.html").read_text().count("<figure") == 3
    assert tables(tmp_path / "s") | {"signature.json", "training_marks.json"} == set(NAMES["train"])


def test_covariates_reach_the_summary_the_table_and_the_page(run, study, signature, saved, tmp_path):
    clinical = study.test.clinical.assign(Age=["unknown", *np.random.default_rng(0).integers(40, 80, 119)])
    clinical.to_csv(tmp_path / "c.csv")
    status, text = run(
        "signature", "test", saved, "test.tsv", tmp_path / "c.csv", *COLUMNS,
        "--covariate", "age", "--covariate", "batch", "--out", tmp_path / "t",
    )  # fmt: skip
    outcomes = read_outcomes(clinical, clinical.index)
    expected = evaluate(score_patients(signature, study.test.tumors), outcomes, clinical[["Age", "batch"]])
    written = summary(tmp_path / "t")
    assert (status, written["adjusted_for"], written["dropped"]) == (0, ["Age", "batch"], {"without Age": 1})
    assert {name: written[name] for name in vars(expected.overall)} == pytest.approx(vars(expected.overall))
    assert "Age" in set(pd.read_csv(tmp_path / "t" / "cox.tsv", sep="\t")["term"])
    for shown in (text, (tmp_path / "t" / "report.html").read_text()):
        assert all(sentence in shown for sentence in expected.overall.sentences())


def test_an_empty_signature_is_saved_and_tested_without_figures(run, tmp_path):
    _, text = run(
        "signature", "train", "train.tsv", "clinical.csv", *COLUMNS, "--penalty", 99, "--out", tmp_path / "s"
    )
    assert "empty" in text
    status, _ = run(
        "signature", "test", tmp_path / "s", "test.tsv", "clinical.csv", *COLUMNS,
        "--stage", "stage", "--out", tmp_path / "t",
    )  # fmt: skip
    assert (status, summary(tmp_path / "t")["hazard_ratio"], summary(tmp_path / "t")["c_index"]) == (
        0,
        None,
        None,
    )


def test_one_patient_gets_a_score_and_no_hazard_ratio(run, study, saved, tmp_path):
    name = "=<b>$x$"
    study.test.tumors.iloc[:, :1].set_axis([name], axis=1).to_csv(tmp_path / "one.csv")
    pd.DataFrame({"sample": [name], "time": 12, "event": 1, "stage": 2}).to_csv(
        tmp_path / "c.csv", index=False
    )
    status, _ = run(
        "signature", "test", saved, tmp_path / "one.csv", tmp_path / "c.csv", *COLUMNS,
        "--stage", "stage", "--out", tmp_path / "t",
    )  # fmt: skip
    written = summary(tmp_path / "t")
    assert (status, written["centred_on"], written["hazard_ratio"]) == (0, "training", None)
    assert "<b>" not in (tmp_path / "t" / "report.html").read_text()
    assert run("signature", "score", saved, tmp_path / "one.csv", "--out", tmp_path / "u")[0] == 0
    scores = (tmp_path / "u" / "risk_scores.tsv").read_text()
    assert scores == (tmp_path / "t" / "risk_scores.tsv").read_text()
    assert "\n'=<b>" in scores


def test_a_test_cannot_overwrite_its_own_signature(run, saved):
    status, _ = run(
        "signature", "test", saved, "test.tsv", "clinical.csv", *COLUMNS, "--out", saved, "--overwrite"
    )
    assert status == 2
    assert (saved / "signature.json").exists()


def test_training_on_the_genes_of_another_platform(run, study, tmp_path):
    probes = study.test.tumors[50:].rename(index="{}_at".format)
    probes.to_csv(tmp_path / "probes.csv")
    pd.DataFrame({"probe": probes.index, "gene": study.test.tumors.index[50:]}).to_csv(tmp_path / "map.csv")
    mapped = "--gene-map", tmp_path / "map.csv"
    run(
        "signature", "train", "train.tsv", "clinical.csv", *COLUMNS, "--size", 80,
        "--genes-of", tmp_path / "probes.csv", *mapped, "--out", tmp_path / "s",
    )  # fmt: skip
    run("signature", "score", tmp_path / "s", tmp_path / "probes.csv", *mapped, "--out", tmp_path / "t")
    assert (summary(tmp_path / "t")["genes"], summary(tmp_path / "t")["missing_genes"]) == (80, [])


def survival(*options):
    cohorts = [
        part
        for name in ("train", "test")
        for part in (f"--{name}-tumors", f"{name}.tsv", f"--{name}-normals", "normals.tsv")
    ]
    return "compare", "survival", "clinical.csv", "clinical.csv", *COLUMNS, *cohorts, "--jobs", 1, *options


def test_compare_survival_writes_one_table_and_one_page(run, tmp_path):
    status, _ = run(
        *survival("--train-profiles", "<i>=train_truth.tsv", "--test-profiles", "<i>=test_truth.tsv"),
        "--method", "Clarke", "--method", "<i>", "--stage", "stage", "--repeats", 1, "--subsets", 1,
        "--subset-size", 50, "--out", tmp_path,
    )  # fmt: skip
    assert status == 0
    table = pd.read_csv(tmp_path / "comparison.tsv", sep="\t", index_col="method")
    assert list(table.index) == ["unpurified", "clarke", "<i>"]
    assert table["c_index"].nunique() == 3
    assert (table["c_index"] > 0.6).all()
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<figure"), "<i>" in page) == (5, False)
    assert tables(tmp_path) == set(NAMES["survival"])


def test_compare_survival_when_every_signature_is_empty(run, study, tmp_path):
    clinical = study.cohort.clinical
    clinical.sample(frac=1, random_state=0).set_axis(clinical.index).to_csv(tmp_path / "noise.csv")
    arguments = list(survival("--method", "clarke", "--repeats", 1, "--subsets", 0, "--stage", "stage"))
    arguments[2] = tmp_path / "noise.csv"
    status, text = run(*arguments, "--out", tmp_path / "c")
    assert (status, "signature is empty" in text) == (0, True)
    assert [row["hazard_ratio"] for row in summary(tmp_path / "c")["methods"].values()] == [None, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--method", "magic"), "No method 'magic'"),
        (("--test-event", "batch"), "--test-event-value"),
        (("--train-profiles", "truth=train_truth.tsv"), "Every cohort must offer it"),
        (("--train-profiles", "train_truth.tsv"), "NAME=FILE"),
        (("--train-fit", "."), "either as tumours and normals or as saved fits"),
    ],
)
def test_bad_comparisons_are_refused_before_any_fit(run, tmp_path, options, message):
    status, text = run(*survival(*options), "--out", tmp_path / "c")
    assert (status, message in text, "Fitting" in text, (tmp_path / "c").exists()) == (2, True, False, False)


def test_an_event_value_holds_for_both_tables(run, study, tmp_path):
    study.cohort.clinical.eval("event = 1 - event").to_csv(tmp_path / "reversed.csv")
    arguments = list(survival("--method", "unpurified", "--repeats", 1, "--subsets", 0, "--event-value", 0))
    arguments[2:4] = [tmp_path / "reversed.csv"] * 2
    run(*arguments, "--out", tmp_path / "c")
    assert summary(tmp_path / "c")["methods"]["unpurified"]["events"] == study.test.clinical["event"].sum()


def test_compare_class(run, tmp_path):
    status, _ = run(
        "compare", "class", "clinical.csv", "--label", "label", "--tumors", "train.tsv",
        "--profiles", "truth=train_truth.tsv", "--rounds", 1, "--folds", 3, "--jobs", 1, "--out", tmp_path,
    )  # fmt: skip
    written = summary(tmp_path)
    assert (status, written["positive"], list(written["methods"])) == (0, "case", ["unpurified", "truth"])
    assert written["methods"]["truth"]["accuracy"] > 0.9
    assert tables(tmp_path) == set(NAMES["class"])


def test_compare_purity_reads_percentages(run, study, tmp_path):
    purity = study.cohort.purity
    purity.to_csv(tmp_path / "purity.csv")
    readings = pd.DataFrame({"A": (100 * purity).map("{:.0f}%".format), "B": (100 * purity).round()})
    readings.loc["T001", "B"] = 0
    readings.to_csv(tmp_path / "readings.csv")
    run(
        "compare", "purity", tmp_path / "purity.csv", tmp_path / "readings.csv",
        "--pathologist", "a", "--pathologist", "b", "--out", tmp_path / "c",
    )  # fmt: skip
    written = summary(tmp_path / "c")
    assert written["status"] == {"used": 199, "pathologists disagree": 1}
    assert written["sets"]["pathologists agree"]["mean_absolute_difference"] < 0.005


def test_compare_purity_sets_cells_against_cells(run, study, tmp_path):
    of_rna = study.cohort.purity
    pd.DataFrame({"purity": of_rna, "cell_purity": of_rna / 2}).to_csv(tmp_path / "purity.csv")
    (of_rna / 2).rename("slide").to_csv(tmp_path / "readings.csv")
    files = tmp_path / "purity.csv", tmp_path / "readings.csv"
    run("compare", "purity", *files, "--pathologist", "slide", "--out", tmp_path / "c")
    assert summary(tmp_path / "c")["sets"]["all read"]["mean_absolute_difference"] < 1e-6
    assert "Purity here is cell purity" in (tmp_path / "c" / "report.html").read_text(encoding="utf-8")
