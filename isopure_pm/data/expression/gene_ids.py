"""Name a matrix's rows after their genes: by a user's map, by its own IDs, or as another table does."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from isopure_pm.data.expression.matrix import Matrix
from isopure_pm.data.genes import resolver
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.data.genes.keys import gene_keys, has_no_id, probe_key
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.data.genes.resolver import IdColumns, Naming, known_genes, spaced
from isopure_pm.data.names import count, listing
from isopure_pm.data.samples.table import read_table
from isopure_pm.data.tables.header import names_genes
from isopure_pm.errors import InputError

AS_GIVEN = "none"
"""In place of a gene map, it keeps every row under its own ID."""
_LEAST_IN_MAP = 0.25


@dataclass
class GeneMap:
    """A user's table of IDs and their genes, in any order and among any other columns."""

    name: str
    columns: IdColumns
    used: bool = False

    def require_used(self, matrix: Matrix) -> None:
        """A map that fits no table is the wrong file."""
        if self.columns and not self.used:
            first = [cells[-1] for cells in self.columns.values()]
            raise InputError(
                f"{self.name} does not give the genes of {matrix.name}, whose IDs are like "
                f"{listing((matrix.given_ids or matrix.rows)[:3])}; its last row is {listing(first, 3)}. "
                "Give --gene-map a column of those IDs and a column of their genes, or leave it out."
            )


def read_gene_map(source: Any) -> GeneMap | None:
    """`source` is a table, a GEO platform's annotation, a GTF file, a DataFrame, a Series or a dict."""
    if source is None or isinstance(source, GeneMap):
        return source
    if not isinstance(source, pd.DataFrame | pd.Series) and str(source) == AS_GIVEN:
        return GeneMap(AS_GIVEN, {})
    table = read_table(source)
    # A map without a header has lost its first pair to the headings; real headings match no ID.
    columns = {str(heading): [str(heading), *cells.fillna("")] for heading, cells in table.items()}
    return GeneMap(table.attrs["source"].replace("The sample table", "The gene map"), columns)


def under_genes(matrix: Matrix, gene_map: GeneMap | None = None, wanted: Collection[str] = ()) -> Matrix:
    """The upright matrix with each row named after its gene. `wanted` has the keys of another table's."""
    if matrix.rows_numbered and not matrix.other_ids:
        return matrix
    if gene_map is not None and not gene_map.columns:
        return replace(matrix, as_given=True)
    columns = _id_columns(matrix)
    probes = resolver.are_probes(columns, matrix.platform)
    if gene_map is not None and (mapped := _by_map(matrix, gene_map, wanted)):
        naming, probes = mapped[0], probes or mapped[1]
    else:
        naming = resolver.name_genes(columns, matrix.platform)
    species, rows = resolver.other_species(naming.genes, columns)
    notes = list(matrix.notes)
    if rows:
        notes.append(
            f"{matrix.name} has human and mouse genes: left out {count(len(rows), f'{species} row')}."
        )
    if matrix.platform and not naming.how and id_kind(spaced(matrix.rows)) == "unknown":
        notes.append(
            f"{matrix.name}: the probes of {matrix.platform} are not known. To name their genes, give that "
            "platform's annotation from GEO as --gene-map."
        )
    return _renamed(replace(matrix, are_probes=probes, unused=rows, notes=notes), naming)


def id_table(matrix: Matrix) -> pd.DataFrame:
    """By ID as given: its `gene`, and how rows of one gene were `combined`. Empty if no row was renamed."""
    ids = matrix.given_ids or []
    genes = [
        None if has_no_id(matrix.rows[i]) or i in matrix.unused else matrix.rows[i] for i in range(len(ids))
    ]
    table = pd.DataFrame({"gene": genes}, pd.Index(ids, name="id", dtype=object), dtype=object)
    table = table.assign(combined="highest" if matrix.are_probes else "sum")
    return table.loc[~table.index.duplicated() & ~table.index.map(has_no_id).to_numpy(dtype=bool)]


def named_as(matrix: Matrix, ids: pd.DataFrame, other: str) -> Matrix:
    """Where the matrix has the IDs of `other`'s `id_table`, give each gene the rows that it has there."""
    if ids.empty or matrix.rows_numbered or matrix.as_given:
        return matrix
    gene_of = dict(zip(map(probe_key, ids.index), ids["gene"].fillna(""), strict=True))
    keys = list(map(probe_key, matrix.given_ids or matrix.rows))
    if 2 * len(gene_of.keys() & keys) < min(len(gene_of), len(keys)):
        return matrix
    genes = [gene_of.get(key) or own for key, own in zip(keys, matrix.rows, strict=True)]
    shared = {gene_of.get(key) for key in keys} - {""}
    # A probe or transcript that only one table has would shift its gene between the two.
    extra = {i for i, key in enumerate(keys) if not gene_of.get(key) and genes[i] in shared}
    matrix = replace(matrix, are_probes=ids["combined"].iloc[0] == "highest", unused=matrix.unused | extra)
    if matrix.given_ids:
        return replace(matrix, rows=genes)
    return matrix if genes == matrix.rows else _renamed(matrix, Naming(genes, f"the same IDs in {other}"))


def keyed_like(matrix: Matrix, genes: Collection[str]) -> Matrix:
    """Switch to another of the matrix's ID columns if it matches far more of `genes`, which are keys."""

    def matches(ids: list[str]) -> int:
        return len(set(gene_keys(ids)).intersection(genes))

    if not matrix.other_ids or not genes or 2 * (now := matches(matrix.rows)) >= len(genes):
        return matrix
    heading = max(matrix.other_ids, key=lambda heading: matches(matrix.other_ids[heading]))
    ids = matrix.other_ids[heading]
    if matches(ids) > 2 * now and id_kind(spaced(ids)) == "unknown":
        now = int((match_genes(genes, set(matrix.rows)) >= 0).sum())
    if matches(ids) <= 2 * now:
        return matrix
    notes = [note for note in matrix.notes if not note.startswith(f"{matrix.name}: genes were named")]
    notes.append(f"{matrix.name}: genes were matched by the column {heading!r}.")
    return replace(matrix, rows=ids, rows_numbered=False, given_ids=None, notes=notes)


def _id_columns(matrix: Matrix) -> IdColumns:
    others = {key: ids for key, ids in matrix.other_ids.items() if key != matrix.id_heading}
    return {matrix.id_heading: matrix.rows} | others


def _renamed(matrix: Matrix, naming: Naming) -> Matrix:
    if not naming.how:
        return matrix
    pairs = list(zip(matrix.rows, naming.genes, strict=True))
    genes = {gene for _, gene in pairs if not has_no_id(gene)}
    example = next((f" ({old} is {new})" for old, new in pairs if old != new and old and new), "")
    note = f"{matrix.name}: genes were named by {naming.how}{example}: "
    note += f"{count(len(pairs), 'row')} give {count(len(genes), 'gene')}."
    return replace(
        matrix,
        rows=naming.genes,
        given_ids=matrix.rows,
        other_ids=dict(_id_columns(matrix)),
        rows_numbered=False,
        notes=[*matrix.notes, note],
    )


def _by_map(matrix: Matrix, gene_map: GeneMap, wanted: Collection[str]) -> tuple[Naming, bool] | None:
    """The genes by the map, and whether it is of probes. None if the matrix is not what it translates."""
    ours = [list(map(probe_key, ids)) for ids in _id_columns(matrix).values()]
    theirs = {heading: list(map(probe_key, cells)) for heading, cells in gene_map.columns.items()}
    own_sets, their_sets = [set(keys) - {""} for keys in ours], {h: set(keys) for h, keys in theirs.items()}
    overlap = {(j, h): len(own & keys) for j, own in enumerate(own_sets) for h, keys in their_sets.items()}
    at, key = max(overlap, key=overlap.__getitem__)
    others = {heading: cells for heading, cells in gene_map.columns.items() if heading != key}
    if not others or overlap[at, key] < _LEAST_IN_MAP * min(len(own_sets[at]), len(their_sets[key])):
        return None
    gene_map.used = True
    if (genes := _genes_of_map(gene_map, key, others, wanted)) is None:
        return None
    listed = defaultdict(list)
    for own, gene in zip(theirs[key], genes, strict=True):
        listed[own].append(gene)
    genes = [resolver.only_gene(listed.get(own, [])) if own else "" for own in ours[at]]
    # GEO heads a platform's probes `ID`.
    keyed = {"probe" if key == "ID" else key: gene_map.columns[key]}
    if not any(resolver.are_parts_of_genes(ids, matrix.platform) for ids in (keyed, _id_columns(matrix))):
        genes = resolver.or_as_given(genes, matrix.rows)
    return Naming(genes, gene_map.name), resolver.are_probes(keyed)


def _genes_of_map(
    gene_map: GeneMap, key: str, others: IdColumns, wanted: Collection[str]
) -> list[str] | None:
    """The gene on each of the map's lines. None if the column `key` has the genes already."""
    ids = gene_map.columns[key]
    # Symbols go first, so that they win where all name as many.
    ranked = sorted(others, key=lambda h: (id_kind(spaced(others[h])) != "symbol", not names_genes(h)))
    genes = resolver.best_genes({heading: others[heading] for heading in ranked})
    if id_kind(spaced(genes)) != "unknown":
        is_backwards = id_kind(spaced(ids)).endswith("symbol") and not id_kind(spaced(genes)).endswith(
            "symbol"
        )
        return None if is_backwards else genes
    # Genes that the catalogue lacks: the other table's, or else those to the right of the IDs.
    matches = {h: len(set(gene_keys(cells)).intersection(wanted)) for h, cells in gene_map.columns.items()}
    if any(matches.values()):
        best = max(matches, key=matches.__getitem__)
        return None if best == key else others[best]
    later = list(gene_map.columns)[list(gene_map.columns).index(key) + 1 :]
    return next((others[h] for h in ranked if h in later and not known_genes(spaced(ids))), None)
