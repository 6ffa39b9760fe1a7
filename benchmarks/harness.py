"""What the benchmarks of `fit` share: the public data, and running a command with its time and memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def data_set(name: str) -> Path:
    for kind in ("cohorts", "mixtures", "blends"):
        if (folder := SHARED / "data" / kind / name).is_dir():
            return folder
    sys.exit(f"Skipped: the data set {name} is not in ../shared/data.")


def suits(name: str, model: str) -> bool:
    """The default model refuses the sets whose rows are not named for genes."""
    return model not in ("auto", "tissue") or name not in ("lung-cell-lines", "bhattacharjee")


def tables(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    tumors, normals = (
        pd.read_csv(data_set(name) / f"{part}.tsv.gz", sep="\t", index_col=0)
        for part in ("tumors", "normals")
    )
    return tumors, normals


@dataclass(frozen=True)
class Finished:
    seconds: float
    cpu_seconds: float
    gigabytes: float
    run: dict
    """run.json, if the command had --out."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} CPU s), {self.gigabytes:.2f} GB"


def inputs_of(name: str) -> list[Path]:
    return [data_set(name) / f"{part}.tsv.gz" for part in ("tumors", "normals")]


def run_fit(name: str, out: Path, *options: str, **where: Any) -> Finished:
    return run("fit", *inputs_of(name), "--out", out, "--overwrite", "--no-report", *options, **where)


def run(*arguments: object, **where: Any) -> Finished:
    """A command of isopure-pm, in a process of its own."""
    done = run_python("-m", "isopure_pm", *arguments, **where)
    if "--out" not in arguments:
        return done
    out = Path(str(arguments[arguments.index("--out") + 1]))
    return replace(done, run=json.loads((out / "run.json").read_text(encoding="utf-8")))


def run_python(
    *arguments: object, checkout: Path = ROOT, environment: dict[str, str] | None = None
) -> Finished:
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)} | (environment or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    messages = process.stderr.read() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages)
    seconds = time.perf_counter() - started
    return Finished(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, {})
