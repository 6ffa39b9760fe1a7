import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import read_expression
from tests.data.forms import FORMS, SYMBOLS, TUMORS, saved, tsv

SIDE_FILES = {
    "star_folder": ["{}__STARgenome/sjdbInfo.txt", "{}__STARpass1/SJ.out.tab", "{}_Chimeric.out.junction"],
    "rsem_folder": ["{}.stat/{}.cnt", "{}.stat/{}.theta", "{}.isoforms.results", "{}.time"],
    "salmon_folders": [
        "{}/libParams/flenDist.txt",
        "{}/aux_info/ambig_info.tsv",
        "{}/notes.txt",
        "tx2gene.tsv",
    ],
}


def check(folder):
    pd.testing.assert_frame_equal(read_expression(folder), TUMORS, check_names=False)


@pytest.mark.parametrize("name", SIDE_FILES)
def test_side_files_are_no_samples(name, tmp_path):
    folder = FORMS[name](tmp_path)
    for sample in TUMORS:
        for file in SIDE_FILES[name]:
            saved(folder, "6\t100\n3107070\t3109256\n", file.replace("{}", sample))
    saved(folder, tsv(), "salmon.merged.gene_counts.tsv")
    check(folder)


def test_salmons_genes_are_read_and_not_its_transcripts(tmp_path):
    for path in list(FORMS["salmon_folders"](tmp_path).glob("*/quant.sf")):
        path.with_name("quant.genes.sf").write_text(text := path.read_text())
        path.write_text(text.replace("ENSG", "ENST"))
    check(tmp_path)
    (tmp_path / "T003" / "quant.genes.sf").unlink()
    with pytest.raises(InputError, match=r"T003.*different genes"):
        read_expression(tmp_path)


def test_samples_are_named_by_the_folder_that_tells_them_apart(tmp_path):
    for path in list(FORMS["salmon_folders"](tmp_path / "flat").glob("*/quant.sf")):
        saved(tmp_path, path.read_text(), f"deep/{path.parent.name}/salmon/quant.sf")
    check(tmp_path / "deep")


@pytest.mark.parametrize("attributes", [{"name": SYMBOLS}, {"name": SYMBOLS, "type": "protein_coding"}])
def test_htseq_with_additional_attributes(attributes, tmp_path):
    for name, values in TUMORS.items():
        tally = "__no_feature" + "\t" * len(attributes) + "\t900\n"
        saved(
            tmp_path,
            tsv(pd.DataFrame({**attributes, "n": values}), header=False) + tally,
            f"{name}.counts.txt",
        )
    check(tmp_path)


def test_a_bam_called_unsorted_keeps_that_word():
    assert read_expression(TUMORS.add_suffix("_unsorted.bam")).columns[0] == "T001_unsorted"
