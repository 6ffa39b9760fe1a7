"""Speed and memory of `fit`: python benchmarks/speed.py [PART ...]. Run it on an idle Linux machine."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from harness import data_set, run_fit, tables

import isopure_pm as iso
from isopure_pm.inference import published
from isopure_pm.model.data import ModelData

ISOPURER_BEER_SECONDS = 3354


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def solve_seconds(data: ModelData) -> float:
    """Both steps, best of three, so that loading the kernels is left out."""
    return min(seconds(lambda: published.solve_step2(data, published.solve_step1(data))) for _ in range(3))


def command(out: Path) -> None:
    caches = {"NUMBA_CACHE_DIR": str(out / "numba"), "PYTENSOR_FLAGS": f"base_compiledir={out / 'pytensor'}"}
    for model in ("isopure", "robust"):
        first, warm = (run_fit("beer", out / "fit", "--model", model, environment=caches) for _ in range(2))
        solve = warm.run["seconds"]["solve"]
        print(
            f"Beer, {model}: command {first.seconds:.1f} s the first time, {warm.seconds:.1f} s warm; "
            f"solve {solve:.2f} s (ISOpureR took {ISOPURER_BEER_SECONDS / solve:,.0f} times as long)"
        )


def find_map(out: Path) -> None:
    import pymc as pm

    from isopure_pm.inference.density import Density
    from isopure_pm.model import isopure

    data = ModelData.from_frames(*tables("beer"))
    ours = solve_seconds(data)
    with isopure.step1(data) as model:
        pm.find_MAP(maxeval=2, progressbar=False)
        found = {}
        theirs = seconds(lambda: found.update(pm.find_MAP(progressbar=False)))
    gap = published.solve_step1(data).objective.item() - Density(model)(found)[0]
    print(
        f"Beer: both steps {ours:.2f} s; warm pm.find_MAP of step 1 {theirs:.1f} s "
        f"({theirs / ours:.0f} times as long), ending {gap:,.0f} nats lower"
    )


def engine(out: Path) -> None:
    from isopure_pm.inference.engine import find_map
    from isopure_pm.model import isopure

    data = ModelData.from_frames(*tables("beer"))
    found = []
    taken = seconds(lambda: found.append(find_map(isopure.step1(data))))
    apart = np.abs(found[0]["theta"].values - published.solve_step1(data).theta)[:, -1].max()
    print(f"Beer, general engine from cold: step 1 in {taken:.0f} s, purities within {apart:.1e} of tuned")


def scaling(out: Path) -> None:
    tumors, normals = tables("beer")
    rng = np.random.default_rng(0)

    def tenfold(table: pd.DataFrame, axis: int) -> pd.DataFrame:
        copies = pd.concat([table] * 10, axis=axis, ignore_index=True)
        return copies * rng.lognormal(0, 0.05, copies.shape)

    base = solve_seconds(ModelData.from_frames(tumors, normals))
    larger = {"tumours": (tenfold(tumors, 1), normals), "genes": (tenfold(tumors, 0), tenfold(normals, 0))}
    for name, frames in larger.items():
        ratio = solve_seconds(ModelData.from_frames(*frames)) / base
        print(f"Ten times Beer's {name}: {ratio:.1f} times the solve time")


def large(out: Path) -> None:
    for model in ("isopure", "auto"):
        done = run_fit("tcga-lusc", out, "--model", model)
        stages = ", ".join(f"{stage} {taken:.0f} s" for stage, taken in done.run["seconds"].items())
        print(
            f"tcga-lusc, {model}: {done.seconds:.0f} s ({stages}), {done.gigabytes:.2f} GB, "
            f"ran {done.run['model']}, converged {done.run['converged']}"
        )


def shelf(out: Path) -> None:
    """Beer has no pathologist's estimates or subtypes, so these stand in: 0.7 for all, and its two stages."""
    sheet = pd.read_csv(data_set("beer") / "samples.tsv", sep="\t", index_col=0).query("type == 'tumor'")
    sheet.assign(pathologist=0.7, subtype=sheet["stage"]).to_csv(out / "sheet.tsv", sep="\t")
    for file in sorted((Path(__file__).parents[1] / "models").glob("*.py")):
        done = run_fit("beer", out / "fit", "--model", str(file), "--sample-sheet", str(out / "sheet.tsv"))
        purity = iso.load(out / "fit").purity
        print(
            f"Beer, {file.name}: {done.seconds:.0f} s, converged {done.run['converged']}, "
            f"purity {purity.min():.2f} to {purity.max():.2f}"
        )


PARTS = {part.__name__: part for part in (command, find_map, engine, scaling, large, shelf)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
