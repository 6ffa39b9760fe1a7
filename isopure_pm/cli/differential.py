"""The `differential` command."""

from pathlib import Path
from typing import Annotated

import typer

import isopure_pm as iso
from isopure_pm.cli.clinical_options import IgnoreChecks, keywords
from isopure_pm.cli.options import Out, Overwrite, SavedFit
from isopure_pm.cli.terminal import progress_bars, say, show_table

_SHOWN_GENES = 10


def differential(
    folder: SavedFit,
    samples: Annotated[Path, typer.Argument(metavar="SAMPLES", help="A table with a row for each sample.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column with the groups, or a number.")],
    out: Out,
    label_as: Annotated[
        str,
        typer.Option(metavar="KIND", help="Read the label as groups or as a number: auto, groups or number."),
    ] = "auto",
    covariates: Annotated[
        list[str] | None,
        typer.Option("--covariate", metavar="COLUMN", help="Adjust for this column. Repeatable."),
    ] = None,
    positive: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="The group in which “up” is higher. Repeat it to join groups."),
    ] = None,
    negative: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="The group to compare it, or all others, with.")
    ] = None,
    patient: Annotated[
        str,
        typer.Option(
            metavar="COLUMN", help="The column that names the patient, for pairs; or auto, or none."
        ),
    ] = "auto",
    fdr: Annotated[float, typer.Option(help="The false discovery rate at which genes are called.")] = 0.05,
    hidden_factors: Annotated[
        bool, typer.Option(help="Adjust for shared variation that follows the label no more than by chance.")
    ] = True,
    ignore_checks: IgnoreChecks = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Do not write report.html.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Test which genes differ in the cancer cells between groups of tumours, or along a number."""
    options = keywords(locals(), but=("folder", "out", "no_report", "overwrite"))
    from isopure_pm.storage.differential import FILES
    from isopure_pm.storage.staging import check_destination

    names = [*FILES, *["report.html"] * (not no_report)]
    check_destination(out, overwrite=overwrite, names=names, inputs=[folder, samples])
    with progress_bars() as progress:
        result = iso.differential(folder, **options, progress=progress)
        progress("Writing", 0, None)
        result.save(out, overwrite=overwrite, report=not no_report)
    if len(found := result.significant.head(_SHOWN_GENES)):
        show_table(found[result.leading_columns()].fillna({"symbol": ""}))
    for sentence in result.sentences():
        say(sentence)
    for each in result.summary.get("contrasts", ()):
        say("{positive} against {negative}: {up:,} up and {down:,} down.".format(**each))
    say(f"Results are in {out}" + ("" if no_report else f"; open {out / 'report.html'}"))
