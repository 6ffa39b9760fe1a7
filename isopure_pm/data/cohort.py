"""Tumours, normals and tissues of origin on one list of genes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.expression.matching import (
    by_position,
    check_overlap,
    check_same_numbering,
    on_genes,
    unmatched_genes,
)
from isopure_pm.data.expression.matrix import Matrix
from isopure_pm.data.expression.orientation import keyed_like, looks_transposed, orient, orient_pair
from isopure_pm.data.expression.reading import Expression, check_matrix
from isopure_pm.data.expression.scale import ScaleError
from isopure_pm.data.expression.sources import open_matrix
from isopure_pm.data.genes.keys import gene_keys
from isopure_pm.data.limits import FIT_COPIES, check_size
from isopure_pm.data.names import count, listing
from isopure_pm.data.samples.normals import find_normals
from isopure_pm.data.samples.table import read_sample_table
from isopure_pm.data.tables.files import file_checksum, locate
from isopure_pm.errors import InputError


@dataclass(frozen=True)
class Cohort:
    """Genes × samples on the linear scale, with the same genes in the tumours' order and spelling."""

    tumors: pd.DataFrame
    normals: pd.DataFrame
    origins: pd.DataFrame | None = None
    sample_table: pd.DataFrame | None = None  # the sample sheet's rows for the tumours
    notes: list[str] = field(default_factory=list)  # what was done to the input, for the user
    unmatched: pd.DataFrame = field(default_factory=pd.DataFrame)  # genes that some table lacks
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256 of each input


@dataclass(frozen=True)
class NewTumors:
    """Tumours on those of a reference's genes that they have, in its order and spelling."""

    tumors: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    unmatched: pd.DataFrame = field(default_factory=pd.DataFrame)
    checksums: dict[str, str] = field(default_factory=dict)


def load_cohort(
    tumors: Any,
    normals: Any = None,
    *,
    sample_sheet: Any = None,
    normal_column: str | None = None,
    normal_value: str | None = None,
    origins: Any = None,
    input_scale: str = "linear",
) -> Cohort:
    """Read and align tumours and normals: two tables, or one and a sample sheet that marks the normals."""
    if (normal_column or normal_value) and normals is not None:
        raise InputError("--normal-column and --normal-value split one matrix. Leave them, or NORMALS, out.")
    if normals is None and sample_sheet is None:
        sample_sheet = _own_sheet(tumors)
    tables = _check_together(_open_together(tumors, normals, origins, sample_sheet), input_scale)
    first = tables["tumors"]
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
        if isinstance(sample_sheet, str | os.PathLike) and (path := locate(sample_sheet).path).is_file():
            checksums["sample_sheet"] = file_checksum(path)
        if normals is None:
            both = frames["tumors"]
            is_normal, note = find_normals(sheet, both.columns, normal_column, normal_value)
            frames |= {"tumors": both.loc[:, ~is_normal], "normals": both.loc[:, is_normal]}
            notes.append(note)
        sheet = sheet.reindex(frames["tumors"].columns)
    notes += _compare_samples(
        frames["tumors"], frames["normals"], first.name, tables.get("normals", first).name
    )
    check_size(*frames["tumors"].shape, name=first.name)
    return Cohort(
        frames["tumors"], frames["normals"], frames.get("origins"), sheet, notes, unmatched, checksums
    )


def align_to_reference(source: Any, genes: Iterable[object], *, input_scale: str = "linear") -> NewTumors:
    """Read new tumours and put them on the genes of a saved fit."""
    names = pd.Index([str(gene) for gene in genes])
    keys = gene_keys(names)
    known = set(keys)
    matrix = keyed_like(orient(open_matrix(source, "The new tumour table"), genes=known), known)
    if matrix.rows_numbered:
        matrix = by_position(matrix, list(names), "the reference")
    table = check_matrix(matrix, input_scale, known_genes=known)
    check_overlap(table, keys, "the reference", names, out_of=len(keys))
    present = keys.isin(table.keys)
    note = f"{present.sum():,} of the reference's {len(keys):,} genes matched"
    if not present.all():
        note += f"; {(~present).sum():,} are missing from {table.name}"
    if extra := len(table.keys) - present.sum():
        note += f"; {extra:,} more are not in the reference"
    return NewTumors(
        on_genes(table, keys[present], names[present]),
        [*table.notes, note + "."],
        unmatched_genes({"reference": (keys, names), "tumors": (table.keys, table.frame.index)}),
        {"tumors": table.checksum},
    )


def _own_sheet(tumors: Any) -> Any:
    """An AnnData carries its sample sheet with it."""
    is_path = isinstance(tumors, str | os.PathLike)
    if hasattr(tumors, "obs_names") or (is_path and locate(tumors).suffix == ".h5ad"):
        return tumors
    raise InputError(
        "No normals were given. Give a table of normals after the tumours, or a sheet that marks them in the "
        "one matrix with --sample-sheet."
    )


def _open_together(tumors: Any, normals: Any, origins: Any, sheet: Any) -> dict[str, Matrix]:
    """Each matrix upright, and named by the kind of gene ID that they share."""
    first = open_matrix(tumors, "The tumour table", copies=FIT_COPIES, beside=sheet)
    others = {}
    if normals is None:
        first = orient(first, samples=_sheet_ids(sheet, first))
    else:
        first, others["normals"] = orient_pair(first, open_matrix(normals, "The normal table"))
    if origins is not None:
        others["origins"] = orient(
            open_matrix(origins, "The table of origins"), genes=set(gene_keys(first.rows))
        )
    for role, other in others.items():
        if other.columns_numbered:
            other = replace(other, columns=[f"{role[:-1]}_{name}" for name in other.columns])
        other = keyed_like(other, set(gene_keys(first.rows)))
        first = keyed_like(first, set(gene_keys(other.rows)))
        if other.rows_numbered:
            other = by_position(other, first.rows, first.name)
        elif first.rows_numbered:
            first = replace(by_position(first, other.rows, other.name), rows_numbered=False)
        others[role] = other
    return {"tumors": first, **others}


def _sheet_ids(sheet: Any, matrix: Matrix) -> pd.Index | None:
    """A sheet's IDs, where they are needed to tell which way up the matrix is."""
    return None if looks_transposed(matrix) is not None else read_sample_table(sheet).index


def _check_together(matrices: dict[str, Matrix], input_scale: str) -> dict[str, Expression]:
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
        look = "linear" if input_scale == "linear" else "log-transformed"
        raise InputError(
            f"{errors[0].finding} But {other} looks {look}, and --input-scale (linear, log2 or log2p1) "
            "applies to every table. Put them on one scale."
        )
    if errors:
        raise errors[0]
    return tables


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
