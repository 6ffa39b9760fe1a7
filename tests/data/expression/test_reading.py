"""Every form of the same values gives the same cohort, or an error that names the cause."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm import InputError
from isopure_pm.data import align_to_reference, gene_keys, load_cohort, read_expression
from tests.data.forms import BODY, FORMS, GENES, HEADER, NORMALS, TEXTS, TUMORS, saved, tsv


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_cohort(name, tmp_path):
    source = FORMS[name](tmp_path)
    cohort = load_cohort(source, NORMALS)
    order = gene_keys(cohort.tumors.index).get_indexer(GENES)
    assert cohort.tumors.shape == TUMORS.shape
    assert list(cohort.tumors.columns) == list(TUMORS.columns)
    np.testing.assert_array_equal(cohort.tumors.iloc[order], TUMORS)
    np.testing.assert_array_equal(cohort.normals.iloc[order], NORMALS)
    np.testing.assert_array_equal(align_to_reference(source, GENES).tumors, TUMORS)


def spoilt(value):
    frame = TUMORS.astype(object)
    frame.iloc[4, 2] = value
    return tsv(frame)


CELL = f"line 6: the value of gene '{GENES[4]}' in sample 'T003'"
REFUSED = {
    "empty": ("", "is empty"),
    "blank": ("\n \n\t\t\n", "is empty"),
    "header_only": (HEADER, "no rows of data"),
    "no_header": (BODY, "has no header"),
    "no_ids": (tsv(TUMORS.round().astype(int), index=False), "no column of gene IDs|has no header"),
    "only_ids": ("\n".join(["gene", *GENES]), "no column of numbers"),
    "web_page": ("<html>\n<body>Not found</body>\n</html>\n", "no column of numbers|fields"),
    "empty_cell": (spoilt(""), f"{CELL} is missing.*impute"),
    "na_cell": (spoilt("NA"), f"{CELL} is missing"),
    "word": (spoilt("low"), f"{CELL} is 'low', which is not a number"),
    "infinity": (spoilt("inf"), f"{CELL} is infinite"),
    "stray_decimal_comma": (spoilt("1,5"), f"{CELL} is '1,5'"),
    "negative": (spoilt(-3.5), f"gene '{GENES[4]}' is -3.5 in sample 'T003'.*ComBat"),
    "minus_infinity": (spoilt("-inf"), "cannot be negative"),
    "column_of_errors": (tsv(TUMORS.assign(T003="#REF!")), "sample 'T003' is '#REF!'"),
    "column_with_units": (tsv(TUMORS.assign(T003="12 ng")), "sample 'T003' is '12 ng'"),
    "missing_sample": (tsv(TUMORS.assign(T003=np.nan)), "every value of sample 'T003' is missing"),
    "empty_sample": (tsv(TUMORS.assign(T003=0)), "empty sample 'T003'"),
    "repeated_sample": (tsv(TUMORS.rename(columns={"T003": "T001 "})), "'T001' is repeated"),
    "repeated_sample_transposed": (tsv(TUMORS.rename(columns={"T003": "T001"}).T), "'T001' is repeated"),
    "unnamed_sample": (tsv(TUMORS.rename(columns={"T003": ""})), "after 'T002' has no name"),
    "extra_field": (spoilt("1").replace("\t1\t", "\t1\t1\t"), r"line \d+: 8 fields"),
    "open_quote": (tsv().replace(GENES[4], f'"{GENES[4]}'), "line 6.*quote"),
    "cut_short": (tsv()[:-25], f"gene '{GENES[-1]}'.*is missing"),
    "gzip_cut_short": (gzip.compress(tsv().encode())[:-900], "cut short"),
    "gct_cut_short": (TEXTS["gct_1_2"].rsplit("\n", 5)[0], "promises 300 rows, but 296"),
    "geo_cut_short": (TEXTS["geo_series_matrix"].rsplit("\n", 5)[0], "cut short"),
    "geo_without_values": (
        '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\n!series_matrix_table_end\n',
        "no values",
    ),
    "utf_16": (tsv().encode("utf-16"), "not UTF-8"),
    "ambiguous_thousands": (tsv((TUMORS % 9e4).map("{:,.0f}".format)), "thousands separator"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_tables_are_refused_by_name(name, tmp_path):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=rf"tumors\.tsv.*({message})"):
        load_cohort(saved(tmp_path, text), NORMALS)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.h5ad", "t.rds", "t.pkl", "t.tsv.bz2", "t.tsv.xz"])
def test_damaged_or_foreign_files_are_named(name, tmp_path):
    with pytest.raises(InputError, match=name):
        read_expression(saved(tmp_path, b"\x01 not what it says", name))


def test_missing_file_and_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_expression(tmp_path / "absent.tsv")
    with pytest.raises(InputError, match="no count files"):
        read_expression(tmp_path)


def test_two_tables_in_a_workbook_must_be_told_apart(tmp_path):
    book = FORMS["xlsx_named_sheet"](tmp_path).split("::")[0]
    with pytest.raises(InputError, match="several sheets: 'Normals', 'Tumors'"):
        read_expression(book)
    with pytest.raises(InputError, match="no such sheet"):
        read_expression(f"{book}::Other")


def test_a_folder_refuses_a_short_file_and_a_second_table(tmp_path):
    folder = FORMS["htseq_folder"](tmp_path)
    extra = saved(folder, tsv(TUMORS["T001"][:-2], header=False), "T009.txt")
    with pytest.raises(InputError, match=rf"T009\.txt.*different genes.*{GENES[-1]}"):
        read_expression(folder)
    extra.write_text(tsv())
    with pytest.raises(InputError, match=r"T009\.txt has 6 columns"):
        read_expression(folder)


@pytest.mark.parametrize("names", [["001", "NA", "1e5", "1.50", "TRUE", "-3"], list("123456")])
@pytest.mark.parametrize("corner", ["gene", "", False])
@pytest.mark.parametrize("turned", [False, True])
def test_sample_names_stay_text(names, corner, turned, tmp_path):
    frame = TUMORS.set_axis(names, axis=1)
    text = tsv(frame.T, index_label=corner and "sample") if turned else tsv(frame, index_label=corner)
    read = read_expression(saved(tmp_path, text))
    assert list(read.columns) == names
    np.testing.assert_array_equal(read, TUMORS)


@pytest.mark.parametrize("corner", ["entrez_id", "", False, "locus"])
@pytest.mark.parametrize("ids", [range(1, 301), range(10, 3010, 10)])
@pytest.mark.parametrize("annotation", [{}, {"description": [f"a protein of kind {i}" for i in range(300)]}])
def test_numeric_gene_ids_are_ids(corner, ids, annotation, tmp_path):
    text = tsv(TUMORS.set_axis(ids).assign(**annotation), index_label=corner)
    cohort = load_cohort(saved(tmp_path, text), NORMALS.set_axis(ids))
    assert list(cohort.tumors.index) == [str(gene) for gene in ids]
    np.testing.assert_array_equal(cohort.tumors, TUMORS)


@pytest.mark.parametrize("top", ["gene\tT001\n", "\tT001\n", "T001\n", "", "My patient\n\ngene\tT001\n"])
def test_one_sample(top, tmp_path):
    read = read_expression(saved(tmp_path, top + tsv(TUMORS["T001"], header=False), "T001.counts.txt"))
    assert read["T001"].to_dict() == TUMORS["T001"].to_dict()


def test_a_bad_first_cell_of_one_sample_is_not_taken_for_a_header(tmp_path):
    with pytest.raises(InputError, match="'low', which is not a number"):
        read_expression(saved(tmp_path, "probe set\tT1\nX1\tlow\n" + tsv(TUMORS["T001"], header=False)))


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array, np.ndarray.tolist, pd.DataFrame])
def test_arrays_match_by_position(convert):
    cohort = load_cohort(convert(TUMORS.to_numpy()), convert(NORMALS.to_numpy()))
    np.testing.assert_array_equal(cohort.tumors, TUMORS)
    np.testing.assert_array_equal(cohort.normals, NORMALS)
    assert not set(cohort.tumors) & set(cohort.normals)
    with pytest.raises(InputError, match="no gene IDs"):
        load_cohort(convert(TUMORS.to_numpy()), convert(NORMALS.to_numpy()[:-1]))


def test_the_callers_frame_is_neither_changed_nor_shared():
    frame = TUMORS.copy()
    assert not np.shares_memory(read_expression(frame).to_numpy(), frame.to_numpy())
    pd.testing.assert_frame_equal(frame, TUMORS)


@pytest.mark.parametrize("source", [None, 5, {"a": 1}, [["a", "b"]], np.ones((2, 2, 2)), pd.DataFrame(), []])
def test_objects_that_are_no_matrix(source):
    with pytest.raises(InputError):
        read_expression(source)


@given(
    st.lists(st.tuples(st.integers(0, 400), st.sampled_from([*'\t\n\r",;#. -e0\x00', "", "NA"])), max_size=8)
)
def test_a_mangled_file_never_crashes(tmp_path_factory, edits):
    text = list(tsv(TUMORS[:8]))
    for at, character in edits:
        text[at % len(text)] = character
    try:
        read = read_expression(saved(tmp_path_factory.mktemp("mangled"), "".join(text)))
    except InputError as error:
        assert "tumors.tsv" in str(error)
    else:
        assert np.isfinite(read.to_numpy()).all() and read.index.is_unique and read.columns.is_unique


def test_importing_the_readers_is_light():
    heavy = "{'anndata', 'python_calamine', 'pooch', 'pymc', 'h5py'}"
    code = f"import sys, isopure_pm.data; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
