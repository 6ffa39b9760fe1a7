import subprocess
import sys
import time
from contextlib import suppress

import psutil

RUN = """
import time
from isopure_pm.stats.repeats import as_finished

list(as_finished(time.sleep, [(600,)] * 3, 3))
"""


def is_working(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_workers_end_with_a_run_that_is_killed_while_they_start():
    with subprocess.Popen([sys.executable, "-c", RUN]) as process:
        run = psutil.Process(process.pid)
        while len(workers := [each for each in run.children() if "popen_loky" in str(each.cmdline())]) < 3:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    deadline = time.monotonic() + 120
    while (left := list(filter(is_working, workers))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for worker in left:
        worker.kill()
    assert not left
