"""What a column's heading says that it holds: IDs, annotation or a sample."""

import re
from functools import lru_cache

from isopure_pm.data.names import is_alignment_path, words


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
_STATISTIC = re.compile(
    r"\b(mean|average|avg|median|sd|stdev|variance|fdr|padj|[pq] ?val(ue)?|log2? ?fc|lfc|fc|fold ?change"
    r"|ratio|above threshold)\b"
)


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


def names_statistic(heading: str) -> bool:
    """Whether a heading such as `Tumor_mean` or `logFC_TvsN` has the name of a statistic in it."""
    return not is_alignment_path(heading) and _STATISTIC.search(" ".join(words(heading))) is not None


def names_annotation(heading: str) -> bool:
    """Whether a column with this heading describes genes, and so is no sample even if it holds numbers."""
    if is_alignment_path(heading):
        return False
    parts = words(heading)
    if _ALWAYS_ANNOTATION.search(" ".join(parts)):
        return True
    telling = set(parts) - _QUALIFIERS - _ID_QUALIFIERS
    return bool(telling) and telling <= _ANNOTATION | _GENE | _ID
