"""Sample sheets, clinical tables and gene maps."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm import InputError
from isopure_pm.data import find_column, numbers, read_sample_table, read_table
from isopure_pm.data.samples.labels import two_classes
from isopure_pm.data.samples.outcomes import read_outcomes
from tests.data.forms import saved


def test_ids_are_found_in_any_column_and_respelled(tmp_path):
    text = "row;OS months;Barcode\n1;12,5;TCGA.05.1\n2;NA;7\n3;3;x12a\n4;4;NA\n;;\n5;1,25;other\n"
    table = read_sample_table(saved(tmp_path, text), samples=["TCGA-05-1", "007", "12A", "NA"])
    months = numbers(find_column(table, " os_Months"))
    assert months.fillna(-1).to_dict() == {"TCGA-05-1": 12.5, "007": -1, "12A": 3, "NA": 4, "other": 1.25}


def test_an_id_is_not_respelled_when_two_would_fit(tmp_path):
    table = read_sample_table(saved(tmp_path, "id,x\n1,a\nS,b\n"), samples=["01", "001", "S"])
    assert list(table.index) == ["1", "S"]


def test_errors_name_the_file_and_the_cell(tmp_path):
    path = saved(tmp_path, 'sample,time,days\nA,12,371\nB,about 3,"1,234"\nA,12,371\n', "clinical.csv")
    table = read_sample_table(path)
    assert list(table.index) == ["A", "B"]
    with pytest.raises(InputError, match=r"clinical\.csv has no column 'event'.*'time', 'days'"):
        find_column(table, "event")
    with pytest.raises(InputError, match=r"clinical\.csv, column 'time': 'about 3', in the row of 'B'"):
        numbers(find_column(table, "time"))
    with pytest.raises(InputError, match="'1,234' could be a decimal"):
        numbers(find_column(table, "days"))
    with pytest.raises(InputError, match=r"no column holds the IDs 'X'.*'A'"):
        read_sample_table(path, samples=["X"])
    with pytest.raises(InputError, match="'A' is repeated"):
        read_sample_table(saved(tmp_path, "sample,time\nA,1\nA,2\n"))


def test_a_gene_map_keeps_every_row(tmp_path):
    pairs = "1007_s_at\tDDR1\n1007_s_at\tMIR4640\n\tTP53\n121_at\t\n"
    expected = [["1007_s_at", "DDR1"], ["1007_s_at", "MIR4640"], ["", "TP53"], ["121_at", ""]]
    for top in ("", "probe\tsymbol\n"):
        assert read_table(saved(tmp_path, top + pairs)).fillna("").to_numpy().tolist() == expected


@given(st.lists(st.floats(-1e9, 1e9).map(lambda x: round(x, 2)), min_size=1, max_size=6), st.booleans())
def test_grouped_numbers_read_back(values, european):
    texts = [f"{value:,.2f}".translate({44: 46, 46: 44} if european else {}) for value in values]
    assert numbers(pd.Series(texts)).tolist() == values


@pytest.mark.parametrize(
    "cell", ["", "N/A", "-", "'--", "?", "[Not Available]", "not reported", "Unknown", "[Discrepancy]", "UNK"]
)
def test_every_reader_has_the_same_missing_values(cell, tmp_path):
    text = f"id,time,event,class\na,1,dead,x\nb,2,alive,y\nc,{cell},{cell},{cell}\n"
    table = read_sample_table(path := saved(tmp_path, text))
    assert table.loc["c"].isna().all()
    assert numbers(pd.Series(["1", cell])).isna().tolist() == [False, True]
    assert two_classes(pd.Series(["x", "y", cell])).left_out == ["2"]
    assert list(read_outcomes(path, "abc").dropped.index) == ["c"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["+", "-", "NA"], [True, False]),
        (["'+", "\u2212", "pos"], [True, False, True]),
        (["yes", "no", "-"], [True, False]),
        (["ND", "relapse", "ND"], [False, True, False]),
        (["yes", "no", "ND"], [True, False]),
    ],
)
def test_a_mark_is_a_class_or_missing_by_its_company(cells, values, tmp_path):
    text = "id,status\n" + "".join(f"s{i},{cell}\n" for i, cell in enumerate(cells))
    assert two_classes(read_sample_table(saved(tmp_path, text))["status"]).values.tolist() == values


@pytest.mark.parametrize("name", ["GSM12_lung.CEL.gz", "bam/GSM12_unsorted.bam", "GSM12.counts.txt"])
def test_a_sample_named_after_its_file_finds_its_row(name):
    assert read_sample_table({"GSM12": "a", "GSM1": "b"}, samples=[name])["value"][name] == "a"
