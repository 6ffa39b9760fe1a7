"""From `scheduler` and `work_folder` to where a run does its work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from isopure_pm.purify.chunks import Workplace
from isopure_pm.runtime.cluster import connect_cluster
from isopure_pm.storage.chunk_folder import ChunkFolder


@contextmanager
def workplace(scheduler: Any, work_folder: str | os.PathLike[str] | None) -> Iterator[Workplace]:
    """It connects first, so that a wrong address is known before a large table is read."""
    folder = None if work_folder is None else Path(work_folder)
    with nullcontext() if scheduler is None else connect_cluster(scheduler) as cluster:
        yield Workplace(cluster, None if folder is None else ChunkFolder(folder), folder)
