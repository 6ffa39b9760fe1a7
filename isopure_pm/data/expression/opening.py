"""Turn any source of expression values into a Matrix."""

import hashlib
import os
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.expression.folders import matrix_from_folder
from isopure_pm.data.expression.layout import matrix_from_cells
from isopure_pm.data.expression.matrix import Matrix, numbered
from isopure_pm.data.limits import READ_COPIES, check_shape
from isopure_pm.data.names import tidy
from isopure_pm.data.sources.opening import read_values
from isopure_pm.data.sources.scanpy import expression_of
from isopure_pm.data.tables.cells import cells_from_frame, check_table, counts_rows
from isopure_pm.data.tables.files import Location, decoding, file_checksum, locate, reading
from isopure_pm.data.tables.headings import names_genes
from isopure_pm.errors import InputError


def open_matrix(source: Any, role: str, *, copies: float = READ_COPIES, beside: Any = None) -> Matrix:
    """Read a path or an object. `role` names an object in messages; `beside` is a folder's sample sheet."""
    if not isinstance(source, str | os.PathLike):
        matrix = _from_object(source, role, copies)
    elif (location := locate(source)).path.is_dir():
        with reading(str(location)):
            matrix = matrix_from_folder(location.path, copies, beside)
    else:
        if location.suffix == ".h5ad":
            matrix = _from_h5ad(location, copies)
        else:
            matrix = matrix_from_cells(read_values(location, copies=copies))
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
    if isinstance(source, pd.DataFrame):
        headings = [*source.index.names, *source.columns]
        check_table(len(source), headings, len(headings), name=name, copies=copies)
    elif len(shape := getattr(source, "shape", ())) == 2:
        check_shape(*shape, name=name, copies=copies)
    if hasattr(source, "obs_names"):
        return _from_anndata(source, name)
    if isinstance(source, pd.DataFrame):
        matrix = matrix_from_cells(cells_from_frame(name, source), needs_ids=False)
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


def _from_anndata(data: Any, name: str, part: str | None = None) -> Matrix:
    values, var, scale, notes = expression_of(data, name, part)
    genes, samples = [tidy(gene) for gene in var.index], [tidy(sample) for sample in data.obs_names]
    return Matrix(
        name,
        _dense(values.to_memory() if hasattr(values, "to_memory") else values).T,
        genes,
        samples,
        rows_numbered=genes == numbered(len(genes)),
        columns_numbered=samples == numbered(len(samples)),
        other_ids={key: [tidy(cell) for cell in var[key]] for key in var if names_genes(str(key))},
        notes=notes,
        scale=scale,
        only_samples=True,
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
