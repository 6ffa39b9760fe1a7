import gzip

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import load_cohort, read_expression, read_table
from isopure_pm.data.samples.outcomes import read_outcomes
from tests.data.forms import LENGTHS, NORMALS, SYMBOLS, TUMORS, saved, tsv
from tests.data.sources.study import (
    DAYS,
    DEAD,
    check_cohort,
    check_outcomes,
)

GSM = [f"GSM10{number}" for number in range(10)]
BOTH = (
    TUMORS.join(NORMALS).set_axis(GSM, axis=1).set_axis(pd.Index([f"{n}_at" for n in LENGTHS], name="ID_REF"))
)
TISSUE = ["lung adenocarcinoma"] * 6 + ["adjacent normal lung"] * 4
TRAITS = [
    [f"tissue: {tissue}", f"status (0: alive): {int(dead)}", f"days: {days}"][:: (-1) ** days]
    for tissue, dead, days in zip(TISSUE, DEAD + DEAD[:4], DAYS + DAYS[:4], strict=True)
]


def series_matrix(values=BOTH):
    rows = [["!Sample_title", *TUMORS, *NORMALS], ["!Sample_geo_accession", *GSM]]
    rows += [["!Sample_characteristics_ch1", *row] for row in zip(*TRAITS, strict=True)]
    lines = "".join(row[0] + "".join(f'\t"{cell}"' for cell in row[1:]) + "\n" for row in rows)
    table = tsv(values, na_rep="null")
    return f'!Series_title\t"Lung"\n\n{lines}!series_matrix_table_begin\n{table}!series_matrix_table_end\n'


def family(symbols=SYMBOLS):
    platform = tsv(
        pd.DataFrame({"Title": 'a 5" end', "Gene Symbol": symbols}, BOTH.index.rename("ID")), quoting=3
    )
    text = "^DATABASE = GeoMiame\n^SERIES = GSE1\n!Series_title = Lung\n^PLATFORM = GPL1\n#ID = probe\n"
    text += f"!platform_table_begin\n{platform}!platform_table_end\n"
    for at, (name, traits) in enumerate(zip(GSM, TRAITS, strict=True)):
        text += f"^SAMPLE = {name}\n" + "".join(f"!Sample_characteristics_ch1 = {t}\n" for t in traits)
        table = pd.DataFrame({"VALUE": BOTH[name], "ABS_CALL": "P", "DETECTION P-VALUE": 0.01})[:: (-1) ** at]
        text += f"#VALUE = signal\n!sample_table_begin\n{tsv(table)}!sample_table_end\n"
    return text


def data_set():
    text = "^DATABASE = Geo\n^DATASET = GDS1\n!dataset_title = Lung\n"
    for at, (kind, samples) in enumerate({"tumor": GSM[:6], "normal": GSM[6:]}.items()):
        text += f"^SUBSET = GDS1_{at}\n!subset_dataset_id = GDS1\n!subset_description = {kind}\n"
        text += f"!subset_sample_id = {','.join(samples)}\n!subset_type = disease state\n"
    table = BOTH.assign(**{"Gene ID": LENGTHS, "GI": LENGTHS * 3})
    table.insert(0, "IDENTIFIER", SYMBOLS)
    return f"{text}^DATASET = GDS1\n#ID_REF = probe\n!dataset_table_begin\n{tsv(table)}!dataset_table_end\n"


@pytest.mark.parametrize("make", [series_matrix, family, data_set])
def test_a_file_is_its_own_sample_sheet(make, tmp_path):
    path = saved(tmp_path, gzip.compress(make().encode()), "GSE1.gz")
    check_cohort(load_cohort(path))
    check_cohort(load_cohort(path, sample_sheet=path))
    with pytest.raises(InputError, match="cut short"):
        load_cohort(saved(tmp_path, make()[:-200]))


@pytest.mark.parametrize("make", [series_matrix, family])
def test_characteristics_are_a_clinical_table_in_whatever_order(make, tmp_path):
    check_outcomes(read_outcomes(saved(tmp_path, make()), GSM, time="days", event="status (0: alive)"))


def test_a_supplementary_table_is_joined_by_the_samples_titles(tmp_path):
    sheet = saved(tmp_path, series_matrix(BOTH[:0]))
    check_cohort(load_cohort(TUMORS.join(NORMALS), sample_sheet=sheet))
    with pytest.raises(InputError, match="no values"):
        load_cohort(sheet)


def test_probes_with_a_null_are_left_out(tmp_path):
    values = BOTH.copy()
    values.loc["1_at"] = [None, *range(9)]
    check_cohort(load_cohort(saved(tmp_path, series_matrix(values))))


def test_probes_take_the_symbols_of_the_platform_and_still_match_by_probe(tmp_path):
    path = saved(tmp_path, family([f"ZNF{number}" for number in range(400, 700)]))
    assert list(read_expression(path).index[:2]) == ["ZNF400", "ZNF401"]
    np.testing.assert_array_equal(load_cohort(path, BOTH.iloc[::-1, 6:].add_prefix("n")).normals, NORMALS)


def test_a_platforms_annotation_is_a_gene_map(tmp_path):
    text = "^Annotation\n!Annotation_platform = GPL1\n#ID = probe\n!platform_table_begin\n"
    path = saved(tmp_path, text + "ID\tGene symbol\n1_at\tDDR1\n2_at\tPAX8\n!platform_table_end\n")
    assert read_table(path).to_numpy().tolist() == [["1_at", "DDR1"], ["2_at", "PAX8"]]
