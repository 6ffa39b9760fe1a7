"""R's matrices, data frames and Bioconductor containers, from .rds and .RData files.

The library rdata parses the file, and runs nothing in it. Its converter is not used, as that stops at the
functions and environments that such objects hold beside their data.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.limits import READ_COPIES, check_shape
from isopure_pm.data.names import listing
from isopure_pm.data.tables.files import Location, decoding
from isopure_pm.errors import InputError

_SUFFIXES = (".rds", ".rdata", ".rda")
# The values of a container with several, best first; then the first of all.
_ASSAYS = ("counts", "raw_counts", "raw_count", "unstranded", "exprs", "E", "tpm", "abundance")
_KINDS = "a matrix, a data frame, a SummarizedExperiment, an ExpressionSet or a DGEList"

Node = Any
"""An object as rdata parses it."""


@dataclass(frozen=True)
class RTable:
    values: pd.DataFrame
    genes: pd.DataFrame | None
    samples: pd.DataFrame | None
    platform: str
    notes: list[str]


def is_r_file(location: Location) -> bool:
    return location.path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def read_r_values(location: Location, copies: float = READ_COPIES) -> RTable:
    """The file's expression values, with what it says of their genes and samples."""
    name = str(location)
    with decoding(name, "an R object"):
        path, node, beside = _choose(location, _parse(location))
        genes, samples, platform = None, None, ""
        if assays := _assays(node):
            assay = next((key for key in (*path[-1:], *_ASSAYS) if key in assays), next(iter(assays)))
            path = [*path, assay] if len(assays) > 1 and assay not in path else path
            (genes, samples), platform = _annotation(node), "".join(_vector(_slot(node, "annotation"))[:1])
            node = assays[assay]
        is_matrix = not _is_frame(node)
        if is_matrix:
            check_shape(*_shape(node), name=name, copies=copies)
        values = _matrix(node) if is_matrix else _frame(node)
        if genes is not None and not isinstance(genes.index, pd.RangeIndex):
            values.index = genes.index
        if samples is not None and not isinstance(samples.index, pd.RangeIndex):
            values.columns = samples.index
        elif samples is not None:
            samples.index = values.columns.astype(str)
        elif len(sheets := [each for each in map(_frame, beside) if _describes(each, values)]) == 1:
            samples = sheets[0]
    notes = [f"{name}: read {'$'.join(path)!r}."] if path else []
    samples = None if samples is None or samples.columns.empty else samples
    return RTable(values, genes, samples, platform if platform.startswith("GPL") else "", notes)


def read_r_table(location: Location) -> pd.DataFrame:
    """The file's table of samples, or a gene map: its one data frame, or the table beside its values."""
    name = str(location)
    with decoding(name, "an R object"):
        _, node = _descend(location, _parse(location))
        members = _members(node) if not (_assays(node) or _is_frame(node)) else {"": node}
        tables = [each for each in members.values() if _assays(each)]
        tables = tables or [each for each in members.values() if _is_frame(each)]
        if len(tables) == 1:
            table = _annotation(tables[0])[1] if _assays(tables[0]) else _frame(tables[0])
        elif _slot(node, "names") is not None and _kind(node) in ("REAL", "INT", "STR"):
            table = pd.DataFrame({"value": _vector(node)}, _vector(_slot(node, "names")))
        else:
            table = read_r_values(location).samples
            table = _matrix(node) if table is None and _is_matrix(node) else table
    if table is None:
        raise InputError(f"{name} has no one table of samples. Name a data frame in it, as '{name}::NAME'.")
    return table


def _parse(location: Location) -> Node:
    from rdata.parser import parse_file

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Wrong extension|Unknown file type")  # it goes by the content
        return parse_file(location.path).object


def _descend(location: Location, node: Node) -> tuple[list[str], Node]:
    """What `FILE::object$assay` names. For an assay that is its container, which has the annotation."""
    path = location.part.replace("/", "$").split("$") if location.part else []
    for key in path:
        if len(own := _members(node)) == 1 and key not in own and not _assays(node):
            node = next(iter(own.values()))
        members = _assays(node) or _members(node)
        if key not in members:
            raise InputError(f"{location}: there is no {key!r}. It has {listing(members, 20) or 'no parts'}.")
        node = node if _assays(node) else members[key]
    return path, node


def _choose(location: Location, root: Node) -> tuple[list[str], Node, list[Node]]:
    """The names that lead to the table of expression, that table, and the data frames beside it."""
    (path, node), beside = _descend(location, root), []
    if path and not _is_frame(root):
        beside = [each for each in _members(root).values() if _is_frame(each) and each is not node]
    while not _size(node):
        members = _members(node) if _slot(node, "class") is None else {}
        sizes = {key: size for key, each in members.items() if (size := _size(each))}
        # A short table beside the values leaves no doubt; a second long one does.
        tables = [key for key in sizes if 5 * sizes[key] > max(sizes.values())] or list(members)
        if len(tables) > 1 and sizes:
            raise InputError(
                f"{location} holds several tables: {listing(tables, 20)}. Name one, as in "
                f"'{location.path}::{'$'.join([*path, tables[0]])}'."
            )
        if len(tables) != 1:
            kind = "".join(_vector(_slot(node, "class"))[:1]) or "list" * bool(members) or "vector"
            raise InputError(f"{location} holds no table of values, but a {kind}. In R, save {_KINDS}.")
        beside = [each for key, each in members.items() if key != tables[0] and _is_frame(each)]
        path, node = [*path, tables[0]], members[tables[0]]
    return path, node, beside


def _size(node: Node) -> int:
    """How many numbers a table has; 0 for anything else."""
    if assays := _assays(node):
        return max(map(_size, assays.values()))
    if _is_frame(node):
        numeric = (each for each in _columns(node) if _kind(each[1]) in ("REAL", "INT"))
        return max(1, sum(len(own.value) for _, own in numeric if _slot(own, "class") is None))
    return int(np.prod(_shape(node))) if _is_matrix(node) else 0


def _describes(sheet: pd.DataFrame, values: pd.DataFrame) -> bool:
    columns = [sheet.index, *(cells for _, cells in sheet.items())]
    axes = [set(map(str, axis)) for axis in values.axes if not isinstance(axis, pd.RangeIndex)]
    samples = min(axes, key=len, default=set())
    return any(2 * len(samples.intersection(map(str, ids))) > len(samples) for ids in columns)


def _assays(node: Node) -> dict[str, Node]:
    """A container's tables of values; none for any other object."""
    if (assays := _slot(node, "assays", "data", "listData")) is None:
        # Before 2019, Bioconductor kept them in an environment.
        assays = _slot(_members(_slot(node, "assays", ".xData")).get("data"), "listData")
    members = _members(_slot(node, "assayData") if assays is None else assays)
    if not members and _kind(node) == "VEC" and not _is_frame(node):
        own = _members(node)  # edgeR's, limma's and tximport's lists
        if own.keys() & {"counts", "E"} and (own.keys() & {"abundance"} or _slot(node, "class") is not None):
            members = {key: own[key] for key in _ASSAYS if key in own}
    return {key: each for key, each in members.items() if _is_matrix(each) or _is_frame(each)}


def _annotation(node: Node) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """A container's tables of genes and of samples."""
    own, ranges = _members(node), _slot(node, "rowRanges")
    places = (
        [
            _slot(ranges, "elementMetadata"),
            _slot(node, "elementMetadata"),
            _slot(node, "featureData", "data"),
        ],
        [_slot(node, "colData"), _slot(node, "phenoData", "data"), own.get("samples"), own.get("targets")],
    )
    genes, samples = (next(map(_frame, filter(_is_frame, each)), None) for each in places)
    genes = _frame(own["genes"]) if _is_frame(own.get("genes")) else genes
    for names in (_slot(node, "NAMES"), *(_slot(ranges, key, "NAMES") for key in ("ranges", "partitioning"))):
        if genes is not None and _kind(names) == "STR":
            genes.index = pd.Index(_vector(names))
    return genes, samples


def _kind(node: Node) -> str:
    return "" if node is None else node.info.type.name


def _target(node: Node) -> Node:
    return node.referenced_object if _kind(node) == "REF" else node


def _members(node: Node) -> dict[str, Node]:
    """The objects in a list or an environment, by name or number."""
    node = _target(node)
    if _kind(node) == "VEC":
        return dict(_items(node))
    if _kind(node) == "ENV":
        chains = [node.value.frame, *(node.value.hash_table.value or ())]
        return {key: each for chain in chains for key, each in _members(chain).items()}
    members: dict[str, Node] = {}
    while _kind(node) == "LIST":
        members[_text(_target(node.tag).value) if node.tag else str(len(members) + 1)] = _target(
            node.value[0]
        )
        node = node.value[1]
    return members


def _items(node: Node) -> list[tuple[str, Node]]:
    names = _vector(_slot(node, "names"))
    return [(names[i] if len(names) else str(i + 1), _target(each)) for i, each in enumerate(node.value)]


def _slot(node: Node, *path: str) -> Node:
    """An attribute, or an attribute's attribute; None if it is absent or NULL."""
    for key in path:
        node = None if node is None else _members(node.attributes).get(key)
    return None if _kind(node) in ("SYM", "NILVALUE") else node


def _text(node: Node) -> Any:
    from rdata.conversion import convert_char

    return convert_char(node, default_encoding="utf-8")


def _vector(node: Node) -> Any:
    """Text, with None for NA, or numbers. Factors give their labels, and dates their ISO form."""
    if _kind(node) == "STR":
        return [_text(each) for each in node.value]
    if _kind(node) not in ("REAL", "INT", "LGL"):
        return []
    values = np.ma.filled(node.value.astype(float, copy=False), np.nan)
    labels = ["FALSE", "TRUE"] if _kind(node) == "LGL" else [None, *_vector(_slot(node, "levels"))]
    if len(labels) > 1:
        return [None if np.isnan(code) else labels[int(code)] for code in values]
    if unit := {"Date": "D", "POSIXct": "s"}.get("".join(_vector(_slot(node, "class"))[:1])):
        return list(pd.to_datetime(values, unit=unit).strftime("%Y-%m-%d"))
    return values


def _is_frame(node: Node) -> bool:
    return "data.frame" in _vector(_slot(node, "class")) or _slot(node, "nrows") is not None


def _is_matrix(node: Node) -> bool:
    return len(_vector(_slot(node, "dim"))) == 2 or "dgCMatrix" in _vector(_slot(node, "class"))


def _shape(node: Node) -> tuple[int, int]:
    rows, columns = map(int, [*_vector(_slot(node, "dim")), *_vector(_slot(node, "Dim"))])
    return rows, columns


def _columns(node: Node) -> list[tuple[str, Node]]:
    return _items(node if _kind(node) == "VEC" else _slot(node, "listData"))


def _frame(node: Node) -> pd.DataFrame:
    """A data frame's columns, but for those that are lists or tables themselves."""
    columns = [(key, _vector(each)) for key, each in _columns(node) if not _is_matrix(each)]
    rows = next((_slot(node, key) for key in ("row.names", "rownames") if _kind(_slot(node, key))), None)
    names, sizes = _vector(rows), [*_vector(_slot(node, "nrows")), *(len(cells) for _, cells in columns)]
    size = int(max(sizes, default=len(names)))
    # R stores "1 to n" as NA and n.
    counted = rows is None or (
        _kind(rows) != "STR" and (np.isnan(names).any() or (np.diff(names) == 1).all())
    )
    if counted and not sizes and len(names) == 2:
        size = abs(int(names[1]))
    index = pd.RangeIndex(size) if counted else pd.Index(names)
    columns = [(key, cells) for key, cells in columns if len(cells) == size]
    frame = pd.DataFrame(dict(enumerate(cells for _, cells in columns)), pd.RangeIndex(size))
    return frame.set_axis([key for key, _ in columns], axis=1).set_axis(index)


def _matrix(node: Node) -> pd.DataFrame:
    if _kind(node) == "S4":
        from scipy.sparse import csc_array

        data, rows, starts = (_slot(node, key).value for key in "xip")
        matrix = csc_array((data, rows, starts), _shape(node))
        matrix.check_format()
        values = matrix.toarray()
    else:
        values = np.reshape(_vector(node), _shape(node), order="F")
    names = _slot(node, "Dimnames" if _kind(node) == "S4" else "dimnames")
    index, columns = ([*_vector(each)] or None for each in names.value) if names is not None else (None, None)
    return pd.DataFrame(values, index, columns, copy=False)
