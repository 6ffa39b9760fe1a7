"""The commands that purify: `fit`, `apply` and `demo`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import isopure_pm as iso
from isopure_pm.cli.clinical_options import IgnoreChecks
from isopure_pm.cli.options import (
    Estimates,
    EstimatesColumn,
    Genes,
    InputScale,
    ModelAgain,
    Out,
    Overwrite,
    SavedFit,
    Seed,
)
from isopure_pm.cli.terminal import progress_bars, say, show_checks, show_table
from isopure_pm.purify.settings import Settings
from isopure_pm.runtime.imports import hidden

if TYPE_CHECKING:
    import pandas as pd

    from isopure_pm.api.fit import Fit

Purity = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Known purities, for some tumours or all. Under tissue they are of cells, unless headed RNA.",
    ),
]
PurityColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="Which column of --purity to use.")]
SampleSheet = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A row a sample. It can mark the normals, and a model file can read it."
    ),
]
GeneMap = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The gene of each probe or transcript: a table, a GPL annotation or a GTF. none keeps the rows.",
    ),
]
NoIntervals = Annotated[bool, typer.Option("--no-intervals", help="Give the purities no intervals.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Solve chunks of tumours on this Dask cluster.")
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write neither report.html nor explore.html.")]
H5ad = Annotated[bool, typer.Option("--h5ad", help="Also write the result as purified.h5ad.")]


def fit(
    tumors: Annotated[
        Path, typer.Argument(metavar="TUMORS", help="Expression of the tumours: a table or a folder.")
    ],
    out: Out,
    normals: Annotated[
        Path | None,
        typer.Argument(metavar="[NORMALS]", help="The normal panel, unless --sample-sheet marks it."),
    ] = None,
    no_normals: Annotated[
        bool, typer.Option("--no-normals", help="Fit without a panel; the shipped organs stand in for it.")
    ] = False,
    model: Annotated[
        str,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="tissue (auto), isopure (the paper), evenprior, robust or FILE.py.",
        ),
    ] = "auto",
    input_scale: InputScale = "linear",
    gene_map: GeneMap = None,
    purity: Purity = None,
    purity_column: PurityColumn = None,
    estimates: Estimates = None,
    estimates_column: EstimatesColumn = None,
    genes: Genes = None,
    cell_types: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own cell types: a table of profiles, or an h5ad of cells."),
    ] = None,
    cell_type_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The h5ad's column of cell types.")
    ] = None,
    cancer_lineage: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="If the cancer is immune or stromal: lymphoma, sarcoma..."),
    ] = None,
    origins: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Candidate tissues of origin; their weights go in origins.tsv."),
    ] = None,
    sample_sheet: SampleSheet = None,
    normal_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The sheet's column that marks normals.")
    ] = None,
    normal_value: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What that column says for a normal.")
    ] = None,
    solver: Annotated[
        Literal["tuned", "general"],
        typer.Option(help="general solves a built-in model through PyTensor, slowly."),
    ] = "tuned",
    seed: Seed = 0,
    restarts: Annotated[
        int, typer.Option(min=1, help="Starts for step 1; all but the first are random.")
    ] = 1,
    ignore_checks: IgnoreChecks = False,
    no_intervals: NoIntervals = False,
    scheduler: Scheduler = None,
    no_report: NoReport = False,
    h5ad: H5ad = False,
    overwrite: Overwrite = False,
) -> None:
    """Estimate each tumour's purity and its own cancer profile."""
    given = Settings.among(locals())
    inputs = [value for value in given.values() if isinstance(value, Path)]
    with hidden(_needless(inputs, model, scheduler, h5ad)), progress_bars() as progress:
        _check_out(out, overwrite, inputs, report=not no_report, h5ad=h5ad, origins=origins is not None)
        result = iso.fit(**given, intervals=not no_intervals, work_folder=out, progress=progress)
        result.save(out, overwrite=overwrite, report=not no_report, h5ad=h5ad, progress=progress)
    _summarise(result, out, report=not no_report)


def apply(
    folder: SavedFit,
    tumors: Annotated[
        Path, typer.Argument(metavar="NEW_TUMORS", help="Expression of one new tumour or many.")
    ],
    out: Out,
    input_scale: InputScale = "linear",
    gene_map: GeneMap = None,
    purity: Purity = None,
    purity_column: PurityColumn = None,
    estimates: Estimates = None,
    estimates_column: EstimatesColumn = None,
    genes: Genes = None,
    sample_sheet: SampleSheet = None,
    model: ModelAgain = None,
    ignore_checks: IgnoreChecks = False,
    no_intervals: NoIntervals = False,
    scheduler: Scheduler = None,
    no_report: NoReport = False,
    h5ad: H5ad = False,
    overwrite: Overwrite = False,
) -> None:
    """Purify new tumours, even one, against a saved fit."""
    given = Settings.among(locals())
    inputs = [folder, *(value for value in given.values() if isinstance(value, Path))]
    with hidden(_needless(inputs, model, scheduler, h5ad)), progress_bars() as progress:
        _check_out(out, overwrite, inputs, report=not no_report, h5ad=h5ad)
        saved = iso.load(folder, posterior=False)
        result = saved.apply(**given, intervals=not no_intervals, work_folder=out, progress=progress)
        result.save(out, overwrite=overwrite, report=not no_report, h5ad=h5ad, progress=progress)
    _summarise(result, out, report=not no_report)


def demo(
    out: Out = Path("demo"),
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Purify a simulated cohort, offline, and compare with its true purities."""
    _check_out(out, overwrite, [], report=True, h5ad=False)

    cohort = iso.simulate(seed=seed, infiltrate=True)
    with progress_bars() as progress:
        truth = cohort.purity.rename("true share of RNA")
        result = iso.fit(cohort.tumors, cohort.normals, estimates=truth, seed=seed, progress=progress)
        result.save(out, overwrite=overwrite, report=True, h5ad=False, progress=progress)
    table = cohort.purity.to_frame("true").assign(estimated=result.purity).sort_values("true")
    show_table(table.iloc[::4])
    error = (table["estimated"] - table["true"]).abs().mean()
    say(f"Over all {len(table)} tumours: mean absolute error {error:.3f}, r = {table.corr().iloc[0, 1]:.3f}.")
    _summarise(result, out, report=True)


def _check_out(
    out: Path, overwrite: bool, inputs: list[Path], *, report: bool, h5ad: bool, origins: bool = False
) -> None:
    from isopure_pm.storage.result_folder import FILES, PAGE_FILES
    from isopure_pm.storage.staging import check_destination

    optional = dict.fromkeys(PAGE_FILES, report) | {"purified.h5ad": h5ad, "origins.tsv": origins}
    names = [*FILES, *(name for name, wanted in optional.items() if wanted)]
    check_destination(out, overwrite=overwrite, names=names, inputs=inputs)


def _needless(inputs: list[Path], model: object, scheduler: str | None, h5ad: bool) -> list[str]:
    """What xarray and PyMC would import only because it is installed. A model file may want anything."""
    # Once imported, xarray has already looked for Dask, and counts on it.
    if scheduler or str(model).lower().endswith(".py") or "xarray" in sys.modules:
        return []
    uses_anndata = h5ad or any(".h5ad" in str(path).lower() for path in inputs)
    return ["dask", "distributed", "IPython", *["zarr"] * (not uses_anndata)]


def _summarise(result: "Fit", out: Path, *, report: bool) -> None:
    from isopure_pm.data.names import listing

    show_checks(result.record.checks)
    _say_range("Purity", result.purity, "It is a share of RNA, and what the cancer profiles rest on.")
    if hasattr(result, "cell_purity"):
        use = "It is the share of cells that DNA would show: use it for a purity cut-off or a variant caller."
        _say_range("Cell purity", result.cell_purity, use)
    table = result.passing().purity_table
    if "cancer_seen" in table and (unseen := list(table.index[~table["cancer_seen"]])):
        say(f"Cancer was not seen in {listing(unseen)}: there may be none.", "yellow")
    if "other_tissue" in table and (organs := table["other_tissue"][table["other_tissue"] != ""]).size:
        found = (f"{organ} in {number:,}" for organ, number in organs.value_counts().items())
        say(f"Other tissue was found: {', '.join(found)}.")
    if withheld := len(result.withheld):
        say(f"No number for {withheld:,} of the samples; purity.tsv has the reasons.", "yellow")
    say(f"Results are in {out}" + (f"; open {out / 'report.html'}" if report else ""))


def _say_range(title: str, values: "pd.Series", use: str) -> None:
    values = values.dropna()
    if len(values) == 1:
        say(f"{title} of {values.index[0]}: {values.iloc[0]:.2f}. {use}")
    else:
        say(
            f"{title} of {len(values):,} tumours: {values.min():.2f} to {values.max():.2f}, "
            f"median {values.median():.2f}. {use}"
        )
