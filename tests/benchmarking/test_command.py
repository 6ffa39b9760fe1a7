import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.benchmarking import KnownCohort, read_known
from isopure_pm.benchmarking.runner import run_benchmark
from isopure_pm.benchmarking.scenarios import SCENARIOS, dilutions, scenario
from isopure_pm.progress import silent


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(12, 4, 200)


@pytest.fixture
def folder(cohort, tmp_path):
    folder = tmp_path / "<b>mine"
    folder.mkdir()
    cohort.tumors.to_csv(folder / "tumors.tsv.gz", sep="\t")
    cohort.normals.to_csv(folder / "normals.csv")
    cohort.purity.iloc[::-1].to_frame().assign(remark="fine").to_csv(folder / "truth.tsv", sep="\t")
    (1e6 * cohort.cancer_profiles / cohort.cancer_profiles.sum()).to_csv(folder / "true_cancer_cpm.csv")
    return folder


def test_the_command_scores_compares_and_outlives_a_broken_model(run, folder, cohort, tmp_path):
    broken, out = tmp_path / "broken.py", tmp_path / "out"
    broken.write_text("BASE = 'robust'\ndef step1(data, given):\n    return 1 / 0\n")
    models = ["--model", "robust", "--model", broken, "--model", "tissue"]
    status, printed = run("benchmark", *models, "--data", folder, "--out", out)
    assert status == 0 and "ZeroDivisionError" in printed
    scores = pd.read_csv(out / "scores.tsv", sep="\t", index_col="model")
    assert scores["status"].to_dict() == {"robust": "ok", "broken.py": "refused", "tissue": "ok"}
    assert "line 3" in scores.loc["broken.py", "message"]

    error = (iso.fit(cohort.tumors, cohort.normals, model="robust").purity - cohort.purity).abs().mean()
    assert scores.loc["robust", "mae"] == pytest.approx(error, abs=1e-6)
    for figure in ("mae", "rmse"):
        lower, middle, upper = scores.loc[
            "tissue", [f"{figure}_difference{s}" for s in ("_lower", "", "_upper")]
        ]
        assert middle == pytest.approx(scores.loc["tissue", figure] - scores.loc["robust", figure], abs=1e-6)
        assert lower <= middle <= upper
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;mine" in page and "<b>mine" not in page and "1 of 3 fits gave no answer" in page


def test_a_crash_is_a_row(cohort):
    def crash(known):
        raise FloatingPointError("overflow")

    known = KnownCohort("mine", cohort.tumors, cohort.normals, cohort.purity)
    row = run_benchmark({"bad": crash}, [known], 0, silent).scores.iloc[0]
    assert (row["status"], row["message"]) == ("failed", "FloatingPointError: overflow")


def test_no_answer_at_all_is_an_error_with_a_page(run, folder, tmp_path):
    (tmp_path / "bad.py").write_text("BASE = 'robust'\ndef step1(data, given):\n    return None\n")
    status, _ = run("benchmark", "--model", tmp_path / "bad.py", "--data", folder, "--out", tmp_path / "out")
    assert status == 2 and "must return its pm.Model" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--model", "nonesuch"], "no model 'nonesuch'"),
        (["--model", "robust", "--scenario", "nonesuch"], "no scenario"),
        (["--model", "robust", "--data", "nowhere"], "not a folder"),
        (["--model", "robust", "--tumors", "t.tsv"], "both"),
    ],
)
def test_mistakes_are_refused_before_any_fit(run, tmp_path, options, words):
    status, printed = run("benchmark", *options, "--out", tmp_path / "out")
    assert status == 2 and words in printed and not (tmp_path / "out").exists()


def test_a_model_never_sees_the_dna_purity(folder, cohort):
    (folder / "truth.tsv").unlink()
    cohort.clinical.assign(purity_absolute=cohort.purity).to_csv(folder / "samples.tsv", sep="\t")
    known = read_known(folder)
    assert known.from_dna and list(known.sample_sheet) == list(cohort.clinical)
    np.testing.assert_allclose(known.purity, cohort.purity)


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_scenario_differs_from_the_plain_one_and_holds_its_cancer(name):
    known, plain = scenario(name), scenario("plain")
    assert (name == "plain") == (known.tumors.equals(plain.tumors) and known.normals.equals(plain.normals))
    assert known.tumors.equals(scenario(name).tumors)
    # At the genes that are most the cancer's own, a tumour is its purity times its cancer.
    cpm = 1e6 * known.tumors / known.tumors.sum()
    own = (known.cancer_profiles.min(axis=1) / (known.normals.mean(axis=1) + 5)).nlargest(5).index
    seen = (cpm.loc[own] / known.cancer_profiles.loc[own]).median()
    assert (seen - known.purity).abs().mean() < 0.07


def test_dilutions_use_normals_that_the_panel_lacks(cohort):
    known = dilutions(cohort.tumors, cohort.normals)
    held_out = cohort.normals.drop(columns=known.normals.columns)
    for blend, tumor in known.undiluted.items():
        added = known.tumors[blend] - known.purity[blend] * cohort.tumors[tumor]
        assert held_out.corrwith(added).max() > 0.99999
        assert added.sum() / known.tumors[blend].sum() == pytest.approx(1 - known.purity[blend], abs=1e-4)
    with pytest.raises(iso.InputError, match="at least 4 normals"):
        dilutions(cohort.tumors, cohort.normals.iloc[:, :3])


def test_blends_of_ones_own_cohort_are_scored(cohort):
    scores = iso.benchmark("tissue", scenarios=[], tumors=cohort.tumors, normals=cohort.normals).iloc[0]
    assert (scores["data"], scores["status"]) == ("own-dilutions", "ok") and scores["r"] > 0.8
