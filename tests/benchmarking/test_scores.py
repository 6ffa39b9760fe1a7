import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isopure_pm as iso
from isopure_pm.benchmarking import (
    Answer,
    KnownCohort,
    profile_scores,
    purity_scores,
    read_known,
    score,
    score_folder,
)
from isopure_pm.benchmarking.differences import differences


def reference_scores(shared_data, data, result):
    """By the scoring script that comes with the public data."""
    return runpy.run_path(str(shared_data.parent / "score.py"))["score"](data, result)


def test_benchmark_agrees_with_the_public_scorer_on_the_cell_lines(shared_data, tmp_path, monkeypatch):
    def fit_and_save(*cohort, **options):
        fit = iso.fit(*cohort, **options)
        fit.save(tmp_path, report=False)
        return fit

    monkeypatch.setattr("isopure_pm.api.benchmark.fit", fit_and_save)
    data = shared_data / "mixtures" / "lung-cell-lines"
    row = iso.benchmark("robust", data).iloc[0]
    expected = reference_scores(shared_data, data, tmp_path)
    assert row["data"] == "lung-cell-lines"
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=5.1e-4)


@pytest.mark.parametrize("name", ["blends/lung-tissue", "cohorts/tcga-coad"])
def test_profiles_compartments_and_dna_purity_agree_with_the_public_scorer(shared_data, tmp_path, name):
    known, rng = read_known(shared_data / name), np.random.default_rng(0)
    purity = (known.purity + rng.normal(0, 0.1, len(known.purity))).reindex(known.tumors.columns).fillna(0.5)
    table = pd.DataFrame({"purity": purity, "lower": purity - 0.1, "upper": purity + 0.15})
    profiles = known.tumors.iloc[50:] ** 1.1
    tables = {
        "purity": table.join((0.9 * table).add_prefix("cell_")),
        "composition": pd.DataFrame({"myeloid": 1 - purity, "cancer": purity}),
        "cancer_profiles": profiles,
    }
    for stem, content in tables.items():
        content.to_csv(tmp_path / f"{stem}.tsv", sep="\t")
    expected = reference_scores(shared_data, shared_data / name, tmp_path)
    assert score_folder(shared_data / name, tmp_path) == pytest.approx(expected, abs=5.1e-4)


def test_withholding_a_hard_tumour_wins_nothing():
    table = pd.DataFrame({"purity": [0.5, np.nan], "lower": [0.4, np.nan], "upper": [0.6, np.nan]})
    scores = purity_scores(table, pd.Series([0.5, 0.1]))
    assert np.isnan(scores["mae"]) and scores["coverage"] == 0.5


@given(st.floats(0.05, 0.5), st.integers(0, 100))
def test_profiles_with_a_known_error_get_it_back_in_any_unit(sd, seed):
    rng = np.random.default_rng(seed)
    true = pd.DataFrame(rng.lognormal(0, 0.3, (400, 30)))
    true *= 1e6 / true.sum()
    found = true * 2 ** rng.normal(0, sd, true.shape) * rng.uniform(0.1, 10, 30)
    scores = profile_scores(found, true, true * 0 + sd)
    assert scores["rmse"] == pytest.approx(sd, rel=0.06)
    assert scores["profile_coverage"] == pytest.approx(0.9, abs=0.03)


def test_a_blend_is_scored_against_its_own_tumour():
    tumors = pd.DataFrame(1.0, ["g"], ["a", "b", "a/2", "b/4"])
    blends = ["a/2", "b/4"]
    known = KnownCohort(
        "x", tumors, None, pd.Series([0.5, 0.25], blends), undiluted=pd.Series(["a", "b"], blends)
    )
    right, constant = (pd.DataFrame({"purity": p}, tumors.columns) for p in ([0.8, 0.4, 0.4, 0.1], 0.3))
    assert score(known, Answer(right))["mae"] == pytest.approx(0)
    assert score(known, Answer(constant))["mae"] == pytest.approx(0.625)


def test_intervals_cover_a_known_difference_and_use_the_pairing():
    rng, losses = np.random.default_rng(0), {}
    for data in map(str, range(100)):
        hard = rng.uniform(0, 1, 40)
        losses["old", data] = pd.DataFrame({"mae": hard})
        losses["new", data] = pd.DataFrame({"mae": hard + rng.normal(0.02, 0.02, 40)})
    found = differences(losses, ["old", "new"], 0).set_index("data")
    assert 0.88 <= ((found["lower"] < 0.02) & (found["upper"] > 0.02)).mean() < 1
    assert (found["lower"] > 0).all()
    assert found.loc["all", "difference"] == pytest.approx(0.02, abs=0.001)
