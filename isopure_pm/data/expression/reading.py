"""One expression matrix, from any source to checked linear values."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from isopure_pm.arrays import Floats
from isopure_pm.data.expression.columns import annotation_columns, rescaled_copies
from isopure_pm.data.expression.gene_ids import keyed_like, read_gene_map, under_genes
from isopure_pm.data.expression.matrix import Matrix, by_samples, take
from isopure_pm.data.expression.opening import open_matrix
from isopure_pm.data.expression.orientation import orient
from isopure_pm.data.expression.scale import to_linear
from isopure_pm.data.genes.keys import (
    gene_keys,
    has_no_id,
    is_summary_row,
    restore_dates,
    spelling,
    symbols_behind_date,
)
from isopure_pm.data.limits import check_size
from isopure_pm.data.names import count, listing, short_names
from isopure_pm.data.sources.nanostring import is_control_probe
from isopure_pm.data.tables.header import names_annotation, names_ids
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError

log = logging.getLogger(__name__)

_UNITS = ("unit", "units", "composite element ref")


@dataclass(frozen=True)
class CheckedMatrix:
    """A checked matrix, with what was done to it."""

    name: str
    frame: pd.DataFrame
    keys: pd.Index  # of the frame's genes
    notes: list[str]
    checksum: str


def read_expression(
    source: Any,
    *,
    input_scale: str = "linear",
    samples: Iterable[object] | None = None,
    gene_map: Any = None,
    genes: Iterable[object] = (),
) -> pd.DataFrame:
    """Read one table of expression, logging what was changed.

    Args:
        source: A file, a folder with one file a sample, a DataFrame, an array or an AnnData.
        input_scale: How the values are stored: `linear`, `log2`, `log2p1` for log2(x + 1), `ln`, `log1p`,
            `log10`, `log10p1` or `sqrt`.
        samples: Names that the table should have, which help to recognise a transposed one.
        gene_map: A table that gives the gene of each ID, such as a GEO platform's annotation; or "none",
            to keep probes and transcripts as rows of their own.
        genes: IDs that the table should have. If one of its columns holds them, that names the rows.

    Returns:
        Genes × samples, as checked float64 values on the linear scale.

    Raises:
        InputError: The table cannot be used, or is not on that scale.

    Examples:
        >>> table = pd.DataFrame({"gene": ["TP53", "EGFR"], "Length": [2512, 5616], "T1": [1204, 310]})
        >>> read_expression(table).to_dict()
        {'T1': {'TP53': 1204.0, 'EGFR': 310.0}}
    """
    matrix = orient(open_matrix(source, "The expression table"), samples=samples)
    mapping, wanted = read_gene_map(gene_map), set(gene_keys(genes))
    matrix = keyed_like(under_genes(matrix, mapping, wanted), wanted)
    if mapping is not None:
        mapping.require_used(matrix)
    expression = check_matrix(matrix, input_scale)
    for note in expression.notes:
        log.info("%s", note)
    return expression.frame


def check_matrix(matrix: Matrix, input_scale: str, *, known_genes: Collection[str] = ()) -> CheckedMatrix:
    """Keep an upright matrix's genes and samples, check the values, and combine the rows of a gene."""
    notes = list(matrix.notes)
    columns, samples = _samples(matrix, notes)
    rows = _gene_rows(matrix, columns, notes)
    rows = _without_gaps(matrix, rows, columns, notes)
    input_scale = matrix.scale or input_scale
    check_size(len(rows), len(columns), name=matrix.name, copies=0)
    values = take(matrix.values, rows, columns)
    _check_cells(matrix, values, rows, columns, input_scale)
    if matrix.has_gaps and input_scale == "linear" and -1 < values.min() < 0 and values.max() > 1000:
        # TCGA's pan-cancer values were corrected as log2(x + 1), which leaves x just below 0 at worst.
        notes.append(f"{matrix.name}: {count((values < 0).sum(), 'value')} between -1 and 0 were read as 0.")
        np.maximum(values, 0, out=values)
    genes = _without_dates(matrix.name, [spelling(matrix.rows[i]) for i in rows], known_genes, notes)
    frame = pd.DataFrame(values, pd.Index(genes, name="gene"), pd.Index(samples, name="sample"), copy=False)
    frame = to_linear(frame, input_scale, matrix.name, notes)
    check_not_empty(frame, matrix.name)

    keys = gene_keys(genes)
    if (repeats := keys.duplicated()).any():
        uses = keys.value_counts()
        # Transcripts and probes have IDs of their own.
        distinct = any(len(set(ids)) == len(ids) for ids in matrix.other_ids.values())
        if len(samples) == 1 and len(uses) >= 3 and uses.min() == uses.max() and not distinct:
            raise InputError(
                f"{matrix.name} lists every gene {uses.max()} times beside one column of values, so it "
                "seems to hold several samples. Give it the columns 'gene' and 'sample'."
            )
        repeated = frame.index[~repeats & keys.duplicated(keep=False)]
        how, done = ("max", "took the highest of") if matrix.are_probes else ("sum", "summed")
        rows_of = (
            f"probes of {count(len(repeated), 'gene')}"
            if matrix.are_probes
            else f"rows of {count(len(repeated), 'repeated ID')}"
        )
        notes.append(f"{matrix.name}: {done} the {rows_of}: {listing(repeated)}.")
        combined = by_samples(
            frame.to_numpy(),
            lambda some: pd.DataFrame(some).groupby(keys.to_numpy(), sort=False).agg(how).values,
        )
        frame = pd.DataFrame(combined, frame.index[~repeats], frame.columns, copy=False)
    pa.default_memory_pool().release_unused()
    return CheckedMatrix(matrix.name, frame, keys[~repeats], notes, matrix.checksum or "")


def check_not_empty(frame: pd.DataFrame, name: str, genes: str = "gene") -> None:
    """Raise if a sample is all zeros."""
    if (empty := ~frame.to_numpy().any(axis=0)).any():
        raise InputError(
            f"{name}: every {genes} is 0 in the empty sample {listing(frame.columns[empty])}. Remove it."
        )


def _samples(matrix: Matrix, notes: list[str]) -> tuple[list[int], list[str]]:
    """The positions and names of the columns that are samples."""
    annotation = {j for j, name in enumerate(matrix.columns) if names_annotation(name)}
    columns = [j for j in range(len(matrix.columns)) if j not in annotation]
    shortened: dict[int, str] = {}
    if columns and not (matrix.only_samples or matrix.columns_numbered):
        copies, shortened = rescaled_copies(matrix.values, matrix.columns, columns)
        if copies:
            again = listing(matrix.columns[j] for j in copies)
            notes.append(f"{matrix.name}: left out {again}, which are samples again on another scale.")
        columns = sorted({*columns} - {*copies})
        annotation.update(annotation_columns(matrix.values, matrix.columns, columns))
        columns = [j for j in columns if j not in annotation]
    if not columns:
        raise InputError(
            f"{matrix.name} has no samples: {listing(matrix.columns)} are headings of annotation. "
            "If one is a sample, rename it."
        )
    if annotation:
        headings = listing((matrix.columns[j] for j in sorted(annotation)), 10)
        notes.append(f"{matrix.name}: annotation columns are not samples: {headings}.")
    names = [shortened.get(j, matrix.columns[j]) for j in columns]
    if "" in names:
        at = names.index("")
        place = f"after {names[at - 1]!r}" if at else "that comes first"
        raise InputError(
            f"{matrix.name}: the sample {place} has no name. Name or remove it, and check that the other "
            "names stand above their own values."
        )
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise InputError(
            f"{matrix.name}: the sample name {listing(repeated)} is repeated. "
            "Give each sample its own name, or sum technical replicates."
        )
    return columns, short_names(names)


def _gene_rows(matrix: Matrix, columns: list[int], notes: list[str]) -> list[int]:
    """The positions of the rows that are genes."""
    ids = matrix.rows
    nameless = {i for i, gene in enumerate(ids) if has_no_id(gene)}
    other = {i for i, gene in enumerate(ids) if is_summary_row(gene) or is_control_probe(gene)}
    rows = sorted({*range(len(ids))} - nameless - other - matrix.unused)

    def has_no_numbers(i: int) -> bool:
        return bool(np.isnan(matrix.values[i, columns]).all())

    # A second header (`gene_id, raw_count, raw_count`) or a row of units, and sentences below the table.
    if rows and has_no_numbers(rows[0]) and (names_ids(ids[rows[0]]) or ids[rows[0]].lower() in _UNITS):
        other.add(rows.pop(0))
    while rows and " " in ids[rows[-1]] and has_no_numbers(rows[-1]):
        other.add(rows.pop())
    if len(rows) > 20 and _is_total(matrix.values, rows, columns):
        other.add(rows.pop())
    if not rows:
        raise InputError(f"{matrix.name} has no row with a gene ID. Put the IDs in the first column.")
    if nameless:
        notes.append(f"{matrix.name}: dropped {count(len(nameless), 'row')} with no gene ID.")
    if other:
        notes.append(
            f"{matrix.name}: dropped rows that are not genes: {listing(ids[i] for i in sorted(other))}."
        )
    return rows


def _without_gaps(matrix: Matrix, rows: list[int], columns: list[int], notes: list[str]) -> list[int]:
    """Leave out genes with no value at all, and those that a portal did not measure in some samples."""
    if not np.isnan(matrix.values.min()):
        return rows
    gaps = np.isnan(matrix.values)[np.ix_(rows, columns)]
    lacking = gaps.any(axis=1) if matrix.has_gaps else gaps.all(axis=1) & (len(columns) > 1)
    if not lacking.any() or 2 * lacking.sum() > len(rows):
        return rows
    cell = matrix.cell
    dropped = {
        rows[i]
        for i in np.flatnonzero(lacking)
        if cell is None or is_missing(cell(rows[i], columns[int(gaps[i].argmax())])[1])
    }
    if dropped:
        genes = listing(matrix.rows[i] for i in sorted(dropped))
        notes.append(f"{matrix.name}: left out {count(len(dropped), 'gene')} with missing values: {genes}.")
    return [i for i in rows if i not in dropped]


def _is_total(values: Floats, rows: list[int], columns: list[int]) -> bool:
    some = values[np.ix_(rows, columns[:5])]
    return bool(
        np.isfinite(some).all() and some[-1].all() and np.allclose(some[:-1].sum(axis=0), some[-1], 1e-4)
    )


def _check_cells(matrix: Matrix, values: Floats, rows: list[int], columns: list[int], scale: str) -> None:
    # log2(0) is -inf, which the check of the scale accepts or explains.
    if values.max() < np.inf:
        return
    bad = np.isnan(values) | np.isposinf(values)
    blank = np.asarray(bad.all(axis=0))
    if blank.any() and len(rows) > 1:
        row, column = 0, int(blank.argmax())
    else:
        row, column = divmod(int(bad.argmax()), bad.shape[1])
    gene, sample = matrix.rows[rows[row]], matrix.columns[columns[column]]
    line, text = matrix.cell(rows[row], columns[column]) if matrix.cell else (None, "")
    if np.isinf(values[row, column]):
        cause, remedy = "is infinite", "Correct it, or remove the gene."
    elif not is_missing(text):
        cause, remedy = f"is {listing([text])}, which is not a number", "Correct it, or remove the gene."
    elif blank[column]:
        raise InputError(f"{matrix.name}: every value of sample {sample!r} is missing. Remove the column.")
    else:
        cause = f"is missing ({text!r})" if text else "is missing"
        zero = "-inf" if scale in ("log2", "ln", "log10") else "0"
        remedy = f"Remove the gene, impute the value, or write {zero} if nothing was detected."
    others = f" {count(bad.sum(), 'cell')} in all cannot be used." if bad.sum() > 1 else ""
    place = f"{matrix.name}, line {line}" if line else matrix.name
    raise InputError(f"{place}: the value of gene {gene!r} in sample {sample!r} {cause}. {remedy}{others}")


def _without_dates(name: str, genes: list[str], known: Collection[str], notes: list[str]) -> list[str]:
    """Give back the symbols that a spreadsheet turned into dates, where the other table settles them."""
    if restored := restore_dates(genes, known):
        changes = listing(f"{date} as {symbol}" for date, symbol in restored.items())
        notes.append(f"{name}: a spreadsheet turned gene symbols into dates; read {changes}.")
        genes = [restored.get(gene, gene) for gene in genes]
    if dates := [gene for gene in genes if symbols_behind_date(gene)]:
        notes.append(
            f"{name}: {listing(dates)} look like gene symbols that a spreadsheet turned into dates, and were "
            "left as they are. Export the table again with that column as text."
        )
    return genes
