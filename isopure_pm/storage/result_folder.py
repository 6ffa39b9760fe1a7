"""A result folder: the tables, fit.nc and run.json."""

import os
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.state import FitState
from isopure_pm.storage.fit_file import read_fit, read_posterior, write_fit, write_posterior
from isopure_pm.storage.gene_tables import write_gene_tables
from isopure_pm.storage.manifest import our_files
from isopure_pm.storage.netcdf import write_h5ad
from isopure_pm.storage.staging import recover, staged_folder
from isopure_pm.storage.tables import write_json, write_table

FILES = (
    "purity.tsv",
    "composition.tsv",
    "cell_types.tsv",
    "cell_type_intervals.tsv",
    "cancer_profiles.tsv",
    "normal_profiles.tsv",
    "from_cancer.tsv",
    "cancer_profiles_sd.tsv",
    "genes.tsv",
    "unmatched_genes.tsv",
    "fit.nc",
    "run.json",
)
"""What every result holds, but for the SDs and the cell types where its model has none."""


def save(
    fit: FitState,
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    h5ad: bool = False,
    page: Callable[[], str] | None = None,
    progress: Progress = silent,
) -> None:
    """Write a result, all or nothing. `page` gives the text of report.html, if there is to be one."""
    with staged_folder(Path(folder), overwrite=overwrite) as stage:
        if fit.sampled is None:
            fit.own_uncertainty(progress)
        started = time.perf_counter()
        write_table(fit.purity_table, stage / "purity.tsv")
        write_table(fit.composition, stage / "composition.tsv")
        _write_cell_types(fit, stage)
        write_gene_tables(fit, stage, progress)
        progress("Writing", 0, None)
        write_table(
            fit.unmatched_genes,
            stage / "unmatched_genes.tsv",
            index=fit.unmatched_genes.index.name is not None,
        )
        if len(fit.gene_ids):
            write_table(fit.gene_ids, stage / "gene_ids.tsv")
        if fit.data.origin_panel is not None and "omega" in fit.step1:
            write_table(fit.omega, stage / "origins.tsv")
        if h5ad:
            write_h5ad(fit.to_anndata(), stage / "purified.h5ad")
        write_fit(fit, stage / "fit.nc")
        if fit.sampled is not None:
            write_posterior(fit.sampled, stage / "posterior.nc")
        sampling = {} if fit.uncertainty is None else {"sampling": fit.uncertainty.facts}
        seconds = fit.record.seconds | {"write": time.perf_counter() - started}
        if page:
            progress("Drawing the report", 0, None)
            (stage / "report.html").write_text(page(), encoding="utf-8")
        tumors, genes = fit.data.tumors.shape
        sizes = {"tumors": tumors, "normals": len(fit.data.panel), "genes": genes}
        run = asdict(fit.record) | {"seconds": seconds, "sizes": sizes} | sampling
        write_json(run, stage / "run.json", checksum=True)


def _write_cell_types(fit: FitState, folder: Path) -> None:
    shares, ends = fit.cell_types, fit.cell_type_intervals
    if shares is None or ends is None:
        return
    write_table(shares, folder / "cell_types.tsv")
    rows = pd.MultiIndex.from_product([shares.index, shares.columns], names=["sample", "cell_type"])
    tables = {"share": shares, "lower": ends["lower"], "upper": ends["upper"]}
    long = pd.DataFrame({name: table.to_numpy().ravel() for name, table in tables.items()}, rows)
    write_table(long, folder / "cell_type_intervals.tsv")


def fit_folder(folder: str | os.PathLike[str]) -> Path:
    """A saved fit's folder, given it or its fit.nc, with any interrupted write completed."""
    path = Path(folder)
    if path.name == "fit.nc" and path.is_file():
        path = path.parent
    recover(path)
    if not (path / "fit.nc").is_file():
        raise InputError(f"{folder} holds no fit.nc. Give the folder that `isopure-pm fit --out` wrote.")
    return path


def load(folder: str | os.PathLike[str], *, posterior: bool = True) -> FitState:
    """Open a saved fit, given its folder or its fit.nc; with `posterior`, also the draws beside it."""
    path = Path(folder)
    if not path.is_file():
        path = fit_folder(folder) / "fit.nc"
    fit, draws = read_fit(path), path.with_name("posterior.nc")
    if not (posterior and "posterior.nc" in our_files(path.parent) and draws.is_file()):
        return fit
    uncertainty = read_posterior(draws)
    if uncertainty.fit_checksum != fit.checksum:
        raise InputError(f"{draws} was drawn for another fit. Delete it, or run `isopure-pm sample` again.")
    return fit.with_uncertainty(uncertainty)
