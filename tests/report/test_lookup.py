"""The look-up that explore.html and the differential page share finds a gene by every name that we read."""

import numpy as np
import pandas as pd
import pytest

from isopure_pm.data.genes.catalogue import HUMAN_FILE, MOUSE_FILE, symbols
from isopure_pm.report.lookup import lookup_names
from isopure_pm.report.page import _environment

PAGE = """{% extends 'base.html' %}{% import 'lookup.html' as lookup %}
{% block body %}{{ lookup.gene_field() }}{{ lookup.gene_answer(names) }}
<script>lookUpGenes((row) => (window.found = row))</script>{% endblock %}"""
HUMAN, MOUSE = (pd.read_table(path, dtype=str, na_filter=False) for path in (HUMAN_FILE, MOUSE_FILE))


@pytest.fixture
def page_of(visit):
    def open_page(ids, renamed=None, left_out=()):
        gene_ids = pd.DataFrame({"gene": renamed}) if renamed else pd.DataFrame()
        names = lookup_names(pd.Series(symbols(ids), ids), gene_ids, left_out)
        return visit(_environment().from_string(PAGE).render(version="1", names=names))

    return open_page


def rows_found(page, names):
    script = """async (names) => {
      const finder = await geneFinder(dataOf("gene-names"));
      return names.map((name) => finder.find(name).rows[0]);
    }"""
    return page.evaluate(script, list(names))


def test_every_kind_of_name_gives_the_gene_that_the_readers_take_it_for(page_of):
    page, trouble = page_of([f"{gene}.7" for gene in HUMAN["ensembl"]])
    some, mice = HUMAN[::1000], MOUSE[::100].query("human != '' and ensembl != ''")
    mice = mice[~mice["symbol"].str.upper().isin(HUMAN["symbol"]) & ~mice["symbol"].str.isupper()]
    numbered = some[some["entrez"].str.isdecimal()]
    names = [
        *some["symbol"].str.lower(),
        *some["ensembl"].str.lower(),
        *some["ensembl"] + ".12",
        *some["ensembl"] + ".3_" + some["symbol"],
        *some["symbol"] + ":" + some["ensembl"],
        *numbered["entrez"],
        *numbered["entrez"] + ".0",
        *"?|" + numbered["entrez"],
        *"EGFR|" + numbered["entrez"],
        *" ".join(HUMAN["former"]).split()[::40],
        *mice["symbol"],
        *mice["ensembl"].str.split().str[0] + ".2",
        *["HLA.A", " TP53\u200b", "Trp53"],
    ]
    assert list(HUMAN["symbol"][rows_found(page, ["her2", "PD-L1"])]) == ["ERBB2", "CD274"]
    assert list(HUMAN["symbol"][rows_found(page, names)]) == list(symbols(names)) and not trouble


def test_a_name_that_finds_nothing_says_why(page_of, ask):
    ids = ["KMT2A", "MLLT1", "MLLT10", "GSTM5", "my gene", "EGFR|1956", "?|100130426"]
    renamed = {
        "1007_s_at": "MLLT1",
        "NM_005933.4": "KMT2A",
        "ENST00000316418.4|X|7157|": "GSTM5",
        "2_at": None,
    }
    page, trouble = page_of(ids, renamed, left_out=["MALAT1"])
    found = {"MLL": 0, "4297": 0, "nm_005933": 0, "X1007_PM_s_at": 1, "ENST00000316418": 3, "My Gene": 4}
    found |= {"egfr": 5, "ENSG00000146648": 5, "100130426": 6}
    assert rows_found(page, found) == list(found.values())
    assert ask(page, "MLL") == "KMT2A, for “MLL”"
    # The mouse's Gstm1 is the orthologue of GSTM5, which must not stand in for the human GSTM1.
    for name in ("TP53", "7157", "Trp53", "GSTM1", "2_at", "malat1"):
        assert "this result lacks that gene" in ask(page, name) and page.evaluate("found") is None
    for name in ("no such gene", "constructor", "|", "<img src=x>", "MLLT"):
        assert ask(page, name).startswith(f"No gene is called “{name}”")
    assert page.locator("#gene-choices button").all_inner_texts() == ["MLLT1", "MLLT10"]
    assert ask(page, " ") == "" and not trouble


def test_genes_that_share_a_name_are_all_offered(page_of, ask):
    page, _ = page_of(["MLL", "KMT2A", "c3", "C3"])
    assert rows_found(page, ["MLL", "KMT2A", "c3", "C3"]) == [0, 1, 2, 3]
    assert ask(page, "KMT2A") == "KMT2A"
    page.click("#gene-choices button")
    assert ask(page) == "KMT2A (MLL)"


@pytest.mark.parametrize("kind", ["symbol", "ensembl"])
def test_a_table_of_mice_keeps_their_genes_apart(page_of, ask, kind):
    mice = MOUSE[MOUSE["symbol"].str.match("Gstm|Trp53$|Kmt2a$|Ifit")].query("symbol != 'Gstm3'")
    ensembl = mice["ensembl"].str.split().str[0]
    page, trouble = page_of(list(ensembl if kind == "ensembl" else mice["symbol"]))
    names = [*mice["symbol"], *mice["symbol"].str.lower(), *ensembl]
    assert rows_found(page, names) == list(np.tile(range(len(mice)), 3))
    assert list(mice["symbol"].iloc[rows_found(page, ["TP53", "7157", "MLL"])]) == ["Trp53", "Trp53", "Kmt2a"]
    assert "orthologue of the human TP53" in ask(page, "tp53")
    assert "lacks" in ask(page, "Gstm3") and not trouble
