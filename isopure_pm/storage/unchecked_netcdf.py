"""A netCDF file without a checksum at its end: one in format 1, or one that was cut short.

HDF5 loops for ever on a damaged heap of strings, and nothing can interrupt it. So the file is first tried in
a process of its own. This module is also the script of that process, so it imports nothing of ours.
"""

import faulthandler
import hashlib
import json
import os
import signal
import subprocess
import sys
from typing import Any, BinaryIO

# For each group or variable; of CPU time, so that a busy node or a slow disk condemns no sound file.
_SECONDS = 1.0
_SECONDS_A_STRING = 2e-5
_SECONDS_A_BYTE = 2e-9


def can_be_parsed(file: BinaryIO) -> bool:
    """Whether HDF5 gets through all of an open file's structure and strings."""
    position = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    # The paths are ours, since the caller may have found h5py through a path that it added itself.
    paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    trial = subprocess.run(
        [sys.executable, "-P", __file__], stdin=file, capture_output=True, env=os.environ | paths
    )
    os.lseek(file.fileno(), position, os.SEEK_SET)
    if not trial.stdout.startswith(b"started"):
        cause = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(f"Could not start {sys.executable} to check {file.name}: {cause}")
    return trial.returncode == 0


def digest_of_values(groups: dict[str, Any], facts: str) -> str:
    """What released versions stored as the root's `sha256`."""
    digest = hashlib.sha256(facts.encode())
    for group in sorted(groups):
        for name in sorted(groups[group].variables, key=str):
            values = groups[group][name].values
            digest.update(f"{group}/{name}{values.shape}".encode())
            if values.dtype.kind in "biuf":
                digest.update(values.astype("<f8", copy=False).ravel().data)
            else:
                digest.update(json.dumps(values.tolist()).encode())
    return digest.hexdigest()


def _allow(seconds: float) -> None:
    """End this process after that long, even if it is inside HDF5."""
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(10 * seconds, exit=True)
    else:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _walk(file: BinaryIO) -> None:
    import h5py

    print("started", flush=True)  # noqa: T201
    seconds = _SECONDS + _SECONDS_A_BYTE * min(os.fstat(file.fileno()).st_size, 2e9)

    def visit(_: str, node: Any) -> None:
        _allow(seconds)
        dict(node.attrs)
        if isinstance(node, h5py.Dataset):
            node.id.get_create_plist()  # the fill value may be a string
            if node.dtype.kind == "O":
                _allow(seconds + _SECONDS_A_STRING * node.size)
                node[()]

    _allow(seconds)
    with h5py.File(file) as root:
        visit("/", root)
        root.visititems(visit)
    _allow(60)


if __name__ == "__main__":
    _walk(sys.stdin.buffer)
