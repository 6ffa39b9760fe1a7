"""Spread a table with a row for each gene and sample into genes × samples."""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isopure_pm.arrays import Ints
from isopure_pm.data.expression.columns import measure_rank
from isopure_pm.data.genes.keys import is_summary_row
from isopure_pm.data.limits import READ_COPIES, check_shape
from isopure_pm.data.names import listing, tidy
from isopure_pm.data.tables.cells import Cells
from isopure_pm.data.tables.header import names_annotation, names_genes, names_ids, names_samples
from isopure_pm.errors import InputError

_FEWEST_GENES = 10
_MOST_KEYS = 12


def widened(cells: Cells, text: set[int]) -> Cells | None:
    """The wide form of a long table, whose `text` columns are words; None for a table that is not long."""
    header = cells.header or []
    keys = [j for j, name in enumerate(header) if j in text or names_ids(name) or (j < 2 and len(header) < 5)]
    if len(keys) < 2:
        return None
    keys.sort(key=lambda j: not names_ids(header[j]))
    coded = {j: _codes(cells.columns[j]) for j in keys[:_MOST_KEYS]}
    if (axes := _axes(header, coded, cells.n_rows)) is None:
        return None
    gene, sample = axes
    (rows, genes), (columns, samples) = coded[gene], coded[sample]
    if totals := [code for code, name in enumerate(genes) if is_summary_row(name) or not name]:
        return widened(cells.with_rows(np.flatnonzero(~np.isin(rows, totals)).tolist()), text)
    measured = [j for j in range(len(header)) if j not in text and j not in axes]
    measured = [j for j in measured if all(_varies(cells.columns[j], axis) for axis in (rows, columns))]
    if not (value := _value_column(cells, measured, names_samples(header[sample]))):
        return None
    ids = [j for j in coded if j != gene and names_genes(header[j]) and not _varies(cells.columns[j], rows)]
    return _spread(cells, [gene, *ids], value[0], rows, columns, samples)


def _axes(header: list[str], coded: dict[int, tuple[Ints, list[str]]], size: int) -> tuple[int, int] | None:
    """The columns of genes and of samples: the pair that tells the most rows apart."""
    repeating = [j for j, (_, names) in coded.items() if len(names) <= 0.7 * size]
    if any(names_genes(header[j]) for j in coded.keys() - repeating):
        return None  # in a wide table, the IDs hardly repeat
    filled = {}
    for pair in combinations((j for j in repeating if len(coded[j][1]) > 1), 2):
        gene, sample = sorted(
            pair, key=lambda j: (names_samples(header[j]), not names_genes(header[j]), -len(coded[j][1]))
        )
        (rows, genes), (columns, samples) = coded[gene], coded[sample]
        pairs = len(pd.unique(columns * len(genes) + rows))
        crossed = pairs >= max(0.9 * size, 0.5 * len(genes) * len(samples))
        named = names_samples(header[sample])
        if (named and names_genes(header[gene])) or (crossed and (named or len(genes) >= _FEWEST_GENES)):
            filled[gene, sample] = pairs
    return max(filled, key=filled.__getitem__, default=None)


def _codes(column: pa.Array) -> tuple[Ints, list[str]]:
    encoded = pc.dictionary_encode(column)
    names: dict[str, int] = {}
    merged = [names.setdefault(tidy(name), len(names)) for name in encoded.dictionary.to_pylist()]
    return np.array(merged, np.int64)[encoded.indices.to_numpy()], list(names)


def _varies(column: pa.Array, groups: Ints) -> bool:
    """Whether a column differs within some group."""
    codes = pc.dictionary_encode(column).indices.to_numpy()
    return bool((codes != codes[np.unique(groups, return_index=True)[1]][groups]).any())


def _value_column(cells: Cells, measured: list[int], is_long: bool) -> list[int]:
    header = cells.header or []
    units = sorted((rank, j) for j in measured if (rank := measure_rank(header[j])) is not None)
    measured = [j for j in measured if header[j] not in ("", "X") and not names_annotation(header[j])]
    if units or len(measured) <= 1:
        return [units[0][1]] if units else measured
    if is_long:
        raise InputError(
            f"{cells.name} has a row for each gene and sample, and several columns of values: "
            f"{listing(header[j] for j in measured)}. Call the one to use 'value'."
        )
    return []


def _spread(cells: Cells, ids: list[int], value: int, rows: Ints, columns: Ints, samples: list[str]) -> Cells:
    header = cells.header or []
    # A gene that every sample lists twice gets two rows, as it would have in a wide table.
    places = columns * (rows.max() + 1) + rows
    order = np.argsort(places, kind="stable")
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order)) - np.searchsorted(places[order], places[order])
    if (turn > 0).mean() > 0.3:
        raise InputError(
            f"{cells.name}: most genes have several rows in one sample, such as {samples[0]!r}. Add a column "
            "'sample' that gives each profile its own name."
        )
    _, first, rows = np.unique(turn * (rows.max() + 1) + rows, return_index=True, return_inverse=True)
    check_shape(len(first), len(samples), name=cells.name, copies=READ_COPIES)
    source = np.full((len(samples), len(first)), -1)
    source[columns, rows] = np.arange(len(rows))
    if (uneven := (source < 0).any(axis=0) & (turn[first] > 0)).any():
        row = int(first[uneven.argmax()])
        raise InputError(
            f"{cells.name}: gene {cells.text(ids[0], slice(row, row + 1))[0]!r} has more rows in sample "
            f"{samples[columns[row]]!r} than in others. Keep one row for each gene and sample."
        )
    values = cells.columns[value]
    gap = np.nan if pa.types.is_floating(values.type) else ""
    spread = [values.take(pa.array(own, mask=own < 0)).fill_null(gap) for own in source]
    genes = [pa.array(cells.with_rows(first.tolist()).text(j), pa.large_string()) for j in ids]
    wide = Cells(
        cells.name, ["gene", *(header[j] for j in ids[1:]), *samples], genes + spread, notes=cells.notes
    )
    return wide.with_note(f"it has a row for each gene and sample; used the column {header[value]!r}.")
