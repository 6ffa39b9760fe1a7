"""Result folders: check one before the work, and fill it all at once after, one writer at a time."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.runtime.shortage import FULL_DISK
from isopure_pm.storage.manifest import MANIFEST, files_under, our_files, write_manifest
from isopure_pm.storage.swap import WORK, settle, swap_in

CHECKPOINT = ".isopure-pm-checkpoint"
_OPEN_IN_ANOTHER_PROGRAM = 32
LEASE_SECONDS = 60.0
# NFS without its lock service, Lustre without `flock`, and others; 524 is the kernel's own ENOTSUPP.
_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524}


def check_destination(
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    update: bool = False,
    names: Iterable[str] = (),
    inputs: Iterable[object] = (),
) -> None:
    """Raise now if a result could not be written later. Creates nothing.

    `names` are the files to come, none of which may be the user's. `inputs` are the command's input
    paths, none of which may go with the result that is replaced.
    """
    folder = Path(folder)
    with _writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, so {folder} cannot be the output folder. Choose another.")
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"\0")
        recover(folder)
        ours = _check_owner(folder, names, overwrite=overwrite, update=update)
        replaced = set() if update or not ours else {(folder / name).resolve() for name in ("", *ours)}
        for source in inputs:
            if isinstance(source, str | os.PathLike) and Path(source).resolve() in replaced:
                raise InputError(
                    f"{source} is an input, and would be lost with the result in {folder}. "
                    "Choose another folder for --out."
                )


@contextmanager
def staged_folder(folder: str | Path, *, overwrite: bool = False, update: bool = False) -> Iterator[Path]:
    """Give an empty folder to write in. Its files reach `folder` together, if the block ends without error.

    With `overwrite` they replace the old result whole; with `update` they join it.
    """
    folder = Path(folder)
    check_destination(folder, overwrite=overwrite, update=update)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with _writing(folder), locked(folder):
            settle(folder)
            stage = folder / WORK / "new"
            try:
                stage.mkdir()
                yield stage
                fresh = files_under(stage) - {MANIFEST}
                ours = _check_owner(folder, fresh, overwrite=overwrite, update=update)
                write_manifest(stage, fresh | ours if update else fresh)
                swap_in(folder, stale=() if update else ours)
            finally:
                settle(folder)
            if not update:
                shutil.rmtree(folder / CHECKPOINT, ignore_errors=True)
    except Timeout as error:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder."
        ) from error
    finally:
        for path in created:
            with suppress(OSError):
                path.rmdir()  # only if it is still empty


def checkpoint_folder(folder: str | Path) -> Path:
    """A place in `folder` for unfinished work. It outlives a kill, and goes once a result is written."""
    path = Path(folder) / CHECKPOINT
    with _writing(Path(folder)):
        path.mkdir(parents=True, exist_ok=True)
    return path


def recover(folder: str | Path) -> None:
    """Tidy up after a run that was killed while writing. Call it before reading a result."""
    folder = Path(folder)
    # A folder that is read-only or in use is left as it is.
    with suppress(OSError, Timeout):
        if (folder / WORK).is_dir():
            with locked(folder):
                settle(folder)


def _check_owner(folder: Path, names: Iterable[str], *, overwrite: bool, update: bool) -> set[str]:
    """Our files in the folder, having checked that `names` can be written without loss."""
    ours = our_files(folder)
    if ours and not (overwrite or update):
        raise InputError(
            f"{folder} already holds a result. Pass --overwrite to replace it, or choose another folder."
        )
    names = set(names)
    taken = {name for name in names - ours if os.path.lexists(folder / name)}
    taken |= {str(up) for name in names for up in Path(name).parents if (folder / up).is_file()}
    if taken:
        raise InputError(
            f"{folder} holds {listing(sorted(taken))}, which isopure-pm did not write and will not replace, "
            "even with --overwrite. Move it, or choose another folder."
        )
    return ours


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise
    except OSError as error:
        if error.errno in (*FULL_DISK, errno.EIO):  # the machine's failure, not the user's
            raise OSError(error.errno, os.strerror(error.errno), str(folder)) from error
        cause = os.strerror(error.errno) if error.errno else str(error)
        remedy = "Choose a folder that you can write to."
        if getattr(error, "winerror", None) == _OPEN_IN_ANOTHER_PROGRAM:
            remedy = f"Close {error.filename} in the program that has it open."
        raise InputError(f"Cannot write to {folder}: {cause}. {remedy}") from error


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
