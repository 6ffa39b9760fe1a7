"""Signatures of a fit hold only genes that it determined, and show them by symbol."""

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.baselines import open_cohort
from isopure_pm.prognosis import (
    Settings,
    compare_classes,
    compare_survival,
    load_signature,
    read_label,
    read_outcomes,
    save_signature,
    train_signature,
)
from isopure_pm.report.survival import plot_coefficients, training_page

RARE = "GENE00301"


@pytest.fixture(scope="module")
def fitted(study):
    """One gene is detected in under a tenth of the tumours, and those are the first to die."""
    part = study.training
    first = part.clinical.query("event == 1")["time"].nsmallest(7).index
    tumors, normals = part.tumors.copy(), study.cohort.normals.copy()
    tumors.loc[RARE], normals.loc[RARE] = 500 * tumors.columns.isin(first), 1
    fit = iso.fit(tumors, normals, intervals=False)
    assert not fit.genes.loc[RARE, "determined"]
    return fit


def test_an_undetermined_gene_is_left_out_in_python_and_by_the_command(fitted, study, run, tmp_path):
    outcomes, settings = study.training.outcomes, Settings(size=10)
    assert RARE in train_signature(fitted.tumors, outcomes, settings).coefficients
    signature = train_signature(fitted, outcomes, settings)
    assert set(signature.scaling.genes.index) == set(fitted.genes.query("determined").index)

    fitted.save(tmp_path / "fit", report=False)
    study.training.clinical.to_csv(tmp_path / "clinical.csv")
    columns = "--time", "time", "--event", "event", "--size", 10
    status, text = run(
        "signature", "train", tmp_path / "fit", tmp_path / "clinical.csv", *columns, "--out", tmp_path / "out"
    )
    assert status == 0 and f"Left out: {(~fitted.genes['determined']).sum()} genes" in text
    pd.testing.assert_series_equal(load_signature(tmp_path / "out").coefficients, signature.coefficients)


def test_in_a_comparison_the_training_fit_alone_decides(fitted, study):
    marked = open_cohort(fits=[fitted]).profiles(["tissue"])["tissue"]
    plain = fitted.cancer_profiles
    first, second = (read_outcomes(study.training.clinical, plain.columns[half::2]) for half in (0, 1))

    def genes(training, test):
        ours, theirs = {"tissue": training[first.patients.index]}, {"tissue": test[second.patients.index]}
        found = compare_survival(
            ours, first, theirs, second, settings=Settings(size=5), repeats=1, subsets=0, jobs=1
        )
        return found.signatures["tissue"].scaling.genes.index

    assert RARE not in genes(marked, plain) and RARE in genes(plain, marked)


def test_an_undetermined_gene_predicts_no_class(fitted):
    marked = open_cohort(fits=[fitted]).profiles(["tissue"])["tissue"]
    classes = pd.DataFrame({"class": np.resize(["no", "yes"], marked.shape[1])}, marked.columns)
    marked.loc[RARE] = np.where(classes["class"] == "yes", 500.0, 5.0)
    unmarked = pd.DataFrame(marked.to_numpy(), marked.index, marked.columns)
    label, _ = read_label(classes.rename_axis("sample"), marked.columns, "class")
    profiles = {"all": unmarked, "determined": marked}
    accuracy = compare_classes(profiles, label, rounds=1, folds=3, mixings=[0.9], jobs=1).table["accuracy"]
    assert accuracy["all"] > 0.95 and accuracy["determined"] < 0.75


@pytest.mark.parametrize(
    "ids", [["ENSG00000141510.18", "ENSG00000146648", "ENSG00000133703"], ["7157", "1956", "3845"]]
)
def test_genes_are_shown_by_symbol_also_after_saving(study, tmp_path, ids):
    profiles, outcomes = study.training.tumors.iloc[:4].set_axis([*ids, "my probe"]), study.training.outcomes
    save_signature(train_signature(profiles, outcomes, Settings(penalty=1e-3)), tmp_path)
    signature, expected = load_signature(tmp_path), ["TP53", "EGFR", "KRAS"]
    written = pd.read_csv(tmp_path / "signature.tsv", sep="\t", index_col=0)
    for table in (signature.table(), written):
        assert list(table.loc[ids, "symbol"]) == expected and pd.isna(table.loc["my probe", "symbol"])
    ticks = plot_coefficients(signature).axes[0].get_yticklabels()
    assert {tick.get_text() for tick in ticks} == {*expected, "my probe"}
    assert "<td><bdi>KRAS</bdi></td>" in training_page(signature, outcomes)
