"""Root ignores permission bits, so here a folder is made unwritable by putting a file in its place."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import isopure_pm
from isopure_pm.runtime import caches

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the fallback is for Linux and macOS")
VARIABLES = (
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"),
    *("PYTENSOR_FLAGS", "PYTENSORRC", "NUMBA_CACHE_DIR"),
)
USE_EVERY_CACHE = """
from isopure_pm.storage.numerals import _compiled
import arviz, matplotlib, pytensor
print(_compiled().stats.cache_path, matplotlib.get_cachedir(), pytensor.config.compiledir, sep="\\n")
"""


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """Home is `tmp_path`/home, which is still to be made, and the temporary folder is `tmp_path`."""
    given = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    monkeypatch.setattr(os, "environ", given | {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    caches._private_folder.cache_clear()
    yield os.environ
    caches._private_folder.cache_clear()


@pytest.mark.pymc
def test_a_read_only_install_and_home(environment, tmp_path):
    (tmp_path / "home").touch()
    install = tmp_path / "install" / "isopure_pm"
    shutil.copytree(Path(isopure_pm.__file__).parent, install, ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(install.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    command = [sys.executable, "-c", USE_EVERY_CACHE]
    ended = subprocess.run(command, cwd=install.parent, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    private = tmp_path / f"isopure-pm-cache-{os.getuid()}"
    assert [Path(line).is_relative_to(private) for line in ended.stdout.splitlines()] == [True] * 3
    assert private.stat().st_mode & 0o777 == 0o700


def test_a_writable_home_changes_nothing(environment, tmp_path):
    (tmp_path / "home").mkdir()
    before = dict(environment)
    caches.redirect_unwritable_caches()
    assert environment == before and list(tmp_path.rglob("*")) == [tmp_path / "home"]


def test_the_users_own_choices_stand(environment, tmp_path):
    (tmp_path / "home").touch()
    (tmp_path / "rc").write_text("[global]\nbase_compiledir = /scratch/me\n")
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "a"), "MPLCONFIGDIR": str(tmp_path / "b")}
    environment["PYTENSORRC"] = str(tmp_path / "rc")
    before = dict(environment)
    caches.redirect_unwritable_caches()
    assert environment == before


def test_pytensor_leaves_a_home_that_has_no_locks(environment, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    environment["PYTENSOR_FLAGS"] = "floatX=float64"
    caches.redirect_unwritable_caches()
    assert environment["PYTENSOR_FLAGS"].endswith(f"isopure-pm-cache-{os.getuid()}/pytensor,floatX=float64")
    assert "XDG_CACHE_HOME" not in environment


@pytest.mark.parametrize("planted", ["open to all", "a link", "another's"])
def test_a_folder_that_others_could_write_is_not_used(planted, environment, tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    if planted == "another's":
        other = os.getuid() + 1
        monkeypatch.setattr(os, "getuid", lambda: other)
    usual = tmp_path / f"isopure-pm-cache-{os.getuid()}"
    if planted == "a link":
        usual.symlink_to(tempfile.mkdtemp())
    else:
        usual.mkdir()
        usual.chmod(0o777 if planted == "open to all" else 0o700)
    caches.redirect_unwritable_caches()
    used = Path(environment["XDG_CACHE_HOME"])
    assert used.resolve() != usual.resolve() and used.stat().st_mode & 0o777 == 0o700
