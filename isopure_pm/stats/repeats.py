"""Run independent repeats in worker processes."""

import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import psutil
from joblib import Parallel, delayed

from isopure_pm.progress import Progress
from isopure_pm.runtime.threads import thread_count

Result = TypeVar("Result")


def as_finished(
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], processes: int
) -> Generator[tuple[int, Result], None, None]:
    """Each task's number and `function(*task)`, in the order in which they finish."""
    parallel = Parallel(
        min(processes, len(tasks)),
        backend="loky",
        batch_size=1,
        return_as="generator_unordered",
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    yield from parallel(delayed(_numbered)(number, function, task) for number, task in enumerate(tasks))


def run_repeats(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    *,
    stage: str,
    jobs: int | None,
    progress: Progress,
) -> list[Result]:
    """`function(*task)` for every task, in order. Tasks carry their folds, so `jobs` changes no result."""
    if not tasks:
        return []
    progress(stage, 0, len(tasks))
    results = {}
    for number, result in as_finished(function, tasks, thread_count(jobs)):
        results[number] = result
        progress(stage, len(results), len(tasks))
    return [results[number] for number in range(len(tasks))]


def _numbered(number: int, function: Callable[..., Result], task: tuple[Any, ...]) -> tuple[int, Result]:
    return number, function(*task)


def _end_with(parent: int) -> None:
    """A killed run cannot stop its workers, so each watches for that, even before its first task."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            run = psutil.Process(parent)
            while run.is_running() and run.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
