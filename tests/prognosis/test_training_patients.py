"""No patient, and no tumour under another name, is on both sides of a split."""

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError, prognosis
from isopure_pm.prognosis import Settings, evaluate, read_outcomes, score_patients
from isopure_pm.stats.coxnet import CoxProblem


def doubled(part, kind):
    """The first 30 patients twice: as rescaled copies, or as other samples that a column ties to them."""
    first = part.tumors.columns[:30]
    second = (
        3 * part.tumors[first] if kind == "copies" else part.tumors.iloc[:, 30:60].set_axis(first, axis=1)
    )
    clinical = part.clinical.loc[first]
    clinical = clinical if kind == "copies" else clinical.assign(patient_id="P" + first)
    tumors = pd.concat([part.tumors[first], second.add_suffix("b")], axis=1)
    return tumors, pd.concat([clinical, clinical.add_suffix("b", axis=0)]).rename_axis("sample")


@pytest.mark.parametrize("kind", ["copies", "patients"])
def test_the_penalty_is_chosen_on_folds_of_whole_patients(study, monkeypatch, kind):
    seen, cross_validate = [], CoxProblem.cross_validate

    def spy(problem, penalties, folds, **options):
        seen.append(folds[0])
        return cross_validate(problem, penalties[:3], folds, **options)

    monkeypatch.setattr(CoxProblem, "cross_validate", spy)
    tumors, clinical = doubled(study.training, kind)
    outcomes = read_outcomes(clinical, tumors.columns)
    prognosis.train_signature(tumors, outcomes, Settings(stop_early=True))
    folds = pd.Series(seen[0], outcomes.patients.index.str.rstrip("b"))
    assert (folds.nunique(), folds.groupby(level=0).nunique().max()) == (5, 1)


@pytest.mark.parametrize("kind", ["copies", "patients"])
def test_classes_are_compared_on_folds_of_whole_patients(study, kind):
    tumors, clinical = doubled(study.training, kind)
    label, _ = prognosis.read_label(clinical, tumors.columns, "label")
    found = prognosis.compare_classes({"bulk": tumors}, label, rounds=2, folds=3, mixings=[0.9], jobs=1)
    rows = found.predictions
    assert (
        rows.groupby(["round", rows["sample"].str.rstrip("b")])["fold"].agg(["nunique", "size"]) == [1, 2]
    ).all(axis=None)


def test_a_test_leaves_out_the_training_patients_and_their_copies(study, signature, tmp_path):
    tumors, clinical = study.test.tumors.copy(), study.test.clinical.copy()
    tumors["T081"] = np.random.default_rng(0).poisson(study.training.tumors["T005"] / 2)
    clinical.loc["T082"] = study.training.clinical.loc["T006"]
    # T006 comes back with a new sample; T007 is another person, who only has the same ID.
    names = {"T082": "T006", "T083": "T007"}
    tumors, clinical = tumors.rename(columns=names), clinical.rename(index=names)
    outcomes = read_outcomes(clinical, tumors.columns)
    expected = {"T006": "of a training patient", "T081": "a copy of a training sample"}

    prognosis.save_signature(signature, tmp_path)
    assert "T006" not in (tmp_path / "signature.json").read_text()
    loaded = prognosis.load_signature(tmp_path)
    evaluation = evaluate(score_patients(loaded, tumors), outcomes)
    assert evaluation.outcomes.dropped.to_dict() == expected
    assert evaluate(score_patients(loaded, tumors, ignore_checks=True), outcomes).overall.patients == 120
    compared = prognosis.compare_survival(
        *({"bulk": study.training.tumors}, study.training.outcomes, {"bulk": tumors}, outcomes),
        settings=Settings(size=5), repeats=1, subsets=0, jobs=1,
    )  # fmt: skip
    assert compared.test.dropped.to_dict() == expected
    with pytest.raises(InputError, match="No patient is left"):
        evaluate(score_patients(signature, study.training.tumors), study.training.outcomes)
