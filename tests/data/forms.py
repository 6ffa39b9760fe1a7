"""One small cohort, and the many forms in which its tumours could be saved."""

import bz2
import csv
import gzip
import lzma

import anndata
import numpy as np
import pandas as pd
import scipy.sparse

from isopure_pm.data.simulate import simulate

_simulated = simulate(n_tumors=6, n_normals=4, n_genes=300, seed=1)
GENES = pd.Index([f"ENSG{7 * number:011d}" for number in range(1, 301)], name="gene")
# Eighths are exact in binary and short in decimal.
TUMORS = _simulated.tumors.set_axis(GENES) / 8
NORMALS = _simulated.normals.set_axis(GENES) / 8

FORMS = {}


def form(make):
    """Register a function that saves the tumours in a folder and returns the source to read."""
    FORMS[make.__name__] = make
    return make


def tsv(frame=TUMORS, **options):
    return frame.to_csv(**{"sep": "\t", "lineterminator": "\n", **options})


def saved(folder, text, name="tumors.tsv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def annotated(**columns):
    return pd.concat([pd.DataFrame(columns, index=GENES), TUMORS], axis=1)


def with_rows(rows, frame=TUMORS):
    """The frame with further rows below it."""
    return pd.concat([frame, pd.DataFrame(rows, index=frame.columns).T]).rename_axis("gene")


def as_anndata(frame=TUMORS, matrix=np.asarray):
    obs, var = (
        pd.DataFrame(index=pd.Index(list(axis), dtype=object)) for axis in (frame.columns, frame.index)
    )
    return anndata.AnnData(matrix(frame.T.to_numpy()), obs, var)


HEADER, BODY = tsv().split("\n", 1)
SYMBOLS = [f"SYM{number}" for number in range(300)]
LENGTHS = np.arange(300) * 13 + 500
LONG = TUMORS.melt(var_name="sample", value_name="count", ignore_index=False).reset_index()
TEXTS = {
    "tsv": tsv(),
    "csv": tsv(sep=","),
    "semicolons_and_decimal_commas": tsv(sep=";", decimal=","),
    "tabs_and_decimal_commas": tsv(decimal=","),
    "quoted_decimal_commas": tsv(sep=",", decimal=","),
    "thousands_commas": tsv(TUMORS.map("{:,}".format), sep=","),
    "thousands_points": tsv(TUMORS.map(lambda x: f"{x:,}".translate({44: 46, 46: 44})), sep=";"),
    "spaces_as_r_writes": tsv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "bom_crlf_quotes": "\ufeff" + tsv(sep=",", lineterminator="\r\n", quoting=csv.QUOTE_ALL),
    "old_mac_line_ends": tsv(lineterminator="\r"),
    "excel_separator_line": "sep=;\n" + tsv(sep=";"),
    "title": "Lung study, 2024\n\n" + tsv(sep=","),
    "padded_title": "Lung study" + "\t" * 6 + "\n" + "\t" * 6 + "\n" + tsv(),
    "export_details": "Exported by\tlab 3\nRows\t300\n\n" + tsv(),
    "comments_and_empty_rows": f"# one\n# two, three\n{HEADER}\n\n# four\n{BODY}\n   \n\t\t\n# five\n",
    "commented_header": "# made by a script\n#" + tsv(),
    "group_row": "\t" + "\t".join("AAABBB") + "\n" + tsv(),
    "second_header": f"{HEADER}\ngene_id" + "\traw_count" * 6 + f"\n{BODY}",
    "footer": tsv() + "\nGenerated on 1 May\n",
    "r_header_one_short": tsv(index_label=False),
    "empty_corner": tsv(TUMORS.rename_axis(None), sep=","),
    "row_numbers_before_ids": tsv(TUMORS.reset_index(), sep=","),
    "r_row_numbers_before_ids": tsv(TUMORS.reset_index().rename(lambda i: i + 1), index_label=False),
    "ids_last": tsv(TUMORS.assign(gene=GENES), index=False),
    "trailing_separators": tsv().replace("\n", "\t\n"),
    "spaces_around_cells": tsv(sep=",").replace(",", " , "),
    "transposed": tsv(TUMORS.T),
    "transposed_with_annotation": tsv(TUMORS.T.assign(site="lung")),
    "shuffled_genes": tsv(TUMORS.sample(frac=1, random_state=0)),
    "lower_case_ids_in_spaces": tsv(TUMORS.rename(lambda gene: f" {gene.lower()} ")),
    "ensembl_versions": tsv(TUMORS.rename(lambda gene: gene + (".15_6" if gene[-1] == "7" else ".15"))),
    "repeated_ids": tsv(pd.concat([TUMORS[:20] / 4, TUMORS[20:], TUMORS[:20] * 3 / 4])),
    "rows_without_id": tsv(with_rows({"": [5] * 6, "N/A": [6] * 6, "---": [None] * 6, "#N/A": [7] * 6})),
    "extra_genes": tsv(with_rows({f"{GENES[0]}.3_PAR_Y": [9] * 6, "ENSG99": [1] * 6})),
    "total_row": tsv(with_rows({"Total": TUMORS.sum()})),
    "htseq_tallies": tsv(with_rows({"__no_feature": [9e6] * 6, "__ambiguous": [8e5] * 6})),
    "annotation": tsv(
        annotated(**{"symbol": SYMBOLS, "Entrez ID": LENGTHS[::-1], "Start": LENGTHS * 9, "chr": 7}).assign(
            gene_length=LENGTHS, GC_content=0.4, notes="", Total=TUMORS.sum(axis=1)
        )
    ),
    "symbols_before_the_shared_ids": tsv(TUMORS.reset_index().set_axis(pd.Index(SYMBOLS, name="symbol"))),
    "featurecounts": '# Program:featureCounts v2.0.6; Command:"featureCounts" "-a" "genes.gtf"\n'
    + tsv(
        annotated(Chr="1;1", Start="11869;12613", End=LENGTHS + 9, Strand="+;+", Length=LENGTHS)
        .rename(columns={name: f"/run/{name}.sorted.bam" for name in TUMORS})
        .rename_axis("Geneid")
    ),
    "featurecounts_in_a_folder_called_length": tsv(
        TUMORS.rename(columns=lambda name: f"read_length_150/{name}.bam")
    ),
    "featurecounts_named_by_folder": tsv(TUMORS.add_suffix("/Aligned.sortedByCoord.out.bam")),
    "featurecounts_named_two_folders_up": tsv(TUMORS.add_suffix("/star/final.bam")),
    "row_numbers_before_a_description": tsv(TUMORS.rename_axis("Description").reset_index(), sep=","),
    "row_numbers_of_a_longer_table": tsv(TUMORS.reset_index().rename(lambda i: 61 * i + 6), sep=","),
    "numbers_under_headings_of_their_own": tsv(
        annotated(V2=LENGTHS, taxon=9606).assign(
            typical=TUMORS.median(axis=1),
            Tumor_mean=TUMORS.iloc[:, :3].mean(axis=1),
            mappability=LENGTHS / 5000,
        )
    ),
    "gene_without_any_value": tsv(with_rows({"ENSG99": [np.nan] * 6})),
    "counts_beside_fpkm": tsv((TUMORS / 7).add_suffix("_FPKM").join(TUMORS.add_suffix("_count"))),
    "signal_beside_detection": tsv(
        TUMORS.add_suffix(".AVG_Signal").join((TUMORS % 1).add_suffix(".Detection Pval"))
    ),
    "long": tsv(LONG, sep=",", index=False),
    "long_with_a_total": tsv(LONG, index=False) + "Total\t\t123456\n",
    "long_from_melt": tsv(LONG.set_axis(["Var1", "Var2", "value"], axis=1).rename(lambda i: i + 1)),
    "long_with_annotation": tsv(
        LONG.assign(age=LONG["sample"].str[-1], tpm=LONG["count"] / 3, site="lung").iloc[:, ::-1], index=False
    ),
    "gct_1_2": "#1.2\n300\t6\n" + tsv(annotated(Description="na").rename_axis("Name")),
    "gct_1_3": "#1.3\n300\t6\t2\t1\n"
    + tsv(annotated(score=LENGTHS, kind="x").rename_axis("id")).replace(
        "\n", "\nage\tna\tna" + "\t61" * 6 + "\n", 1
    ),
    "geo_series_matrix": '!Series_title\t"Lung"\n\n!Sample_title'
    + '\t"a tumour"' * 6
    + "\n!series_matrix_table_begin\n"
    + tsv(TUMORS.rename_axis("ID_REF"), quoting=csv.QUOTE_NONNUMERIC)
    + "!series_matrix_table_end\n",
}
for _name, _text in TEXTS.items():
    FORMS[_name] = lambda folder, text=_text: saved(folder, text)
for _suffix, _module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
    FORMS[_suffix] = lambda folder, s=_suffix, m=_module: saved(
        folder, m.compress(tsv().encode()), f"t.tsv.{s}"
    )

FORMS |= {
    "unpacked_but_named_gz": lambda folder: saved(folder, tsv(), "tumors.tsv.gz"),
    "parquet": lambda folder: saved(folder, TUMORS.to_parquet(), "tumors.parquet"),
    "parquet_with_id_column": lambda folder: saved(folder, TUMORS.reset_index().to_parquet(), "t.parquet"),
    "parquet_gzip": lambda folder: saved(folder, TUMORS.to_parquet(compression="gzip"), "t.parquet.gzip"),
    "parquet_in_gzip": lambda folder: saved(folder, gzip.compress(TUMORS.to_parquet()), "t.parquet.gz"),
    "dataframe_long": lambda _: LONG,
    "dataframe": lambda _: TUMORS,
    "dataframe_with_id_column": lambda _: annotated(Length=LENGTHS).reset_index(),
    "dataframe_transposed": lambda _: TUMORS.T,
    "dataframe_of_text": lambda _: TUMORS.astype(str),
    "dataframe_nullable": lambda _: TUMORS.astype("Float64"),
    "dataframe_sparse": lambda _: TUMORS.astype(pd.SparseDtype(float, 0.0)),
    "anndata": lambda _: as_anndata(),
    "anndata_sparse": lambda _: as_anndata(matrix=scipy.sparse.csr_matrix),
    "anndata_transposed": lambda _: as_anndata(TUMORS.T),
}


@form
def xlsx_with_title_and_notes(folder):
    with pd.ExcelWriter(folder / "tumors.xlsx") as book:
        pd.DataFrame({"made by": ["lab 3"], "on": ["1 May"]}).to_excel(book, sheet_name="About")
        TUMORS.to_excel(book, sheet_name="Counts", startrow=3, startcol=1)
        book.sheets["Counts"]["B2"] = "Lung study"
    return folder / "tumors.xlsx"


@form
def xlsx_named_sheet(folder):
    with pd.ExcelWriter(folder / "both.xlsx") as book:
        NORMALS.to_excel(book, sheet_name="Normals")
        TUMORS.to_excel(book, sheet_name="Tumors")
    return f"{folder}/both.xlsx::tumors"


@form
def h5ad_sparse(folder):
    as_anndata(matrix=scipy.sparse.csc_matrix).write_h5ad(folder / "tumors.h5ad")
    return folder / "tumors.h5ad"


@form
def h5ad_layer(folder):
    data = as_anndata(np.log1p(TUMORS))
    data.layers["counts"] = TUMORS.T.to_numpy()
    data.write_h5ad(folder / "tumors.h5ad")
    return f"{folder}/tumors.h5ad::counts"


@form
def htseq_folder(folder):
    saved(folder, "Counted with HTSeq\n", "counts/README.txt")
    for name, values in TUMORS.items():
        text = tsv(values, header=False) + "__no_feature\t900000\n__alignment_not_unique\t5\n"
        saved(folder, gzip.compress(text.encode()), f"counts/{name}.htseq.counts.gz")
    return folder / "counts"


@form
def star_folder(folder):
    tallies = "".join(
        f"N_{kind}\t9\t8\t7\n" for kind in ("unmapped", "multimapping", "noFeature", "ambiguous")
    )
    for name, values in TUMORS.items():
        strands = pd.concat([values, values // 2, values - values // 2], axis=1)
        saved(folder, tallies + tsv(strands, header=False), f"star/{name}_ReadsPerGene.out.tab")
        saved(folder, "Started job on | May 1\n", f"star/{name}_Log.final.out")
    return folder / "star"


@form
def gdc_star_folders(folder):
    for name, values in TUMORS.items():
        table = pd.DataFrame(
            {"gene_name": SYMBOLS, "unstranded": values, "stranded_first": 1, "tpm_unstranded": 2}
        )
        text = tsv(table.rename_axis("gene_id")).replace("\n", "\nN_unmapped\t\t5\t5\t\n", 1)
        saved(
            folder,
            "# gene-model: GENCODE v36\n" + text,
            f"id-{name}/{name}.rna_seq.augmented_star_gene_counts.tsv",
        )
    return folder


@form
def salmon_folders(folder):
    for name, values in TUMORS.items():
        table = pd.DataFrame({"Length": LENGTHS, "EffectiveLength": 1.5, "TPM": 2.5, "NumReads": values})
        saved(folder, tsv(table.rename_axis("Name")), f"{name}/quant.sf")
    return folder


@form
def kallisto_folders(folder):
    for name, values in TUMORS.items():
        table = pd.DataFrame({"length": LENGTHS, "eff_length": 1.5, "est_counts": values, "tpm": 2.5})
        saved(folder, tsv(table.rename_axis("target_id")), f"{name}/abundance.tsv")
        saved(folder, "{}", f"{name}/run_info.json")
    return folder


@form
def rsem_folder(folder):
    for name, values in TUMORS.items():
        columns = {"transcript_id(s)": SYMBOLS, "length": LENGTHS, "effective_length": 1.5}
        table = pd.DataFrame({**columns, "expected_count": values, "TPM": 2.5, "FPKM": 3.5})
        saved(folder, tsv(table.rename_axis("gene_id")), f"{name}.genes.results")
    return folder
