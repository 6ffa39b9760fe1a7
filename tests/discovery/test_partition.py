import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm.data import read_sample_table
from isopure_pm.discovery import DiscoverySettings
from isopure_pm.discovery.analyses import TEST_SHARE, plan_analyses
from isopure_pm.discovery.partition import partition_samples
from isopure_pm.errors import InputError
from isopure_pm.stats.splits import hold_out, shuffled, stratified_folds, stream


def sides_of(cohort, settings=None, **columns):
    return partition_samples(
        cohort[0],
        read_sample_table(cohort[1].assign(**columns)),
        DiscoverySettings("status", **settings or {}),
    )


def test_the_pipelines_58_samples_split_into_46_and_12():
    labels = np.arange(58) < 35
    test = hold_out(labels, np.arange(58), TEST_SHARE, stream(150112))
    assert (test.sum(), labels[test].sum()) == (12, 7)


@given(st.integers(0, 10_000), st.floats(0, 1))
def test_patients_stay_whole_in_splits_folds_and_shuffles(seed, paired_share):
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(14), 2)
    paired = (rng.random(14) < paired_share)[patients]
    labels = np.where(paired, np.arange(28) % 2, patients % 2) == 1
    test = hold_out(labels, patients, 0.2, rng)
    assert not set(patients[test]) & set(patients[~test])
    assert set(labels[test]) == set(labels[~test]) == {False, True}
    folds = stratified_folds(labels, 5, rng, patients)
    assert (folds[::2] == folds[1::2]).all()
    mixed = shuffled(labels, patients, rng)
    assert mixed.sum() == labels.sum()
    assert ((mixed[::2] != mixed[1::2]) == paired[::2]).all()


def test_a_batch_column_is_found_and_held_out_whole(cohort):
    sides = sides_of(cohort, Batch=cohort[1]["lane"])
    assert sides.table["lane"][sides.validation].value_counts().tolist() == [12]
    named = sides_of(cohort, {"batch": "lane", "validation_batches": ["l0", "L3"]})
    assert set(named.table["lane"][named.validation]) == {"L0", "L3"}


@pytest.mark.parametrize("header", ["patient", "Patient ID", "subject_id", "Donor"])
def test_a_patient_column_is_found_without_being_named(cohort, header):
    sides = sides_of(cohort, **{header: np.arange(48) % 24})
    assert (sides.validation[:24] == sides.validation[24:]).all()


def test_tcga_barcodes_and_identical_columns_mark_one_patient(cohort):
    counts, table = cohort[0].copy(), cohort[1].copy()
    counts["S47"] = counts["S45"]
    names = {"S00": "TCGA-05-4244-01A", "S02": "TCGA-05-4244-02A", "S04": "TCGA-05-4249-01A"}
    sides = sides_of((counts.rename(columns=names), table.rename(index=names)))
    patient = pd.Series(sides.patients, sides.table.index)
    assert patient.nunique() == 46
    assert (patient["S47"], patient[names["S00"]]) == (patient["S45"], patient[names["S02"]])


def test_a_patient_in_a_validation_batch_is_kept_out_of_discovery(cohort):
    settings = {"batch": "lane", "validation_batches": "L0"}
    sides = sides_of(cohort, settings, patient=[*range(47), 1])
    assert not sides.discovery[47] and not sides.validation[47]
    assert "S47" in sides.notes[-1]


def test_a_shuffle_moves_the_label_and_nothing_else(cohort):
    settings = DiscoverySettings("status", covariates=["sex", "rin"], positive_controls="sex")
    main, negative, positive, _ = plan_analyses(sides_of(cohort), settings, 5)
    assert (main.outcome.labels != negative.outcome.labels).any()
    assert main.outcome.labels.sum() == negative.outcome.labels.sum()
    np.testing.assert_array_equal(main.outcome.covariates, negative.outcome.covariates)
    assert positive.outcome.covariates.shape[1] == 1


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"status": ["case"] * 6 + ["control"] * 42}, {}, "6 patients are 'case'"),
        ({"batch": np.arange(48) % 2}, {}, "--batch none"),
        ({}, {"batch": "lane", "validation_batches": "L9"}, "no batch is 'L9'"),
        ({}, {"validation_batches": "L1"}, "--batch"),
        ({}, {"validation_share": 0.95}, "Lower it"),
        ({}, {"covariates": "Status"}, "is the label"),
        ({"arm": np.arange(48) % 2}, {"covariates": "arm"}, "determine the label"),
        ({"age": [None] * 20 + [50] * 28}, {"covariates": "age"}, "no value for"),
        ({"age": ["old"] * 20 + [50] * 28}, {"covariates": "age"}, "'old'"),
        ({"age": [f"{age} y" for age in range(48)]}, {"covariates": "age"}, "without units"),
        ({}, {"positive_controls": "lane"}, "two classes"),
    ],
)
def test_an_unusable_design_is_named(cohort, find, columns, options, message):
    with pytest.raises(InputError, match=message):
        find(table=cohort[1].assign(**columns), **options)


def test_the_notes_say_how_each_covariate_was_read(cohort):
    settings = {"covariates": ["rin", "sex", "run"], "batch": "run"}
    notes = sides_of(cohort, settings, run=np.arange(48) // 12).notes
    assert "'rin' is read as a number" in notes[-3]
    assert "f (18)" in notes[-2] and "m (18)" in notes[-2]
    assert "'run' is read as categories" in notes[-1]
