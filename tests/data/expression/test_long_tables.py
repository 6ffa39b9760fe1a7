import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import limits, load_cohort, read_expression
from tests.data.forms import GENES, LONG, NORMALS, TUMORS, saved, tsv


def test_a_long_table_is_its_own_sample_sheet(tmp_path):
    both = TUMORS.join(NORMALS).melt(var_name="sample", ignore_index=False)
    path = saved(tmp_path, tsv(both.assign(type=both["sample"].str[0])))
    cohort = load_cohort(path, sample_sheet=path)
    np.testing.assert_array_equal(cohort.tumors, TUMORS)
    np.testing.assert_array_equal(cohort.normals, NORMALS)


def test_genes_that_every_sample_repeats_are_summed():
    repeated = LONG["gene"].isin(GENES[:20])
    halves = LONG.assign(count=LONG["count"] / (1 + repeated))
    np.testing.assert_array_equal(read_expression(pd.concat([halves, halves[repeated]])), TUMORS)


def test_a_patients_samples_are_not_summed():
    paired = LONG.assign(patient=LONG["sample"].str[-1].astype(int) % 3).iloc[:, ::-1]
    np.testing.assert_array_equal(read_expression(paired), TUMORS)
    with pytest.raises(InputError, match="several rows in one sample"):
        read_expression(paired.drop(columns="sample"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LONG.drop(columns="sample"), "every gene 6 times"),
        (LONG.drop(4), f"gene '{GENES[4]}' in sample 'T001' is missing"),
        (pd.concat([LONG, LONG[4:5]]), f"gene '{GENES[4]}' has more rows in sample 'T001'"),
        (
            LONG.rename(columns={"count": "a"}).assign(b=LONG["count"] * 2),
            "several columns of values: 'a', 'b'",
        ),
    ],
)
def test_doubt_is_refused(table, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_expression(saved(tmp_path, tsv(table, index=False)))


def test_its_rows_do_not_count_as_genes(monkeypatch):
    monkeypatch.setattr(limits, "MAX_GENES", 100_000)
    wide = pd.DataFrame(np.tile(TUMORS, 60), GENES).add_prefix("S")
    np.testing.assert_array_equal(read_expression(wide.melt(var_name="sample", ignore_index=False)), wide)
