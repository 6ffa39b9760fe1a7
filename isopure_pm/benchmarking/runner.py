"""Every model on every data set."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.benchmarking.differences import FIGURES, differences
from isopure_pm.benchmarking.known import KnownCohort
from isopure_pm.benchmarking.scores import Answer, log_cpm, score, scored_purities
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress

logger = logging.getLogger(__name__)

Fitter = Callable[[KnownCohort], Any]
"""Gives a `Fit` of a cohort, without a look at its answers."""

_FIRST = ["model", "data", "status", "mae", "error_rms", "bias", "r", "coverage", "width"]
_FIRST += ["rmse", "gene_r", "spread", "seconds"]
_LAST = ["withheld", "failed_checks", "message"]


@dataclass(frozen=True, eq=False, repr=False)
class BenchmarkResult:
    """The tables of a benchmark, as docs/custom-models.md describes them."""

    scores: pd.DataFrame
    differences: pd.DataFrame
    purities: pd.DataFrame
    data_sets: pd.DataFrame
    seed: int


def run_benchmark(
    fitters: Mapping[str, Fitter], cohorts: Sequence[KnownCohort], seed: int, progress: Progress
) -> BenchmarkResult:
    rows, losses, purities = [], {}, []
    total = len(cohorts) * len(fitters)
    for done, (known, model) in enumerate(product(cohorts, fitters)):
        progress("Fitting each model to each data set", done, total)
        names = {"model": model, "data": known.name}
        outcome, answer = _attempt(fitters[model], known)
        if answer is None:
            logger.warning("%s %s on %s: %s", model, outcome["status"], known.name, outcome["message"])
        else:
            table = scored_purities(known, answer).filter(["purity", "lower", "upper"])
            outcome |= score(known, answer) | {"withheld": table["purity"].isna().sum()}
            losses[model, known.name] = _losses(known, answer, table)
            purities.append(table.assign(truth=known.purity, sample=table.index, **names))
        rows.append(names | outcome)
    progress("Fitting each model to each data set", total, total)

    compared = differences(losses, list(fitters), seed)
    scores = _with_differences(pd.DataFrame(rows), compared[compared["against"] == next(iter(fitters))])
    between = [name for name in scores if name not in (*_FIRST, *_LAST)]
    by_tumor = pd.concat(purities, ignore_index=True) if purities else pd.DataFrame()
    return BenchmarkResult(
        scores.reindex(columns=[*_FIRST, *between, *_LAST]),
        compared,
        by_tumor.reindex(columns=["model", "data", "sample", "truth", "purity", "lower", "upper"]),
        pd.DataFrame(map(_described, cohorts)),
        seed,
    )


def _attempt(fitter: Fitter, known: KnownCohort) -> tuple[dict[str, Any], Answer | None]:
    started = time.perf_counter()
    try:
        with _fits_silenced():
            fit = fitter(known)
            # Intervals are measured when they are first asked for, and count toward the time.
            answer = Answer.of(fit)
        seconds = time.perf_counter() - started
    except InputError as error:
        return {"status": "refused", "message": str(error)}, None
    except Exception as error:  # a model under development may raise anything
        return {"status": "failed", "message": f"{type(error).__name__}: {error}".partition("\n")[0]}, None
    failed = ", ".join(name for name, check in fit.checks.items() if not check.passed)
    return {"status": "ok", "seconds": seconds, "failed_checks": failed or None}, answer


@contextmanager
def _fits_silenced() -> Iterator[None]:
    """Scenarios are made to fail checks, and the table lists which. Their warnings would bury the result."""
    package = logging.getLogger("isopure_pm")
    level = package.level
    package.setLevel(logging.ERROR)
    try:
        yield
    finally:
        package.setLevel(level)


def _losses(known: KnownCohort, answer: Answer, table: pd.DataFrame) -> pd.DataFrame:
    losses = {"mae": (table["purity"] - known.purity).abs()}
    if "lower" in table:
        covered = known.purity.between(table["lower"], table["upper"])
        losses["coverage"] = covered.astype(float).where(table["lower"].notna())
    if (true_cpm := known.cancer_profiles) is not None and answer.cancer_profiles is not None:
        losses["rmse"] = ((log_cpm(answer.cancer_profiles, true_cpm) - np.log2(true_cpm + 1)) ** 2).mean()
    return pd.DataFrame(losses)


def _with_differences(scores: pd.DataFrame, against_first: pd.DataFrame) -> pd.DataFrame:
    for figure in FIGURES:
        rows = against_first[against_first["figure"] == figure].drop(columns=["against", "figure"])
        if len(rows):
            name = f"{figure}_difference"
            names = {"difference": name, "lower": f"{name}_lower", "upper": f"{name}_upper"}
            scores = scores.merge(rows.rename(columns=names), how="left", on=["model", "data"])
    return scores


def _described(known: KnownCohort) -> dict[str, Any]:
    return {
        "data": known.name,
        "tumors": known.tumors.shape[1],
        "normals": 0 if known.normals is None else known.normals.shape[1],
        "genes": len(known.tumors),
        "description": known.description,
    }
