"""A folder with one file a sample, as a quantifier or the GDC leaves it."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.expression.layout import matrix_from_cells
from isopure_pm.data.expression.matrix import Matrix
from isopure_pm.data.expression.scale_signs import LARGEST_LOG
from isopure_pm.data.genes.keys import is_summary_row
from isopure_pm.data.limits import check_shape
from isopure_pm.data.names import count, listing, tidy
from isopure_pm.data.sources import gdc
from isopure_pm.data.sources.opening import read_values
from isopure_pm.data.sources.quantifiers import is_side_file, is_side_folder, output_rank, sample_name
from isopure_pm.data.tables.files import Location, file_checksum
from isopure_pm.data.tables.header import names_annotation
from isopure_pm.errors import InputError

_DEEPEST = 5
_MERGED = re.compile(r"merged|matrix|combined|^all[._]", re.IGNORECASE)


def matrix_from_folder(folder: Path, copies: float, sheet: Any) -> Matrix:
    """The folder's samples. `sheet` is a sample sheet, which may lie among them and may name them."""
    sheet = Path(sheet).expanduser().resolve() if isinstance(sheet, str | os.PathLike) else None
    listed = _gdc_samples(folder, sheet)
    files = [path for path in _files(folder) if path.resolve() != sheet]
    if any(_listed_name(path).endswith(".mtx") for path in files):
        raise InputError(
            f"{folder} holds a Matrix Market file, as 10x writes, which has no labels. Save the cells with "
            "their types as h5ad, or bulk samples as a table of genes by samples."
        )
    if any(_listed_name(path) in listed for path in files):
        files = [path for path in files if listed.get(_listed_name(path), output_rank(path)) is not None]
    files, skipped = _count_files(folder, files)
    if not files:
        raise InputError(f"{folder} holds no count files. Give a table, or a folder with one file a sample.")
    first = _one_sample(files[0])
    check_shape(len(first.rows), len(files), name=str(folder), copies=copies)
    names = [listed.get(_listed_name(path)) or name for path, name in zip(files, _names(files), strict=True)]
    rows, samples = [], []
    for at, (path, name) in enumerate(zip(files, names, strict=True)):
        own = _one_sample(path) if at else first
        rows.append(_in_order_of(first, own).T)
        samples += [name] if len(own.columns) == 1 else [f"{name}_{lane[-1]}" for lane in own.columns]
    values = np.concatenate(rows)
    checksums = "".join(f"{file_checksum(path)}  {name}\n" for path, name in zip(files, names, strict=True))

    names = samples
    notes = [f"{folder}: read {count(len(names), 'sample')} from {count(len(files), 'file')}."]
    notes[0] += " ".join([" Of the first:", *first.notes]) if first.notes else ""
    if skipped:
        notes.append(f"{folder}: skipped {listing(path.relative_to(folder) for path in skipped)}.")
    if listed and len(set(names)) < len(names):
        depth = pd.Series(np.nansum(values[:, [not is_summary_row(row) for row in first.rows]], axis=1))
        repeated = sorted({name for name in names if names.count(name) > 1})
        notes.append(f"{folder}: of the files for {listing(repeated)}, used the one with the most reads.")
        deepest = np.sort(depth.groupby(names).idxmax())
        values, names = values[deepest], [names[at] for at in deepest]
    return replace(
        first,
        name=str(folder),
        values=values.T,
        columns=names,
        cell=None,
        notes=notes,
        checksum=hashlib.sha256(checksums.encode()).hexdigest(),
        only_samples=True,
    )


def _files(folder: Path, depth: int = 0) -> Iterator[Path]:
    """Any file in the folder or one level down, and the quantifiers' own from further down."""
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            if depth < _DEEPEST and not is_side_folder(path.name):
                yield from _files(path, depth + 1)
        elif path.is_file() and not is_side_file(path.name) and (depth < 2 or output_rank(path) is not None):
            yield path


def _listed_name(path: Path) -> str:
    return path.name.removesuffix(".gz")


def _gdc_samples(folder: Path, sheet: Path | None) -> dict[str, str | None]:
    is_table = sheet is not None and sheet.is_file() and sheet.suffix != ".h5ad"
    listed = gdc.samples_by_file(sheet) if sheet and is_table else {}
    return listed or (gdc.samples_by_file(found) if (found := gdc.find_sample_sheet(folder)) else {})


def _count_files(folder: Path, files: list[Path]) -> tuple[list[Path], list[Path]]:
    """The files to read, and those to skip: beside a quantifier's output, any that holds no more samples."""
    ranks = {path: rank for path in files if (rank := output_rank(path)) is not None}
    if not ranks:
        return files, []
    # Samples that lie deeper than any near the top are another analysis, such as an earlier run.
    depth = max(2, min(len(path.relative_to(folder).parts) for path in ranks))
    ranks = {path: rank for path, rank in ranks.items() if len(path.relative_to(folder).parts) <= depth}
    best_rank = min(ranks.values())
    best = [path for path, rank in ranks.items() if rank == best_rank]
    names, genes = {sample_name(path) for path in best}, _genes(_one_sample(best[0]))
    homes = {path.parent for path in best} - {folder}
    homes = homes if len(homes) == len(best) else set()  # one sample's own folders

    def is_sample(path: Path) -> bool:
        name = sample_name(path)
        if path.parent in homes or name in names:
            return False
        if output_rank(path) is not None:
            # Older GDC carts hold each sample in three units, in folders of their own.
            return path in ranks and ".FPKM" not in path.name
        if _MERGED.search(path.name) or name.startswith(tuple(n + gap for n in names for gap in "._")):
            return False
        with suppress(InputError):
            return 2 * len(_genes(matrix_from_cells(read_values(Location(path)))) & genes) > len(genes)
        return False

    kept = {*best, *(path for path in files if path not in best and is_sample(path))}
    return [path for path in files if path in kept], [path for path in files if path not in kept]


def _genes(matrix: Matrix) -> set[str]:
    return {gene for gene in matrix.rows if not is_summary_row(gene)}


def _names(files: list[Path]) -> list[str]:
    """The files' names, or else those of the folders that tell them apart."""
    choices = [[sample_name(path) for path in files]]
    choices += (
        [tidy(name) for name in level] for level in zip(*(p.parts[-2::-1] for p in files), strict=False)
    )
    return next((names for names in choices if len(set(names)) == len(names)), choices[0])


def _one_sample(path: Path) -> Matrix:
    """Or the several of a PlexSet lane."""
    matrix = matrix_from_cells(read_values(Location(path)))
    samples = [j for j, name in enumerate(matrix.columns) if not names_annotation(name)]
    if len(matrix.columns) == 1:
        samples = [0]
    if len(samples) != 1 and ".rcc" not in path.name.lower():
        raise InputError(
            f"{path} has {count(len(samples), 'column')} of values ({listing(matrix.columns)}), but each "
            "file in a folder must hold one sample. Move it out of the folder, or give this file by itself."
        )
    return replace(matrix, values=matrix.values[:, samples], columns=[matrix.columns[j] for j in samples])


def _in_order_of(first: Matrix, other: Matrix) -> np.ndarray:
    if other.rows == first.rows:
        return other.values
    differing = sorted(_genes(first) ^ _genes(other))
    repeats = any(len(set(each.rows)) < len(each.rows) for each in (first, other))
    if differing or (repeats and np.nanmax(other.values) <= LARGEST_LOG):
        raise InputError(
            f"{other.name} and {first.name} list different genes: {listing(differing) or 'repeats differ'}. "
            "One may be cut short, come from another annotation or not be a count file; replace or remove it."
        )
    # StringTie splits a gene over several rows in some samples. The first of them gets the sum.
    sums = pd.DataFrame(other.values).groupby(other.rows).sum(min_count=1).reindex(first.rows)
    return np.where(sums.index.duplicated()[:, None], 0.0, sums.to_numpy())
