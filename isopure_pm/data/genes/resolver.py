"""Which gene each row is: of every column of IDs, and every part of an ID, what names the most genes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from isopure_pm.data.genes.catalogue import id_kind, mouse_symbols, shipped_probes, species_of, symbols
from isopure_pm.data.genes.keys import (
    gene_keys,
    has_no_id,
    id_parts,
    probe_key,
    spelling,
    symbols_behind_date,
)
from isopure_pm.data.names import fold

IdColumns = Mapping[str, list[str]]
"""IDs under their headings. The first column is the one that the table names its rows by."""

_JUDGED_ROWS = 1000
_CLEAR_GAIN = 1.1
"""The IDs as given stay in the results, unless others name this many times more genes."""
_LEAST_SHARE = 0.08
"""Of the rows. The largest arrays have seven probes for each coding gene."""
_LEAST_ON_PLATFORM = 0.3
_FEWEST_OF_A_SPECIES = 10

_ENSEMBL_GENE = re.compile(r"ENS(MUS|RNO)?G\d{11}", re.I)
_TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d{6}|(?<![A-Z])[NX][MR]_\d|^uc\d{3}[a-z]{3}", re.I)
_PROBE = re.compile(r"_(at|st)(?![A-Z])|ILMN_\d|A_\d\d_P\d|^TC\w\d\d{5}", re.I)
_NUMBERED_PROBE = re.compile(r"^X?[78]\d{6}$")  # of Affymetrix's Gene ST arrays
_PROBE_HEADING = re.compile(r"probe|reporter|transcriptcluster|^idref$")


@dataclass(frozen=True)
class Naming:
    genes: list[str]
    """For each row; empty where it has none."""
    how: str = ""
    """For the user; empty where the IDs are as given."""


@dataclass(frozen=True)
class _Reading:
    """One way to get genes from a column."""

    how: str
    ids: list[str]
    part: Callable[[str], str] = str

    def genes(self, ids: list[str]) -> list[str]:
        entries = (re.split(r"\s*///\s*" if self.part is not str else r"\s*(?:///|[;,])\s*", x) for x in ids)
        return [only_gene([spelling(self.part(entry)) for entry in each]) for each in entries]


def name_genes(columns: IdColumns, platform: str = "") -> Naming:
    """The gene of each row. `platform` is the GEO accession of the array, if the source says."""
    given = next(iter(columns.values()))
    filled = _completed(given, columns)
    judged = spaced(filled)
    most = 0 if _joins_several_rows_a_gene(given) else known_genes(judged)
    best = _best(_readings(columns, platform), most) if _CLEAR_GAIN * most < len(judged) else None
    if best is None:
        changed = sum(new != old for new, old in zip(filled, given, strict=True))
        return Naming(filled, f"another column where the first has no ID ({changed:,} rows)" * bool(changed))
    genes = _completed(best.genes(best.ids), columns)
    return Naming(genes if are_parts_of_genes(columns, platform) else or_as_given(genes, given), best.how)


def best_genes(columns: IdColumns) -> list[str]:
    """The genes that these columns name, none of which comes first; no genes if they name too few."""
    best = _best(_readings({"": []} | dict(columns), ""), 0)
    return _completed(best.genes(best.ids), columns) if best else []


def _best(readings: Iterator[_Reading], most: int) -> _Reading | None:
    best = None
    for reading in readings:
        named = symbols(reading.genes(spaced(reading.ids)))
        if named.nunique() > max(_CLEAR_GAIN * most, _LEAST_SHARE * len(named), 1):
            best, most = reading, named.nunique()
            if _CLEAR_GAIN * named.notna().mean() > 1:
                break
    return best


def spaced(ids: list[str]) -> list[str]:
    """Enough of a column to judge it by."""
    return ids[:: 1 + len(ids) // _JUDGED_ROWS]


def known_genes(ids: list[str]) -> int:
    """How many different genes of the catalogue these IDs name."""
    return symbols(ids).nunique()


def only_gene(names: list[str]) -> str:
    """The one gene that is listed, or the one known among them. A probe of several genes measures none."""
    distinct = list(dict.fromkeys(name for name in names if not _is_blank(name) and name != "0"))
    if len(distinct) > 1:
        distinct = [name for name, known in zip(distinct, symbols(distinct).notna(), strict=True) if known]
    return distinct[0] if len(distinct) == 1 else ""


def or_as_given(genes: list[str], given: list[str]) -> list[str]:
    return [gene or own for gene, own in zip(genes, given, strict=True)]


def are_probes(columns: IdColumns, platform: str = "") -> bool:
    """Whether the rows are an array's probes, of which each measures its whole gene again."""
    given = next(iter(columns.values()))
    if _most_match(_TRANSCRIPT, given) and not _most_match(_PROBE, given):
        return False
    named = (_PROBE_HEADING.search(fold(key)) or _most_match(_PROBE, ids) for key, ids in columns.items())
    return bool(platform or any(named) or _platform_of(given, platform))


def are_parts_of_genes(columns: IdColumns, platform: str = "") -> bool:
    """Whether the rows are probes or transcripts, which mean nothing without their gene."""
    return are_probes(columns, platform) or _most_match(_TRANSCRIPT, next(iter(columns.values())))


def other_species(genes: list[str], columns: IdColumns) -> tuple[str, set[int]]:
    """In a table of human and mouse genes, as of a xenograft: which species to leave out, and its rows."""
    numbered = [ids for ids in columns.values() if _most_match(_ENSEMBL_GENE, ids)]
    spellings = Counter(gene.upper() for gene in set(genes))
    both_numbered = any("ENSG0" in text and "ENSMUSG0" in text for text in map("".join, numbered))
    if not both_numbered and max(spellings.values(), default=1) == 1:
        return "", set()
    species = [next(filter(None, map(species_of, ids)), None) for ids in zip(*numbered, genes, strict=True)]
    tally = Counter(species)
    uses = Counter(gene.upper() for gene in genes)
    other = "mouse" if 5 * tally["human"] >= tally["mouse"] else "human"
    kept = {gene.upper() for gene, own in zip(genes, species, strict=True) if own not in (None, other)}
    rows = {i for i, own in enumerate(species) if own == other}
    namesakes = {i for i in rows if genes[i].upper() in kept}
    if not both_numbered and len(namesakes) < _FEWEST_OF_A_SPECIES:
        return other, namesakes
    # Where one genome follows the other, a row's place tells, even if its name does not.
    lead = np.cumsum([0, *((own == other) - (own not in (None, other)) for own in species)])
    for sign in (1, -1):
        first, last = np.flatnonzero(sign * lead == (sign * lead).max())[[0, -1]]
        if sign * (2 * lead[first] - lead[-1]) > 0.97 * (tally["human"] + tally["mouse"]):
            return other, set(range(first) if sign == 1 else range(last, len(genes)))
    # Of two rows called C3, neither is known to be the human one.
    rows.update(i for i, gene in enumerate(genes) if species[i] is None and uses[gene.upper()] > 1)
    return other, rows


def _is_blank(gene: str) -> bool:
    """Beside other IDs, `NA` is R's missing value and no symbol."""
    return has_no_id(gene) or gene in ("NA", "nan")


def _most_match(pattern: re.Pattern[str], ids: list[str]) -> bool:
    some = ids[:: 1 + len(ids) // 100]
    return 2 * sum(pattern.search(text) is not None for text in some) > len(some)


def _joins_several_rows_a_gene(ids: list[str]) -> bool:
    """Whether IDs such as `ENST00000269305|TP53` have to be cut down to their gene, to be combined."""
    some = gene_keys(ids[:: 1 + len(ids) // 20])
    if 2 * sum("|" in key or len(id_parts(key)) > 1 for key in some) <= len(some):
        return False
    known = symbols(set(ids)).dropna()
    return len(known) > _CLEAR_GAIN * known.nunique() or _most_match(_TRANSCRIPT, ids)


def _readings(columns: IdColumns, platform: str) -> Iterator[_Reading]:
    """In order of trust: the table's other columns, the shipped probes, and the parts of joined IDs."""
    for heading, ids in list(columns.items())[1:]:
        yield _Reading(f"the column {heading!r}", ids)
    for ids in columns.values():
        if found := _platform_of(ids, platform):
            yield _Reading(f"the probes of {found}", ids, partial(_gene_of_probe, found))
    for heading, ids in columns.items():
        how = f"a part of each ID{f' under {heading!r}' * bool(heading)}"
        yield from (_Reading(how, ids, part) for part in _parts(ids))


def _platform_of(ids: list[str], stated: str) -> str:
    """The shipped platform that has the most of these probes, and the smallest of those that have as many."""
    if not (_most_match(_PROBE, ids) or _most_match(_NUMBERED_PROBE, ids)):
        return ""
    platforms, keys = shipped_probes(), list(map(probe_key, spaced(ids)))
    found = {name: sum(key in probes for key in keys) for name, probes in platforms.items()}
    best = max(found, key=lambda name: (found[name], name == stated, -len(platforms[name])))
    return best if best == stated or found[best] >= _LEAST_ON_PLATFORM * len(keys) else ""


def _gene_of_probe(platform: str, probe: str) -> str:
    return shipped_probes()[platform].get(probe_key(probe), "")


def _parts(ids: list[str]) -> Iterator[Callable[[str], str]]:
    """Ways to cut one part out of IDs, at whatever mark most of them hold."""
    some = [text.split("///")[0].strip() for text in spaced(ids) if not has_no_id(text)]
    if _most_match(_ENSEMBL_GENE, some):
        yield lambda text: found[0] if (found := _ENSEMBL_GENE.search(text)) else ""
    for mark, uses in Counter(
        mark for text in some for mark in sorted(set(re.findall(r"[\W_]", text)))
    ).items():
        if uses >= 0.8 * len(some):
            usual = Counter(len(_fields(mark, text)) for text in some).most_common(1)[0][0]
            places = [*range(min(usual, 8)), *[-1] * (mark not in "-.")]
            yield from (partial(_field, mark, place, usual) for place in places)


def _fields(mark: str, text: str) -> list[str]:
    return re.split(f"{re.escape(mark)}+", text.strip(mark))


def _field(mark: str, place: int, usual: int, text: str) -> str:
    fields = _fields(mark, text)
    if mark in "-.":
        # Symbols hold these marks too: the gene of HLA-A-201 is HLA-A.
        return mark.join(fields[place : len(fields) - usual + place + 1])
    return fields[place].strip(" ()[]") if place < len(fields) else ""


def _completed(genes: list[str], columns: IdColumns) -> list[str]:
    """A row with no ID, or with a spreadsheet's date for one, takes that of another column of genes."""
    if len(columns) == 1:
        return genes
    genes = list(genes)
    lacking = [i for i, gene in enumerate(genes) if _is_blank(gene) or symbols_behind_date(gene)]
    for heading, ids in columns.items():
        kind = id_kind(spaced(ids)) if lacking else "unknown"
        if not lacking or (kind == "unknown" and "entrez" not in fold(heading)):
            continue
        own = _Reading("", ids).genes([ids[i] for i in lacking])
        # A few numbers by themselves do not show whether they are Entrez IDs.
        names = mouse_symbols(own) if kind.startswith("mouse") else symbols([*own, *spaced(ids)])
        for i, gene, name in zip(lacking, own, names, strict=False):
            if name or (gene and _is_blank(genes[i]) and not symbols_behind_date(gene)):
                genes[i] = name or gene
        lacking = [i for i in lacking if _is_blank(genes[i]) or symbols_behind_date(genes[i])]
    return genes
