"""Turn any source of expression values into a Matrix."""

import hashlib
import os
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.expression.layout import matrix_from_grid, sample_name
from isopure_pm.data.expression.matrix import Matrix, numbered
from isopure_pm.data.genes.keys import is_summary_row
from isopure_pm.data.limits import READ_COPIES, check_shape
from isopure_pm.data.names import count, listing, tidy
from isopure_pm.data.tables.cells import counts_rows, grid_from_frame
from isopure_pm.data.tables.files import Location, decoding, file_checksum, locate, read_grid, reading
from isopure_pm.data.tables.headings import names_annotation, names_genes
from isopure_pm.errors import InputError

# What quantifiers, portals and people leave beside the counts.
_NOT_COUNTS = re.compile(
    r"^(readme|manifest|annotations\.txt|md5|sha\d+sum|thumbs\.db|desktop\.ini|~\$)|Log\.\w*\.?out$|SJ\.out"
    r"|isoforms\.results|\.(summary|log|md|json|html|pdf|png|bam|bai|sam|h5|sh|py|r|parcel)$",
    re.IGNORECASE,
)


def open_matrix(source: Any, role: str, *, copies: float = READ_COPIES, beside: Any = None) -> Matrix:
    """Read a path or an object. `role` names an object in messages; a folder's file `beside` is skipped."""
    if not isinstance(source, str | os.PathLike):
        matrix = _from_object(source, role, copies)
    elif (location := locate(source)).path.is_dir():
        with reading(str(location)):
            matrix = _from_folder(location.path, copies, beside)
    else:
        if location.suffix == ".h5ad":
            matrix = _from_h5ad(location, copies)
        else:
            matrix = matrix_from_grid(read_grid(location, copies=copies))
        if location.path.is_file():  # a pipe cannot be read twice
            matrix.checksum = file_checksum(location.path)
    if matrix.values.size == 0:
        raise InputError(f"{matrix.name} is empty. Give at least one sample, with its genes.")
    if matrix.checksum is None:
        digest = hashlib.sha256("\n".join([*matrix.rows, *matrix.columns]).encode())
        digest.update(np.ascontiguousarray(matrix.values.T).data)
        matrix.checksum = digest.hexdigest()
    return matrix


def _from_object(source: Any, name: str, copies: float) -> Matrix:
    if isinstance(source, pd.Series):
        source = source.to_frame()
    if len(shape := getattr(source, "shape", ())) == 2:
        check_shape(*shape, name=name, copies=copies)
    if hasattr(source, "obs_names"):
        return _from_anndata(source, name)
    if isinstance(source, pd.DataFrame):
        matrix = matrix_from_grid(grid_from_frame(name, source), needs_ids=False)
        return replace(matrix, columns_numbered=counts_rows(source.columns))
    try:
        values = _dense(source)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is a {type(source).__name__} that does not hold only numbers. "
            "Give a path, a DataFrame, an array or an AnnData."
        ) from error
    if values.ndim not in (1, 2):
        raise InputError(f"{name} has {values.ndim} dimensions. Give a matrix of genes by samples.")
    values = values[:, None] if values.ndim == 1 else values
    rows, columns = map(numbered, values.shape)
    return Matrix(name, values, rows, columns, rows_numbered=True, columns_numbered=True)


def _dense(values: Any) -> np.ndarray:
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=float)


def _from_anndata(data: Any, name: str, layer: str | None = None) -> Matrix:
    layers = [key for key in data.layers if key is not None]
    if layer is not None and layer not in layers:
        raise InputError(f"{name}: no such layer. The layers are {listing(layers, 20) or 'none'}.")
    values = data.X if layer is None else data.layers[layer]
    if values is None:
        raise InputError(f"{name} has no X. Name one of its layers ({listing(layers)}) as FILE::LAYER.")
    genes, samples = [tidy(gene) for gene in data.var_names], [tidy(sample) for sample in data.obs_names]
    return Matrix(
        name,
        _dense(values.to_memory() if hasattr(values, "to_memory") else values).T,
        genes,
        samples,
        rows_numbered=genes == numbered(len(genes)),
        columns_numbered=samples == numbered(len(samples)),
        other_ids={key: [tidy(cell) for cell in data.var[key]] for key in data.var if names_genes(str(key))},
    )


def _from_h5ad(location: Location, copies: float) -> Matrix:
    import anndata
    import h5py

    name = str(location)
    with decoding(name, "h5ad"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*names are not unique")  # reported later, by name
        with h5py.File(location.path) as file:
            if "X" in file:
                shape = file["X"].attrs["shape"] if "shape" in file["X"].attrs else file["X"].shape
                check_shape(*map(int, shape), name=name, copies=copies)
        return _from_anndata(anndata.read_h5ad(location.path), name, location.part)


def _from_folder(folder: Path, copies: float, beside: Any) -> Matrix:
    """One file a sample, in the folder or one level down."""
    skipped = Path(beside).resolve() if isinstance(beside, str | os.PathLike) else None
    files = [
        path
        for path in sorted([*folder.glob("*"), *folder.glob("*/*")])
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and not _NOT_COUNTS.search(path.name)
        and path.resolve() != skipped
    ]
    if not files:
        raise InputError(f"{folder} holds no count files. Give a table, or a folder with one file a sample.")
    first = _one_sample(files[0])
    check_shape(len(first.rows), len(files), name=str(folder), copies=copies)
    values = np.empty((len(files), len(first.rows)))
    for at, path in enumerate(files):
        values[at] = _in_order_of(first, _one_sample(path) if at else first)
    names = [sample_name(path) for path in files]
    if len(set(names)) < len(names) and len({path.parent for path in files}) == len(files):
        names = [tidy(path.parent.name) for path in files]
    checksums = "".join(f"{file_checksum(path)}  {name}\n" for path, name in zip(files, names, strict=True))
    notes = [f"{folder}: read {count(len(files), 'file')}, one a sample. Of the first:", *first.notes]
    return replace(
        first,
        name=str(folder),
        values=values.T,
        columns=names,
        cell=None,
        notes=[" ".join(notes).removesuffix(" Of the first:")],
        checksum=hashlib.sha256(checksums.encode()).hexdigest(),
    )


def _one_sample(path: Path) -> Matrix:
    matrix = matrix_from_grid(read_grid(Location(path)))
    samples = [j for j, name in enumerate(matrix.columns) if not names_annotation(name)]
    if len(matrix.columns) == 1:
        samples = [0]
    if len(samples) != 1:
        raise InputError(
            f"{path} has {count(len(samples), 'column')} of values ({listing(matrix.columns)}), but each "
            "file in a folder must hold one sample. Move it out of the folder, or give this file by itself."
        )
    return replace(matrix, values=matrix.values[:, samples[0]])


def _in_order_of(first: Matrix, other: Matrix) -> np.ndarray:
    if other.rows == first.rows:
        return other.values
    differing = sorted(gene for gene in set(first.rows) ^ set(other.rows) if not is_summary_row(gene))
    if differing or len(set(other.rows)) < len(other.rows) or len(set(first.rows)) < len(first.rows):
        raise InputError(
            f"{other.name} and {first.name} list different genes: {listing(differing) or 'repeats differ'}. "
            "One may be cut short, come from another annotation or not be a count file; replace or remove it."
        )
    return pd.Series(other.values, other.rows).reindex(first.rows).to_numpy()
