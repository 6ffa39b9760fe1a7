"""Zero 64 bytes at seeded places in each kind of file that we read back, and read it.

Each read must give what the sound file gives, or a refusal. A traceback or a hang ends the run.

python benchmarks/damage.py [--places 200] [KIND ...]
"""

import argparse
import faulthandler
import logging
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import isopure_pm as iso
from isopure_pm.discovery import Grid
from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.storage import discovery, prognosis
from isopure_pm.storage.discovery import SplitFolder
from isopure_pm.storage.intervals import files_to_update
from isopure_pm.storage.manifest import MANIFEST, our_files
from isopure_pm.storage.netcdf import read_groups
from isopure_pm.storage.prognosis import save_signature

FORMAT_1 = Path(__file__).parents[1] / "tests/storage/formats/1"
HANG_SECONDS = 60


def read_netcdf(path):
    groups, facts = read_groups(path, f"isopure-pm {path.stem}", sys.maxsize)
    if path.stem == "posterior":
        # The draws' attributes repeat the facts, and users get them made afresh from those.
        groups = Uncertainty.from_facts(groups, facts).annotated_groups()
    return repr(({name: group.to_dict() for name, group in groups.items()}, facts))


def read_run(path):
    return files_to_update(path.parent, report=False), path.read_bytes()


def read_survival(path):
    return repr(prognosis.signature_record(prognosis.load_signature(path)))


def read_biomarker(path):
    return discovery.biomarker_text(discovery.load_signature(path))


def read_checkpoint(path):
    saved = object.__new__(SplitFolder)
    key, split = path.stem.rsplit("-", 1)
    saved.folder, saved.keys = path.parent, [key]
    if not saved.has(0, int(split)):
        raise iso.InputError("The split runs again.")
    return joblib.hash(saved.load(0, int(split)))


def stored_files(scratch):
    """Each kind's path and reader."""
    old = shutil.copytree(FORMAT_1, scratch / "old")
    iso.load(old / "isopure").save(scratch / "fit", report=False)
    save_signature(prognosis.load_signature(old / "survival"), scratch / "survival")
    counts = (
        pd.DataFrame(np.random.default_rng(0).poisson(100, (200, 48))).add_prefix("S").add_prefix("G", axis=0)
    )
    samples = pd.DataFrame({"status": ["case", "control"] * 24}, counts.columns.rename("sample"))
    grid = Grid(inputs="cpm", selectors="limma", sizes=10, predictors="weighted_voting", splits=1)
    iso.discover(counts, samples, "status", grid=grid, jobs=1, checkpoints=scratch / "splits").save(
        scratch / "found"
    )
    return {
        "fit.nc": (scratch / "fit/fit.nc", read_netcdf),
        "posterior.nc": (scratch / "fit/posterior.nc", read_netcdf),
        "run.json": (scratch / "fit/run.json", read_run),
        "file-list": (scratch / "fit" / MANIFEST, lambda path: our_files(path.parent)),
        "survival": (scratch / "survival/signature.json", read_survival),
        "biomarker": (scratch / "found/signature.json", read_biomarker),
        "checkpoint": (min((scratch / "splits").glob("*.npz")), read_checkpoint),
        "survival-1": (old / "survival/signature.json", read_survival),
        "biomarker-1": (old / "discovery/signature.json", read_biomarker),
        "fit.nc-1": (old / "isopure/fit.nc", read_netcdf),
        "posterior.nc-1": (old / "isopure/posterior.nc", read_netcdf),
    }


def cpu_seconds():
    """Ours and our finished children's."""
    return sum(os.times()[:4])


def damage(path, read, places):
    content, expected = path.read_bytes(), read(path)
    outcomes, slowest = Counter(), 0.0
    for start in np.random.default_rng(0).integers(len(content) - 63, size=places):
        path.write_bytes(content[:start] + bytes(64) + content[start + 64 :])
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        started = cpu_seconds()
        try:
            outcomes["right" if read(path) == expected else "wrong"] += 1
        except iso.InputError:
            outcomes["refused"] += 1
        slowest = max(slowest, cpu_seconds() - started)
    faulthandler.cancel_dump_traceback_later()
    path.write_bytes(content)
    return outcomes, slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help="All by default. A name that ends in -1 is format 1.")
    parser.add_argument("--places", type=int, default=200)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        files = stored_files(Path(scratch))
        print(f"{'':16}right  refused  wrong  most CPU")
        for kind in arguments.kinds or files:
            counts, slowest = damage(*files[kind], arguments.places)
            print(
                f"{kind:16}{counts['right']:5}{counts['refused']:9}{counts['wrong']:7}{slowest:7.2f} s",
                flush=True,
            )
            wrong += counts["wrong"]
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
