"""Average labelled single cells into a profile for each type, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.names import fold, listing, tidy
from isopure_pm.data.samples.table import find_column
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError

_BLOCK_NUMBERS = 10_000_000
_LARGEST_LOG = 25.0
_USUAL_HEADINGS = ("celltype", "celltypes", "annotation", "celllabel", "cellontologyclass", "label", "labels")
_NO_TYPE = {"unknown", "unassigned", "undetermined", "unlabeled", "unlabelled", "doublet", "doublets"}
_BASES = {"": 0.0, "log(x + 1)": 1.0, "log2(x + 1)": np.log(2)}


@dataclass(frozen=True)
class Layer:
    """One of an AnnData's matrices, in memory or on disk."""

    name: str
    values: Any
    """cell × gene."""
    var: pd.DataFrame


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
