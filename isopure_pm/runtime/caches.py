"""Somewhere for numba, PyTensor, matplotlib and ArviZ to keep their caches when home is read-only.

Each reads its variable as it is imported, so this runs first, and needs only the standard library.
"""

import atexit
import os
import shlex
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


def redirect_unwritable_caches() -> None:
    """Point each cache that cannot be written at a private folder. The others stay where they are."""
    if sys.platform == "win32":
        return
    # With no temporary folder either, whatever needs a cache says so itself.
    with suppress(OSError):
        try:
            home = Path.home()
        except RuntimeError:  # a container's user may have no entry in /etc/passwd
            os.environ["HOME"] = str(home := _private_folder())
        caches = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
        if not all(_is_writable(caches / name) for name in ("numba", "arviz", "matplotlib", "isopure-pm")):
            os.environ["XDG_CACHE_HOME"] = str(_private_folder())
        if not _is_writable(Path(os.environ.get("MPLCONFIGDIR") or settings / "matplotlib")):
            os.environ["MPLCONFIGDIR"] = str(_private_folder() / "matplotlib")
        if not _is_writable(home / ".pytensor", locks=True) and not _names_a_compile_folder(home):
            flag = "base_compiledir=" + shlex.quote(str(_private_folder() / "pytensor"))
            os.environ["PYTENSOR_FLAGS"] = f"{flag},{os.environ.get('PYTENSOR_FLAGS', '')}"


def _is_writable(folder: Path, *, locks: bool = False) -> bool:
    """By trying, since permission bits tell nothing of a full quota or a read-only mount."""
    import fcntl

    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"\0")
            if locks:
                fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _names_a_compile_folder(home: Path) -> bool:
    texts = [os.environ.get("PYTENSOR_FLAGS", "")]
    for name in os.environ.get("PYTENSORRC", str(home / ".pytensorrc")).split(os.pathsep):
        with suppress(OSError):
            texts.append(Path(name).expanduser().read_text(encoding="utf-8", errors="replace"))
    return any("compiledir=" in text.replace(" ", "").replace(":", "=") for text in texts)


@cache
def _private_folder() -> Path:
    """The caches hold code that we run, so nobody else may be able to write there."""
    folder = Path(tempfile.gettempdir(), f"isopure-pm-cache-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
        return folder
    folder = Path(tempfile.mkdtemp(prefix="isopure-pm-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
