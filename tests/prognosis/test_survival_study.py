import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.stats import fisher_exact

from isopure_pm import InputError
from isopure_pm.prognosis import Scores, compare_survival, evaluate, read_outcomes
from isopure_pm.prognosis.contrasts import stage_enrichment


def compare(study, test=None, **options):
    kinds = [
        {"truth": part.cancer, "unpurified": part.tumors, "copy": part.tumors}
        for part in (study.training, study.test)
    ]
    options = {"repeats": 1, "subsets": 0, "jobs": 1} | options
    return compare_survival(
        kinds[0], study.training.outcomes, kinds[1], test or study.test.outcomes, **options
    )


@pytest.fixture(scope="module")
def comparison(study):
    return compare(study, repeats=2, subsets=2, sizes=[30, 60])


def test_the_first_seed_is_what_training_alone_gives(signature, comparison):
    assert_series_equal(comparison.signatures["unpurified"].coefficients, signature.coefficients)


def test_equal_profiles_get_equal_folds_and_subsets(comparison):
    for table in (comparison.repeats, comparison.learning_curve):
        by_method = table.set_index("method")
        assert_frame_equal(*(by_method.loc[m].reset_index(drop=True) for m in ("copy", "unpurified")))
        assert by_method.loc["copy", "c_index"].nunique() > 1
    copy = comparison.table.loc["copy"]
    assert (copy["reclassified"], copy["adds_to_baseline_p"]) == (0, 1)
    assert copy["shared_genes"] == copy["same_sign"] == copy["genes"]


def test_test_outcomes_change_no_signature_threshold_or_score(study, comparison):
    clinical = study.test.clinical
    changed = clinical.assign(time=clinical["time"].to_numpy()[::-1], event=1 - clinical["event"], stage="II")
    other = compare(study, read_outcomes(changed.iloc[30:], clinical.index, stage="stage"))
    for method, signature in comparison.signatures.items():
        assert_series_equal(other.signatures[method].coefficients, signature.coefficients, check_exact=True)
        assert other.signatures[method].threshold == signature.threshold
        assert other.evaluations[method].scores.table.equals(comparison.evaluations[method].scores.table)
    assert (other.table["hazard_ratio"] != comparison.table["hazard_ratio"]).all()


def test_overlap_is_fishers_test(comparison):
    first, second = (set(comparison.signatures[m].coefficients.index) for m in ("truth", "unpurified"))
    genes = len(comparison.signatures["truth"].scaling.genes)
    counts = [[len(first & second), len(first - second)], [len(second - first), genes - len(first | second)]]
    row = comparison.table.loc["truth"]
    assert row["shared_genes"] == counts[0][0]
    assert row["overlap_p"] == pytest.approx(
        fisher_exact(counts, alternative="greater").pvalue, rel=1e-6, abs=0
    )


def test_the_baseline_is_matched_in_size_and_reclassified_patients_are_listed(comparison):
    row, moved = comparison.table.loc["truth"], comparison.reclassified
    assert row["matched_genes"] == row["genes"] != comparison.table.loc["unpurified", "genes"]
    assert len(moved) == row["reclassified"] == comparison.enrichment["reclassified"].sum() > 0
    assert (moved["baseline_group"] != moved["risk_group"]).all()


def test_enrichment_by_stage_is_hypergeometric_with_bonferronis_correction():
    clinical = pd.DataFrame({"time": 1, "event": 1, "stage": ["IB"] * 4 + ["II"] * 6}, list("abcdefghij"))
    moved = pd.Series([True] * 3 + [False] * 7, clinical.index)
    table = stage_enrichment(moved, read_outcomes(clinical, clinical.index, stage="stage"))
    assert list(table["bonferroni_p"]) == pytest.approx([2 * 4 / 120, 1])


def test_more_processes_change_nothing(study, comparison):
    assert_frame_equal(compare(study, repeats=2, jobs=2).table, comparison.table)


def test_a_subset_without_enough_events_is_refused(study):
    with pytest.raises(InputError, match="--subset-size 5"):
        compare(study, subsets=1, sizes=[5])


def test_patients_in_both_cohorts_are_refused_or_pointed_out(study):
    both = [{"unpurified": study.training.tumors}, study.training.outcomes] * 2
    with pytest.raises(InputError, match="80 of a training patient"):
        compare_survival(*both, repeats=1, subsets=0, jobs=1)
    result = compare_survival(*both, repeats=1, subsets=0, jobs=1, ignore_checks=True)
    assert "of a training patient" in result.screening.sentences()[0]


@pytest.mark.parametrize(
    ("high", "event", "stage", "note"),
    [
        ("111111", "101010", "111111", "one risk group"),
        ("111000", "000000", "111111", "no events"),
        ("101010", "101010", "111111", "no bound"),
        ("101010", "111111", "121212", "no bound"),
    ],
)
def test_a_hazard_ratio_that_the_data_do_not_define_is_not_given(high, event, stage, note):
    clinical = pd.DataFrame({"time": range(6), "event": list(event), "stage": list(stage)}, list("abcdef"))
    score = pd.Series([float(digit) for digit in high], clinical.index)
    scores = Scores(
        pd.DataFrame({"risk_score": score, "risk_group": score.map({0: "low", 1: "high"})}), "self", []
    )
    result = evaluate(scores, read_outcomes(clinical, clinical.index, stage="stage")).overall
    assert np.isnan([result.hazard_ratio, result.wald_p]).all()
    assert note in result.note
