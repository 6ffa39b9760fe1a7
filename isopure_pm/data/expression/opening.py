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
from isopure_pm.data.names import listing, tidy
from isopure_pm.data.sources.opening import read_values
from isopure_pm.data.sources.r_objects import is_r_file, read_r_values
from isopure_pm.data.tables.cells import cells_from_frame, check_table, counts_rows
from isopure_pm.data.tables.files import Location, decoding, file_checksum, locate, reading
from isopure_pm.data.tables.header import names_genes
from isopure_pm.data.transforms import log_scale
from isopure_pm.errors import InputError

_COUNT_LAYERS = ("counts", "raw_counts", "count", "raw")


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
        elif is_r_file(location):
            matrix = _from_r(location, copies)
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
        other_ids=id_columns_of(var),
        notes=notes,
        scale=scale,
        only_samples=True,
    )


def id_columns_of(genes: pd.DataFrame) -> dict[str, list[str]]:
    """The columns of a table of genes that could name them."""
    return {
        str(heading): [tidy(cell) for cell in cells]
        for heading, cells in genes.items()
        if names_genes(str(heading)) or (cells.dtype.kind == "O" and cells.nunique() > len(cells) / 50)
    }


def _from_r(location: Location, copies: float) -> Matrix:
    table = read_r_values(location, copies)
    matrix = _from_object(table.values, str(location), copies)
    if table.samples is not None:
        table.samples.attrs["source"] = str(location)
    others = {} if table.genes is None else id_columns_of(table.genes)
    return replace(
        matrix,
        other_ids=matrix.other_ids | others,
        notes=[*table.notes, *matrix.notes],
        only_samples=matrix.only_samples or table.genes is not None,
        has_gaps=matrix.has_gaps or bool(table.platform),
        sheet=table.samples,
        platform=table.platform,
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


def expression_of(data: Any, name: str, part: str | None) -> tuple[Any, Any, str | None, list[str]]:
    """The values to use, their table of genes, their scale where the object shows it, and notes.

    `part` is a layer, `raw` or `X`, if the user has chosen.
    """
    layers = [key for key in data.layers if key is not None]
    parts = {key: (data.layers[key], data.var) for key in layers}
    if data.raw is not None:
        parts.setdefault("raw", (data.raw.X, data.raw.var))
    if part not in (None, "X", *parts):
        raise InputError(f"{name}: no such layer. The layers are {listing(parts, 20) or 'none'}.")
    values, genes = parts.get(part, (data.X, data.var))
    if values is None:
        raise InputError(f"{name} has no X. Name one of its layers ({listing(parts)}) as FILE::LAYER.")
    # The mark stays in `uns` when someone puts the counts back in X.
    if "log1p" not in data.uns or (part in layers) or _is_linear(values):
        return values, genes, None, []
    if part is None:
        for key in _COUNT_LAYERS:
            if key in parts and _is_linear(parts[key][0]):
                where = f"the layer {key!r}" if key in layers else ".raw"
                return *parts[key], "linear", [f"{name}: X is log-transformed, so {where} was read."]
        if _first_samples(values).min() < 0 and "raw" in parts:
            values, genes = parts["raw"]
    base = data.uns["log1p"].get("base") or np.e
    if (scale := log_scale(base, plus_one=True)) is None:
        raise InputError(f"{name}: uns says that X is log1p in base {base:g}. Undo that, or give the counts.")
    return values, genes, scale, [f"{name}: undid scanpy's log1p, which uns records."]


def _first_samples(values: Any) -> np.ndarray:
    some = values[:20]
    return np.asarray(some.toarray() if hasattr(some, "toarray") else some)


def _is_linear(values: Any) -> bool:
    some = _first_samples(values)
    return bool(some.size == 0 or (some.min() >= 0 and (some.max() > 40 or (some == some.round()).all())))
