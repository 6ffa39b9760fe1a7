"""A result folder holds the old result or the new one, and the user's files are never touched."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from isopure_pm import InputError
from isopure_pm.storage import staging
from isopure_pm.storage.manifest import MANIFEST
from isopure_pm.storage.staging import check_destination, checkpoint_folder, recover, staged_folder

OLD = {"purity.tsv": "old", "fit.nc": "old", "posterior.nc": "old", "plots/a.png": "old"}
NEW = {"purity.tsv": "new", "fit.nc": "new", "report.html": "new", "tables/b.tsv": "new"}
MINE = {"tumors.tsv": "mine", "plots/mine.png": "mine"}
CHANGES = ("replace", "symlink", "link", "unlink", "mkdir", "rmdir", "fsync")


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, **mode):
    with staged_folder(folder, **mode) as stage:
        put(stage, files)


def seen(folder):
    """What a reader finds."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_text() for name, path in files.items() if not name.startswith(".isopure")}


def is_tidy(folder):
    return not any(path.is_symlink() or path.name.startswith(".") for path in folder.rglob("*"))


@pytest.fixture
def out(tmp_path):
    put(tmp_path / "out", MINE)
    write(tmp_path / "out", OLD)
    return tmp_path / "out"


def test_a_result_is_replaced_only_on_request_and_then_whole(out):
    with pytest.raises(InputError, match="--overwrite"):
        write(out, NEW)
    assert seen(out) == OLD | MINE
    write(out, NEW, overwrite=True)
    assert seen(out) == NEW | MINE and is_tidy(out)


def test_an_update_joins_the_result(out):
    write(out, NEW, update=True)
    assert seen(out) == OLD | NEW | MINE
    write(out, {"x": "x"}, overwrite=True)
    assert seen(out) == {"x": "x"} | MINE and not (out / "tables").exists()


@pytest.mark.parametrize("mode", [{}, {"overwrite": True}, {"update": True}])
def test_the_users_file_of_the_same_name_is_not_ours(mode, tmp_path):
    put(tmp_path, {"purity.tsv": "mine"})
    with pytest.raises(InputError, match=r"'purity\.tsv', which isopure-pm did not write"):
        check_destination(tmp_path, names=NEW, **mode)
    with pytest.raises(InputError, match="did not write"):
        write(tmp_path, NEW, **mode)
    assert seen(tmp_path) == {"purity.tsv": "mine"} and is_tidy(tmp_path)


def test_the_users_file_where_we_need_a_folder(out):
    put(out, {"tables": "mine"})
    with pytest.raises(InputError, match="tables"):
        write(out, NEW, overwrite=True)
    assert seen(out) == OLD | MINE | {"tables": "mine"} and is_tidy(out)


def test_an_input_is_not_lost_with_the_old_result(out):
    check_destination(out, overwrite=True, inputs=[out / "tumors.tsv", None])
    for source in (out, out / "purity.tsv"):
        with pytest.raises(InputError, match="is an input"):
            check_destination(out, overwrite=True, inputs=[source])


def test_the_working_directory(out, monkeypatch):
    monkeypatch.chdir(out)
    write(".", NEW, overwrite=True)
    assert seen(Path()) == NEW | MINE


def test_a_failed_run_leaves_no_new_folder(tmp_path):
    check_destination(tmp_path / "a/b")
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path / "a/b") as stage:
        put(stage, NEW)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_unwritable_places_are_reported_beforehand(out, monkeypatch):
    for folder in (out / "tumors.tsv", out / "tumors.tsv/below"):
        with pytest.raises(InputError, match="is a file"):
            check_destination(folder)

    def refuse(**_):
        raise PermissionError(errno.EACCES, "no")

    # Modes do not stop root, who runs the tests in containers.
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    with pytest.raises(InputError, match="Permission denied"):
        check_destination(out / "new")


def test_two_runs_do_not_write_at_once(out):
    with staged_folder(out, overwrite=True) as stage:
        put(stage, NEW)
        with pytest.raises(InputError, match="Another run"):
            write(out, {"purity.tsv": "other"}, overwrite=True)
    assert seen(out) == NEW | MINE


def test_a_checkpoint_lasts_until_there_is_a_result(tmp_path):
    put(checkpoint_folder(tmp_path), {"split-1": "done"})
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path):
        raise KeyboardInterrupt
    assert (checkpoint_folder(tmp_path) / "split-1").exists()
    write(tmp_path, NEW)
    assert is_tidy(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"), [("{", "damaged"), ("[]", "damaged"), ('{"format_version": 9}', "newer")]
)
def test_a_damaged_or_newer_list(text, message, out):
    (out / MANIFEST).write_text(text)
    with pytest.raises(InputError, match=message):
        write(out, NEW, overwrite=True)
    assert seen(out) == OLD | MINE


def test_the_list_cannot_lead_out_of_the_folder(out, tmp_path):
    put(tmp_path, {"thesis.txt": "mine"})
    (out / "up").symlink_to(tmp_path)
    names = ["../thesis.txt", str(tmp_path / "thesis.txt"), "up/thesis.txt"]
    (out / MANIFEST).write_text(json.dumps({"format_version": 1, "files": names}))
    write(out, {"x": "x"}, overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def intercept(patch, action):
    """Call `action` before every change to the file system."""

    def changed(real, *arguments, **options):
        action()
        return real(*arguments, **options)

    for name in CHANGES:
        patch.setattr(os, name, partial(changed, getattr(os, name)))


def no_links(*_, **__):
    raise OSError(errno.EPERM, "no links on this file system")


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("mode", ["overwrite", "update"])
def test_a_kill_at_any_step(mode, links, out, monkeypatch, tmp_path):
    """A copy of the folder before each step is what a kill there would leave."""
    copies, busy = [], []

    def copy():
        if not busy:
            busy.append(True)
            with monkeypatch.context() as patch:
                patch.setattr(os, "symlink", symlink)
                copies.append(shutil.copytree(out, tmp_path / str(len(copies)), symlinks=True))
            busy.clear()

    symlink = os.symlink
    with monkeypatch.context() as patch:
        if not links:
            patch.setattr(os, "symlink", no_links)
        intercept(patch, copy)
        write(out, NEW, **{mode: True})
    old, new = OLD | MINE, (OLD if mode == "update" else {}) | NEW | MINE
    assert seen(copies[0]) == old and seen(copies[-1]) == seen(out) == new
    for folder in copies:
        found = seen(folder)
        assert found in (old, new) if links else found.items() <= old.items() or found.items() <= new.items()
        recover(folder)
        assert seen(folder) in ((found,) if links else (old, new)) and is_tidy(folder)
        assert set(json.loads((folder / MANIFEST).read_text())["files"]) == set(seen(folder)) - set(MINE)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_ctrl_c_or_a_full_disk_at_any_step(failure, out, monkeypatch, tmp_path):
    outcomes = set()
    for step in itertools.count():
        folder, steps = shutil.copytree(out, tmp_path / str(step)), itertools.count()

        def fail(steps=steps, step=step):
            if next(steps) == step:
                raise failure

        with monkeypatch.context() as patch:
            intercept(patch, fail)
            try:
                write(folder, NEW, overwrite=True)
            except type(failure):
                outcomes.add(seen(folder)["fit.nc"])
        assert seen(folder) in (OLD | MINE, NEW | MINE)
        if next(steps) <= step:
            break
    assert outcomes == {"old", "new"}


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_real_kill_frees_the_folder(out):
    code = (
        "import os, sys; from isopure_pm.storage.staging import staged_folder\n"
        "with staged_folder(sys.argv[1], overwrite=True) as stage:\n"
        "    (stage / 'purity.tsv').write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code, out]).returncode == -signal.SIGKILL
    assert seen(out) == OLD | MINE
    write(out, NEW, overwrite=True)
    assert seen(out) == NEW | MINE and is_tidy(out)


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def no_locks(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)


def test_a_file_system_without_locks(out, no_locks):
    write(out, NEW, overwrite=True)
    assert seen(out) == NEW | MINE and is_tidy(out)


@pytest.mark.parametrize("no_locks", [errno.ENOLCK], indirect=True)
def test_without_locks_a_live_run_is_respected_and_a_dead_one_is_not(out, no_locks, monkeypatch, tmp_path):
    monkeypatch.setattr(staging, "LEASE_SECONDS", 2.0)
    with staged_folder(out, overwrite=True) as stage:
        put(stage, NEW)
        killed = shutil.copytree(out, tmp_path / "killed")
        with pytest.raises(InputError, match="Another run"), staged_folder(out, overwrite=True):
            pass
    write(killed, {"x": "x"}, overwrite=True)
    assert seen(out) == NEW | MINE and seen(killed) == {"x": "x"} | MINE and is_tidy(killed)


def like_windows(patch, quirks):
    symlink, replace, readlink = os.symlink, os.replace, Path.readlink

    def link(target, path, *_, **__):
        # A target with forward slashes is stored, and leads nowhere.
        symlink(str(target).replace("/", "\\") if "slashes" in quirks else target, path)

    def move(source, destination):
        if "fixed pointer" in quirks and Path(destination).is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, destination)

    patch.setattr(os, "symlink", link)
    patch.setattr(os, "replace", move)
    patch.setattr(Path, "readlink", lambda path: Path(str(readlink(path)).replace("\\", "/")))


@pytest.mark.parametrize("quirks", [["slashes"], ["fixed pointer"], ["slashes", "fixed pointer"]], ids=str)
def test_links_as_windows_has_them(quirks, out, monkeypatch):
    like_windows(monkeypatch, quirks)
    write(out, NEW, overwrite=True)
    assert seen(out) == NEW | MINE and is_tidy(out)


@pytest.mark.parametrize("held", ["fit.nc", "purity.tsv"])
def test_a_file_that_windows_holds_open_costs_no_other(held, out, monkeypatch):
    def unless_held(real, *paths, **options):
        if out / held in map(Path, paths):
            raise PermissionError(errno.EACCES, "in use by another process")
        return real(*paths, **options)

    monkeypatch.setattr(os, "symlink", no_links)
    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, partial(unless_held, getattr(os, name)))
    with pytest.raises(InputError, match="Cannot write"):
        write(out, NEW, overwrite=True)
    assert seen(out) == OLD | MINE and is_tidy(out)


def test_a_damaged_record_of_an_interrupted_write(out):
    put(out, {".isopure-pm-work/names": "\0" * 64})
    with pytest.raises(InputError, match="damaged"):
        recover(out)
