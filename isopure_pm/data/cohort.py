"""Tumours, normals and tissues of origin on one list of genes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.expression.gene_ids import (
    AS_GIVEN,
    GeneMap,
    id_table,
    keyed_like,
    named_as,
    read_gene_map,
    under_genes,
)
from isopure_pm.data.expression.matching import (
    by_position,
    check_overlap,
    check_same_numbering,
    keyed_by,
    on_genes,
    unmatched_genes,
)
from isopure_pm.data.expression.matrix import Matrix, on_samples
from isopure_pm.data.expression.opening import open_matrix
from isopure_pm.data.expression.orientation import looks_transposed, orient, orient_pair
from isopure_pm.data.expression.reading import CheckedMatrix, check_matrix
from isopure_pm.data.expression.scale import ScaleError
from isopure_pm.data.genes.keys import gene_keys
from isopure_pm.data.limits import check_fit_size, copies_to_fit
from isopure_pm.data.names import count, listing
from isopure_pm.data.samples.normals import find_normals, known_normals, normals_by_barcode
from isopure_pm.data.samples.own_normals import tumor_rows
from isopure_pm.data.samples.table import read_sample_table
from isopure_pm.data.sources.opening import own_sample_sheet
from isopure_pm.data.tables.files import file_checksum, locate
from isopure_pm.errors import InputError


@dataclass(frozen=True)
class Cohort:
    """Genes × samples on the linear scale, with the same genes in the tumours' order and spelling.

    Examples:
        >>> both = {"TCGA-05-4244-01A": [1204, 310], "TCGA-05-4244-11A": [870, 95]}
        >>> load_cohort(pd.DataFrame(both, ["TP53", "EGFR"])).notes
        ['The barcodes mark 1 normal and 1 tumour.']
    """

    tumors: pd.DataFrame
    normals: pd.DataFrame
    origins: pd.DataFrame | None = None
    sample_table: pd.DataFrame | None = None  # the sample sheet's rows for the tumours
    notes: list[str] = field(default_factory=list)  # what was done to the input, for the user
    unmatched: pd.DataFrame = field(default_factory=pd.DataFrame)  # genes that some table lacks
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256 of each input
    gene_ids: pd.DataFrame = field(default_factory=pd.DataFrame)  # the gene of each probe or transcript


def load_cohort(
    tumors: Any,
    normals: Any = None,
    *,
    sample_sheet: Any = None,
    normal_column: str | None = None,
    normal_value: str | None = None,
    origins: Any = None,
    input_scale: str = "linear",
    no_normals: bool = False,
    gene_map: Any = None,
) -> Cohort:
    """Read tumours and normals, and put them on the same genes.

    Args:
        tumors: A file, a folder with one file a sample, a DataFrame, an array or an AnnData.
        normals: The same for the normals. Without it, `tumors` holds both, and the normals are marked by
            the sample sheet, by the source's own description of its samples, or by TCGA barcodes.
        sample_sheet: A table with a row for each sample.
        normal_column: The sheet's column that marks the normals, where it is not found by its words.
        normal_value: The normals' value in that column.
        origins: Profiles of the tissues that the cancer may have come from.
        input_scale: How the values are stored, as for `read_expression`.
        no_normals: Read the tumours alone. Samples marked as normal tissue are left out, and the
            cohort's `normals` has no column.
        gene_map: The gene of each ID, as for `read_expression`.

    Returns:
        The aligned tables, with notes on what was changed.

    Raises:
        InputError: A table cannot be used, or the tables do not fit together.

    Examples:
        >>> tumors = pd.DataFrame({"T1": [1204, 310]}, ["TP53", "EGFR"])
        >>> normals = pd.DataFrame({"N1": [95, 870]}, ["ENSG00000146648", "ENSG00000141510"])
        >>> load_cohort(tumors, normals).normals["N1"].to_dict()
        {'TP53': 870.0, 'EGFR': 95.0}
    """
    if no_normals and (normals is not None or origins is not None or normal_column or normal_value):
        raise InputError(
            "--no-normals is for tumours alone: leave it out, or NORMALS, --normal-column and --origins."
        )
    if (normal_column or normal_value) and normals is not None:
        raise InputError("--normal-column and --normal-value split one matrix. Leave them, or NORMALS, out.")
    one_matrix = normals is None and not no_normals
    if normals is None and sample_sheet is None:
        sample_sheet = own_sample_sheet(tumors)
    matrices = _on_one_kind_of_id(
        _open_together(tumors, normals, origins, sample_sheet), read_gene_map(gene_map)
    )
    sample_sheet = matrices["tumors"].sheet if sample_sheet is None else sample_sheet
    gene_ids = id_table(matrices["tumors"])
    tables = _check_together(matrices, input_scale)
    first = tables["tumors"]
    tables = {
        role: keyed_by(table, first.keys, first.frame.index, first.name) for role, table in tables.items()
    }
    notes = [note for table in tables.values() for note in table.notes]
    checksums = {role: table.checksum for role, table in tables.items()}

    shared = first.keys
    for table in list(tables.values())[1:]:
        out_of = min(len(shared), len(table.keys))
        names = first.frame.index[first.keys.isin(shared)]
        check_overlap(table, shared, first.name, names, out_of=out_of)
        shared = shared[shared.isin(table.keys)]
        check_same_numbering(first, table, shared)
    genes = first.frame.index[first.keys.isin(shared)]
    frames = {role: on_genes(table, shared, genes) for role, table in tables.items()}
    unmatched = unmatched_genes({role: (table.keys, table.frame.index) for role, table in tables.items()})
    if len(tables) > 1:
        sizes = ", ".join(f"{len(table.keys):,} in the {role}" for role, table in tables.items())
        left_out = f" ({sizes}); {len(unmatched):,} left out" if len(unmatched) else ""
        notes.append(f"{count(len(shared), 'gene')} matched{left_out}.")

    sheet = None
    if sample_sheet is not None:
        sheet = read_sample_table(sample_sheet, samples=frames["tumors"].columns)
    checksums |= _file_checksums(sample_sheet=sample_sheet, gene_map=gene_map)
    both = frames["tumors"]
    if one_matrix:
        is_normal, note = find_normals(sheet, both.columns, normal_column, normal_value)
        frames |= {"tumors": on_samples(both, ~is_normal), "normals": on_samples(both, is_normal)}
        notes.append(note)
    elif no_normals:
        frames |= {"tumors": _without_normals(both, sheet, notes), "normals": both.iloc[:, :0]}
    else:
        frames["tumors"], frames["normals"] = _by_barcode(both, frames["normals"], notes)
    if sheet is not None:
        sheet = tumor_rows(sheet, frames["tumors"].columns, frames["normals"].columns)
    notes += _compare_samples(
        frames["tumors"], frames["normals"], first.name, tables.get("normals", first).name
    )
    check_fit_size(*frames["tumors"].shape, name=first.name)
    return Cohort(
        frames["tumors"],
        frames["normals"],
        frames.get("origins"),
        sheet,
        notes,
        unmatched,
        checksums,
        gene_ids,
    )


def align_to_reference(
    source: Any,
    genes: Iterable[object],
    *,
    input_scale: str = "linear",
    gene_map: Any = None,
    gene_ids: pd.DataFrame | None = None,
) -> Cohort:
    """Read new tumours and put them on the genes of a saved fit.

    Args:
        source: As for `read_expression`.
        genes: The reference's gene IDs, of any kind.
        input_scale: How the values are stored, as for `read_expression`.
        gene_map: The gene of each ID, as for `read_expression`.
        gene_ids: The fitted cohort's. Tumours with the same probes or transcripts are read as it was.

    Returns:
        The tumours on the reference's genes that they have, with no normals.

    Examples:
        >>> new = pd.DataFrame({"T9": [310, 1204]}, ["EGFR", "TP53"])
        >>> align_to_reference(new, ["7157", "1956"]).tumors["T9"].to_dict()
        {'7157': 1204.0, '1956': 310.0}
    """
    names = pd.Index([str(gene) for gene in genes])
    keys = gene_keys(names)
    known = set(keys)
    mapping = read_gene_map(gene_map)
    matrix = under_genes(orient(open_matrix(source, "The new tumour table"), genes=known), mapping, known)
    if mapping is not None:
        mapping.require_used(matrix)
    if gene_ids is not None:
        matrix = named_as(matrix, gene_ids, "the reference")
    matrix = keyed_like(matrix, known)
    if matrix.rows_numbered:
        matrix = by_position(matrix, list(names), "the reference")
    table = keyed_by(check_matrix(matrix, input_scale, known_genes=known), keys, names, "the reference")
    check_overlap(table, keys, "the reference", names, out_of=len(keys))
    present = keys.isin(table.keys)
    note = f"{present.sum():,} of the reference's {len(keys):,} genes matched"
    if not present.all():
        note += f"; {(~present).sum():,} are missing from {table.name}"
    if extra := len(table.keys) - present.sum():
        note += f"; {extra:,} more are not in the reference"
    tumors = on_genes(table, keys[present], names[present])
    return Cohort(
        tumors,
        normals=tumors.iloc[:, :0],
        sample_table=matrix.sheet,
        notes=[*table.notes, note + "."],
        unmatched=unmatched_genes({"reference": (keys, names), "tumors": (table.keys, table.frame.index)}),
        checksums={"tumors": table.checksum} | _file_checksums(gene_map=gene_map),
        gene_ids=id_table(matrix),
    )


def _file_checksums(**sources: Any) -> dict[str, str]:
    named = {role: each for role, each in sources.items() if isinstance(each, str | os.PathLike)}
    paths = {role: locate(each).path for role, each in named.items() if str(each) != AS_GIVEN}
    return {role: file_checksum(path) for role, path in paths.items() if path.is_file()}


def _open_together(tumors: Any, normals: Any, origins: Any, sheet: Any) -> dict[str, Matrix]:
    """Each matrix upright."""
    first = open_matrix(tumors, "The tumour table", copies=copies_to_fit(), beside=sheet)
    others = {}
    if normals is None:
        first = orient(first, samples=_sheet_ids(sheet, first))
    else:
        first, others["normals"] = orient_pair(first, open_matrix(normals, "The normal table"))
    if origins is not None:
        others["origins"] = orient(
            open_matrix(origins, "The table of origins"), genes=set(gene_keys(first.rows))
        )
    return {"tumors": first, **others}


def _on_one_kind_of_id(matrices: dict[str, Matrix], gene_map: GeneMap | None) -> dict[str, Matrix]:
    """Each matrix under its genes, by the IDs that it shares with the tumours."""
    first, others = under_genes(matrices.pop("tumors"), gene_map), matrices
    for role, other in others.items():
        other = under_genes(other, gene_map, set(gene_keys(first.rows)))
        other = named_as(other, id_table(first), first.name)
        first = named_as(first, id_table(other), other.name)
        if other.columns_numbered:
            other = replace(other, columns=[f"{role[:-1]}_{name}" for name in other.columns])
        other = keyed_like(other, set(gene_keys(first.rows)))
        first = keyed_like(first, set(gene_keys(other.rows)))
        if other.rows_numbered:
            other = by_position(other, first.rows, first.name)
        elif first.rows_numbered:
            first = replace(by_position(first, other.rows, other.name), rows_numbered=False)
        others[role] = other
    if gene_map is not None:
        gene_map.require_used(first)
    return {"tumors": first, **others}


def _sheet_ids(sheet: Any, matrix: Matrix) -> pd.Index | None:
    """A sheet's IDs, where they are needed to tell which way up the matrix is."""
    return None if sheet is None or looks_transposed(matrix) is not None else read_sample_table(sheet).index


def _check_together(matrices: dict[str, Matrix], input_scale: str) -> dict[str, CheckedMatrix]:
    keys = {role: set(gene_keys(matrix.rows)) for role, matrix in matrices.items()}
    tables, errors = {}, []
    for role in list(matrices):
        known = set().union(*(keys[other] for other in keys if other != role))
        try:
            tables[role] = check_matrix(matrices.pop(role), input_scale, known_genes=known)
        except ScaleError as error:
            errors.append(error)
    if errors and tables:
        other = next(iter(tables.values())).name
        raise InputError(
            f"{errors[0].finding} But {other} looks like {input_scale} values, and --input-scale applies to "
            "every table. Put them on one scale."
        )
    if errors:
        raise errors[0]
    return tables


def _without_normals(both: pd.DataFrame, sheet: pd.DataFrame | None, notes: list[str]) -> pd.DataFrame:
    is_normal = known_normals(both.columns, pd.DataFrame() if sheet is None else sheet)
    if not is_normal.any() or is_normal.all():
        return both
    notes.append(f"Left out as normal tissue: {listing(both.columns[is_normal])}.")
    return on_samples(both, ~is_normal)


def _by_barcode(
    tumors: pd.DataFrame, normals: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """TCGA's matrices hold both: keep tumours out of the panel, and the panel out of the tumours."""
    coded = normals_by_barcode(normals.columns)
    if (strays := coded.eq(False).fillna(False).to_numpy(dtype=bool)).any() and coded.any():
        notes.append(
            f"Left out of the normals, as tumours by their barcodes: {listing(normals.columns[strays])}."
        )
        normals = normals.loc[:, ~strays]
    coded = normals_by_barcode(tumors.columns).fillna(False).to_numpy(dtype=bool)
    if (strays := coded & tumors.columns.isin(normals.columns)).any() and not coded.all():
        notes.append(
            f"Left out of the tumours, as normals by their barcodes: {listing(tumors.columns[strays])}."
        )
        tumors = on_samples(tumors, ~strays)
    return tumors, normals


def _compare_samples(tumors: pd.DataFrame, normals: pd.DataFrame, name: str, normals_name: str) -> list[str]:
    """Refuse a sample that is on both sides. A patient's name on both, with other values, is a pair."""
    shared = tumors.columns[tumors.columns.isin(normals.columns)]
    if same := [sample for sample in shared if np.allclose(tumors[sample], normals[sample], 1e-4, 0)]:
        raise InputError(
            f"{listing(same)}: in both {name} and {normals_name}, with the same values. A sample is a tumour "
            "or a normal, so remove it from one; if the column is annotation, remove it from both."
        )
    if len(shared):
        return [f"{listing(shared)}: both a tumour and a normal have this name; they are separate samples."]
    return []
