"""Find the column of a table that holds the samples' IDs, and each sample's row in it."""

import re
from collections import Counter
from collections.abc import Iterable

from isopure_pm.data.genes.keys import gene_keys
from isopure_pm.data.names import fold, without_alignment_path
from isopure_pm.data.sources.quantifiers import without_file_endings
from isopure_pm.data.sources.tcga import are_barcodes, rows_by_barcode
from isopure_pm.data.tables.header import names_ids, names_samples

_PROCESSING = re.compile(r"([._-](unsorted|realigned|dedup|markdup|rmdup|recal|trimmed|merged|cel))+$", re.I)


def rows_of(ids: list[str], samples: list[str]) -> dict[str, str]:
    """The ID of the row that describes each sample. Samples of one patient may share that patient's."""
    rows = {sample: given for given, sample in match_names(ids, samples).items()}
    if len(rows) < len(samples) and are_barcodes(samples):
        rows = rows_by_barcode(set(ids), samples) | rows
    return rows


def match_names(given: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """Each given name that stands for one wanted name: itself, or its only respelling."""
    left, free = set(given) - {""}, set(wanted)
    matched = {name: name for name in left & free}
    for keys in (gene_keys, _loose_keys, _file_keys):
        names, targets = sorted(left - matched.keys()), sorted(free - set(matched.values()))
        if not names or not targets:
            break
        target_of = _unique(keys(targets), targets)
        matched |= {
            name: target_of[key] for key, name in _unique(keys(names), names).items() if key in target_of
        }
    return matched


def _loose_keys(names: list[str]) -> list[str]:
    """Undo R's `make.names` (TCGA.05, X12), a spreadsheet's lost zeros and featureCounts' paths."""
    dotted = (re.sub(r"[-_. ]", ".", without_alignment_path(name).casefold()) for name in names)
    return [re.sub(r"^0+(?=\d+$)", "", re.sub(r"^x(?=\d)", "", name)) for name in dotted]


def _file_keys(names: list[str]) -> list[str]:
    """Samples named after files: GSM123_lung.CEL.gz, S1.counts.txt, S1_dedup.bam, 20200101_run_S1_01.RCC."""
    stems = (re.sub(r"(?i)^\d{8}_[^_]+_(.+)_\d\d\.rcc$", r"\1", name) for name in names)
    stems = (_PROCESSING.sub("", without_file_endings(without_alignment_path(stem))) for stem in stems)
    return _loose_keys([re.sub(r"^(GSM\d+)[._-].*", r"\1", stem) for stem in stems])


def _unique(keys: Iterable[str], names: list[str]) -> dict[str, str]:
    uses = Counter(keys := list(keys))
    return {key: name for key, name in zip(keys, names, strict=True) if uses[key] == 1}


def id_column(header: list[str], columns: list[list[str]], samples: list[str] | None) -> tuple[int, bool]:
    """The position of the likeliest column of IDs, and whether it has a row for any of the samples."""

    def likelihood(j: int) -> tuple[bool, bool, bool]:
        filled = [cell for cell in columns[j] if cell]
        distinct = bool(filled) and len(set(filled)) == len(filled)
        row_names = j == 0 and not header[j] and not all(cell.isdecimal() for cell in filled)
        named_sample = names_samples(header[j]) and "sample" in fold(header[j])
        return row_names or named_sample, names_ids(header[j]) and distinct, distinct and j == 0

    ranked = sorted(range(len(header)), key=likelihood, reverse=True)
    if not samples:
        return ranked[0], True
    matches = dict.fromkeys(ranked, 0)
    for j in ranked:
        # Samples that have rows of their own count for more than those that share a patient's.
        rows = rows_of(columns[j], samples)
        matches[j] = len(rows) + len(set(rows.values()))
        if matches[j] == 2 * len(samples):
            break
    best = max(ranked, key=matches.__getitem__)
    # Ages or row numbers can match numeric sample names by chance, so a named ID column goes first.
    if (
        not are_barcodes(samples)
        and any(likelihood(ranked[0])[:2])
        and 2 * matches[ranked[0]] >= matches[best]
    ):
        best = ranked[0]
    return best, matches[best] > 0
