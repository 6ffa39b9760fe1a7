"""A result's genes × samples tables, written a block of genes at a time so that none is ever held whole."""

from concurrent.futures import Executor, wait
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from isopure_pm.arrays import Floats
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.progress import Progress
from isopure_pm.purify.gene_tables import Attribution
from isopure_pm.purify.state import FitState, with_blanks
from isopure_pm.runtime import spill
from isopure_pm.storage.tables import append_rows, write_table

COLUMNAR = "cancer_profiles.parquet"
DECIMALS_WHEN_LARGE = 4


def write_gene_tables(fit: FitState, folder: Path, pool: Executor, progress: Progress) -> None:
    """The tables of these names that `FitState` has, and genes.tsv; for a large result, also Parquet."""
    data, whole, large = fit.data, fit.attribution, spill.is_large(fit.data.tumors.size)
    totals = data.tumors.sum(axis=1, keepdims=True)
    names = ["cancer_profiles", "normal_profiles", "from_cancer", *["cancer_profiles_sd"] * whole.conserves]

    def values_of(name: str, part: Attribution) -> Floats:
        if name in ("cancer_profiles", "normal_profiles"):
            return totals * (part.step2["c"].values if name == "cancer_profiles" else part.host_profiles())
        values = (
            part.from_cancer() if name == "from_cancer" else part.step2["profile_sd"].values.astype(float)
        )
        return values.round(DECIMALS_WHEN_LARGE, out=values) if large else values

    def append(name: str, part: Attribution, header: bool) -> None:
        labels = part.data.genes.rename("gene"), data.samples
        table = pd.DataFrame(values_of(name, part).T, *labels, copy=False)
        append_rows(with_blanks(table, fit.record.submitted, axis=1), files[name], header=header)

    summaries = []
    with ExitStack() as stack:
        files = {name: stack.enter_context(pa.output_stream(str(folder / f"{name}.tsv"))) for name in names}
        # Each block takes a little from every tumour's row, which is slow on disk unless blocks are wide.
        for genes in spill.blocks(len(data.genes), len(totals), (1 + 2 * large) * spill.BLOCK_CELLS):
            progress("Writing the tables", genes.start, len(data.genes))
            part = whole.within(genes)
            writes = [pool.submit(append, name, part, genes.start == 0) for name in names]
            summary = pool.submit(part.gene_table)
            stack.callback(wait, writes)  # after an error too, no file is closed under its writer
            summaries.append(summary.result())
            for write in writes:
                write.result()
    progress("Writing the tables", len(data.genes), len(data.genes))
    # A block by itself may not show which kind of ID it has.
    table = pd.concat(summaries).assign(symbol=np.asarray(symbols(data.genes)))
    write_table(table, folder / "genes.tsv")
    vars(fit)["_gene_table"] = table  # so that the pages need not go through every value for it again
    if large:
        _write_parquet(fit, totals, folder / COLUMNAR)


def _write_parquet(fit: FitState, totals: Floats, path: Path) -> None:
    """A column a sample, in single precision, so that one tumour can be read without the others."""
    import pyarrow.parquet as pq

    profiles, genes = fit.step2["c"].values, fit.data.genes
    with spill.spilling(path):
        scaled = spill.on_disk(profiles.shape, np.float32)
    for rows in spill.blocks(*profiles.shape):
        scaled[rows] = profiles[rows] * totals[rows]
    columns = dict(zip(fit.data.samples, map(pa.array, scaled), strict=True))
    blank, samples = pa.nulls(len(genes), pa.float32()), fit.record.submitted or list(columns)
    table = pa.table(
        [pa.array(list(genes)), *(columns.get(name, blank) for name in samples)], ["gene", *samples]
    )
    pq.write_table(table, path, row_group_size=len(genes), use_dictionary=False, compression="none")
