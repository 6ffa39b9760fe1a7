"""`fit`, `apply` and `demo`, as users type them."""

import json
import re

import pandas as pd
import pytest

import isopure_pm as iso


@pytest.fixture
def files(tmp_path):
    cohort = iso.simulate(10, 4, 120)
    cohort.tumors.to_csv(tmp_path / "tumors.tsv", sep="\t")
    cohort.normals.to_csv(tmp_path / "normals.tsv", sep="\t")
    return tmp_path / "tumors.tsv", tmp_path / "normals.tsv"


def purities(folder):
    return pd.read_csv(folder / "purity.tsv", sep="\t", index_col="sample")["purity"]


def test_fit_then_apply(run, files, tmp_path):
    out, applied = tmp_path / "out", tmp_path / "applied"
    status, text = run("fit", *files, "--out", out, "--no-report")
    assert status == 0
    assert "Model: tissue" in text and "WARNING enough_tumors" in text
    assert not (out / "report.html").exists()
    assert run("apply", out, files[0], "--out", applied, "--no-report")[0] == 0
    assert (purities(applied) - purities(out)).abs().max() < 0.005
    checks = json.loads((applied / "run.json").read_text(encoding="utf-8"))["checks"]
    assert "sound_reference" in [check["name"] for check in checks if not check["passed"]]


def test_a_result_is_replaced_only_on_request_and_is_the_same_again(run, files, tmp_path):
    command = ("fit", *files, "--out", tmp_path / "out", "--no-report", "--restarts", 2, "--model", "isopure")
    command += ("--no-intervals",)
    run(*command)
    before = (tmp_path / "out" / "cancer_profiles.tsv").read_bytes()
    status, text = run(*command)
    assert status == 2 and "--overwrite" in text and "Step 1" not in text
    assert run(*command, "--overwrite")[0] == 0
    assert (tmp_path / "out" / "cancer_profiles.tsv").read_bytes() == before
    status, text = run("apply", tmp_path / "out", files[0], "--out", tmp_path / "out", "--overwrite")
    assert status == 2 and "would be lost" in text


def test_demo_recovers_the_truth_and_names_its_report(run, tmp_path, monkeypatch):
    monkeypatch.setattr("isopure_pm.report.page._images", lambda _: [])  # tests/report draws them
    status, text = run("demo", "--out", tmp_path)
    assert status == 0
    assert float(re.search(r"mean absolute error (\d\.\d+)", text)[1]) < 0.05
    assert str(tmp_path / "report.html") in text and (tmp_path / "report.html").is_file()
