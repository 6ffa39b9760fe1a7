"""What STAR, HTSeq, Salmon, kallisto, RSEM and StringTie write for each sample, and leave beside it."""

import re
from pathlib import Path

from isopure_pm.data.names import tidy

# The count column of each one's table, known by a column that comes with it.
COUNT_COLUMNS = {
    "unstranded": "stranded_first",
    "NumReads": "EffectiveLength",
    "est_counts": "eff_length",
    "expected_count": "effective_length",
    "TPM": "Coverage",
}
STAR_HEADER = ["gene", "unstranded", "stranded_first", "stranded_second"]

# Each is better than those after it for the same sample: genes before transcripts, counts before FPKM.
_OUTPUTS = [
    re.compile(pattern + r"(\.(gz|bz2|xz))?$", re.IGNORECASE)
    for pattern in (
        r"star_gene_counts\.tsv|ReadsPerGene\.out\.tab|\.rcc",
        r"quant\.genes\.sf|abundance\.genes?\.tsv|genes\.results",
        r"htseq[._]counts(\.txt)?",
        r"genes\.normalized_results|gene_abund(ances?)?\.(tab|tsv|txt)",
        r"quant\.sf|abundance\.tsv",
        r"\.FPKM\.txt",
        r"\.FPKM-UQ\.txt",
    )
]
_SIDE_FILE = re.compile(
    r"^(readme|manifest|annotations\.txt|md5|sha\d+sum|thumbs\.db|desktop\.ini|~\$|gdc_(sample_sheet|manifest)"
    r"|filelist\.txt)|Log\.\w*\.?out$|SJ\.out|isoforms\.(normalized_)?results|Chimeric\.out|Unmapped\.out"
    r"|\.(summary|log|md|json|html|pdf|png|bam|bai|sam|h5|sh|py|r|parcel|cnt|model|theta|ctab|gtf|xml)$",
    re.IGNORECASE,
)
_SIDE_FOLDER = re.compile(
    r"^(\.|__MACOSX)|_STAR(genome|pass1|tmp)$|\.(stat|temp)$|^(logs|aux_info|libParams)$"
)
_FILE_ENDINGS = re.compile(
    r"([._-]?ReadsPerGene\.out|[._-](htseq|star|rna_seq|augmented_star_gene|featurecounts|gene|genes|raw"
    r"|counts?|results|rsem|normalized_results|gene_abund|fpkm(-uq)?)"
    r"|\.(gz|bz2|xz|txt|tsv|csv|tab|out|sf|xlsx|parquet|rcc))+$",
    re.IGNORECASE,
)


def without_file_endings(name: str) -> str:
    """`S1` for `S1.htseq.counts.gz`."""
    return _FILE_ENDINGS.sub("", name)


def sample_name(path: Path) -> str:
    """The sample that a file of one sample is named after."""
    name = without_file_endings(path.name)
    generic = name.lower() in ("", "quant", "abundance", "count", "counts", "htseq", "gene_abund")
    return tidy(path.absolute().parent.name if generic else name)


def is_side_folder(name: str) -> bool:
    """Whether a folder with this name holds a program's working files."""
    return _SIDE_FOLDER.search(name) is not None


def is_side_file(name: str) -> bool:
    """Whether a file with this name is a log, an index or some other file that holds no counts."""
    return name.startswith(".") or _SIDE_FILE.search(name) is not None


def output_rank(path: Path) -> int | None:
    """0 for the best of the known kinds of output, and so on; None for any other file."""
    return next((rank for rank, pattern in enumerate(_OUTPUTS) if pattern.search(path.name)), None)
