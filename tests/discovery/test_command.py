import json
import subprocess
import sys

import pandas as pd
import pytest

from isopure_pm import simulate

CENTROID = """
from isopure_pm.discovery import Predictor, linear_score

def fit(x, labels, patients, rng):
    high, low = x[labels].mean(axis=0), x[~labels].mean(axis=0)
    return {"weights": high - low, "intercept": -(high - low) @ (high + low) / 2}

PREDICTOR = Predictor("centroid", fit, linear_score)
"""


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def assert_repeats_validation(found, predicted):
    expected = read(found / "validation.tsv")["score"]
    assert read(predicted / "predictions.tsv")["score"][expected.index].tolist() == pytest.approx(
        expected, abs=1e-3
    )


def test_discover_then_predict(files, cohort, run, tmp_path):
    out, risky = tmp_path / "out", {"G000": "<script>$x^{$", "G001": "=1+1"}
    cohort[0].rename(index=risky).to_csv(tmp_path / "counts.tsv", sep="\t")
    status, text = run(*files, "--out", out, "--positive-control", "sex", "--batch", "lane")
    assert status == 0 and "Estimated time" in text
    assert {"test_auc", "overfitting", "consistency"} <= set(read(out / "models.tsv"))
    assert (out / "signature.tsv").read_text().startswith("gene\t")
    assert "\n=1+1" not in (out / "stability.tsv").read_text()
    assert json.loads((out / "summary.json").read_text())["validation_auc"] > 0.9
    page = (out / "report.html").read_text()
    assert page.count("<figure") == 5 and "optimistic" in page
    assert "&lt;script&gt;$x" in page and "<script>$x" not in page
    assert run("predict", out, tmp_path / "counts.tsv", "--out", tmp_path / "new")[0] == 0
    assert_repeats_validation(out, tmp_path / "new")
    assert run(*files, "--out", out)[0] == 2
    assert run("predict", out, tmp_path / "counts.tsv", "--out", out, "--overwrite")[0] == 2


def test_a_predictor_from_a_file_and_a_single_split(files, run, tmp_path):
    (tmp_path / "centroid.py").write_text(CENTROID)
    (tmp_path / "grid.toml").write_text('selectors = "limma"\npredictors = ["centroid.py"]\nsplits = 1\n')
    assert run(*files, "--out", tmp_path / "out", "--shuffle-labels")[0] == 0
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["consistency"] is None
    predict = "predict", tmp_path / "out", tmp_path / "counts.tsv", "--out", tmp_path / "new"
    status, text = run(*predict)
    assert status == 2 and "--predictor" in text
    assert run(*predict, "--predictor", tmp_path / "centroid.py")[0] == 0
    assert_repeats_validation(tmp_path / "out", tmp_path / "new")


@pytest.mark.pymc
def test_a_purified_run_saves_its_reference_without_the_validation_samples(files, run, tmp_path):
    cohort, out = simulate(24, 5, 300), tmp_path / "out"
    for name, table in (("counts", cohort.tumors), ("samples", cohort.clinical), ("normals", cohort.normals)):
        table.to_csv(tmp_path / f"{name}.tsv", sep="\t")
    options = (
        "--label",
        "label",
        "--batch",
        "none",
        "--normals",
        tmp_path / "normals.tsv",
        "--model",
        "isopure",
    )
    assert run(*files, *options, "--no-report", "--out", out)[0] == 0
    side = read(out / "sides.tsv")["side"]
    assert set(read(out / "purification" / "purity.tsv").index) == set(side.index[side == "discovery"])
    assert run("predict", out, tmp_path / "counts.tsv", "--out", tmp_path / "new")[0] == 0
    assert_repeats_validation(out, tmp_path / "new")


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("", "sets nothing"),
        ("size = [10]", "no key 'size'"),
        ("selectors = [limma]", "line 1"),
        ('selectors = ["lima"]', "no selector 'lima'"),
        ("filters = [0.05]", "Write 5 for 5%"),
        ("sizes = []", "empty"),
        ("sizes = [2.5]", "whole number"),
        ("splits = 0", "whole number"),
        ('base = "huge"', "quick or full"),
        ('selectors = ["absent.py"]', "no such file"),
    ],
)
def test_a_bad_grid_names_the_file_and_leaves_nothing(files, run, tmp_path, grid, message):
    (tmp_path / "grid.toml").write_text(grid)
    status, text = run(*files, "--out", tmp_path / "out")
    assert status == 2 and "grid.toml" in text and message in text
    assert not (tmp_path / "out").exists()


def test_the_analyses_import_neither_pymc_nor_the_fitting_code():
    code = (
        "import sys, isopure_pm.discovery, isopure_pm.prognosis;"
        "sys.exit(bool({'pymc', 'pytensor', 'isopure_pm.purify'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
