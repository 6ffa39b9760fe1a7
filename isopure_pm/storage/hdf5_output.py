"""Write HDF5 straight to disk, out of reach of its own locks and its own handling of a full disk."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Anything longer is an array's values, which HDF5 never reads back.
_LONGEST_KEPT = 2**24


@contextmanager
def hdf5_output(path: Path) -> Iterator[io.RawIOBase]:
    """A new file for h5py to fill. If the disk fails, the `OSError` comes once HDF5 has closed it."""
    with path.open("wb+", buffering=0) as file:
        output = _Unfailing(file)
        try:
            yield output
        finally:
            if output.error is not None:
                raise output.error


def write_h5ad(cells: Any, path: Path) -> None:
    """As `AnnData.write_h5ad`, which fails on a file system without locks."""
    import anndata
    import h5py

    cells.strings_to_categoricals()
    with hdf5_output(path) as output, h5py.File(output, "w") as root:
        anndata.io.write_elem(root, "/", cells)
        if cells.raw is None:
            root.pop("raw", None)  # a null, which older readers do not know


class _Unfailing(io.RawIOBase):
    """After a failed write HDF5 cannot close its file, and may crash. So it is told that all went well."""

    def __init__(self, file: io.FileIO) -> None:
        self.error: OSError | None = None
        self._file, self._position, self._length = file, 0, 0
        self._unwritten: list[tuple[int, bytes]] = []

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._length)[whence]
        return self._position

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        with self._noting_failure():
            self._file.seek(self._position)
            while rest and self.error is None:
                rest = rest[self._file.write(rest) :]
        if self.error is not None and len(whole) <= _LONGEST_KEPT:
            self._unwritten.append((self._position, bytes(whole)))
        self._position += len(whole)
        self._length = max(self._length, self._position)
        return len(whole)

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer).cast("B"), self._position
        self._file.seek(start)
        view[:] = (self._file.read(len(view)) or b"").ljust(len(view), b"\0")
        for offset, data in self._unwritten:
            low, high = max(offset, start), min(offset + len(data), start + len(view))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        count = max(min(len(view), self._length - start), 0)
        self._position += count
        return count

    def truncate(self, size: int | None = None) -> int:
        self._length = self._position if size is None else size
        with self._noting_failure():
            self._file.truncate(self._length)
        return self._length

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
