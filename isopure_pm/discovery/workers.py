"""Where splits run: on local cores, or on a Dask cluster. Either hands results back as they finish."""

import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import joblib

from isopure_pm.discovery.evaluation import Job, SplitResult, evaluate_split
from isopure_pm.errors import InputError
from isopure_pm.runtime.cluster import connect_cluster
from isopure_pm.runtime.memory import free_memory
from isopure_pm.runtime.threads import thread_count

Task: TypeAlias = tuple[int, int]
"""The analysis and the split."""
Results: TypeAlias = Generator[tuple[Task, SplitResult], None, None]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    run: Callable[[Job, list[Task]], Results]
    count: Callable[[Job], int]


@contextmanager
def connect(jobs: int | None, scheduler: Any) -> Iterator[Workers]:
    """`scheduler` is None for local cores, or a Dask scheduler's address, a cluster or a client."""
    if jobs is not None and jobs < 1:
        raise InputError(f"The number of jobs must be 1 or more, not {jobs}.")
    if scheduler is None:
        # Worked out once: later, the workers themselves hold the memory.
        counts: list[int] = []

        def count(job: Job) -> int:
            if not counts:
                counts.append(_local_count(job, jobs))
            return counts[0]

        yield Workers(lambda job, tasks: _run_locally(job, tasks, min(count(job), len(tasks))), count)
        return
    with connect_cluster(scheduler) as cluster:
        yield Workers(
            lambda job, tasks: cluster.run(_cluster_task, job, tasks),
            lambda job: max(cluster.threads(), 1),
        )


def _local_count(job: Job, jobs: int | None) -> int:
    """As many processes as were asked for, or one a core, within the limits on CPU and memory."""
    each = 400e6 + 14 * max(matrix.nbytes for matrix in job.study.values.values())
    count = max(int(min(thread_count(jobs), free_memory() / each)), 1)
    if jobs is not None and count < jobs:
        logger.info("Running %d of the %d jobs at a time, to stay within the CPU and memory.", count, jobs)
    return count


def _run_locally(job: Job, tasks: list[Task], count: int) -> Results:
    parallel = joblib.Parallel(count, backend="loky", batch_size=1, return_as="generator_unordered")
    yield from parallel(joblib.delayed(_local_task)(job, task, os.getpid()) for task in tasks)


def _local_task(job: Job, task: Task, parent: int) -> tuple[Task, SplitResult]:
    if os.getpid() != parent:
        _end_with(parent)
    return task, evaluate_split(job, *task)


@cache
def _end_with(parent: int) -> None:
    """A killed run cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


def _cluster_task(job: Job, analysis: int, split: int) -> tuple[Task, SplitResult]:
    return (analysis, split), evaluate_split(job, analysis, split)
