import numpy as np
import pytest

from isopure_pm.data import match_genes

SPELLINGS = [
    ["TP53", "JCHAIN", "CCN2"],
    ["tp53", "IGJ", "CTGF"],
    ["ENSG00000141510.18", "ENSG00000132465", "ENSG00000118523"],
    [7157, 3512, 1490],
    ["TP53|7157", "IGJ|3512", "?|1490"],
]


@pytest.mark.parametrize("wanted", SPELLINGS)
@pytest.mark.parametrize("present", SPELLINGS)
def test_any_kind_of_id_matches_any_other(wanted, present):
    assert match_genes([*wanted, "absent"], present[::-1]).tolist() == [2, 1, 0, -1]


def test_genes_outside_the_catalogue_match_by_a_part():
    joined = ["AAAA1|900001", "?|900002", "?|900003"]
    assert match_genes(joined, ["?", "AAAA1"]).tolist() == [1, -1, -1]
    assert match_genes(joined, [900003, 900001]).tolist() == [1, -1, 0]


def test_the_closest_spelling_wins_and_no_gene_is_used_twice():
    assert match_genes(["IGJ", "JCHAIN"], ["JCHAIN"]).tolist() == [-1, 0]
    assert match_genes(["abc", "ABC"], ["ABC", "abc"]).tolist() == [1, 0]
    on_x_and_y = ["ENSG00000002586.20_PAR_Y", "ENSG00000292348", "ENSG00000002586.20"]
    assert match_genes(["CD99"], on_x_and_y).tolist() == [2]


def test_row_numbers_and_mouse_genes_are_not_translated():
    assert (match_genes(["TP53", "EGFR"], np.arange(1, 9000)) == -1).all()
    assert (match_genes(["Cd3e", "Egfr"], [916, 1956]) == -1).all()
    assert (match_genes(["ENSMUSG00000032093"], ["CD3E"]) == -1).all()
