import pandas as pd
import pytest

from isopure_pm.data import read_expression
from isopure_pm.data.samples.outcomes import read_outcomes
from tests.data.forms import saved, tsv
from tests.data.sources.study import (
    DEATH,
    FOLLOW_UP,
    PATIENTS,
    STAGES,
    both,
    check_outcomes,
    clinical,
    status,
)


@pytest.mark.parametrize("size", [2, 10])
def test_three_columns_a_sample_under_two_header_rows(size, tmp_path):
    matrix = both().iloc[:, :size]
    measures = {
        "raw_count": matrix,
        "scaled_estimate": matrix / matrix.sum(),
        "transcript_id": matrix.map(lambda _: "uc001.1"),
    }
    table = pd.concat(measures, axis=1).swaplevel(axis=1)[matrix.columns].rename_axis(None)
    path = saved(tmp_path, tsv(table.rename_axis(columns=["Hybridization REF", "gene_id"])))
    pd.testing.assert_frame_equal(read_expression(path), matrix, check_names=False)


@pytest.mark.parametrize("merged", [False, True])
def test_clinical_tables_have_patients_in_columns(merged, tmp_path):
    table = clinical(
        years_to_birth=61,
        vital_status=status("dead", "alive") if merged else status(1, 0),
        days_to_death=DEATH,
        days_to_last_followup=FOLLOW_UP,
        pathologic_stage=[f"stage {stage.lower()}" for stage in STAGES],
    )
    names = [patient.lower() for patient in PATIENTS]
    if merged:
        table = table.assign(bcr_patient_barcode=names).add_prefix("patient.")
        table.insert(0, "admin.batch_number", "52.86.0")
    else:
        table.insert(0, "Composite Element REF", "value")
        table.insert(0, "Hybridization REF", names)
    path = saved(tmp_path, tsv(table.T, header=False, na_rep="NA"))
    check_outcomes(
        read_outcomes(
            path, both().columns, time="days_to_death", event="vital_status", stage="pathologic_stage"
        )
    )
