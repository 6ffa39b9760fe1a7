import numpy as np
import pytest

from isopure_pm.data.genes.catalogue import _entrez_ids, id_kind, symbols


@pytest.mark.parametrize(
    "ids",
    [
        ["TP53", "JCHAIN", "CCN2"],
        [" tp53", "IGJ", "Ctgf"],
        ["ENSG00000141510", "ENSG00000132465.11", "ensg00000118523.5_2"],
        [7157, "3512", 1490.0],
        ["TP53|7157", "IGJ|3512", "?|1490"],
        ["ENSG00000141510.18|TP53", "ENSG00000132465_IGJ", "CTGF_ENSG00000118523"],
    ],
)
def test_every_spelling_gives_the_current_symbol(ids):
    assert list(symbols(ids)) == ["TP53", "JCHAIN", "CCN2"]


def test_row_numbers_are_not_entrez_ids_even_after_filtering():
    rng = np.random.default_rng(0)
    for rows in (range(1, 4), range(20_000), np.sort(rng.choice(20_000, 600, replace=False))):
        assert symbols(rows).isna().all()
        assert id_kind(rows) == "unknown"
    assert id_kind(rng.choice(_entrez_ids(), 600)) == "entrez"


@pytest.mark.parametrize(
    ("ids", "kind"),
    [
        (["CD3E", "C1orf112", "A2M"], "symbol"),
        (["cd3e", "actb"], "symbol"),
        (["Cd3e", "Actb", "A2m", "C3"], "mouse symbol"),
        (["ENSMUSG00000032093.7"], "mouse ensembl"),
        (["ENSG00000141510"], "ensembl"),
        (["1007_s_at", "1053_at", "117_at"], "unknown"),
        ([], "unknown"),
    ],
)
def test_kinds_of_id(ids, kind):
    assert id_kind(ids) == kind


def test_a_mouses_genes_give_their_orthologues():
    mouse = ["Trp53", "Cd8b1", "Fcgr4", "H2-DMa", "Gzmb", "ENSMUSG00000059552.14|Trp53"]
    assert list(symbols(mouse)) == ["TP53", "CD8B", "FCGR3A", "HLA-DMA", "GZMB", "TP53"]
    assert id_kind(mouse[:5]) == "mouse symbol"
    # A second copy does not pass for the human gene, and a human symbol is never read as a mouse's.
    assert list(symbols(["Gzmc", "C3", "CD8B2"]).fillna("")) == ["", "C3", "CD8B2"]
