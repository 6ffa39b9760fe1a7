"""Human genes by symbol, Ensembl ID, Entrez ID and array probe, and by their orthologues in the mouse.

scripts/make_gene_table.py and make_probe_table.py write the tables. Human IDs come from oncoref 1.20.0
(Apache 2.0), most former symbols from GENCODE 36, mouse IDs from Ensembl, orthologues from Ensembl Compara,
and probes from Bioconductor's chip annotations and GEO (Artistic-2.0).
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from isopure_pm.data.genes.keys import gene_keys, id_parts
from isopure_pm.data.names import tidy

IdKind = Literal["symbol", "ensembl", "entrez", "mouse symbol", "mouse ensembl", "unknown"]

HUMAN_FILE = Path(__file__).with_name("human.tsv.gz")
MOUSE_FILE = Path(__file__).with_name("mouse.tsv.gz")
PROBES_FILE = Path(__file__).with_name("probes.tsv.xz")
_MOUSE_ENSEMBL = re.compile(r"ENS(MUS|RNO)G\d+")
_MOUSE_CASE = re.compile(r"[A-Z][a-z][a-z\d-]*|[A-Z]\d+[a-z][a-z\d-]*")
# Below this, most Entrez IDs in use are of the coding genes that the table holds.
_EARLY_ENTREZ = 30_000


def symbols(ids: Iterable[object]) -> pd.Index:
    """The current human symbol of each gene.

    A mouse's symbol or Ensembl ID gives its human orthologue: ask `id_kind` where the species matters.
    Otherwise letter case is ignored, so a rat's gene gives its namesake.

    Args:
        ids: Symbols (current or former), Ensembl IDs with or without a version, Entrez IDs, or two of
            these joined, as in `TP53|7157`. Numbers that are no more often Entrez IDs than row numbers
            would be are not looked up.

    Returns:
        A symbol for each ID, in order; missing where the gene is unknown.

    Examples:
        >>> list(symbols(["ENSG00000141510.18", "igj", "EGFR|1956", "no such gene"]).fillna("?"))
        ['TP53', 'JCHAIN', 'EGFR', '?']
        >>> list(symbols(["Trp53", "Cd8b1", "ENSMUSG00000032093.7"]))
        ['TP53', 'CD8B', 'CD3E']
    """
    given = list(ids)
    keys, known, mouse = gene_keys(given), _lookup(), _orthologues()
    entrez = _are_entrez(keys)

    def symbol(gene: object, key: str) -> str | None:
        if (name := _as_mouse(gene, key)) in mouse:
            return mouse[name]
        return None if key.isdecimal() and not entrez else known.get(key) or _of_joined(key)

    return pd.Index(list(map(symbol, given, keys)), dtype=object, name="symbol")


def id_kind(ids: Iterable[object]) -> IdKind:
    """What most of these gene IDs are.

    Args:
        ids: Gene IDs as the file spells them.

    Returns:
        `symbol`, `ensembl` or `entrez` for human genes; `mouse symbol` or `mouse ensembl` for those of
        mice and rats; `unknown` for probes, row numbers and all else. `TP53|7157` counts as a symbol.

    Examples:
        >>> id_kind(["CD3E", "ACTB"]), id_kind(["Cd3e", "Actb"]), id_kind(range(1, 500))
        ('symbol', 'mouse symbol', 'unknown')
    """
    given = [tidy(gene) for gene in ids]
    kinds: Counter[IdKind] = Counter()
    for text, key, symbol in zip(given, gene_keys(given), symbols(given), strict=True):
        if _MOUSE_ENSEMBL.match(key):
            kinds["mouse ensembl"] += 1
        elif key.startswith("ENSG"):
            kinds["ensembl"] += 1
        elif pd.notna(symbol) and key.isdecimal():
            kinds["entrez"] += 1
        elif pd.notna(symbol):
            name = _as_mouse(text, key)
            kinds["mouse symbol" if name in _orthologues() or _MOUSE_CASE.fullmatch(name) else "symbol"] += 1
    # A whole annotation has two non-coding genes, which the table lacks, for each coding one.
    return kinds.most_common(1)[0][0] if kinds.total() > 0.15 * len(given) else "unknown"


def mouse_symbols(ids: Iterable[object]) -> list[str | None]:
    """The mouse's own symbol for each of its genes, and None for any other ID."""
    given, known = list(ids), _mouse_lookup()
    return [known.get(_as_mouse(gene, key)) for gene, key in zip(given, gene_keys(given), strict=True)]


def species_of(gene: str) -> Literal["human", "mouse"] | None:
    """Whose gene this is, where its Ensembl ID or its letter case shows it. Both have a C3."""
    if "ENSG0" in gene or _MOUSE_ENSEMBL.search(gene):
        return "human" if "ENSG0" in gene else "mouse"
    if re.fullmatch(r"C[\dXY]+orf.*|[A-Z][\d-]*", gene):
        return None
    is_human = gene.isupper() and gene in _lookup()
    is_mouse = gene in _mouse_lookup() or _MOUSE_CASE.fullmatch(gene) is not None
    return None if is_human == is_mouse else "human" if is_human else "mouse"


@cache
def shipped_probes() -> dict[str, dict[str, str]]:
    """For each GEO platform, the symbol of each probe's key."""
    table = pd.read_csv(PROBES_FILE, sep="\t", dtype=object, na_filter=False, index_col=0)
    genes = table.index.tolist()
    return {
        str(platform): {
            probe: gene for gene, own in zip(genes, cells.tolist(), strict=True) for probe in own.split()
        }
        for platform, cells in table.items()
    }


def _as_mouse(gene: object, key: str) -> str:
    """Only its letter case tells a mouse's symbol from a human one."""
    if found := _MOUSE_ENSEMBL.search(key):
        return found[0]
    return gene.split("|")[0].strip() if isinstance(gene, str) else key


def _of_joined(key: str) -> str | None:
    parts, known = id_parts(key), _lookup()
    # Numbered IDs outlast symbols, so they are asked first.
    found = (known.get(parts.get(kind, "")) for kind in ("ensembl", "entrez", "symbol"))
    return next(filter(None, found), None)


def _are_entrez(keys: pd.Index) -> bool:
    """Whether the numbers among these are known Entrez IDs far more often than their neighbours are."""
    numbers = np.unique([int(key) for key in keys if key.isdecimal() and len(key) < 12])
    if not len(numbers) or (len(numbers) > 1 and numbers[0] <= 1 and (np.diff(numbers) == 1).all()):
        return False
    if (numbers < _EARLY_ENTREZ).sum() >= 20:
        numbers = numbers[numbers < _EARLY_ENTREZ]
    entrez = _entrez_ids()
    chance = np.mean(np.searchsorted(entrez, numbers + 100) - np.searchsorted(entrez, numbers - 100)) / 200
    return bool(np.isin(numbers, entrez).mean() > (1 + chance) / 2)


@cache
def _entrez_ids() -> np.ndarray:
    return np.sort([int(key) for key in _lookup() if key.isdecimal()])


@cache
def _lookup() -> dict[str, str]:
    """The symbol for every known ID, in upper case."""
    table = pd.read_csv(HUMAN_FILE, sep="\t", dtype=object, na_filter=False)
    known = {
        key: symbol
        for ensembl, symbol, entrez, former in table.to_numpy()
        for key in f"{ensembl} {symbol} {entrez} {former}".upper().split()
    }
    # R's make.names turns HLA-A into HLA.A.
    return {key.replace("-", "."): symbol for key, symbol in known.items() if "-" in key} | known


@cache
def _mouse_table() -> np.ndarray:
    return pd.read_csv(MOUSE_FILE, sep="\t", dtype=object, na_filter=False).to_numpy()


@cache
def _mouse_lookup() -> dict[str, str]:
    """The mouse's symbol for its IDs, as they are spelt."""
    return {name: symbol for symbol, ensembl, _ in _mouse_table() for name in f"{symbol} {ensembl}".split()}


@cache
def _orthologues() -> dict[str, str | None]:
    """The human symbol for a mouse's IDs, as they are spelt. None where its namesake is no orthologue."""
    human = set(_lookup().values())
    return {
        name: orthologue or None
        for symbol, ensembl, orthologue in _mouse_table()
        for name in f"{symbol} {ensembl}".split()
        if name not in human and (name != name.upper() or name.startswith("ENS"))
    }
