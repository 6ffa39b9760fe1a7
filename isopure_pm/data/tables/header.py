"""A table's header: where it is, below any titles and comments, and what each heading says."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from statistics import median

from isopure_pm.data.names import is_alignment_path, words
from isopure_pm.data.tables.numerals import is_number
from isopure_pm.data.vocabulary import is_missing

Row = list[str]

_LONGEST_PREAMBLE = 40


@dataclass(frozen=True)
class Header:
    names: list[str] | None  # None when the table starts with its data
    body: int  # index of the first row below it
    width: int


def find_header(rows: list[Row]) -> Header:
    """Locate the header in a table's first rows, whose cells are tidy and not all empty."""
    shape = _Shape(rows)
    wide = [i for i, row in enumerate(rows) if shape.is_wide(row) and not is_comment(row)]
    if not wide:
        first = next((i for i, row in enumerate(rows) if any(row) and not is_comment(row)), 0)
        return _header(rows, first, shape)
    at = _best_candidate(rows, wide[:_LONGEST_PREAMBLE], shape)
    above = next((i for i in reversed(range(at)) if any(rows[i])), None)
    is_data = shape.is_data(rows[at])
    if above is not None and shape.could_name_columns(rows[above]):
        # In a table of words alone, only the row above can show that this one is data.
        plainly_header = names_ids(rows[above][0]) if is_comment(rows[above]) else above == at - 1
        if is_data or (plainly_header and not shape.numeric and not _labelled(rows[at])):
            return _header(rows, above, shape)
    return Header(None, at, shape.length) if is_data else _header(rows, at, shape)


def is_comment(row: Row) -> bool:
    """Whether the row starts as comments and code fences do."""
    return bool(row) and row[0].startswith(("#", "```"))


def filled_length(row: Row) -> int:
    """The row's length without the empty cells at its end."""
    return next((i + 1 for i in reversed(range(len(row))) if row[i].strip()), 0)


class _Shape:
    """What the table's data rows look like, judged from the later half of its first rows."""

    def __init__(self, rows: list[Row]) -> None:
        filled = [row for row in rows if any(row)]
        plain = [row for row in filled if not is_comment(row)] or filled
        late = plain[len(plain) // 2 :]
        self.filled = median(_filled(row) for row in late)
        self.length = Counter(map(len, late)).most_common(1)[0][0]
        self.extent = max(map(filled_length, late))
        numbers = Counter(j for row in late[-9:] for j, cell in enumerate(row) if is_number(cell))
        self.numeric = [j for j, n in numbers.items() if j > 0 and 2 * n > len(late[-9:])]

    def is_wide(self, row: Row) -> bool:
        return _filled(row) >= max(2, 0.6 * self.filled)

    def is_wordy(self, row: Row) -> bool:
        """Whether the row has words where the data has numbers."""
        return bool(self.numeric) and 2 * self._words(row) >= len(self.numeric)

    def is_data(self, row: Row) -> bool:
        if not self.numeric or not row[0] or _labelled(row) or self.lacks_corner(row):
            return False
        return self._words(row) == 0

    def lacks_corner(self, row: Row) -> bool:
        """Whether this is R's header, which has no field above the row names."""
        return len(row) == self.length - 1 and filled_length(row) < self.extent

    def could_name_columns(self, row: Row) -> bool:
        """For a row that was passed over: a commented header, or the lone name above one column."""
        if is_comment(row):
            return len(row) == self.length and self.is_wide(row)
        return self.extent == 2 and ((len(row) == 1 and " " not in row[0]) or not row[0])

    def _words(self, row: Row) -> int:
        cells = (row[j] for j in self.numeric if j < len(row))
        return sum(not is_missing(cell) and not is_number(cell) for cell in cells)


def _best_candidate(rows: list[Row], wide: list[int], shape: _Shape) -> int:
    """The first wide row, unless a later one is plainly the header.

    Doubt goes to the earlier row: a header read as data is an error, but data read as a header is lost.
    """
    best, data_rows = wide[0], 0
    for i in wide[1:]:
        row, current = rows[i], rows[best]
        if not (names_ids(row[0]) or shape.is_wordy(row)):
            data_rows += shape.is_data(row)
            if data_rows > 2:
                break
            continue
        if _labelled(current) and _distinct(row) < _filled(row):
            continue  # units or measures, repeated under each sample's name
        gain = _distinct(row) - _distinct(current)
        set_apart = not any(rows[i - 1]) or names_ids(row[0])
        if (gain > 0 and (current[0] or _labelled(row) or gain > 1)) or (
            gain == 0 and set_apart and not _labelled(current)
        ):
            best = i
    return best


def _header(rows: list[Row], at: int, shape: _Shape) -> Header:
    names = list(rows[at])
    if is_comment(names) and names[0] != "#":
        names[0] = names[0].lstrip("# ")
    if shape.lacks_corner(names):
        names.insert(0, "")
    width = max(len(names), shape.length)
    return Header(names + [""] * (width - len(names)), at + 1, width)


def _labelled(row: Row) -> bool:
    return names_ids(row[0]) or names_ids(row[filled_length(row) - 1])


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _distinct(row: Row) -> int:
    return len(set(row) - {""})


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GENE = _vocabulary(
    "gene genes geneid genename genesymbol symbol symbols hugo hgnc mgi ensembl ensg ensemblid entrez "
    "entrezid entrezgene ncbi refseq probe probes probeid probeset feature features transcript target "
    "tracking accession"
)
_SAMPLE = _vocabulary(
    "sample samples sampleid samplename patient patientid subject case specimen barcode array run library"
)
_ID = _vocabulary("id ids identifier name names hybridization rownames")
_ID_QUALIFIERS = _vocabulary("set stable version official external row geo ref bcr submitter")
# These mark annotation only when the heading has no other kind of word: `T1_end` may be a sample.
_ANNOTATION = _vocabulary(
    "start end stop len width size pos position chr chrom seqname seqnames band cytoband locus location gc "
    "type biotype class description desc title note notes comment comments remarks annotation alias "
    "total sum mean average avg median sd stdev variance basemean fdr padj pval pvalue qvalue logfc "
    "logcpm lfc fold stat index exons tss txstart txend unnamed coordinate coordinates rank "
    "cv stddev flag taxid tax score min max sums means totals ave txlen efflen genelen genestart geneend"
)
_QUALIFIERS = _vocabulary(
    "bp kb tx cds exon exonic effective eff content percent percentage pct of number num n no base grand "
    "count counts reads expr expression change se log2 genomic map merged union hg19 hg38 grch37 grch38 mm10"
)
_ALWAYS_ANNOTATION = re.compile(
    r"length|entrez|chromosome|\bstrand\b|\bp ?val(ue)?\b|^unnamed \d+$|\b(annotation|id)$"
)
_PLAIN_STATISTIC = re.compile(
    r"\b(means?|average|avg|median|stdev|variance|fdr|padj|[pq] ?val(ue)?|log2? ?fc|fold ?change)\d*\b"
)
_STATISTIC = re.compile(r"\b(sd|lfc|fc|ratio|above threshold)\b")


@lru_cache(maxsize=2**12)
def names_ids(heading: str) -> bool:
    """Whether this is a heading such as `gene_id`, `Name` or `Sample ID`."""
    parts = set(words(heading)) - _ID_QUALIFIERS
    return bool(parts) and parts <= _GENE | _SAMPLE | _ID


def names_genes(heading: str) -> bool:
    """Whether this is a heading such as `gene_id` or `Hugo_Symbol`."""
    return names_ids(heading) and not _GENE.isdisjoint(words(heading))


def names_samples(heading: str) -> bool:
    """Whether this is a heading such as `sample` or `Patient ID`."""
    return names_ids(heading) and not _SAMPLE.isdisjoint(words(heading))


def names_statistic(heading: str, *, plainly: bool) -> bool:
    """Whether a heading such as `Tumor_mean` holds a statistic's name; `plainly`, one that no sample has."""
    text = "" if is_alignment_path(heading) else " ".join(words(heading))
    return bool(_PLAIN_STATISTIC.search(text) or (not plainly and _STATISTIC.search(text)))


def names_annotation(heading: str) -> bool:
    """Whether a column with this heading describes genes, and so is no sample even if it holds numbers."""
    if is_alignment_path(heading):
        return False
    parts = words(heading)
    if _ALWAYS_ANNOTATION.search(" ".join(parts)):
        return True
    telling = set(parts) - _QUALIFIERS - _ID_QUALIFIERS
    return bool(telling) and telling <= _ANNOTATION | _GENE | _ID
