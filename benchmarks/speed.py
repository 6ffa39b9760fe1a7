"""Speed and memory of the commands: python benchmarks/speed.py [PART ...] [--against CHECKOUT].

Run it on an idle Linux machine. CHECKOUT is of version 0.1.0, which then does the same work in the same run.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ROOT, Finished, data_set, inputs_of, run, run_fit, run_python, tables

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


def fastest(*commands: Callable[[], Finished]) -> list[Finished]:
    """Each command's best of three turns, so that filling the caches is left out."""
    turns = [[command() for command in commands] for _ in range(3)]
    return [min(tries, key=lambda done: done.seconds) for tries in zip(*turns, strict=True)]


def compare(title: str, ours: Finished, other: str, *theirs: Finished) -> None:
    print(f"{title}: {ours}")
    if theirs:
        wall, cpu = (sum(getattr(each, name) for each in theirs) for name in ("seconds", "cpu_seconds"))
        print(
            f"    {ours.seconds / wall:.2f} times as long ({ours.cpu_seconds / cpu:.2f} times the CPU) as "
            f"{other}: {' and '.join(map(str, theirs))}"
        )


def beer(out: Path, against: Path | None) -> None:
    commands = [partial(run_fit, "beer", out / "new", "--model", "isopure", "--no-intervals")]
    if against:
        commands.append(partial(run_fit, "beer", out / "old", "--model", "isopure", checkout=against))
    ours, *theirs = fastest(*commands)
    compare("Beer, fit --model isopure --no-intervals --no-report", ours, "0.1.0", *theirs)
    solve = ours.run["seconds"]["solve"]
    print(f"    solve {solve:.2f} s; ISOpureR took {ISOPURER_BEER_SECONDS / solve:,.0f} times as long")


def patient(out: Path, against: Path | None) -> None:
    tables("beer")[0].iloc[:, :1].to_csv(out / "one.tsv", sep="\t")
    commands = [partial(run_python, "-c", "import pandas, xarray, numba, scipy.linalg")]
    for number, checkout in enumerate(filter(None, [ROOT, against])):
        run_fit("beer", out / f"fit{number}", checkout=checkout)
        arguments = out / f"fit{number}", out / "one.tsv", "--out", out / f"one{number}", "--overwrite"
        commands.append(partial(run, "apply", *arguments, "--no-report", checkout=checkout))
    imports, *applied = fastest(*commands)
    for title, done in zip(("One patient, apply --no-report", "The same by 0.1.0"), applied, strict=False):
        compare(title, done, "importing pandas, xarray, numba and scipy.linalg", imports)


def lusc(out: Path, against: Path | None) -> None:
    """After `beer` and `patient`, which fill the caches."""
    ours, theirs = run("fit", *inputs_of("tcga-lusc"), "--out", out / "new"), []
    if against:
        theirs.append(run_fit("tcga-lusc", out / "old", checkout=against))
        theirs.append(run("sample", out / "old", checkout=against))
    compare("tcga-lusc, fit with intervals and report", ours, "0.1.0's fit and sample", *theirs)
    print("   ", {stage: round(taken, 1) for stage, taken in ours.run["seconds"].items()})


def first_run(out: Path, against: Path | None) -> None:
    def cold(name: str, checkout: Path) -> Finished:
        caches = {"NUMBA_CACHE_DIR": f"{out / name}", "PYTENSOR_FLAGS": f"base_compiledir={out / name}"}
        return run_fit("beer", out / "fit", environment=caches, checkout=checkout)

    theirs = [cold("old", against)] if against else []
    compare("Beer, fit --no-report with nothing compiled", cold("new", ROOT), "0.1.0", *theirs)


def find_map(out: Path, against: Path | None) -> None:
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


def engine(out: Path, against: Path | None) -> None:
    from isopure_pm.inference.engine import find_map
    from isopure_pm.model import isopure

    data = ModelData.from_frames(*tables("beer"))
    found = []
    taken = seconds(lambda: found.append(find_map(isopure.step1(data))))
    apart = np.abs(found[0]["theta"].values - published.solve_step1(data).theta)[:, -1].max()
    print(f"Beer, general engine from cold: step 1 in {taken:.0f} s, purities within {apart:.1e} of tuned")


def scaling(out: Path, against: Path | None) -> None:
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


def shelf(out: Path, against: Path | None) -> None:
    """Beer has no pathologist's estimates or subtypes, so these stand in: 0.7 for all, and its two stages."""
    sheet = pd.read_csv(data_set("beer") / "samples.tsv", sep="\t", index_col=0).query("type == 'tumor'")
    sheet.assign(pathologist=0.7, subtype=sheet["stage"]).to_csv(out / "sheet.tsv", sep="\t")
    for file in sorted((ROOT / "models").glob("*.py")):
        options = "--model", str(file), "--sample-sheet", str(out / "sheet.tsv"), "--no-intervals"
        done = run_fit("beer", out / "fit", *options)
        purity = iso.load(out / "fit").purity
        print(
            f"Beer, {file.name}: {done.seconds:.0f} s, converged {done.run['converged']}, "
            f"purity {purity.min():.2f} to {purity.max():.2f}"
        )


COMMANDS = (beer, patient, lusc, first_run)
PARTS = {part.__name__: part for part in (*COMMANDS, find_map, engine, scaling, shelf)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, the first four")
    parser.add_argument("--against", type=lambda text: Path(text).resolve())
    options = parser.parse_args()
    for part in [PARTS[name] for name in options.parts] or COMMANDS:
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch), options.against)
