"""Commands that only use a saved result import nothing slow that they can do without."""

import json
import subprocess
import sys

import isopure_pm as iso

COHORT = iso.simulate(30, 5, 1200, seed=1, infiltrate=True)
OLD, NEW = COHORT.tumors.iloc[:, :27], COHORT.tumors.iloc[:, 27:]
PROGRAM = """
import json, sys
from isopure_pm import report
from isopure_pm.cli.app import main
for command, status, unwanted in json.loads(sys.argv[1]):
    try:
        main(command)
    except SystemExit as stopped:
        assert stopped.code == status, command
    assert not (found := set(unwanted) & set(sys.modules)), (command[0], found)
[getattr(report, name) for name in report.__all__]
assert not {"pymc", "pytensor", "matplotlib.pyplot"} & set(sys.modules)
"""


def test_help_input_errors_apply_score_and_report_import_no_pymc(run, tmp_path):
    iso.fit(OLD, COHORT.normals).save(tmp_path / "fit", report=False)
    NEW.iloc[:, :1].to_csv(tmp_path / "new.csv")
    COHORT.clinical.to_csv(tmp_path / "clinical.csv")
    (tmp_path / "empty.tsv").touch()
    train = "signature", "train", tmp_path / "fit", tmp_path / "clinical.csv", "--out", tmp_path / "signature"
    status, printed = run(*train, "--time", "time", "--event", "event", "--size", 5)
    assert status == 0, printed
    pymc = ["pymc", "pytensor", "arviz"]
    slow = [*pymc, "scipy.stats", "sklearn", "anndata", "matplotlib", "dask", "IPython"]
    commands = [
        (["--help"], 0, [*slow, "pandas"]),
        (["apply", "fit", "new.csv", "--out", "new", "--no-report"], 0, slow),
        (["fit", "empty.tsv", "new.csv", "--out", "out"], 2, pymc),
        (["signature", "score", "signature", "new", "--out", "scores"], 0, pymc),
        (["report", "new"], 0, pymc),
    ]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, json.dumps(commands)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Error: empty.tsv" in done.stderr, done.stderr
