"""The `report` command."""

import isopure_pm as iso
from isopure_pm.cli.options import Estimates, EstimatesColumn, SavedFit
from isopure_pm.cli.terminal import progress_bars, say


def report(folder: SavedFit, estimates: Estimates = None, estimates_column: EstimatesColumn = None) -> None:
    """Write a saved fit's report.html and explore.html again. Estimates given here are kept with the fit."""
    from isopure_pm.report.purity.page import PAGES
    from isopure_pm.storage.fit_file import write_fit
    from isopure_pm.storage.result_folder import fit_folder
    from isopure_pm.storage.staging import check_destination, staged_folder

    folder = fit_folder(folder)
    check_destination(folder, update=True, names=[*PAGES, *(["fit.nc"] if estimates else [])])

    # The fit is read while the folder is locked, so that no other run can replace it meanwhile.
    with progress_bars() as progress, staged_folder(folder, update=True) as stage:
        progress("Reading", 0, None)
        fit = iso.load(folder / "fit.nc")
        if estimates is not None or estimates_column is not None:
            fit = fit.with_estimates(estimates, column=estimates_column)
            write_fit(fit, stage / "fit.nc")
        progress("Drawing the report", 0, None)
        for name, page in PAGES.items():
            (stage / name).write_text(page(fit), encoding="utf-8")
    say(f"Open {folder / 'report.html'}")
