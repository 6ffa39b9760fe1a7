import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import load_cohort, read_sample_table
from isopure_pm.data.samples.outcomes import read_outcomes
from tests.data.forms import saved, tsv
from tests.data.sources.study import (
    DAYS,
    DEAD,
    DEATH,
    FOLLOW_UP,
    PATIENTS,
    both,
    check_cohort,
    check_outcomes,
    clinical,
    status,
)

CLINICAL = clinical(patient=PATIENTS, time=DAYS, event=DEAD)
ALIQUOT = "A-11R-A90Z-07"


@pytest.mark.parametrize("gap", "-._")
@pytest.mark.parametrize("ending", ["", "A", ALIQUOT])
def test_one_matrix_needs_no_sheet_and_its_tumours_find_their_patients(gap, ending):
    matrix = both("-01" + ending, "-11" + ending).rename(columns=lambda name: name.replace("-", gap))
    check_cohort(load_cohort(matrix))
    check_cohort(cohort := load_cohort(matrix, sample_sheet=CLINICAL))
    assert list(cohort.sample_table["time"]) == [str(days) for days in DAYS]
    check_outcomes(outcomes := read_outcomes(CLINICAL, matrix.columns))
    assert outcomes.dropped.to_dict() == dict.fromkeys(matrix.columns[6:], "of normal tissue")


def test_a_patient_counts_once_by_the_primary_tumour():
    others = [PATIENTS[0] + ending for ending in ("-06A", "-01B", "-01A-11R-0946-07")]
    samples = [patient + "-01" + ALIQUOT for patient in PATIENTS]
    check_outcomes(outcomes := read_outcomes(CLINICAL, others + samples))
    assert list(outcomes.patients.index) == samples
    assert outcomes.dropped.to_dict() == dict.fromkeys(others, "of a patient who has another sample")


def test_patients_find_their_tumours_rows_and_normals_no_patients_row():
    by_sample = pd.DataFrame({"kind": ["n", "t"]}, [PATIENTS[0] + "-11", PATIENTS[0] + "-01"])
    assert read_sample_table(by_sample, samples=PATIENTS).loc[PATIENTS[0], "kind"] == "t"
    assert list(read_sample_table(CLINICAL, samples=both().columns).index) == list(both().columns[:6])


def test_each_side_loses_the_other_sides_samples():
    check_cohort(load_cohort(both(), both()))
    check_cohort(load_cohort(both().iloc[:, :6], both().iloc[:, 4:]))
    with pytest.raises(InputError, match="No normals"):
        load_cohort(both().iloc[:, :6])


def test_tcgabiolinks_frame_has_six_values_a_sample(tmp_path):
    others = ["stranded_first", "stranded_second", "tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"]
    parts = [(both() / 3).add_prefix(f"{name}_") for name in others] + [both().add_prefix("unstranded_")]
    frame = pd.concat(parts, axis=1).rename_axis("gene_id").reset_index().rename(lambda i: i + 1)
    cohort = load_cohort(saved(tmp_path, tsv(frame, sep=",")))
    check_cohort(cohort)
    assert list(cohort.tumors.columns) == list(both().columns[:6])


def test_the_biotab_table_has_three_header_rows(tmp_path):
    table = clinical(
        bcr_patient_uuid=[f"uuid-{i}" for i in range(6)],
        bcr_patient_barcode=PATIENTS,
        vital_status=status("Dead", "Alive"),
        last_contact_days_to=[days or "[Not Available]" for days in FOLLOW_UP],
        death_days_to=[days or "[Not Applicable]" for days in DEATH],
    )
    more = "bcr_patient_uuid\tbcr_patient_barcode\tvital_status\tdays_to_last_followup\tdays_to_death\n"
    more += "CDE_ID:\tCDE_ID:2003301\tCDE_ID:5\tCDE_ID:3008273\tCDE_ID:3165475\n"
    path = saved(tmp_path, tsv(table, index=False).replace("\n", "\n" + more, 1))
    check_outcomes(
        outcomes := read_outcomes(path, both().columns[:6], time="death_days_to", event="vital_status")
    )
    assert outcomes.dropped.empty
