"""One writer in a folder at a time, also where the file system has no locks."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease

from isopure_pm.errors import InputError
from isopure_pm.storage.swap import WORK

LEASE_SECONDS = 60.0
# NFS without its lock service, Lustre without `flock`, and others; 524 is the kernel's own ENOTSUPP.
_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold `folder`, or raise `filelock.Timeout` if another run does."""
    work = folder / WORK
    if work.is_symlink():
        raise InputError(f"{work} is a link that isopure-pm did not make. Remove it.")
    work.mkdir(parents=True, exist_ok=True)
    lock = _acquire(work)
    try:
        yield
    finally:
        # While it is held, or a newcomer's lock could go with it. Windows refuses, and removes it on release.
        with suppress(OSError):
            (work / "lock").unlink()
        lock.release()
        with suppress(OSError):
            work.rmdir()


def _acquire(work: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(work / "lock", timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        # A file that its holder keeps renewing. One that a killed job left is taken once it has lapsed.
        lock = SoftFileLease(work / "lease", lease_duration=LEASE_SECONDS, timeout=1.5 * LEASE_SECONDS)
        lock.acquire()
    return lock
