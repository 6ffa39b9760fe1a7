"""Speed and memory of the commands: python benchmarks/speed.py [PART ...] [--against CHECKOUT].

Run it on an idle Linux machine. CHECKOUT is of another commit, which then runs the same commands in turn.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ROOT, Finished, data_set, inputs_of, run, run_fit, tables

import isopure_pm as iso
from isopure_pm.inference import published
from isopure_pm.model.data import ModelData


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def solve_seconds(data: ModelData) -> float:
    """Both steps, best of three, so that loading the kernels is left out."""
    return min(seconds(lambda: published.solve_step2(data, published.solve_step1(data))) for _ in range(3))


def compare(
    title: str, against: Path | None, command: Callable[[Path, Path], Finished], out: Path, turns: int = 3
) -> None:
    """`command` takes a checkout and a folder of its own. The best turn leaves out filling the caches."""
    sides = [(checkout, out / f"side{place}") for place, checkout in enumerate([ROOT, against]) if checkout]
    tries = [[command(*side) for side in sides] for _ in range(turns)]
    ours, *theirs = (min(side, key=lambda done: done.seconds) for side in zip(*tries, strict=True))
    print(f"{title}: {ours}\n   ", {stage: round(taken, 1) for stage, taken in ours.run["seconds"].items()})
    for other in theirs:
        wall, cpu = ours.seconds / other.seconds, ours.cpu_seconds / other.cpu_seconds
        print(f"    {wall:.2f} of the other checkout's time, and {cpu:.2f} of its CPU: {other}", flush=True)


def fitting(*arguments: object) -> Callable[[Path, Path], Finished]:
    return lambda checkout, out: run("fit", *arguments, "--out", out, "--overwrite", checkout=checkout)


def beer(out: Path, against: Path | None) -> None:
    compare(
        "Beer, fit --model isopure", against, fitting(*inputs_of("beer"), "--model", "isopure"), out, turns=2
    )


def patient(out: Path, against: Path | None) -> None:
    tables("beer")[0].iloc[:, :1].to_csv(out / "one.tsv", sep="\t")

    def applied(checkout: Path, folder: Path) -> Finished:
        if not folder.exists():
            run_fit("beer", folder, checkout=checkout)
        return run(
            "apply", folder, out / "one.tsv", "--out", f"{folder}-one", "--overwrite", checkout=checkout
        )

    compare("One patient against Beer, apply", against, applied, out)


def lusc_150(out: Path, against: Path | None) -> None:
    tables("tcga-lusc")[0].iloc[:, :150].to_csv(out / "tumors.tsv", sep="\t")
    compare(
        "150 of tcga-lusc, fit", against, fitting(out / "tumors.tsv", inputs_of("tcga-lusc")[1]), out, turns=2
    )


def lusc(out: Path, against: Path | None) -> None:
    compare("tcga-lusc, fit", against, fitting(*inputs_of("tcga-lusc")), out, turns=2)


def first_run(out: Path, against: Path | None) -> None:
    def cold(checkout: Path, folder: Path) -> Finished:
        caches = {"NUMBA_CACHE_DIR": f"{folder}-cache", "PYTENSOR_FLAGS": f"base_compiledir={folder}-cache"}
        return run_fit("beer", folder, environment=caches, checkout=checkout)

    compare("Beer, fit --no-report with nothing compiled", against, cold, out, turns=1)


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


def example_models(out: Path, against: Path | None) -> None:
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


COMMANDS = (beer, patient, lusc_150, lusc)
PARTS = {part.__name__: part for part in (*COMMANDS, first_run, find_map, engine, scaling, example_models)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, the first four")
    parser.add_argument("--against", type=lambda text: Path(text).resolve())
    options = parser.parse_args()
    for part in [PARTS[name] for name in options.parts] or COMMANDS:
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch), options.against)
