import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import load_cohort, read_expression, read_sample_table
from isopure_pm.data.samples.outcomes import read_outcomes
from tests.data.forms import SYMBOLS, saved, tsv
from tests.data.sources.study import (
    DAYS,
    DEAD,
    DEATH,
    FOLLOW_UP,
    PATIENTS,
    STAGES,
    both,
    check_cohort,
    check_outcomes,
    clinical,
    status,
)


def cart(folder, matrix, **marks):
    """A download, with one folder a file and a file that is no expression; and its sheet."""
    rows = []
    for at, (sample, values) in enumerate(matrix.items()):
        file_id, name = f"{at * 7919 % 101:08x}-0000", f"{at:08x}-1111.rna_seq.augmented_star_gene_counts.tsv"
        table = pd.DataFrame(
            {"gene_name": SYMBOLS, "unstranded": values, "stranded_first": 1, "tpm_unstranded": 2}
        )
        saved(
            folder,
            "# gene-model: GENCODE v36\n" + tsv(table.rename_axis("gene_id")),
            f"cart/{file_id}/{name}",
        )
        saved(folder, "", f"cart/{file_id}/logs/{name}.parcel")
        rows.append([file_id, name, "Gene Expression Quantification", sample[:12], sample])
    saved(folder, "miRNA_ID\tread_count\nhsa-let-7a-1\t12\n", "cart/other/x.mirnas.quantification.txt")
    saved(folder, "id\tfilename\n", "cart/MANIFEST.txt")
    sheet = pd.DataFrame(rows, columns=["File ID", "File Name", "Data Type", "Case ID", "Sample ID"]).assign(
        **marks
    )
    sheet.loc[len(sheet)] = ["other", "x.mirnas.quantification.txt", "miRNA", *sheet.iloc[0, 3:]]
    return folder / "cart", saved(folder, tsv(sheet, index=False), "gdc_sample_sheet.2025-03-01.tsv")


@pytest.mark.parametrize(
    "marks",
    [
        {"Sample Type": ["Primary Tumor"] * 6 + ["Solid Tissue Normal"] * 4},
        {
            "Tissue Type": ["Tumor"] * 6 + ["Normal"] * 4,
            "Tumor Descriptor": ["Primary"] * 6 + ["Not Applicable"] * 4,
        },
    ],
)
def test_a_cart_is_named_by_its_sheet(marks, tmp_path):
    folder, sheet = cart(tmp_path, both(), **marks)
    check_cohort(load_cohort(folder))
    assert sorted(read_expression(folder).columns) == sorted(both().columns)
    check_cohort(load_cohort(folder, sample_sheet=sheet.rename(tmp_path / "mine.tsv")))


def test_of_two_files_for_a_sample_the_deeper_is_used(tmp_path):
    matrix = pd.concat([both().iloc[:, :1] / 2, both()], axis=1)
    folder, _ = cart(tmp_path, matrix, **{"Tissue Type": ["Tumor"] * 7 + ["Normal"] * 4})
    check_cohort(cohort := load_cohort(folder))
    assert "most reads" in " ".join(cohort.notes)


def test_pooled_pieces_of_a_sample_without_a_tcga_barcode(tmp_path):
    names = [f"C3L-0000{i}-01, C3L-0000{i}-02" for i in range(6)] + [f"C3L-0000{i}-06" for i in range(4)]
    types = ["Primary Tumor, Primary Tumor"] * 6 + ["Solid Tissue Normal"] * 4
    folder, _ = cart(tmp_path, both().set_axis(names, axis=1), **{"Sample Type": types})
    check_cohort(cohort := load_cohort(folder))
    patients = clinical(case_submitter_id=[f"C3L-0000{i}" for i in range(6)], time=DAYS, event=DEAD)
    check_outcomes(read_outcomes(patients, cohort.tumors.columns))


def outcomes_of(path):
    return read_outcomes(
        path, both().columns, time="days_to_death", event="vital_status", stage="ajcc_pathologic_stage"
    )


CASES = clinical(
    case_id=[f"uuid-{i}" for i in range(6)],
    case_submitter_id=PATIENTS,
    days_to_death=DEATH,
    vital_status=status("Dead", "Alive"),
    ajcc_pathologic_stage=[f"Stage {stage}" for stage in STAGES],
    days_to_last_follow_up=FOLLOW_UP,
)


def test_the_clinical_table_has_a_row_for_each_treatment(tmp_path):
    rows = pd.concat([CASES.assign(treatment_type=kind) for kind in ("Radiation, NOS", "Drugs, NOS")])
    path = saved(tmp_path, tsv(rows, index=False, na_rep="'--"))
    check_outcomes(outcomes_of(path))
    assert set(read_sample_table(path)["treatment_type"]) == {"Drugs, NOS; Radiation, NOS"}


def test_the_newer_table_has_other_cancers_and_keeps_the_visits_apart(tmp_path):
    headings = [
        "cases.case_id",
        "cases.submitter_id",
        "demographic.days_to_death",
        "demographic.vital_status",
    ]
    headings += ["diagnoses.ajcc_pathologic_stage", "diagnoses.days_to_last_follow_up"]
    headings += ["diagnoses.diagnosis_is_primary_disease"]
    primary = CASES.assign(days_to_last_follow_up=None, primary="true")
    rows = pd.concat([primary.assign(ajcc_pathologic_stage="Stage 0", primary="false"), primary])
    path = saved(tmp_path, tsv(rows.set_axis(headings, axis=1), index=False, na_rep="'--"), "clinical.tsv")
    with pytest.raises(InputError, match="censored"):
        outcomes_of(path)
    visits = pd.concat([clinical(id=CASES["case_id"], day=days) for days in (9, FOLLOW_UP, None)])
    text = tsv(visits, index=False, na_rep="'--", header=["cases.case_id", "follow_ups.days_to_follow_up"])
    saved(tmp_path, text, "follow_up.tsv")
    check_outcomes(outcomes_of(path))


def test_rows_that_contradict_one_another_are_refused(tmp_path):
    rows = pd.concat([CASES, CASES[:1].assign(days_to_death=5)])
    with pytest.raises(InputError, match="'310; 5'"):
        outcomes_of(saved(tmp_path, tsv(rows, index=False)))
