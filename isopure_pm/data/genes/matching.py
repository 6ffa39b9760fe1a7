"""Match two lists of genes, whatever kind of ID each uses."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from isopure_pm.arrays import Ints
from isopure_pm.data.genes.catalogue import id_kind, mouse_symbols, symbols
from isopure_pm.data.genes.keys import gene_keys, id_parts, spelling


def match_genes(wanted: Iterable[object], present: Iterable[object]) -> Ints:
    """Where each wanted gene is among those present.

    IDs that are alike match first, whatever their letter case or Ensembl version. The rest match by a part
    of a joined ID such as `TP53|7157`, and then as the same gene under a current or former symbol, an
    Ensembl ID or an Entrez ID. No gene is matched twice.

    Args:
        wanted: The IDs to look for.
        present: The IDs to look among.

    Returns:
        A position in `present` for each of `wanted`, or -1.

    Examples:
        >>> match_genes(["TP53", "IGJ", "EGFR"], ["ENSG00000132465.11", "ENSG00000141510"]).tolist()
        [1, 0, -1]
    """
    sides = [spelling(gene) for gene in wanted], [spelling(gene) for gene in present]
    positions = np.full(len(sides[0]), -1, np.int64)
    free = np.ones(len(sides[0]), bool), np.ones(len(sides[1]), bool)
    ways: list[Callable[[list[str]], Sequence[str | None]]] = [list, gene_keys]
    ways += [partial(_parts, kind=kind) for kind in ("ensembl", "entrez", "symbol")] + [_symbols]
    for way in ways:
        if not (free[0].any() and free[1].any()):
            break
        ours, theirs = (_by_key(ids, way(ids), left) for ids, left in zip(sides, free, strict=True))
        for key in ours.keys() & theirs.keys():
            positions[ours[key]] = theirs[key]
            free[0][ours[key]] = free[1][theirs[key]] = False
    return positions


def _by_key(ids: list[str], keys: Sequence[str | None], free: np.ndarray) -> dict[str, int]:
    """Where two IDs share a key, the lower one has it: that is the gene, and the other a later copy."""
    keys = list(keys)
    ordered = sorted(np.flatnonzero(free).tolist(), key=lambda at: (ids[at], at), reverse=True)
    return {key: at for at in ordered if (key := keys[at])}


def _parts(ids: list[str], kind: str) -> list[str | None]:
    return [id_parts(key).get(kind) for key in gene_keys(ids)]


def _symbols(ids: list[str]) -> list[str | None]:
    """A mouse's genes go by its own symbols, so that two species are never matched unnoticed."""
    if id_kind(ids[:: 1 + len(ids) // 2000]).startswith("mouse"):
        return [name and f"mouse {name}" for name in mouse_symbols(ids)]
    return list(symbols(ids))
