import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from isopure_pm import InputError
from isopure_pm.prognosis import (
    Settings,
    evaluate,
    load_signature,
    read_outcomes,
    save_signature,
    score_patients,
    train_signature,
)
from isopure_pm.prognosis.evaluation import performance
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.storage.checksum import read_json


def shuffled(clinical, seed):
    moved = clinical.sample(frac=1, random_state=seed).set_axis(clinical.index)
    return read_outcomes(moved, clinical.index, stage="stage")


def risk(*arguments, **options):
    return score_patients(*arguments, **options).table["risk_score"]


def test_it_finds_the_true_genes_and_predicts_a_new_cohort(study, signature):
    strongest = signature.coefficients.head(2)
    assert (strongest * study.cohort.genes["survival"][strongest.index] > 0).all()
    result = evaluate(score_patients(signature, study.test.tumors), study.test.outcomes).overall
    assert result.lower > 1
    assert result.c_index > 0.62


def test_the_threshold_halves_the_training_set(study, signature, caplog):
    assert (score_patients(signature, study.training.tumors).table["risk_group"] == "high").sum() == 40
    assert "These are the training patients" in caplog.text


def test_shuffled_test_outcomes_give_chance(study, signature):
    scores = score_patients(signature, study.test.tumors)
    results = pd.DataFrame(vars(performance(scores, shuffled(study.test.clinical, s))) for s in range(40))
    assert abs(results["c_index"].mean() - 0.5) < 0.02
    assert abs(np.log(results["hazard_ratio"]).mean()) < 0.12
    assert (results["wald_p"] < 0.05).sum() <= 5


def test_shuffled_training_outcomes_give_chance(study):
    indices = []
    for seed in range(30):
        noise = train_signature(
            study.training.tumors, shuffled(study.training.clinical, seed), Settings(penalty=0.5)
        )
        indices.append(performance(score_patients(noise, study.test.tumors), study.test.outcomes).c_index)
    assert abs(np.mean(indices) - 0.5) < 0.03


def test_noise_often_gives_an_empty_signature_which_invents_nothing(study):
    trained = (train_signature(study.training.tumors, shuffled(study.training.clinical, s)) for s in range(8))
    empty = next(signature for signature in trained if signature.empty)
    evaluation = evaluate(score_patients(empty, study.test.tumors), study.test.outcomes)
    assert evaluation.scores.table.isna().all(axis=None)
    assert np.isnan([evaluation.overall.hazard_ratio, evaluation.overall.c_index]).all()
    assert evaluation.overall.note == "the signature is empty"


def test_the_order_of_rows_and_columns_changes_nothing(study, signature):
    outcomes = read_outcomes(study.training.clinical[::-1], study.training.tumors.columns[::-1])
    again = train_signature(study.training.tumors.iloc[::-1, ::-1], outcomes)
    assert_series_equal(again.coefficients, signature.coefficients)


def test_stopping_early_chooses_what_the_whole_path_does(study, signature):
    quick = train_signature(study.training.tumors, study.training.outcomes, Settings(stop_early=True))
    assert len(quick.curve) < len(signature.curve)
    assert_series_equal(quick.coefficients, signature.coefficients)


@pytest.mark.parametrize("size", [1, 17, 60])
def test_a_signature_of_a_given_size(study, size):
    sized = train_signature(study.training.tumors, study.training.outcomes, Settings(size=size))
    assert len(sized.coefficients) == size


def test_too_few_events_are_refused(study):
    outcomes = read_outcomes(study.training.clinical.assign(event=[1] * 4 + [0] * 76), study.training.tumors)
    with pytest.raises(InputError, match="80 patients and 4 events"):
        train_signature(study.training.tumors, outcomes)


@settings(max_examples=8)
@given(st.integers(0, 999))
def test_sequencing_depth_changes_no_score(study, signature, seed):
    depths = np.random.default_rng(seed).lognormal(3, 1, 120)
    for factors, centre_on in ((depths, "self"), (depths**0.25, "auto")):
        deeper, plain = (risk(signature, study.test.tumors * f, centre_on=centre_on) for f in (factors, 1))
        assert_allclose(deeper, plain, atol=1e-9)


def test_one_patient_scores_as_in_the_cohort_whose_scaling_is_used(study, signature):
    for cohort, options in (
        (study.training.tumors, {}),
        (study.test.tumors, {"reference": study.test.tumors}),
    ):
        alone = score_patients(signature, cohort.iloc[:, [3]], **options)
        assert alone.centred_on == ("reference" if options else "training")
        assert alone.table["risk_score"].item() == pytest.approx(
            risk(signature, cohort, centre_on="self").iloc[3]
        )


def test_new_patients_of_the_training_platform_are_all_accepted(study, signature):
    against_training = risk(signature, study.test.tumors, centre_on="training")
    assert against_training.corr(risk(signature, study.test.tumors, centre_on="self")) > 0.99


@pytest.mark.parametrize("platform", ["probe affinities", "other units", "logs"])
def test_a_patient_from_another_platform_needs_a_reference(study, signature, platform):
    tumors = study.test.tumors
    other = {
        "probe affinities": tumors.mul(np.random.default_rng(0).lognormal(0, 1.2, 300), axis=0),
        "other units": tumors / 1000,
        "logs": np.log2(tumors + 1),
    }[platform]
    with pytest.raises(InputError, match=r"'T081' cannot be scaled.*another platform.*--reference"):
        score_patients(signature, other.iloc[:, :1])
    assert risk(signature, other.iloc[:, :15], reference=other).corr(risk(signature, tumors)) > 0.9
    with pytest.raises(InputError, match="the reference cohort"):
        score_patients(signature, tumors.iloc[:, :1], reference=other)


@given(st.integers(0, 999), st.sampled_from([1, 19, 20, 60]))
def test_a_risk_group_does_not_depend_on_who_else_is_in_the_file(study, signature, seed, size):
    some = study.test.tumors.sample(size, axis=1, random_state=seed)
    among_all = score_patients(signature, study.test.tumors).table.loc[some.columns]
    assert_frame_equal(score_patients(signature, some).table, among_all, check_names=False)


def test_a_few_patients_cannot_be_centred_on_themselves(study, signature):
    few = study.test.tumors.iloc[:, :5]
    with pytest.raises(InputError, match="too few to centre"):
        score_patients(signature, few, centre_on="self")
    with pytest.raises(InputError, match="has 5 samples"):
        score_patients(signature, few, reference=few)


def test_missing_genes_are_named_and_too_many_are_refused(study, signature):
    genes = signature.coefficients.index
    assert score_patients(signature, study.test.tumors.drop(genes[-1])).missing_genes == [genes[-1]]
    with pytest.raises(InputError, match="--genes-of"):
        score_patients(signature, study.test.tumors.drop(genes[:-1]))


def test_a_gene_map_joins_platforms(study, signature):
    probes = study.test.tumors.set_axis([f"{number}_at" for number in range(300)])
    gene_map = pd.DataFrame(
        {"probe": probes.index, "chromosome": "1", "symbol": study.test.tumors.index.str.lower()}
    )
    with pytest.raises(InputError, match="--gene-map"):
        score_patients(signature, probes)
    assert_allclose(risk(signature, probes, gene_map=gene_map[::-1]), risk(signature, study.test.tumors))


def test_many_to_many_maps_without_a_header(tmp_path):
    (tmp_path / "map.csv").write_text("pa,A\npb,A\npc,B\npc,C\npd,\n,D\npa,A\n")
    probes = pd.DataFrame({"s": [2.0, 4, 8, 16]}, ["pa", "pb", "pc", "pd"])
    links = link_genes(pd.Index(list("ABCD")), probes.index, tmp_path / "map.csv")
    assert translate(probes, links)["s"].to_dict() == {"A": 3, "B": 8, "C": 8}


def test_a_saved_signature_scores_the_same_and_can_be_applied_by_hand(study, tmp_path):
    plain = train_signature(study.training.tumors, study.training.outcomes, Settings(equalize_depth=False))
    save_signature(plain, tmp_path)
    patients = study.test.tumors.iloc[:, :3]
    scores = score_patients(load_signature(tmp_path), patients).table
    assert_frame_equal(scores, score_patients(plain, patients).table)

    genes = pd.read_csv(tmp_path / "signature.tsv", sep="\t", index_col=0)
    logs = np.log2(patients.loc[genes.index].clip(lower=plain.scaling.floor))
    by_hand = ((logs.T - genes["centre"]) / genes["spread"]) @ genes["coefficient"]
    assert_allclose(scores["risk_score"], by_hand, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: json.dumps(record)[:500], "damaged"),
        (lambda record: "[1]", "damaged"),
        (lambda record: json.dumps(record | {"format_version": 3}), "version 3.*Upgrade"),
        (lambda record: json.dumps(record | {"threshold": None}), "damaged"),
        (lambda record: json.dumps(record | {"coefficients": {"GENE00001": None}}), "missing or infinite"),
        (lambda record: json.dumps(record | {"coefficients": {"other": 1}}), "no scaling"),
    ],
)
def test_a_damaged_or_newer_signature_is_explained(signature, tmp_path, change, message):
    save_signature(signature, tmp_path)
    path = tmp_path / "signature.json"
    path.write_text(change(read_json(path)))
    with pytest.raises(InputError, match=message):
        load_signature(tmp_path)
