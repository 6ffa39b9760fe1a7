"""Add what `sample` found to a saved result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.storage.additions import added_columns, with_new_obs
from isopure_pm.storage.hdf5_output import write_h5ad
from isopure_pm.storage.manifest import our_files
from isopure_pm.storage.posterior_file import write_posterior
from isopure_pm.storage.result_folder import load
from isopure_pm.storage.seal import read_json
from isopure_pm.storage.staging import staged_folder
from isopure_pm.storage.tables import write_json, write_table

# What another method of sampling may have left, and this one does not write.
_OURS = ("r_hat", "ess_bulk", "divergences")


def files_to_update(folder: Path, *, report: bool) -> list[str]:
    """A report that is there is always refreshed, or it would show other intervals than the table."""
    _read_run(folder)
    ours = our_files(folder)
    optional = {"report.html": report or "report.html" in ours, "purified.h5ad": "purified.h5ad" in ours}
    return ["purity.tsv", "posterior.nc", "run.json", *(name for name, wanted in optional.items() if wanted)]


def add_uncertainty(
    folder: Path,
    uncertainty: Uncertainty,
    page: Callable[[FitState], str],
    *,
    report: bool = True,
    progress: Progress = silent,
) -> None:
    """Update every file that shows intervals, all or nothing. `page` gives a fit's report."""
    with staged_folder(folder, update=True) as stage:
        progress("Writing", 0, None)
        # Read again under the lock: another run may have replaced the fit while this one sampled.
        fit = load(folder / "fit.nc", posterior=False)
        if fit.checksum != uncertainty.fit_checksum:
            raise InputError(f"The fit in {folder} was replaced while it was sampled. Run `sample` again.")
        fit, names = fit.with_uncertainty(uncertainty), files_to_update(folder, report=report)
        table = fit.purity_table
        ours = [*table, *_OURS]
        write_table(table.join(added_columns(folder / "purity.tsv", table.index, ours)), stage / "purity.tsv")
        write_posterior(uncertainty, stage / "posterior.nc")
        write_json(_read_run(folder) | {"sampling": uncertainty.facts}, stage / "run.json", seal=True)
        if "purified.h5ad" in names:
            obs = table.set_axis(table.index.astype(object))
            write_h5ad(with_new_obs(folder / "purified.h5ad", obs, ours), stage / "purified.h5ad")
        if "report.html" in names:
            progress("Drawing the report", 0, None)
            (stage / "report.html").write_text(page(fit), encoding="utf-8")


def _read_run(folder: Path) -> dict[str, Any]:
    try:
        return dict(read_json(folder / "run.json"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{folder / 'run.json'} is missing or damaged. Restore it from a copy, or fit again. After an "
            "edit of your own, remove its `sha256`."
        ) from error
