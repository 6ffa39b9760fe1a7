import pandas as pd

from isopure_pm.data import patients_of


def test_barcodes_name_the_patient_in_any_spelling():
    names = ["TCGA-05-4244", "TCGA.05.4244.11A", "tcga_05_4244_01", "unstranded_TCGA-05-4244-01A-01R-1107-07"]
    assert set(patients_of(names)) == {"TCGA-05-4244"}
    assert patients_of(["TARGET-20-PABCDE-09A", "C3L-00001-06", "TCGA-like"]).tolist() == [
        "TARGET-20-PABCDE",
        "C3L-00001",
        "TCGA-like",
    ]


def test_a_sheet_names_the_patient_and_the_unlisted_stand_alone():
    sheet = pd.DataFrame(
        {"Subject ID": ["7", "7.0", "unknown", "unknown"], "twin": list("xyxy")}, list("abcd")
    )
    assert patients_of([*"abcd", "7"], sheet).tolist() == ["7", "7", "c", "d", "sample 7"]
    assert patients_of("abcd", sheet, column="Twin").tolist() == list("xyxy")


def test_a_column_that_tells_patients_from_controls_is_not_their_names():
    assert patients_of("abc", pd.DataFrame({"patient": ["yes", "yes", "no"]}, list("abc"))).is_unique
