"""However a file names its genes, they are the same genes with the same values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import align_to_reference, load_cohort, read_expression, symbols
from isopure_pm.data.cell_types import read_cell_types
from isopure_pm.data.genes import catalogue
from tests.data.forms import NORMALS, TUMORS, saved, tsv

HUMAN, MOUSE = (
    pd.read_csv(Path(catalogue.__file__).with_name(f"{name}.tsv.gz"), sep="\t", dtype=object)
    for name in ("human", "mouse")
)
MOUSE = MOUSE.dropna()[lambda table: table["symbol"].str.upper() == table["human"]]
MOUSE = MOUSE[~MOUSE["ensembl"].str.contains(" ") & (MOUSE["symbol"] != MOUSE["human"])].set_index("human")
IDS = HUMAN.dropna(subset="entrez").drop_duplicates("symbol", keep=False)
IDS = IDS[IDS["symbol"].isin(MOUSE.index)].sample(300, random_state=0).reset_index(drop=True)
IDS = IDS.assign(n=IDS.index + 100_000, mouse=MOUSE.loc[IDS["symbol"], "symbol"].to_numpy())
IDS = IDS.assign(mouse_id=MOUSE.loc[IDS["symbol"], "ensembl"].to_numpy())
CLEAN, PANEL = (table.set_axis(IDS["symbol"]) for table in (TUMORS, NORMALS))


def spelt(pattern, copy=1):
    return [pattern.format(copy=copy, **row) for row in IDS.to_dict("records")]


def table(columns, shares=(1,), values=TUMORS):
    """A row for each gene and share of its value, under these patterns of ID."""
    parts = [
        pd.DataFrame({heading: spelt(pattern, copy) for heading, pattern in columns.items()}).join(
            share * values.reset_index(drop=True)
        )
        for copy, share in enumerate(shares, 1)
    ]
    return pd.concat(parts, ignore_index=True)


def check(read, clean=CLEAN):
    assert sorted(symbols(read.index)) == sorted(clean.index)
    np.testing.assert_allclose(read.set_axis(symbols(read.index)).loc[clean.index], clean)


TRANSCRIPT, PROBE = "ENST0000{copy}{n}.2", "CUST_{n}_P{copy}"
ONE, SUMMED, HIGHEST = (1,), (0.25, 0.75), (0.25, 1, 0.5)
KINDS = {
    "nf-core": ({"tx": TRANSCRIPT, "gene_id": "{ensembl}"}, SUMMED),
    "RefSeq": ({"id": "NM_{n}{copy}", "locus name": "{symbol}"}, SUMMED),
    "GENCODE": ({"Name": TRANSCRIPT + "|{ensembl}.4|-|-|{symbol}-20{copy}|{symbol}|2000|coding|"}, SUMMED),
    "transcript and symbol": ({"id": TRANSCRIPT + "|{symbol}"}, SUMMED),
    "transcript names": ({"id": "{symbol}-20{copy}"}, SUMMED),
    "probes": ({"PROBE_ID": PROBE, "SYMBOL": "{symbol}"}, HIGHEST),
    "symbols before probes": ({"SYMBOL": "{symbol}", "ID": "ILMN_{copy}{n}"}, HIGHEST),
    "probes with Entrez IDs": ({"ID_REF": "{copy}{n}", "Entrez ID": "{entrez}"}, HIGHEST),
    "probes with lists": ({"probe": PROBE, "Gene Symbol": "MIR{n} /// {symbol}"}, HIGHEST),
    "assignments": (
        {"probe": PROBE, "gene_assignment": "NM_1 // {symbol} // a // 1p /// XM_2 // {symbol}"},
        HIGHEST,
    ),
    "probe and symbol": ({"id": "{n}{copy}_s_at:{symbol}"}, HIGHEST),
    "Brainarray": ({"ID_REF": "{entrez}_at"}, ONE),
    "StringTie": ({"gene_id": "MSTRG.{n}|{symbol}"}, ONE),
    "DepMap": ({"gene": "{symbol} ({entrez})"}, ONE),
    "a GFF's": ({"Geneid": "gene-{symbol}"}, ONE),
    "a genome's name": ({"gene": "GRCh38___{symbol}"}, ONE),
} | {
    f"joined by {mark}": ({"id": f"{{symbol}}{mark}{{ensembl}}"}, ONE) for mark in ("-", ".", ";", "__", "~")
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_id_gives_the_clean_genes(kind, tmp_path):
    path = saved(tmp_path, tsv(table(*KINDS[kind]), index=False))
    check(read_expression(path))
    cohort = load_cohort(path, PANEL)
    check(cohort.tumors)
    check(cohort.normals, PANEL)
    check(align_to_reference(path, cohort.tumors.index, gene_ids=cohort.gene_ids).tumors)
    check(read_cell_types(path, CLEAN.index).profiles)


def test_the_ids_as_given_stay_where_they_name_the_genes():
    for columns in ({"id": "{ensembl}", "symbol": "{symbol}"}, {"id": "{symbol}|{entrez}"}):
        cohort = load_cohort(table(columns), no_normals=True)
        assert list(cohort.tumors.index) == spelt(columns["id"]) and cohort.gene_ids.empty


@pytest.mark.parametrize("platform", catalogue.shipped_probes())
def test_a_series_matrix_of_each_shipped_platform(platform, shared_data, tmp_path):
    source = pd.read_csv(shared_data / f"references/probes/{platform}.tsv.gz", sep="\t", dtype=object)
    source = source[source["gene"].isin(CLEAN.index) & ~source["probe"].str.startswith("AFFX")]
    values = CLEAN.loc[source["gene"]].div(1 + source.groupby("gene").cumcount().to_numpy(), axis=0)
    values = pd.concat([values.set_axis(source["probe"]), CLEAN[:1].set_axis(["AFFX-BioB-5_at"])])
    text = f'!Series_platform_id\t"{platform}"\n!series_matrix_table_begin\n'
    path = saved(tmp_path, text + tsv(values, index_label="ID_REF") + "!series_matrix_table_end\n")
    cohort = load_cohort(path, PANEL)
    check(cohort.tumors, CLEAN.loc[source["gene"].unique()])
    assert f"named by the probes of {platform}" in cohort.notes[0]
    assert cohort.gene_ids["gene"].dropna().to_dict() == source.set_index("probe")["gene"].to_dict()
    check(read_expression(values.add_prefix("X" * (platform == "GPL96"), axis=0).T), cohort.tumors)
    assert list(read_expression(path, gene_map="none").index) == list(values.index)
    # A fit or a signature that is of probes gets its probes.
    np.testing.assert_array_equal(align_to_reference(path, values.index).tumors, values)
    np.testing.assert_array_equal(read_expression(path, genes=values.index[:20]), values)


GPL = "^Annotation\n!Annotation_platform = GPL1\n#ID = probe\n!platform_table_begin\n{}!platform_table_end\n"
GTF = '1\tHAVANA\texon\t1\t9\t.\t+\t.\tgene_id "{ensembl}"; transcript_id "' + TRANSCRIPT + '";\n'


def pairs(columns, shares):
    return table(columns, shares)[list(columns)]


MAPS = {
    "GPL": (
        PROBE,
        HIGHEST,
        GPL.format(tsv(pairs({"ID": PROBE, "GI": "{n}", "Gene symbol": "{symbol}"}, HIGHEST), index=False)),
    ),
    "backwards": (PROBE, HIGHEST, tsv(pairs({"entrez": "{entrez}", "probe": PROBE}, HIGHEST), index=False)),
    "tx2gene": (
        TRANSCRIPT,
        SUMMED,
        tsv(pairs({"a": TRANSCRIPT[:-2], "b": "{ensembl}"}, SUMMED), index=False, header=False),
    ),
    "GTF": (TRANSCRIPT, SUMMED, "##format: gtf\n" + "".join(spelt(GTF) + spelt(GTF, 2))),
}


@pytest.mark.parametrize("kind", MAPS)
def test_a_gene_map_serves_every_table_and_is_remembered(kind, tmp_path):
    pattern, shares, text = MAPS[kind]
    tumors, normals = (table({"id": pattern}, shares, values) for values in (TUMORS, NORMALS))
    gene_map = saved(tmp_path, text, "map.txt")
    for panel in (normals, PANEL):
        cohort = load_cohort(tumors, panel, gene_map=gene_map)
        check(cohort.tumors)
        check(cohort.normals, PANEL)
    assert "gene_map" in cohort.checksums
    check(align_to_reference(tumors, cohort.tumors.index, gene_map=gene_map).tumors)
    check(align_to_reference(tumors, cohort.tumors.index, gene_ids=cohort.gene_ids).tumors)
    check(read_cell_types(tumors, CLEAN.index, gene_map=gene_map).profiles)
    with pytest.raises(InputError, match=r"map\.txt does not give the genes of.*'p100000'"):
        load_cohort(table({"id": "p{n}"}), no_normals=True, gene_map=gene_map)


def test_a_map_to_genes_that_the_catalogue_lacks():
    gene_map = dict(zip(spelt("t{n}"), spelt("Os{n}"), strict=True))
    cohort = load_cohort(table({"id": "t{n}"}), NORMALS.set_axis(spelt("Os{n}")), gene_map=gene_map)
    assert list(cohort.tumors.index) == spelt("Os{n}")
    np.testing.assert_array_equal(cohort.normals, NORMALS)


def test_a_gene_is_measured_by_the_same_probes_in_every_table():
    tumors = table({"probe": PROBE, "symbol": "{symbol}"}, (1, 9))
    cohort = load_cohort(tumors, table({"probe": PROBE}, ONE, NORMALS))
    check(cohort.tumors)
    check(cohort.normals, PANEL)
    check(align_to_reference(tumors, CLEAN.index, gene_ids=cohort.gene_ids).tumors)


def test_a_probe_of_several_genes_or_of_none_is_left_out():
    extra = CLEAN[:3].assign(probe=list("abc"), symbol=["TP53 /// EGFR", "---", ""])
    check(
        read_expression(pd.concat([table({"probe": PROBE, "symbol": "{symbol}"}), extra], ignore_index=True))
    )


@pytest.mark.parametrize("lost", ["", "NA", "2-Sep"])
def test_a_row_with_only_an_entrez_id_is_kept(lost):
    given = table({"Hugo_Symbol": "{symbol}", "Entrez_Gene_Id": "{entrez}"})
    given.loc[::20, "Hugo_Symbol"] = lost
    check(read_expression(given))
    given.loc[300] = ["", "999999999", *TUMORS.iloc[0]]
    assert read_expression(given).index[-1] == "999999999"


def test_a_mouses_ensembl_ids_match_its_symbols():
    cohort = load_cohort(TUMORS.set_axis(IDS["mouse_id"]), NORMALS.set_axis(IDS["mouse"])[::-1])
    check(cohort.normals, PANEL)
    assert list(read_expression(table({"entrez": "{n}", "name": "{mouse}"})).index) == list(IDS["mouse"])


@pytest.mark.parametrize("in_blocks", [True, False])
@pytest.mark.parametrize(
    ("human", "mouse"),
    [
        ({"id": "{symbol}"}, {"id": "{mouse}"}),
        ({"id": "{ensembl}"}, {"id": "{mouse_id}"}),
        ({"id": "GRCh38_{symbol}"}, {"id": "mm10___{mouse}"}),
        ({"id": "{symbol}", "ensembl": "{ensembl}"}, {"id": "{symbol}", "ensembl": "{mouse_id}"}),
    ],
)
def test_a_xenografts_mouse_rows_are_left_out(human, mouse, in_blocks):
    both = pd.concat([table(human), table(mouse, (3,))])
    check(read_expression((both if in_blocks else both.sort_index()).reset_index(drop=True)))


def test_a_symbol_that_both_species_spell_alike_is_never_summed():
    human, mouse = (
        pd.concat([table.set_axis(ids), table[:1].set_axis(["C3"])])
        for table, ids in ((TUMORS, IDS["symbol"]), (3 * TUMORS, IDS["mouse"]))
    )
    check(read_expression(pd.concat([human, mouse])), human)
    check(read_expression(pd.concat([human, mouse]).sample(frac=1, random_state=0)))
