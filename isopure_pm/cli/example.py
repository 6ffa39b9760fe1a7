"""`isopure-pm example`: fetch a real cohort to try."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from isopure_pm.cli.options import Out, Overwrite
from isopure_pm.cli.terminal import progress_bars, say

Url = Annotated[
    str | None, typer.Option(help="A mirror of the expression file. Its checksum must be the same.")
]
Cache = Annotated[Path | None, typer.Option(metavar="DIR", help="Where the download is kept.")]
Survival = Annotated[
    bool, typer.Option("--survival", help="Also download the patients' survival, as survival.tsv.")
]


def example(
    out: Out, survival: Survival = False, url: Url = None, cache: Cache = None, overwrite: Overwrite = False
) -> None:
    """Download a real cohort: the 86 lung adenocarcinomas and 10 normals of Beer et al. (2002)."""
    from isopure_pm.data.beer import URL, fetch_beer, fetch_survival
    from isopure_pm.storage.staging import check_destination, staged_folder
    from isopure_pm.storage.tables import write_table

    names = ["tumors.tsv", "normals.tsv", "genes.tsv", *["survival.tsv"] * survival]
    check_destination(out, overwrite=overwrite, names=names)
    with progress_bars() as progress:
        beer = fetch_beer(url=url or URL, cache=cache, progress=progress)
        tables = [beer.tumors, beer.normals, beer.symbols]
        if survival:
            tables.append(fetch_survival(cache=cache, progress=progress))
    with staged_folder(out, overwrite=overwrite) as stage:
        for name, table in zip(names, tables, strict=True):
            write_table(table, stage / name)
    genes, tumors = beer.tumors.shape
    say(f"Wrote {tumors} tumours and {beer.normals.shape[1]} normals, {genes:,} genes each, to {out}.")
    say("The data are from Beer et al. (2002), as prepared by ISOpure's authors. Purify them with:")
    command = ["isopure-pm", "fit", out / "tumors.tsv", out / "normals.tsv", "--out", out / "fit"]
    say("  " + shlex.join(map(str, command)))
