"""The `benchmark` command."""

from pathlib import Path
from typing import Annotated

import typer

import isopure_pm as iso
from isopure_pm.cli.clinical_options import keywords
from isopure_pm.cli.options import InputScale, Out, Overwrite, Seed
from isopure_pm.cli.terminal import progress_bars, say, show_table, tell


def benchmark(
    models: Annotated[
        list[str],
        typer.Option(
            "--model",
            metavar="NAME|FILE.py",
            help="A model to score. Repeatable; the others are compared with the first.",
        ),
    ],
    out: Out,
    data: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FOLDER", help="Data with known answers, in place of the scenarios. Repeatable."
        ),
    ] = None,
    scenarios: Annotated[
        list[str] | None,
        typer.Option(
            "--scenario", metavar="NAME", help="Run this simulated scenario, and not all of them. Repeatable."
        ),
    ] = None,
    tumors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own tumours, to make blends from.")
    ] = None,
    normals: Annotated[Path | None, typer.Option(metavar="FILE", help="Their normals.")] = None,
    input_scale: InputScale = "linear",
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Score models, built in or your own, on data with known answers."""
    options = keywords(locals())
    with progress_bars() as progress:
        scores = iso.benchmark(**options, progress=progress)
    shown = scores[["data", "model", "status", "mae", "coverage", "rmse", "seconds"]]
    show_table(shown.dropna(axis=1, how="all"))
    say(f"Results are in {out}; open {out / 'report.html'}")
    if not (scores["status"] == "ok").any():
        tell("Error: no model gave an answer on any data set.", style="red")
        raise typer.Exit(2)
