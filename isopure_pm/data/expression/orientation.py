"""Decide from its IDs whether a table has its genes in rows or in columns."""

import re
from collections.abc import Collection, Iterable

from isopure_pm.data.expression.matrix import Matrix
from isopure_pm.data.genes.keys import gene_keys
from isopure_pm.data.tables.header import names_genes, names_samples

_GENE_ID = re.compile(r"ENS[A-Z]*\d{6,}|.+_AT$|ILMN_\d|[NX][MR]_\d|A_\d\d_P\d|FBGN\d|WBGENE\d|GENE[_ ]?\d")
# Families and housekeeping genes, of which any list of symbols holds a few.
_SYMBOL = re.compile(
    r"(RP[LS]|ZNF|ZFP|KRT|TMEM|CXCL|CCL|MMP|CDK|RAB|PSM[ABCD]|NDUF[ABS]|EIF|HSP[AB]|ITG[AB])\d+[A-Z]?\d?"
    r"|(SLC|COL|CYP)\d+[A-Z]\d+|C\d+ORF\d+|HLA-\w+|ACTB|GAPDH|TP53|EGFR|KRAS|MYC|ESR1|ERBB2|MKI67|A1BG|A2M"
)
_SAMPLE_ID = re.compile(
    r"TCGA[-._]|GTEX[-._]|GSM\d|[SED]R[RXS]\d{5}|(SAMPLE|TUMOU?R|NORMAL|PATIENT)[-_. ]?\d"
)


def looks_transposed(matrix: Matrix) -> bool | None:
    """Whether the columns look more like genes than the rows do; None if the names give no sign."""
    lean = _gene_likeness(matrix.columns) - _gene_likeness(matrix.rows)
    if lean:
        return lean > 0
    if names_genes(matrix.id_heading):
        return False
    # UCSC Xena heads its column of genes `sample`, so the heading alone is not enough.
    if names_samples(matrix.id_heading) and len(matrix.columns) > len(matrix.rows):
        return True
    return None


def orient(matrix: Matrix, *, genes: Collection[str] = (), samples: Iterable[object] | None = None) -> Matrix:
    """The matrix with genes in rows, given the keys of genes or the names of samples that it should have."""
    look = looks_transposed(matrix)
    if genes:
        in_rows, in_columns = (len(keys.intersection(genes)) for keys in _axes(matrix))
        if in_columns > in_rows and (look is not False or in_columns > len(matrix.rows)):
            return matrix.transposed()
        if in_rows > in_columns:
            return matrix
    if samples is not None and look is None:
        wanted = set(gene_keys(samples))
        # Shares, not counts: numeric gene IDs can contain every numeric sample name.
        of_rows, of_columns = (len(keys & wanted) / max(1, len(keys | wanted)) for keys in _axes(matrix))
        look = of_rows > of_columns
    return matrix.transposed() if look else matrix


def orient_pair(first: Matrix, second: Matrix) -> tuple[Matrix, Matrix]:
    """Both matrices with genes in rows: genes are what the two have in common."""
    (rows, columns), (other_rows, other_columns) = _axes(first), _axes(second)
    in_rows, in_columns = (max(len(k & other_rows), len(k & other_columns)) for k in (rows, columns))
    look = looks_transposed(first)
    # Paired tumours and normals may share their sample names and, by mistake, no gene IDs.
    telling = in_columns > len(rows) * (1 if look is None else 5)
    if in_columns >= in_rows and (look or telling):
        first = first.transposed()
    return first, orient(second, genes=_axes(first)[0])


def _axes(matrix: Matrix) -> tuple[set[str], set[str]]:
    return (
        set() if matrix.rows_numbered else set(gene_keys(matrix.rows)),
        set() if matrix.columns_numbered else set(gene_keys(matrix.columns)),
    )


def _gene_likeness(ids: list[str]) -> int:
    """1 for genes, -1 for samples, 0 for names that could be either."""
    names = [name.upper() for name in ids[:: max(1, len(ids) // 3000)]]
    if 2 * sum(bool(_SAMPLE_ID.match(name)) for name in names) > len(names):
        return -1
    if 2 * sum(bool(_GENE_ID.match(name)) for name in names) > len(names):
        return 1
    # Samples may be named after one gene (KRAS, RPL5), but not after several families.
    return int(len({name[:3] for name in names if _SYMBOL.fullmatch(name)}) >= 4)
