"""Commands that only use a saved result import nothing slow that they can do without."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

import isopure_pm as iso
from isopure_pm.purify.registry import MODELS
from isopure_pm.purify.verifying import assess_steps

COHORT = iso.simulate(30, 5, 1200, seed=1, infiltrate=True)
OLD, NEW = COHORT.tumors.iloc[:, :27], COHORT.tumors.iloc[:, 27:]
PROGRAM = """
import json, sys
from isopure_pm.cli.app import main
for command, unwanted in json.loads(sys.argv[1]):
    try:
        main(command)
    except SystemExit as stopped:
        assert not stopped.code, command
    assert not (found := set(unwanted) & set(sys.modules)), (command[0], found)
"""


def test_apply_report_and_score_import_no_pymc(run, tmp_path):
    iso.fit(OLD, COHORT.normals).save(tmp_path / "fit", report=False)
    NEW.iloc[:, :1].to_csv(tmp_path / "new.csv")
    COHORT.clinical.to_csv(tmp_path / "clinical.csv")
    train = [
        "signature",
        "train",
        tmp_path / "fit",
        tmp_path / "clinical.csv",
        "--out",
        tmp_path / "signature",
    ]
    status, printed = run(*train, "--time", "time", "--event", "event", "--size", 5)
    assert status == 0, printed
    pymc = ["pymc", "pytensor", "arviz"]
    slow = [*pymc, "scipy.stats", "sklearn", "anndata", "matplotlib", "dask"]
    commands = [
        (["apply", "fit", "new.csv", "--out", "new", "--no-report"], slow),
        (["signature", "score", "signature", "new", "--out", "scores"], pymc),
        (["report", "new"], pymc),
    ]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, json.dumps(commands)], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.pymc
@pytest.mark.parametrize("model", MODELS)
def test_apply_finds_the_declarations_maximum(model):
    """`apply` does not ask the declaration, so this does."""
    new = iso.fit(OLD.iloc[:, :10], COHORT.normals, model=model).apply(NEW.iloc[:1100], purity={"T030": 0.6})
    found = dict(assess_steps(MODELS[model], new, {}))
    assert all(step["converged"] for step in found.values()), found

    others = new.data.subset([1, 0, 2])
    found = dict(assess_steps(MODELS[model], replace(new, data=others), {}))
    assert not any(step["converged"] for step in found.values()), found
