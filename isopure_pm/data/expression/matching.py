"""Match the genes of several tables, and account for those left over."""

from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.data.expression.matrix import Matrix, on_rows
from isopure_pm.data.expression.reading import CheckedMatrix, check_not_empty
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.data.names import count, listing
from isopure_pm.errors import InputError

LEAST_SHARE = 0.25
LEAST_GENES = 50


def check_overlap(table: CheckedMatrix, keys: pd.Index, other: str, ids: pd.Index, *, out_of: int) -> None:
    """Raise unless enough of `out_of` genes are both in the table and among `other`'s `keys`."""
    ours, theirs = table.keys.isin(keys), keys.isin(table.keys)
    if ours.sum() >= max(LEAST_SHARE * out_of, min(LEAST_GENES, max(len(ours), len(theirs)) / 2)):
        return
    own = table.frame.index if ours.all() else table.frame.index[~ours]
    raise InputError(
        f"Too few genes are shared: {ours.sum():,} of the {len(ours):,} in {table.name} and of the "
        f"{len(theirs):,} in {other}. The first has IDs such as {listing(own[:4])}; the second, "
        f"{listing((ids if theirs.all() else ids[~theirs])[:4])}. "
        "Give both the same genes, under one kind of ID."
    )


def keyed_by(table: CheckedMatrix, keys: pd.Index, ids: pd.Index, other: str) -> CheckedMatrix:
    """Give the table's genes the `keys` of those among `ids` that they are, under whatever kind of ID."""
    if table.keys.isin(keys).all() or keys.isin(table.keys).all():
        return table
    at = match_genes(ids, table.frame.index)
    own = table.keys.to_numpy().copy()
    own[at[at >= 0]] = keys[at >= 0]
    if not (moved := np.flatnonzero(own != table.keys)).size:
        return table
    example = f"{table.frame.index[moved[0]]} is {ids[np.flatnonzero(at == moved[0])[0]]}"
    note = f"{table.name}: {count(len(moved), 'gene')} matched under another ID in {other} ({example})."
    return replace(table, keys=pd.Index(own, dtype=object), notes=[*table.notes, note])


def check_same_numbering(first: CheckedMatrix, second: CheckedMatrix, shared: pd.Index) -> None:
    """Row numbers match Entrez IDs by chance. Real matches show: a gene high in one table is in both."""
    if len(shared) < 200 or first.keys.equals(second.keys):
        return
    if not any(
        all(map(str.isdecimal, table.frame.index[table.keys.isin(shared)])) for table in (first, second)
    ):
        return
    means = (pd.Series(on_genes(table, shared).to_numpy().mean(axis=1)) for table in (first, second))
    levels = [each.rank().to_numpy() for each in means]
    if min(map(np.ptp, levels)) > 0 and (agreement := np.corrcoef(levels)[0, 1]) < 0.2:
        raise InputError(
            f"{first.name} and {second.name} share {len(shared):,} numeric IDs, but the levels of these "
            f"genes are unrelated (rank correlation {agreement:.2f}). One table may have row numbers where "
            "the other has Entrez IDs. Give both one kind of ID."
        )


def by_position(matrix: Matrix, genes: list[str], other: str) -> Matrix:
    """Name the rows of a matrix that has no gene IDs after those of another."""
    if len(matrix.rows) != len(genes):
        turn = " Transpose it: genes go in rows." if len(matrix.columns) == len(genes) else ""
        raise InputError(
            f"{matrix.name} has no gene IDs, so its {len(matrix.rows):,} rows must be the {len(genes):,} "
            f"genes of {other}, in order.{turn or ' Give a DataFrame indexed by gene ID.'}"
        )
    note = f"{matrix.name} has no gene IDs, so its rows were matched by position."
    return replace(matrix, rows=genes, notes=[*matrix.notes, note])


def on_genes(table: CheckedMatrix, keys: pd.Index, names: pd.Index | None = None) -> pd.DataFrame:
    """The table's rows for these keys, in their order and under `names`."""
    frame = table.frame if table.keys.equals(keys) else on_rows(table.frame, table.keys.get_indexer(keys))
    check_not_empty(frame, table.name, "shared gene")
    if names is None:
        return frame
    return pd.DataFrame(frame.to_numpy(), names.rename("gene"), frame.columns, copy=False)


def unmatched_genes(tables: dict[str, tuple[pd.Index, pd.Index]]) -> pd.DataFrame:
    """Genes that some table lacks, from each table's keys and IDs: `found_in` and `missing_from`."""
    key_sets = {role: set(keys) for role, (keys, _) in tables.items()}
    rows: dict[str, tuple[str, str, str]] = {}
    for keys, ids in tables.values():
        for key, gene in zip(keys, ids, strict=True):
            missing = [role for role in tables if key not in key_sets[role]]
            if missing and key not in rows:
                rows[key] = (
                    gene,
                    ", ".join(role for role in tables if role not in missing),
                    ", ".join(missing),
                )
    return pd.DataFrame(list(rows.values()), columns=["gene", "found_in", "missing_from"]).set_index("gene")
