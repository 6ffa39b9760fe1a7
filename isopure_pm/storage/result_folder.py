"""A result folder: the tables, fit.nc and run.json."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pyarrow as pa

from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.state import FitState
from isopure_pm.runtime import spill
from isopure_pm.runtime.threads import one_blas_thread, thread_count
from isopure_pm.storage.fit_file import read_fit, read_posterior, write_fit, write_posterior
from isopure_pm.storage.gene_tables import write_gene_tables
from isopure_pm.storage.manifest import our_files
from isopure_pm.storage.netcdf import write_h5ad
from isopure_pm.storage.staging import recover, staged_folder
from isopure_pm.storage.swap import flush_files
from isopure_pm.storage.tables import append_rows, write_json, write_table

OUTLIERS = "outliers.tsv"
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
    OUTLIERS,
    "unmatched_genes.tsv",
    "fit.nc",
    "run.json",
)
"""What every result holds, but for the SDs and the cell types where its model has none."""
PAGE_FILES = ("report.html", "explore.html")

Pages = Mapping[str, Callable[[FitState], str | Iterator[str]]]
"""By the name of its file, what gives a page's text: whole, or in pieces made as they are written."""


def save(
    fit: FitState,
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    h5ad: bool = False,
    pages: Pages | None = None,
    progress: Progress = silent,
) -> None:
    """Write a result, all or nothing."""
    with (
        one_blas_thread(),
        staged_folder(Path(folder), overwrite=overwrite) as stage,
        ThreadPoolExecutor(thread_count()) as pool,
    ):
        if fit.sampled is None:
            fit.own_uncertainty(progress)
        started = time.perf_counter()
        # The report is drawn while the tables are written, unless memory is too dear for both at once.
        pages, at_once = pages or {}, not spill.is_large(fit.data.tumors.size)
        drawing = {name: pool.submit(page, fit) for name, page in pages.items() if at_once}
        write_gene_tables(fit, stage, pool, progress)
        progress("Writing", 0, None)
        write_outliers(fit, stage)
        _write_small_tables(fit, stage)
        if h5ad:
            write_h5ad(fit.to_anndata(), stage / "purified.h5ad")
        write_fit(fit, stage / "fit.nc")
        if fit.sampled is not None:
            write_posterior(fit.sampled, stage / "posterior.nc")
        flush_files(stage)
        seconds = fit.record.seconds | {"write": time.perf_counter() - started}
        for name, page in pages.items():
            progress("Drawing the report", 0, None)
            write_page(drawing[name].result() if at_once else page(fit), stage / name)
        sampling = {} if fit.uncertainty is None else {"sampling": fit.uncertainty.facts}
        tumors, genes = fit.data.tumors.shape
        sizes = {"tumors": tumors, "normals": len(fit.data.panel), "genes": genes}
        run = asdict(fit.record) | {"seconds": seconds, "sizes": sizes} | sampling
        write_json(run, stage / "run.json", checksum=True)


def write_outliers(fit: FitState, folder: Path, patient: str | None = None) -> None:
    """Of this tumour, or of all."""
    row = None if patient is None else fit.row_of(patient)
    with pa.output_stream(str(folder / OUTLIERS)) as file:
        for number, table in enumerate(fit.comparison.tables(row)):
            append_rows(table, file, index=False, header=number == 0)


def write_page(text: str | Iterator[str], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines([text] if isinstance(text, str) else text)


def _write_small_tables(fit: FitState, folder: Path) -> None:
    write_table(fit.purity_table, folder / "purity.tsv")
    write_table(fit.composition, folder / "composition.tsv")
    unmatched = fit.unmatched_genes
    write_table(unmatched, folder / "unmatched_genes.tsv", index=unmatched.index.name is not None)
    if len(fit.gene_ids):
        write_table(fit.gene_ids, folder / "gene_ids.tsv")
    if fit.data.origin_panel is not None and "omega" in fit.step1:
        write_table(fit.omega, folder / "origins.tsv")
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
