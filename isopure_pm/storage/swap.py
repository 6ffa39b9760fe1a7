"""Replace several files of a folder in one step.

Renaming is atomic for one file only, and the folder itself cannot be swapped: it may hold the user's files
or be the working directory. So for a moment each file becomes a link through one pointer:

    purity.tsv -> WORK/current/purity.tsv        WORK/current -> old, then -> new

Turning the pointer changes every file at once. The links then become plain files again, one at a time,
which changes nothing that a reader sees. A kill at any point leaves all old files or all new ones.
"""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from isopure_pm.storage.manifest import files_under, is_inside

WORK = ".isopure-pm-work"


def swap_in(folder: Path, stale: Collection[str]) -> None:
    """Bring in the files of WORK/new and remove `stale` ones. Call `settle` after, whatever happens."""
    work = folder / WORK
    fresh = files_under(work / "new")
    for name in fresh:
        _flush(work / "new" / name)
    names = sorted(fresh | set(stale))
    (work / "plan").write_text(json.dumps(names), encoding="utf-8")
    _flush(work / "plan")
    (work / "plan").replace(work / "names")
    try:
        _keep_old(folder, names)
    except (OSError, NotImplementedError):
        # No links here (FAT, Windows). `settle` clears the old files before it moves any new one in,
        # so a kill can leave part of one result, until the next command, but never a mix.
        (work / "stale").write_text(json.dumps(sorted(set(stale) - fresh)), encoding="utf-8")
        (work / "new").replace(work / "ready")
        return
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        _point(folder / name, _target(name), work)
    _point(work / "current", "new", work)


def settle(folder: Path) -> None:
    """Finish or undo a swap, leaving plain files. It can be interrupted and run again."""
    work = folder / WORK
    if (work / "ready").is_dir():
        waiting = sorted(files_under(work / "ready"))
        for name in [*_names(folder, "stale"), *waiting]:
            (folder / name).unlink(missing_ok=True)
        for name in waiting:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (work / "ready" / name).replace(folder / name)
    for name in _names(folder, "names"):
        path = folder / name
        if path.is_symlink() and path.readlink() == Path(_target(name)):
            if path.exists():
                (work / "current" / name).replace(path)
            else:
                path.unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    with suppress(FileNotFoundError):
        (work / "ready").replace(work / "done")
    for name in ("names", "stale", "plan", "link", "current", "done", "old", "new"):
        if (work / name).is_dir() and not (work / name).is_symlink():
            shutil.rmtree(work / name)
        else:
            (work / name).unlink(missing_ok=True)


def _names(folder: Path, record: str) -> list[str]:
    path = folder / WORK / record
    names = json.loads(path.read_text(encoding="utf-8")) if path.exists() else []
    return [name for name in names if is_inside(folder, name)]


def _keep_old(folder: Path, names: list[str]) -> None:
    old = folder / WORK / "old"
    old.mkdir()
    (folder / WORK / "current").symlink_to("old", target_is_directory=True)
    for name in names:
        if (folder / name).exists():
            (old / name).parent.mkdir(parents=True, exist_ok=True)
            (old / name).hardlink_to((folder / name).resolve())


def _target(name: str) -> str:
    return "../" * name.count("/") + f"{WORK}/current/{name}"


def _point(path: Path, target: str, work: Path) -> None:
    (work / "link").symlink_to(target)
    (work / "link").replace(path)


def _flush(path: Path) -> None:
    """Some file systems report a full disk only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
