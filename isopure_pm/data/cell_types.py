"""A user's cell types, from a table of profiles or from labelled single cells, on the tumours' genes."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.expression.gene_ids import keyed_like, read_gene_map, under_genes
from isopure_pm.data.expression.matrix import Matrix
from isopure_pm.data.expression.opening import id_columns_of, open_matrix
from isopure_pm.data.expression.reading import check_matrix
from isopure_pm.data.expression.scale import ScaleError
from isopure_pm.data.genes.keys import gene_keys
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.data.names import count, fold, listing, tidy
from isopure_pm.data.samples.table import find_column, read_sample_table
from isopure_pm.data.tables.files import Location, decoding, locate
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError

MOST_TYPES = 300
_FEWEST_GENES = 20
_MANY_CELLS = 10
_ROLE = "The table of cell types"
_BLOCK_NUMBERS = 10_000_000
_LARGEST_LOG = 25.0
_USUAL_HEADINGS = ("celltype", "celltypes", "annotation", "celllabel", "cellontologyclass", "label", "labels")
_NO_TYPE = {"unknown", "unassigned", "undetermined", "unlabeled", "unlabelled", "doublet", "doublets"}
_BASES = {"": 0.0, "log(x + 1)": 1.0, "log2(x + 1)": np.log(2)}


@dataclass(frozen=True)
class CellTypes:
    profiles: pd.DataFrame
    """The tumours' genes × types, linear. A gene that the source lacks is missing."""
    cells: pd.Series
    """How many cells each type is the mean of; 1 for a profile that was given."""
    notes: list[str]

    @property
    def checksum(self) -> str:
        """Of the profiles as read, since a file of single cells may be very large."""
        names = "\n".join(self.profiles.columns).encode()
        return hashlib.sha256(names + self.profiles.to_numpy().tobytes()).hexdigest()


@dataclass(frozen=True)
class Layer:
    """One of an AnnData's matrices, in memory or on disk."""

    name: str
    values: Any
    """cell × gene."""
    var: pd.DataFrame


def read_cell_types(
    source: Any, genes: pd.Index, column: str | None = None, gene_map: Any = None
) -> CellTypes:
    """`source` is a table or a DataFrame, or an h5ad or an AnnData whose obs has the types in `column`."""
    location = locate(source) if isinstance(source, str | os.PathLike) else None
    if location is not None and location.suffix == ".h5ad":
        matrix, cells = _from_h5ad(location, column)
    elif hasattr(source, "obs_names"):
        matrix, cells = _from_cells(source.obs, _layers_of(source), column, "The AnnData of cell types")
    else:
        matrix, cells = _from_table(_upright(open_matrix(source, _ROLE), genes), column)
    keys = set(gene_keys(genes))
    # Profiles of marker genes are as unlike one another as annotation is, so only a heading marks that.
    matrix = keyed_like(under_genes(replace(matrix, only_samples=True), read_gene_map(gene_map), keys), keys)
    try:
        table = check_matrix(matrix, "linear", known_genes=keys)
    except ScaleError as error:
        raise InputError(f"{error.finding} Give the cell types on the linear scale.") from None
    positions = match_genes(genes, table.frame.index)
    profiles = table.frame.iloc[positions].set_axis(genes)
    profiles[positions < 0] = np.nan
    if (shared := int((positions >= 0).sum())) < _FEWEST_GENES:
        raise InputError(
            f"{table.name} has only {count(shared, 'gene')} of the tumours'. Its IDs are like "
            f"{listing(table.frame.index[:3])}, and theirs like {listing(genes[:3])}."
        )
    if (empty := profiles.sum() == 0).any():
        raise InputError(f"{table.name}: {listing(profiles.columns[empty])} has none of the tumours' genes.")
    note = f"{table.name}: {count(profiles.shape[1], 'cell type')}, on {shared:,} of the tumours' genes."
    return CellTypes(profiles, cells.reindex(profiles.columns, fill_value=1), [*table.notes, note])


def _matched(ids: list[str], genes: pd.Index) -> int:
    return int((match_genes(genes, ids) >= 0).sum())


def _upright(matrix: Matrix, genes: pd.Index) -> Matrix:
    if len(matrix.columns) >= _FEWEST_GENES and _matched(matrix.columns, genes) > _matched(
        matrix.rows, genes
    ):
        matrix = matrix.transposed()
    if matrix.rows_numbered or matrix.columns_numbered:
        raise InputError(f"{matrix.name} needs an ID for each gene and a name for each type.")
    return matrix


def _from_table(matrix: Matrix, column: str | None) -> tuple[Matrix, pd.Series]:
    """Columns of one type are its cells or replicates. An R object's table of samples may name the types."""
    sheet = matrix.sheet
    if sheet is not None and (
        column or len(sheet) > MOST_TYPES or any(fold(h) in _USUAL_HEADINGS for h in sheet)
    ):
        genes = pd.DataFrame(matrix.other_ids, matrix.rows)
        obs = read_sample_table(sheet, samples=matrix.columns).reindex(matrix.columns)
        return _from_cells(obs, [Layer("its values", matrix.values.T, genes)], column, matrix.name)
    if column is not None:
        raise InputError("--cell-type-column is for an h5ad of cells. A table's headings name its types.")
    matrix = replace(matrix, columns=_without_numbering(matrix.columns))
    cells = pd.Series(matrix.columns).value_counts(sort=False)
    _check_number(len(cells), matrix.name)
    if (cells == 1).all():
        return matrix, cells
    means = np.column_stack(
        [matrix.values[:, np.equal(matrix.columns, name)].mean(axis=1) for name in cells.index]
    )
    return replace(matrix, values=means, columns=list(cells.index), cell=None), cells


def _without_numbering(names: list[str]) -> list[str]:
    """Undo the numbers that R gives to repeated headings: `B`, `B.1`, `B.2`, or `B...2`, `B...3`.

    `DC.1` and `DC.2` without a `DC` are types of their own, unless there are too many to be.
    """
    stems = [re.sub(r"(\.\.\.|[._ -])\d+$", "", name) for name in names]
    many = {stem for stem, uses in Counter(stems).items() if uses >= _MANY_CELLS}
    repeated = set(names) | (many if len(many) > 1 else set())
    return [
        stem if stem in repeated or f"{stem}..." in name else name
        for name, stem in zip(names, stems, strict=True)
    ]


def _check_number(types: int, name: str) -> None:
    if not 0 < types <= MOST_TYPES:
        raise InputError(
            f"{name} has {types:,} cell types, and we take 1 to {MOST_TYPES}. Give a profile for each type, "
            "or single cells in an h5ad with a column of their types."
        )


def _from_cells(
    obs: pd.DataFrame, layers: list[Layer], column: str | None, name: str
) -> tuple[Matrix, pd.Series]:
    if column is None and obs.columns.empty and len(obs) <= MOST_TYPES:
        obs = pd.DataFrame({"obs_names": obs.index})
    labels = label_column(obs, column, name)
    types, names = pd.factorize(labels, sort=True)
    _check_number(len(names), name)
    # X is often cut to the variable genes.
    for layer in sorted(layers, key=lambda layer: -len(layer.var)):
        if (found := mean_profiles(layer, types, name)) is not None:
            break
    else:
        raise InputError(
            f"{name} has no counts: its values are absent, or scaled so that some are negative. "
            "Save it with the counts in X, in raw or in a layer called counts."
        )
    means, logarithm = found
    note = f"{name}: averaged {layer.name} over {count((types >= 0).sum(), 'cell')} by {labels.name!r}"
    note += f", after undoing {logarithm}" * bool(logarithm)
    note += f"; {(types < 0).sum():,} have no type" * bool((types < 0).any())
    # In counts per million, as a cell's few counts would look like logarithms.
    per_million = 1e6 * means / np.maximum(means.sum(axis=1, keepdims=True), 1e-300)
    rows = [tidy(gene) for gene in layer.var.index]
    matrix = Matrix(
        name, per_million.T, rows, list(names), other_ids=id_columns_of(layer.var), notes=[note + "."]
    )
    return matrix, labels.value_counts()


def _in_order(
    matrices: Mapping[str, Any], var: pd.DataFrame, raw: Layer | None, asked: str | None = None
) -> list[Layer]:
    """Counts first. `matrices` has X and the layers."""
    layers = [Layer(key, matrices[key], var) for key in ("counts", "X") if matrices.get(key) is not None]
    return [Layer(asked, matrices[asked], var)] if asked else layers + ([raw] if raw else [])


def _layers_of(cells: Any) -> list[Layer]:
    raw = None if cells.raw is None else Layer("raw", cells.raw.X, cells.raw.var)
    return _in_order({"counts": cells.layers.get("counts"), "X": cells.X}, cells.var, raw)


def _from_h5ad(location: Location, column: str | None) -> tuple[Matrix, pd.Series]:
    """The matrices stay on disk. AnnData's own backed mode would load every layer."""
    import h5py
    from anndata.io import read_elem, sparse_dataset

    def opened(element: Any) -> Any:
        return sparse_dataset(element) if isinstance(element, h5py.Group) else element

    name = str(location)
    with decoding(name, "h5ad"), h5py.File(location.path) as file:
        matrices = {key: opened(each) for key, each in {**file.get("layers", {}), "X": file.get("X")}.items()}
        if location.part is not None and matrices.get(location.part) is None:
            raise InputError(f"{name}: no such layer. It has {listing(matrices, 20)}.")
        raw = Layer("raw", opened(file["raw/X"]), read_elem(file["raw/var"])) if "raw/X" in file else None
        layers = _in_order(matrices, read_elem(file["var"]), raw, location.part)
        return _from_cells(read_elem(file["obs"]), layers, column, name)


def label_column(obs: pd.DataFrame, column: str | None, name: str) -> pd.Series:
    """Each cell's type, missing where it has none. The column is found by its heading unless named."""
    obs = obs.copy(deep=False)
    obs.attrs["source"] = name
    if column is None:
        texts = [str(heading) for heading in obs if not pd.api.types.is_numeric_dtype(obs[heading])]
        usual = [heading for wanted in _USUAL_HEADINGS for heading in texts if fold(heading) == wanted]
        found = usual[:1] or [heading for heading in texts if "celltype" in fold(heading)] or texts
        if len(found) != 1:
            raise InputError(
                f"{name}: which column of obs holds the cell types? Name it with --cell-type-column. "
                f"The columns are {listing(found or obs.columns, 20) or 'none'}."
            )
        column = found[0]
    labels = find_column(obs, column).astype("category")
    tidied = {label: tidy(label) for label in labels.cat.categories}
    named = {label: text for label, text in tidied.items() if not is_missing(text)}
    return labels.astype(object).map({key: text for key, text in named.items() if fold(text) not in _NO_TYPE})


def mean_profiles(layer: Layer, types: Ints, name: str) -> tuple[Floats, str] | None:
    """type × gene on the linear scale, and the logarithm that was undone, if any. None if it is scaled.

    `types` numbers each cell's type from 0, and is -1 for a cell to leave out.
    """
    kept = np.flatnonzero(types >= 0)
    weights = 1 / np.bincount(types[kept])[types[kept]]
    members = sparse.csc_array((weights, (types[kept], kept)), (types.max() + 1, types.size))
    means = {scale: np.zeros((members.shape[0], layer.values.shape[1])) for scale in _BASES}
    totals = {scale: np.zeros(types.size) for scale in _BASES}
    whole = True
    for cells, genes, block in _blocks(layer.values):
        if not np.isfinite(block.data).all():
            raise InputError(f"{name}: {layer.name} has missing or infinite values. Give the cells' counts.")
        if (block.data < 0).any():
            return None
        whole &= bool((block.data == np.rint(block.data)).all())
        if (block.data > _LARGEST_LOG).any():
            means = {"": means[""]}
        for scale, mean in means.items():
            linear = (block * _BASES[scale]).expm1() if scale else block
            mean[:, genes] += (members[:, cells] @ linear).toarray()
            totals[scale][cells] += linear.sum(axis=1)
    scale = "" if whole or len(means) == 1 else _scale_of(totals)
    return means[scale], scale


def _scale_of(totals: dict[str, Floats]) -> str:
    """Small fractions. Normalised cells all have one total; failing that, scanpy's logarithm is likeliest."""
    even = (scale for scale, each in totals.items() if each[each > 0].std() < 0.01 * each[each > 0].mean())
    return next(even, "log(x + 1)")


def _blocks(values: Any) -> Iterator[tuple[slice, slice, sparse.csr_array]]:
    """Along the axis that the matrix is stored by."""
    by_gene = getattr(values, "format", None) == "csc"
    length, width = values.shape[::-1] if by_gene else values.shape
    size = max(_BLOCK_NUMBERS // max(width, 1), 1)
    for start in range(0, length, size):
        part = slice(start, min(start + size, length))
        cells, genes = (slice(None), part) if by_gene else (part, slice(None))
        yield cells, genes, sparse.csr_array(values[cells, genes]).astype(float)
