"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

import isopure_pm as iso
from isopure_pm.cli.options import Estimates, EstimatesColumn, Genes, Overwrite, SavedFit
from isopure_pm.cli.terminal import progress_bars, say
from isopure_pm.errors import InputError


def report(
    folder: SavedFit,
    estimates: Estimates = None,
    estimates_column: EstimatesColumn = None,
    patient: Annotated[
        str | None,
        typer.Option(metavar="SAMPLE", help="Write this tumour's own page and outliers, to --out."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder for --patient.")] = None,
    genes: Genes = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a saved fit's pages again, keeping any estimates given here; or write one patient's page."""
    from isopure_pm.storage.result_folder import fit_folder

    if (patient is None) != (out is None) or (genes is not None and patient is None):
        raise InputError("--patient and --out go together, and --genes needs them. The fit stays as it is.")
    if patient is None or out is None:
        out = fit_folder(folder)
        _rewrite_pages(out, estimates, estimates_column)
    else:
        _write_patient(
            fit_folder(folder), patient, out, genes, estimates, estimates_column, overwrite=overwrite
        )
    say(f"Open {out / 'report.html'}")


def _rewrite_pages(folder: Path, estimates: Path | None, column: str | None) -> None:
    from isopure_pm.report.result_pages import PAGES
    from isopure_pm.storage.fit_file import write_fit
    from isopure_pm.storage.result_folder import OUTLIERS, write_outliers, write_page
    from isopure_pm.storage.staging import check_destination, staged_folder

    check_destination(folder, update=True, names=[*PAGES, *(["fit.nc"] if estimates else [])])

    # The fit is read while the folder is locked, so that no other run can replace it meanwhile.
    with progress_bars() as progress, staged_folder(folder, update=True) as stage:
        progress("Reading", 0, None)
        fit = iso.load(folder / "fit.nc")
        if estimates is not None or column is not None:
            fit = fit.with_estimates(estimates, column=column)
            write_fit(fit, stage / "fit.nc")
        # An earlier release wrote none. One that is there may have its owner's notes.
        if not (folder / OUTLIERS).exists():
            write_outliers(fit, stage)
        progress("Drawing the report", 0, None)
        for name, page in PAGES.items():
            write_page(page(fit), stage / name)


def _write_patient(
    folder: Path,
    patient: str,
    out: Path,
    genes: Path | None,
    estimates: Path | None,
    column: str | None,
    *,
    overwrite: bool,
) -> None:
    """A folder that holds nothing of any other tumour."""
    from isopure_pm.storage.result_folder import OUTLIERS, write_outliers, write_page
    from isopure_pm.storage.staging import check_destination, staged_folder

    check_destination(
        out, overwrite=overwrite, names=["report.html", OUTLIERS], inputs=[folder, genes, estimates]
    )
    with progress_bars() as progress:
        progress("Reading", 0, None)
        fit = iso.load(folder)
        fit = fit if genes is None else fit.with_genes(genes)
        fit = fit if estimates is None and column is None else fit.with_estimates(estimates, column=column)
        page = fit.report(patient)
        with staged_folder(out, overwrite=overwrite) as stage:
            write_page(page, stage / "report.html")
            write_outliers(fit, stage, patient)
