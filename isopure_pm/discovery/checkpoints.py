"""When a finished split may be used again: only if all that it depends on is the same."""

import hashlib
import inspect
import json
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

import cloudpickle
import joblib

from isopure_pm.discovery.evaluation import Job, SplitResult

FORMAT = 1


@cache
def code_digest() -> str:
    """Changes with this code or with a library that does its arithmetic."""
    package = Path(__file__).parents[1]
    files = sorted(path for folder in ("discovery", "stats") for path in (package / folder).rglob("*.py"))
    libraries = [version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")]
    return _digest([FORMAT, libraries, [path.read_text(encoding="utf-8") for path in files]])


def _digest(value: object) -> str:
    return str(joblib.hash(value, hash_name="sha1"))


def _own_methods(job: Job) -> list[bytes]:
    """Users' methods by their code and what it closes over, and by the text of the files they are in."""
    parts = []
    for method in (*job.grid.selectors, *job.grid.predictors):
        if not isinstance(method, str):
            parts.append(hashlib.sha256(cloudpickle.dumps(method)).digest())
            for function in filter(callable, vars(method).values()):
                function = getattr(function, "func", function)
                file = Path(getattr(inspect.getmodule(function), "__file__", None) or "")
                if file.is_file():
                    parts.append(file.read_bytes())
    return parts


def analysis_keys(job: Job) -> list[str]:
    """For each analysis, a digest of everything that its splits' results depend on."""
    # A split does not depend on how many others there are, so a longer run builds on a shorter one.
    grid = json.dumps(replace(job.grid, splits=1).describe())
    shared = _digest([code_digest(), job.study, grid, json.dumps(job.models), _own_methods(job)])
    return [_digest([shared, outcome]) for outcome in job.outcomes]


class Checkpoints(Protocol):
    """Where a run keeps its finished splits."""

    def has(self, analysis: int, split: int) -> bool: ...

    def load(self, analysis: int, split: int) -> SplitResult: ...

    def save(self, analysis: int, split: int, result: SplitResult) -> None: ...
