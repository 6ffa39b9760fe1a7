"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result in that folder.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Scale = Literal["linear", "log2", "log2p1", "ln", "log1p", "log10", "log10p1", "sqrt"]
InputScale = Annotated[
    Scale,
    typer.Option(help="How the values are stored: log2p1 is log2(x + 1), and log1p is ln(x + 1)."),
]
SavedFit = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved fit.")]
Estimates = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Your own estimates of purity, for the report. They never affect the fit."
    ),
]
EstimatesColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Which column of --estimates to use.")
]
Genes = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Genes to put first among the outliers, in place of the drug targets."),
]
ModelAgain = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="FILE.py", help="For a fit made with a model file: that file, which is then run."
    ),
]
