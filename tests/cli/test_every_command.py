"""What every command offers to a pipeline."""

import errno
import logging
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import anndata
import joblib
import pyarrow
import pytest
import scipy.sparse
import typer
from threadpoolctl import threadpool_info, threadpool_limits

from isopure_pm import InputError
from isopure_pm.cli import terminal
from isopure_pm.cli.app import app

STORED = Path(__file__).parents[1] / "storage" / "formats" / "1"


def names(command, above=()):
    if not hasattr(command, "commands"):
        return [above]
    return [found for name, below in command.commands.items() for found in names(below, (*above, name))]


@pytest.fixture
def add_command(monkeypatch):
    monkeypatch.setattr(app, "registered_commands", list(app.registered_commands))
    return app.command("later")


def test_version(run):
    assert run("--version") == (0, f"isopure-pm {version('isopure-pm')}\n")


@pytest.mark.parametrize("command", names(typer.main.get_command(app)), ids=" ".join)
def test_every_command_takes_quiet_and_threads(run, command):
    status, text = run(*command, "--quiet", "--threads", "1", "--help")
    assert status == 0 and "--quiet" in text and "--threads" in text


def test_a_quiet_command_writes_its_result_and_nothing_else(run, tmp_path):
    command = "predict", STORED / "discovery", STORED / "tumors.tsv", "--out", tmp_path
    assert run(*command, "--quiet") == (0, "")
    assert (tmp_path / "predictions.tsv").exists()
    status, text = run(*command, "--quiet")
    assert status == 2 and "--overwrite" in text
    assert run(*command, "--overwrite")[1]


def test_quiet_keeps_warnings(run, add_command):
    @add_command
    def later():
        with terminal.progress_bars() as progress:
            progress("Working", 0, None)
        logging.getLogger("isopure_pm.later").info("A note")
        logging.getLogger("isopure_pm.later").warning("Mind this")
        terminal.say("A result")
        terminal.say("A failed check", "yellow")

    assert run("later", "--quiet") == (0, "Warning: Mind this\nA failed check\n")


def test_threads_reaches_every_pool_and_ends_with_the_command(run, add_command):
    def pools():
        return [joblib.cpu_count(), pyarrow.cpu_count(), *(pool["num_threads"] for pool in threadpool_info())]

    during = []
    add_command(lambda: during.extend(pools()))
    run("later", "--threads", "1")  # loads the libraries
    with threadpool_limits(2):
        before = pools()
        assert run("later", "--threads", "1")[0] == 0
        assert set(during) == {1} and pools() == before
    assert run("later", "--threads", "0")[0] == 2


@pytest.mark.parametrize("total", [None, 3600])
def test_an_hour_of_progress_in_a_log_is_a_few_plain_lines(total, capsys, monkeypatch):
    with terminal.progress_bars() as progress:
        for second in range(3601):
            monkeypatch.setattr(terminal._messages, "get_time", lambda second=second: second)
            progress("Solving", second, total)
    lines = capsys.readouterr().err.split("\n")[:-1]
    assert 3 < len(lines) <= 11 and all(line.isprintable() for line in lines)


def test_running_out_of_memory_is_no_traceback(run, add_command):
    add_command(lambda: bytearray(2**60))
    status, text = run("later")
    assert status == 1 and text.startswith("Error: Out of memory")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT], ids=errno.errorcode.get)
def test_a_full_disk_is_the_machines_failure_wherever_it_is_met(
    code, run, add_command, monkeypatch, tmp_path
):
    def full(*_, **__):
        raise OSError(code, os.strerror(code))

    @add_command
    def later():
        try:
            full()
        except OSError:
            raise InputError("As a reader would put it.") from None

    predict = "predict", STORED / "discovery", STORED / "tumors.tsv", "--out", tmp_path / "out"
    ended = [run("later")]
    for place in ("tempfile.TemporaryFile", "os.fsync"):  # before the work, and after it
        with monkeypatch.context() as patch:
            patch.setattr(place, full)
            ended.append(run(*predict))
    assert all(status == 1 and "Out of disk space" in text for status, text in ended), ended
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce it")
@pytest.mark.parametrize(
    ("kilobytes", "status", "message"), [(300_000, 1, "allows 0.3 GB"), (2_000_000, 2, "GB of memory")]
)
def test_under_ulimit_v(kilobytes, status, message, tmp_path):
    # A small file that stands for 2 GB, which the machine has and the limit has not.
    anndata.AnnData(scipy.sparse.eye(5000, 50_000, format="csr")).write_h5ad(tmp_path / "large.h5ad")
    command = [sys.executable, "-m", "isopure_pm", "fit", "large.h5ad", STORED / "tumors.tsv", "--out", "out"]
    ended = subprocess.run(
        ["sh", "-c", f'ulimit -v {kilobytes} && exec "$@"', "sh", *command],
        cwd=tmp_path,
        env={name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ended.returncode == status and message in ended.stderr and "Traceback" not in ended.stderr
    assert status == 1 or float(ended.stderr.split(" GB is free")[0].split()[-1]) < 2.1
