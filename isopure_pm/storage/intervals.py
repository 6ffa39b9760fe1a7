"""Add what `sample` found to a saved result, and keep whatever its owner has added."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from isopure_pm.data.names import listing, unguard
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.storage.checksum import read_json
from isopure_pm.storage.fit_file import write_posterior
from isopure_pm.storage.manifest import our_files
from isopure_pm.storage.netcdf import write_h5ad
from isopure_pm.storage.result_folder import PAGE_FILES, Pages, load, write_page
from isopure_pm.storage.staging import staged_folder
from isopure_pm.storage.tables import write_json, write_table

if TYPE_CHECKING:
    import anndata

# What another method of sampling may have left, and this one does not write.
_OURS = ("r_hat", "ess_bulk", "divergences")
_REMEDY = "Keep your version under another name, and run this again: the file will be written afresh."


def files_to_update(folder: Path, *, report: bool) -> list[str]:
    """A report that is there is always refreshed, or it would show other intervals than the table."""
    _read_run(folder)
    ours = our_files(folder)
    optional = dict.fromkeys(PAGE_FILES, report or "report.html" in ours) | {
        "purified.h5ad": "purified.h5ad" in ours
    }
    return ["purity.tsv", "posterior.nc", "run.json", *(name for name, wanted in optional.items() if wanted)]


def add_uncertainty(
    folder: Path,
    uncertainty: Uncertainty,
    pages: Pages,
    *,
    report: bool = True,
    progress: Progress = silent,
) -> None:
    """Update every file that shows intervals, all or nothing."""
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
        write_json(_read_run(folder) | {"sampling": uncertainty.facts}, stage / "run.json", checksum=True)
        if "purified.h5ad" in names:
            obs = table.set_axis(table.index.astype(object))
            write_h5ad(with_new_obs(folder / "purified.h5ad", obs, ours), stage / "purified.h5ad")
        if "report.html" in names:
            progress("Drawing the report", 0, None)
            for name, page in pages.items():
                write_page(page(fit), stage / name)


def _read_run(folder: Path) -> dict[str, Any]:
    try:
        return dict(read_json(folder / "run.json"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{folder / 'run.json'} is missing or damaged. Restore it from a copy, or fit again. After an "
            "edit of your own, remove its `sha256`."
        ) from error


def added_columns(path: Path, samples: pd.Index, ours: Collection[str]) -> pd.DataFrame:
    """The columns of a table of samples that we did not write, as text.

    Raises:
        InputError: the table was changed so that rewriting it would lose something.
    """
    if not path.is_file():
        return pd.DataFrame(index=samples)
    try:
        table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig")
        table = table.set_index(table["sample"].map(unguard)).drop(columns="sample")
    except (ValueError, KeyError, csv.Error) as error:
        raise InputError(f"{path} is no longer a UTF-8 TSV with a column 'sample'. {_REMEDY}") from error
    if not (strays := table.index[~table.index.isin(samples) | table.index.duplicated()]).empty:
        raise InputError(f"{path} has rows that the fit has not: {listing(strays)}. {_REMEDY}")
    theirs = table.loc[:, ~table.columns.isin(ours)]
    return theirs.map(unguard).rename(columns=unguard).reindex(samples)


def with_new_obs(path: Path, obs: pd.DataFrame, ours: Collection[str]) -> "anndata.AnnData":
    """The AnnData at `path`, with these columns of `obs` in the place of our earlier ones."""
    import anndata

    try:
        stored = anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read, so it cannot be updated. {_REMEDY}") from error
    if not stored.obs_names.isin(obs.index).all():
        raise InputError(f"{path} has samples that the fit has not. {_REMEDY}")
    theirs = stored.obs.loc[:, ~stored.obs.columns.isin(ours)]
    rows = obs.index.get_indexer(stored.obs_names)
    stored.obs = pd.concat([obs.iloc[rows].set_axis(theirs.index), theirs], axis=1)
    return stored
