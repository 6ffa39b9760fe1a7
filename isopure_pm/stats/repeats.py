"""Run independent repeats in worker processes."""

import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed

from isopure_pm.progress import Progress
from isopure_pm.runtime.threads import thread_count

Result = TypeVar("Result")


def as_finished(
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], processes: int
) -> Generator[tuple[int, Result], None, None]:
    """Each task's number and `function(*task)`, in the order in which they finish."""
    parallel = Parallel(min(processes, len(tasks)), batch_size=1, return_as="generator_unordered")
    yield from parallel(
        delayed(_run)(function, task, number, os.getpid()) for number, task in enumerate(tasks)
    )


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


def _run(
    function: Callable[..., Result], task: tuple[Any, ...], number: int, parent: int
) -> tuple[int, Result]:
    if os.getpid() != parent:
        _end_with(parent)
    return number, function(*task)


@cache
def _end_with(parent: int) -> None:
    """A killed run cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
