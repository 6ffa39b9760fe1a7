import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import load_cohort
from isopure_pm.data.samples.outcomes import read_outcomes
from tests.data.forms import saved, tsv
from tests.data.sources.study import DAYS, DEATH, FOLLOW_UP, PATIENTS, both, check_outcomes, clinical, status


@pytest.mark.parametrize(("added", "flag"), [(1, "log2p1"), (1, "log2"), (0.001, "log2")])
def test_one_logged_matrix_of_tumours_and_normals(added, flag, tmp_path):
    matrix = both("-01", "-11")
    matrix.loc["ENSG99"] = 0
    path = saved(tmp_path, tsv(np.log2(matrix + added).round(4), index_label="sample"))
    with pytest.raises(InputError, match="--input-scale log2"):
        load_cohort(path)
    cohort = load_cohort(path, input_scale=flag)
    np.testing.assert_allclose(cohort.tumors.join(cohort.normals), matrix, rtol=1e-4)


def test_the_survival_table_repeats_a_patients_outcome_for_the_normal(tmp_path):
    rows = [
        clinical(
            sample=[name + code for name in PATIENTS], _PATIENT=PATIENTS, OS=status(1, 0), **{"OS.time": DAYS}
        )
        for code in ("-11", "-01")
    ]
    path = saved(tmp_path, tsv(pd.concat(rows), index=False))
    check_outcomes(read_outcomes(path, both().columns, time="OS.time", event="OS"))


def test_the_gdc_hubs_headings_end_in_their_entity():
    columns = {"days_to_death.demographic": DEATH, "days_to_last_follow_up.diagnoses": FOLLOW_UP}
    table = clinical(
        sample=both().columns[:6], **columns, **{"vital_status.demographic": status("Dead", "Alive")}
    )
    check_outcomes(read_outcomes(table, both().columns, time="days_to_death", event="vital_status"))
