import openpyxl
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data.gene_list import MOST_GENES, read_gene_list
from isopure_pm.data.genes.matching import match_genes

GENES = pd.Index(["TP53", "KMT2A", "EGFR", "MET", "ERBB2", "KRAS", "own-1"])
WANTED = ["ERBB2", "KMT2A", "EGFR"]


def found(source):
    listed, notes = read_gene_list(source, GENES)
    return [
        GENES[at] if at >= 0 else gene for gene, at in zip(listed, match_genes(listed, GENES), strict=True)
    ], notes


@pytest.mark.parametrize(
    "text",
    [
        "ERBB2\nKMT2A\nEGFR\n",
        "\ufeffGene\r\nerbb2 \r\n\r\nKmt2a\r\negfr",
        "GENE\nHER2\nMLL\nEGFR\nERBB2\n",
        "MET pathway and other genes\n\nsymbol\nERBB2\n# not KRAS\nKMT2A\nEGFR\n",
        "ERBB2, KMT2A, EGFR",
        "ERBB2 KMT2A EGFR",
        "ERBB2; KMT2A\nEGFR\n",
        "2064\n4297\n1956\n",
        "ENSG00000141736.14\nENSG00000118058\nEGFR|1956\n",
        '"","x"\n"1","ERBB2"\n"2","KMT2A"\n"3","EGFR"\n',
        "rank;gene;partner;score\n7157;ERBB2;MET;1,5\n3845;KMT2A;KRAS;2\n4233;EGFR;TP53;3\n",
        "ERBB2\tENSG00000141736\tbinds MET\nKMT2A\tENSG00000118058\t\nEGFR\tENSG00000146648\tMET\n",
        "My panel\tfrom a paper\tERBB2\tKMT2A\tEGFR\n",
    ],
)
def test_a_list_as_people_type_it(text, tmp_path):
    (tmp_path / "genes.txt").write_bytes(text.encode())
    assert found(tmp_path / "genes.txt") == (WANTED, [])


@pytest.mark.parametrize("above", [[], [["Targets"], [], ["Gene", "Why"]]])
@pytest.mark.parametrize("genes", [WANTED, WANTED[:1]])
def test_a_workbook(above, genes, tmp_path):
    book = openpyxl.Workbook()
    for row in [*above, *([gene] for gene in genes)]:
        book.active.append(row)
    book.save(tmp_path / "genes.xlsx")
    assert found(tmp_path / "genes.xlsx") == (genes, [])


def test_pythons_own_lists_and_the_tumours_own_ids():
    for source in (WANTED, pd.Series(WANTED), pd.DataFrame({"symbol": WANTED, "weight": 1.5})):
        assert found(source) == (WANTED, [])
    assert found(["OWN-1"]) == (["own-1"], [])


@pytest.mark.parametrize("text", ["EGRF\nMET\nALK\n", "gene\negrf\nMET\nALK\nTotal\n", "MET, EGRF, ALK"])
def test_a_misspelt_or_unmeasured_gene_is_named(text, tmp_path):
    (tmp_path / "genes.txt").write_text(text)
    genes, (note,) = found(tmp_path / "genes.txt")
    assert (
        sorted(map(str.upper, genes)) == ["ALK", "EGRF", "MET"]
        and "'EGRF'" in note.upper()
        and "'ALK'" in note
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names none"),
        ("gene\n", "names none"),
        ("ALK\nROS1\n", "names none"),
        ("MET\n2-Sep\nEGFR\n", "dates of genes"),
        ("MET\n" * 100_000, "too long"),
        ("MET " * 100_000, "too long"),
        ("MET\n" + "".join(f"X{number}\n" for number in range(MOST_GENES)), "too long"),
    ],
    ids=range(7),
)
def test_a_list_of_no_use_is_refused(text, cause, tmp_path):
    (tmp_path / "genes.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        found(tmp_path / "genes.txt")
