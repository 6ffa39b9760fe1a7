"""The README's commands and Python, in order, in an empty folder."""

import re
from pathlib import Path

import pandas as pd
import pytest

from isopure_pm.data import beer
from tests.docs.blocks import ROOT, fenced_blocks, run_shell


def test_the_readme_runs_as_written(run, shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With the file in the cache, `example` downloads nothing.
    Path(beer.FILE).write_bytes((shared_data / "cohorts/beer" / beer.FILE).read_bytes())
    monkeypatch.setenv(beer.CACHE_VARIABLE, str(tmp_path))
    names = {}
    for language, block in fenced_blocks("README.md"):
        if language == "python":
            exec(block, names)
        else:
            run_shell(block, run, skip=("pip", "make"))

    assert Path("purified/report.html").exists() and Path("paper/report.html").exists()
    from_command = pd.read_csv("purified/purity.tsv", sep="\t", index_col="sample")["cell_purity"]
    assert len(from_command) == 86
    assert names["fit"].cell_purity.to_dict() == pytest.approx(from_command.to_dict(), abs=1e-6)


def test_the_make_targets_exist():
    named = set(re.findall(r"\bmake ([\w-]+)", (ROOT / "README.md").read_text(encoding="utf-8")))
    defined = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE))
    assert named and named <= defined
