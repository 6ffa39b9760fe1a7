import json
import logging
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from isopure_pm.storage.discovery import SplitFolder

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_a_lost_scheduler_is_a_clear_error_and_the_run_resumes(files, run, tmp_path, monkeypatch):
    (tmp_path / "grid.toml").write_text('selectors = ["limma"]\nsizes = [4]\nsplits = 8\n')
    command, contact = [*files, "--no-report", "--out", tmp_path / "out"], tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(program, *options):
            dask = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--scheduler-file", contact]
            process = stack.enter_context(subprocess.Popen([*dask, *LOOPBACK, *options], cwd=tmp_path))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        start("worker", "--nthreads", "1", "--no-nanny")
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address, save = json.loads(contact.read_text())["address"], SplitFolder.save
        with monkeypatch.context() as patch:
            patch.setattr(SplitFolder, "save", lambda *split: (save(*split), scheduler.kill()))
            patch.setattr(logging.getLogger("distributed"), "handlers", [logging.StreamHandler()])
            status, text = run(*command, "--scheduler", address)
    assert status == 1 and f"scheduler at {address} was lost" in text and "Traceback" not in text
    status, text = run(*command)
    assert status == 0 and "Resuming" in text
