"""`sample`'s time and memory on a saved fit, and Laplace's intervals against NUTS's.

python benchmarks/nuts_and_laplace.py [--data beer] [--model auto] [--method laplace|nuts]... [--tumors N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run_fit

import isopure_pm as iso


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="beer")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--method", action="append")
    parser.add_argument("--tumors", type=int, help="sample only so many, spread over the purities")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "fit"
        run_fit(options.data, out, "--model", options.model)
        if options.tumors:
            fit = iso.load(out)
            places = np.linspace(0, len(fit.purity) - 1, options.tumors).round().astype(int)
            out = Path(scratch) / "some"
            fit.apply(fit.tumors[fit.purity.sort_values().index[places]]).save(out, report=False)
        widths = {method: _sample(out, method) for method in options.method or ["laplace", "nuts"]}
    if {"laplace", "nuts"} <= set(widths):
        ratios = widths["laplace"] / widths["nuts"]
        print(f"Laplace's mean width over NUTS's: {widths['laplace'].mean() / widths['nuts'].mean():.3f}")
        print(f"by tumour {ratios.min():.2f} to {ratios.max():.2f}")


def _sample(out: Path, method: str) -> pd.Series:
    """Prints what the run took, and gives the intervals' widths."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "isopure_pm", "sample", str(out), "--method", method]
    _, status, usage = os.wait4(subprocess.Popen([*command, "--no-report", "--quiet"]).pid, 0)
    if status:
        sys.exit("sample failed")
    seconds = time.perf_counter() - started
    run = json.loads((out / "run.json").read_text(encoding="utf-8"))
    table = pd.read_csv(out / "purity.tsv", sep="\t", index_col=0)
    shift, widths = table["median"] - table["purity"], table["upper"] - table["lower"]
    print(f"{run['model']} by {method}: {seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU s")
    print(f"  largest process {usage.ru_maxrss * 1024 / 1e9:.2f} GB", run["sampling"]["diagnostics"])
    print(f"  mean width {widths.mean():.3f}")
    print(f"  median of the draws less the MAP: mean {shift.mean():+.3f}, largest {shift.abs().max():.3f}")
    print(f"  their correlation {table['median'].corr(table['purity']):.3f}")
    return widths


if __name__ == "__main__":
    main()
