"""Run independent repeats on all cores, in order, with progress."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

from isopure_pm.progress import Progress
from isopure_pm.runtime.threads import thread_count

Result = TypeVar("Result")


def run_repeats(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    *,
    stage: str,
    jobs: int | None,
    progress: Progress,
) -> list[Result]:
    """`function(*task)` for every task. Tasks carry their own folds, so `jobs` changes no result."""
    if not tasks:
        return []
    progress(stage, 0, len(tasks))
    results = []
    workers = Parallel(n_jobs=thread_count(jobs), return_as="generator")
    for result in workers(delayed(function)(*task) for task in tasks):
        results.append(result)
        progress(stage, len(results), len(tasks))
    return results
