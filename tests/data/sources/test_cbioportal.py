import numpy as np
import pytest

from isopure_pm.data import load_cohort, patients_of, read_sample_table
from isopure_pm.data.samples.outcomes import read_outcomes
from tests.data.forms import LENGTHS, NORMALS, SYMBOLS, TUMORS, saved, tsv
from tests.data.sources.study import DAYS, STAGES, check_outcomes, clinical, status


def with_metadata(table):
    rows = [[name.title() for name in table], [f"The {name}." for name in table]]
    rows += [["STRING"] * table.shape[1], ["1"] * table.shape[1]]
    return "".join("#" + "\t".join(row) + "\n" for row in rows) + tsv(table, index=False)


def test_a_studys_matrices_have_entrez_ids_gaps_and_values_just_below_zero(tmp_path):
    paths = []
    for name, values in {"tumors": TUMORS, "normals": NORMALS}.items():
        table = values.set_axis(SYMBOLS).rename_axis("Hugo_Symbol")
        table.insert(0, "Entrez_Gene_Id", LENGTHS)
        table.loc["UNMEASURED"] = [7, None, *range(1, values.shape[1])]
        table.loc["SILENT"] = [8, -0.4, *range(1, values.shape[1])]
        table.loc[""] = [9, *range(values.shape[1])]
        paths.append(saved(tmp_path, tsv(table, na_rep="NA"), name))
    cohort = load_cohort(*paths)
    np.testing.assert_array_equal(cohort.tumors, [*TUMORS.to_numpy(), range(6), range(6)])
    assert list(cohort.tumors.index[-2:]) == ["SILENT", "9"]
    assert "left out 1 gene with missing values: 'UNMEASURED'" in " ".join(cohort.notes)


@pytest.mark.parametrize("given", ["patient", "sample"])
def test_either_clinical_table_brings_the_other(given, tmp_path):
    patients = clinical(
        PATIENT_ID=list("ABCDEF"),
        AJCC_PATHOLOGIC_TUMOR_STAGE=[f"STAGE {stage}" for stage in STAGES],
        OS_STATUS=status("1:DECEASED", "0:LIVING"),
        OS_MONTHS=DAYS,
    )
    samples = clinical(PATIENT_ID=list("ABCDEF"), SAMPLE_ID=TUMORS.columns, SAMPLE_TYPE="Primary")
    saved(tmp_path, with_metadata(patients[::-1]), "data_clinical_patient.txt")
    saved(tmp_path, with_metadata(samples), "data_clinical_sample.txt")
    path = tmp_path / f"data_clinical_{given}.txt"
    stage = "AJCC_PATHOLOGIC_TUMOR_STAGE"
    check_outcomes(read_outcomes(path, TUMORS.columns, time="OS_MONTHS", event="OS_STATUS", stage=stage))
    assert list(patients_of(TUMORS.columns, read_sample_table(path))) == list("ABCDEF")
