"""Arrays too large for memory, kept in nameless temporary files. To their users they are NumPy's."""

import errno
import math
import mmap
import os
import shutil
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

LARGE_CELLS = 20_000_000
"""A matrix with more values is kept on disk. It is a constant, so that no result depends on the machine."""
BLOCK_CELLS = 4_000_000

# Reading a few genes of every tumour can map a gigabyte in 50 ms.
_MOST_MAPPED_BYTES, _POLL_SECONDS = 2**28, 0.004
_folder: ContextVar[Path | None] = ContextVar("spill_folder", default=None)
_maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_lock, _sweeping = threading.Lock(), threading.Event()


@contextmanager
def spilling(near: str | os.PathLike[str] | None = None) -> Iterator[None]:
    """Let large arrays go to the disk that `near` is or will be on; by default, to the temporary folder."""
    path = Path(tempfile.gettempdir() if near is None else near).absolute()
    token = _folder.set(next(each for each in (path, *path.parents) if each.is_dir()))
    try:
        yield
    finally:
        _folder.reset(token)


def may_spill() -> bool:
    return _folder.get() is not None


def is_large(cells: int) -> bool:
    return cells > LARGE_CELLS


def spills(cells: int) -> bool:
    return may_spill() and is_large(cells)


def blocks(count: int, width: int, cells: int | None = None) -> list[slice]:
    """`count` rows of this width, so many values at a time."""
    size = max((cells or BLOCK_CELLS) // max(width, 1), 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def allocate(shape: tuple[int, ...], dtype: DTypeLike = float) -> NDArray[Any]:
    """`np.empty`, but on disk for a large array inside `spilling`."""
    return on_disk(shape, dtype) if spills(math.prod(shape)) else np.empty(shape, dtype)


def take_rows(values: NDArray[Any], rows: NDArray[Any] | slice) -> NDArray[Any]:
    """`values[rows]`, on disk if that is large."""
    if isinstance(rows, slice) or not spills(values.size):
        return values[rows]
    rows = np.arange(len(values))[rows]
    taken = allocate((len(rows), *values.shape[1:]), values.dtype)
    for some in blocks(len(rows), values[0].size):
        taken[some] = values[rows[some]]
    return taken


def on_disk(shape: tuple[int, ...], dtype: DTypeLike = float) -> NDArray[Any]:
    """Its file goes with the last view of it, or with the process."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    require_space(size)
    with tempfile.TemporaryFile(dir=_folder.get()) as file:
        file.truncate(size)
        # A mapped page that the disk has no room for would end the process, with no error to catch.
        if hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(file.fileno(), 0, size)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                    raise
        return mapped(file, 0, shape, dtype, writable=True)


def require_space(size: float) -> None:
    folder = _folder.get() or tempfile.gettempdir()
    if size > (free := shutil.disk_usage(folder).free):
        needs = f"A cohort this large needs {size / 1e9:.1f} GB more, and {free / 1e9:.1f} GB is free"
        raise OSError(errno.ENOSPC, needs, str(folder))


def mapped(
    file: IO[bytes], offset: int, shape: tuple[int, ...], dtype: DTypeLike, *, writable: bool = False
) -> NDArray[Any]:
    """The array that a file holds at this place. The file may be closed afterwards."""
    pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ)
    with _lock:
        _maps.add(pages)
        if sys.platform == "linux" and not _sweeping.is_set():
            _sweeping.set()
            threading.Thread(target=_sweep, name="isopure-pm spill", daemon=True).start()
    return np.frombuffer(pages, dtype, math.prod(shape), offset).reshape(shape)


def is_mapped(values: Any) -> bool:
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(getattr(values, "obj", None), mmap.mmap)


def _sweep() -> None:
    """A page that was touched once counts as ours, to a batch system too, until it is handed back."""
    process, least = psutil.Process(), 0
    while True:
        time.sleep(_POLL_SECONDS)
        with _lock:
            if not _maps:
                _sweeping.clear()
                return
            if process.memory_info().shared > least + _MOST_MAPPED_BYTES:
                _hand_back()
                least = process.memory_info().shared


def _hand_back() -> None:
    for pages in _maps:
        pages.madvise(mmap.MADV_DONTNEED)  # the values stay, in the file
