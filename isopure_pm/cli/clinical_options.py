"""What the commands that analyse a fit share: options, and the check of --out."""

from pathlib import Path
from typing import Annotated, Any

import typer

Clinical = Annotated[Path, typer.Argument(metavar="CLINICAL", help="A table with a row for each patient.")]
Time = Annotated[str, typer.Option(metavar="COLUMN", help="Time to the event, or to the end of follow-up.")]
Event = Annotated[
    str, typer.Option(metavar="COLUMN", help="Whether it happened: 0/1, dead/alive, true/false.")
]
EventValue = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="What means that the event happened, in another coding. Repeatable."),
]
Stage = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Adjust for stage, and report each stage on its own.")
]
Subgroup = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Also report each value of this column on its own. Repeatable."),
]
GeneMap = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table that pairs training gene IDs with the test's.")
]
Mixing = Annotated[float, typer.Option(help="The lasso's share of the elastic-net penalty.")]
Folds = Annotated[int, typer.Option(min=3, help="Folds of the cross-validation.")]
EqualizeDepth = Annotated[
    bool,
    typer.Option(help="Remove each sample's overall level, such as its sequencing depth, before the log."),
]
IgnoreChecks = Annotated[
    bool,
    typer.Option(
        "--ignore-checks", help="For experts: give numbers in spite of failed checks. It is recorded."
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, show_default="all cores", help="Processes for the repeats.")]


def keywords(parameters: dict[str, Any], *, but: tuple[str, ...] = ()) -> dict[str, Any]:
    """A command's `locals()` on entry, for the function of the API whose keywords they are named after."""
    return {name: value for name, value in parameters.items() if name not in but}


def check_out(out: Path, overwrite: bool, command: str, *inputs: Path | None) -> None:
    """Refuse now a destination that cannot be written, or whose old result the command reads."""
    from isopure_pm.storage.prognosis import NAMES
    from isopure_pm.storage.staging import check_destination

    names = [*NAMES[command], "summary.json", "report.html"] if command in NAMES else []
    check_destination(out, overwrite=overwrite, names=names, inputs=inputs)
