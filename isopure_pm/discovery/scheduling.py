"""Run the splits that no checkpoint holds, on local cores or on a Dask cluster."""

import hashlib
import inspect
import json
import logging
import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import cloudpickle
import joblib

from isopure_pm.discovery.evaluation import Job, SplitResult, evaluate_split
from isopure_pm.progress import Progress
from isopure_pm.runtime.cluster import Cluster, installation
from isopure_pm.runtime.memory import free_memory
from isopure_pm.runtime.threads import thread_count
from isopure_pm.stats.repeats import as_finished

STAGE = "Testing models on splits"
SECONDS_BETWEEN_ESTIMATES = 600
logger = logging.getLogger(__name__)


class Checkpoints(Protocol):
    """Where a run keeps its finished splits."""

    def has(self, analysis: int, split: int) -> bool: ...

    def load(self, analysis: int, split: int) -> SplitResult: ...

    def save(self, analysis: int, split: int, result: SplitResult) -> None: ...


def run_splits(
    job: Job,
    splits: Sequence[int],
    saved: Checkpoints,
    jobs: int | None,
    cluster: Cluster | None,
    progress: Progress,
) -> int:
    """`splits` has each analysis's number of them. Returns how many were saved already."""
    tasks = [(analysis, split) for analysis, count in enumerate(splits) for split in range(count)]
    pending = [task for task in tasks if not saved.has(*task)]
    resumed = len(tasks) - len(pending)
    logger.info(
        "%d models on %d splits, and %d more for controls.", len(job.models), splits[0], sum(splits[1:])
    )
    if resumed:
        logger.info("Resuming: %d of %d splits are done.", resumed, len(tasks))
    progress(STAGE, resumed, len(tasks))
    if not pending:
        return resumed

    if cluster is None:
        workers = local_processes(max(matrix.nbytes for matrix in job.matrices.values.values()), jobs)
        results = as_finished(evaluate_split, [(job, *task) for task in pending], workers)
    else:
        results = cluster.run(_numbered_split, job, enumerate(pending))
    spent, estimated = 0.0, -math.inf
    with closing(results):
        for done, (number, result) in enumerate(results, 1):
            saved.save(*pending[number], result)
            spent += result.seconds["wall"]
            if time.monotonic() - estimated > SECONDS_BETWEEN_ESTIMATES:
                estimated = time.monotonic()
                _log_time_left(
                    spent / done, len(pending) - done, max(cluster.threads(), 1) if cluster else workers
                )
            progress(STAGE, resumed + done, len(tasks))
    return resumed


def local_processes(matrix_bytes: int, jobs: int | None) -> int:
    """As many as were asked for, or one a core, within the limits on CPU and memory."""
    count = max(int(min(thread_count(jobs), free_memory() / (400e6 + 14 * matrix_bytes))), 1)
    if jobs is not None and count < jobs:
        logger.info("Running %d of the %d jobs at a time, to stay within the CPU and memory.", count, jobs)
    return count


def _numbered_split(job: Job, number: int, task: tuple[int, int]) -> tuple[int, SplitResult]:
    return number, evaluate_split(job, *task)


def _log_time_left(seconds_a_split: float, splits: int, workers: int) -> None:
    seconds = seconds_a_split * math.ceil(splits / workers)
    if seconds < 120:
        left = f"{seconds:.0f} s"
    else:
        left = f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
    logger.info("Estimated time left: %s (%.1f s a split, %d at a time).", left, seconds_a_split, workers)


def analysis_keys(job: Job) -> list[str]:
    """For each analysis, a digest of everything that its splits' results depend on."""
    # A split does not depend on how many others there are, so a longer run builds on a shorter one.
    grid = json.dumps(replace(job.grid, splits=1).describe())
    shared = _digest([installation(), job.matrices, grid, json.dumps(job.models), _own_methods(job)])
    return [_digest([shared, outcome]) for outcome in job.outcomes]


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


def _digest(value: object) -> str:
    return str(joblib.hash(value, hash_name="sha1"))
