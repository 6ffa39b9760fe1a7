"""Replace several files of a folder in one step.

Renaming is atomic for one file only, and the folder itself cannot be swapped: it may hold the user's files
or be the working directory. So for a moment each file becomes a link through one pointer:

    purity.tsv -> WORK/current/purity.tsv        WORK/current -> old, then -> new

Turning the pointer changes every file at once. The links then become plain files again, one at a time,
which changes nothing that a reader sees. A kill at any point leaves all old files or all new ones.

Where links do not work so (FAT, Windows), the old files are moved to WORK/aside, and only then the new ones
in. A kill can leave part of one result, until the next command, but never a mix.
"""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from isopure_pm.errors import InputError
from isopure_pm.storage.manifest import files_under, is_inside

WORK = ".isopure-pm-work"


def swap_in(folder: Path, stale: Collection[str]) -> None:
    """Bring in the files of WORK/new and remove `stale` ones. Call `settle` after, whatever happens."""
    work = folder / WORK
    flush_files(work / "new")
    names = sorted(files_under(work / "new") | set(stale))
    (work / "plan").write_text(json.dumps(names), encoding="utf-8")
    _flush(work / "plan")
    (work / "plan").replace(work / "names")
    try:
        _rehearse(work)
        _keep_old(folder, names)
    except (OSError, NotImplementedError):
        for name in names:
            if os.path.lexists(folder / name):
                _move(folder / name, work / "aside" / name)
        (work / "new").replace(work / "ready")
        return
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        _point(folder / name, _target(name), work)
    _point(work / "current", "new", work)


def settle(folder: Path) -> None:
    """Finish or undo a swap, leaving plain files. It can be interrupted and run again."""
    work = folder / WORK
    # No link is followed here: one that the system cannot follow must not pass for a file that is gone.
    current = work / ((work / "current").readlink().name if (work / "current").is_symlink() else "old")
    moved = work / ("ready" if (work / "ready").is_dir() else "aside")
    for name in _names(folder):
        path = folder / name
        if os.path.lexists(moved / name):
            _move(moved / name, path)
        elif path.is_symlink() and path.readlink() == Path(_target(name)):
            if (current / name).exists():
                (current / name).replace(path)
            else:
                path.unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    for name in ("names", "plan", "link", "current", "trial", "aside", "ready", "old", "new"):
        if (work / name).is_dir() and not (work / name).is_symlink():
            shutil.rmtree(work / name)
        elif os.path.lexists(work / name):
            (work / name).unlink()


def flush_files(folder: Path) -> None:
    for name in files_under(folder):
        _flush(folder / name)


def _names(folder: Path) -> list[str]:
    path = folder / WORK / "names"
    try:
        return [name for name in json.loads(path.read_bytes()) if is_inside(folder, name)]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, so an interrupted write cannot be completed. The files are in "
            f"{path.parent}: take what you need, and delete it."
        ) from error


def _rehearse(work: Path) -> None:
    """Raise unless a pointer can be followed and turned. Windows may make links, and do neither."""
    (work / "trial").mkdir()
    _point(work / "trial" / "pointer", ".", work)
    _point(work / "trial" / "pointer", "..", work)
    _point(work / "trial" / "file", "pointer/names", work)
    (work / "trial" / "file").read_bytes()


def _keep_old(folder: Path, names: list[str]) -> None:
    old = folder / WORK / "old"
    old.mkdir()
    _point(folder / WORK / "current", "old", folder / WORK)
    for name in names:
        if (folder / name).exists():
            (old / name).parent.mkdir(parents=True, exist_ok=True)
            (old / name).hardlink_to((folder / name).resolve())


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.replace(destination)


def _target(name: str) -> str:
    return "../" * name.count("/") + f"{WORK}/current/{name}"


def _point(path: Path, target: str, work: Path) -> None:
    (work / "link").symlink_to(target)
    (work / "link").replace(path)


def _flush(path: Path) -> None:
    """Some file systems report a full disk only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
