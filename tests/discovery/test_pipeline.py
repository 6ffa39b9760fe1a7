from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import isopure_pm as iso
from isopure_pm.data import read_sample_table
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.discovery import FULL, QUICK, DiscoverySettings, Grid, Predictor, Ranking, Selector, discover
from isopure_pm.discovery.analyses import plan_analyses
from isopure_pm.discovery.evaluation import Job, evaluate_split
from isopure_pm.discovery.measurements import Measurements
from isopure_pm.discovery.partition import partition_samples
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.discovery.preprocessing import Matrices
from isopure_pm.discovery.selectors import SELECTORS
from isopure_pm.errors import InputError

PLANTED = {f"G{number:03d}" for number in range(12)}
VOTING = PREDICTORS["weighted_voting"]


def scrambled(counts, samples):
    changed = counts.copy()
    changed[samples] = np.random.default_rng(0).permuted(counts[samples].to_numpy() * 3 + 1, axis=0)
    return changed


def test_the_full_grid_is_the_pipelines():
    assert (len(FULL.models({})[0]), FULL.splits, DiscoverySettings("y").seed) == (5880, 500, 150112)
    assert len({model.selector for model in QUICK.models({"counts": "no"})[0]}) >= 3


def test_every_method_finds_the_planted_genes(cohort):
    counts, table, lengths = cohort
    grid = replace(FULL, filters=[10], sizes=[10], splits=2)
    options = {"gene_lengths": lengths, "covariates": "sex", "quality": "rin", "negative_controls": 0}
    result = discover(counts, table, "status", grid=grid, jobs=1, **options)
    assert len(result.models) == 21 * 2 * 5
    assert result.unscored.empty
    assert result.models.groupby(["input", "selector"])["test_auc"].mean().min() > 0.95
    assert len(PLANTED & set(result.genes.index)) >= 9
    assert result.validation_auc > 0.95
    assert result.genes.loc[result.genes.index.isin(PLANTED), "direction"].to_dict() == {
        gene: "down" if int(gene[1:]) % 2 else "up" for gene in PLANTED & set(result.genes.index)
    }


def test_validation_samples_shape_nothing(cohort, find):
    grid = {"inputs": ["counts", "cpm"], "selectors": ["limma", "sva"]}
    first = find(grid=grid, ignore_checks=True)
    second = find(scrambled(cohort[0], first.validation.index), grid=grid, ignore_checks=True)
    assert_frame_equal(first.models, second.models, check_exact=True)
    assert_frame_equal(first.genes, second.genes, check_exact=True)
    assert_frame_equal(first.predict(cohort[0]), second.predict(cohort[0]), check_exact=True)
    assert second.validation_auc < first.validation_auc


def test_test_samples_shape_neither_the_genes_nor_the_training_values(cohort):
    counts, table, lengths = cohort
    settings = DiscoverySettings("status", quality="rin")
    sides = partition_samples(counts, read_sample_table(table), settings)
    outcome, samples = plan_analyses(sides, settings, 1)[0].outcome, table.index[sides.discovery]
    seen = []
    spy = Predictor("spy", lambda x, *rest: seen.append(x) or VOTING.fit(x, *rest), VOTING.score)
    grid = replace(FULL, filters=[15], sizes=[20], predictors=[spy])
    results = []
    for values in (counts, scrambled(counts, samples[outcome.test_samples(0)])):
        study = Matrices.of(Measurements(values[samples], True, lengths), set(grid.inputs))
        results.append(evaluate_split(Job(study, [outcome], grid, grid.models({})[0]), 0, 0))
    assert not any(results[0].problems)
    np.testing.assert_array_equal(results[0].genes, results[1].genes)
    np.testing.assert_array_equal(np.hstack(seen[: len(seen) // 2]), np.hstack(seen[len(seen) // 2 :]))
    assert results[1].metrics[:, 1].mean() < 0.8 < results[0].metrics[:, 1].mean()


def test_shuffled_labels_give_chance(find):
    aucs = [find(shuffle_labels=True, seed=seed).summary["mean_test_auc"] for seed in range(20)]
    assert 0.44 <= np.mean(aucs) <= 0.56


def test_controls_go_through_the_same_run_and_leave_it_alone(find):
    result = find(positive_controls="sex", negative_controls=1, control_splits=2)
    controls = result.controls
    assert controls["analysis"].tolist() == [
        "main",
        "negative control",
        "positive control",
        "negative control",
    ]
    assert controls["splits"].tolist() == [3, 2, 2, 2]
    assert controls.loc[2, "validation_auc"] == 1
    assert all("G012" <= gene <= "G017" for gene in controls.loc[2, "top_genes"].split(", "))
    assert (controls.loc[[1, 3], "validation_auc_lower"] < 0.5).all()
    assert_frame_equal(result.models, find().models)


def test_the_order_of_rows_and_columns_does_not_matter(cohort, find):
    grid = {"selectors": "forest"}
    turned = find(cohort[0].iloc[::-1, ::-1].T, cohort[1].sample(frac=1, random_state=0), grid=grid)
    assert_frame_equal(turned.models, find(grid=grid).models)


def test_a_model_does_not_depend_on_the_rest_of_the_grid(find):
    grid = {"selectors": "forest", "predictors": "forest", "filters": 15, "balances": "unbalanced"}
    alone = find(grid=grid, shuffle_labels=True).models.drop(columns="best")
    wider = {
        "selectors": ["sva", "forest"],
        "predictors": ["ridge", "forest"],
        "filters": [0, 15],
        "sizes": [4, 10],
    }
    among = find(grid=wider, shuffle_labels=True).models
    assert len(alone.merge(among)) == 1


def test_a_ranking_and_a_gene_set_are_each_computed_once(find):
    calls = []

    def two_genes(training, rng):
        calls.append("rank")
        return Ranking(np.where(np.arange(len(training.t)) < 2, 1.0, np.nan))

    counted = Predictor("counted", lambda *data: calls.append("fit") or VOTING.fit(*data), VOTING.score)
    result = find(grid={"selectors": Selector("two", two_genes), "sizes": [2, 4, 6], "predictors": counted})
    assert len(result.models) == 6
    assert calls == ["rank", "fit"] * (3 + 1)


def test_what_the_input_cannot_support_is_left_out_and_listed(cohort, find):
    grid = {"inputs": FULL.inputs, "selectors": ["edger", "limma", "limma_quality"], "sizes": [5, 138, 1000]}
    result = find(cohort[0] * 1.37, grid=grid)
    assert set(result.unscored["status"]) == {"left out"}
    assert set(result.unscored["reason"]) == {
        "the values are not counts",
        "there are no gene lengths and no RPKM matrix",
        "there is no quality covariate",
        "an odd size cannot be balanced",
        "too few genes in one direction",
        "too few genes pass the filter",
    }
    assert set(result.models["input"]) == {"cpm"}
    with pytest.raises(InputError, match=r"supports no model.*needs the counts input"):
        find(grid={"selectors": "edger"})


def test_a_failed_fit_is_recorded_and_never_scored(find):
    broken = Selector("broken", lambda training, rng: 1 / 0)
    blank = Predictor("blank", VOTING.fit, lambda state, x: np.full(len(x), np.nan))
    result = find(grid={"selectors": ["limma", broken], "predictors": ["svm", blank]})
    assert set(zip(result.models["selector"], result.models["predictor"], strict=True)) == {("limma", "svm")}
    assert result.summary["failed_fits"] == 6 * 3
    assert result.unscored["reason"].str.contains("ZeroDivisionError").sum() == 4
    with pytest.raises(InputError, match=r"No model gave a signature.*ZeroDivisionError"):
        find(grid={"selectors": broken})


def test_a_best_model_that_fails_on_the_whole_set_gives_way(find):
    def only_on_splits(training, rng):
        assert len(training.labels) < 36
        return SELECTORS["limma"].rank(training, rng)

    result = find(grid={"selectors": [Selector("fragile", only_on_splits), "limma"], "balances": "balanced"})
    assert result.signature.model.selector == "limma"
    assert any("fragile" in note for note in result.summary["notes"])


def test_rpkm_from_lengths_and_from_a_matrix_agree(cohort, find):
    counts, _, lengths = cohort
    rpkm = counts.div(lengths / 1e3, axis=0) / (counts.sum() / 1e6)
    first, second = (
        find(grid={"inputs": "rpkm"}, gene_lengths=lengths[::-1]),
        find(grid={"inputs": "rpkm"}, rpkm=rpkm),
    )
    assert_frame_equal(first.models, second.models)
    assert_frame_equal(first.validation, second.validation)
    with pytest.raises(InputError, match="--rpkm"):
        second.predict(counts)
    with pytest.raises(InputError, match="kilobases"):
        find(gene_lengths=lengths / 1000)


def test_validation_samples_are_purified_by_apply_after_the_signature_is_fixed(find):
    events = []

    @dataclass
    class Doubled:
        cancer_profiles: pd.DataFrame

        def apply(self, tumors):
            events.append(("apply", set(tumors)))
            return Doubled(tumors * 2.5)

    def purify(tumors):
        events.append(("fit", set(tumors)))
        return Doubled(tumors * 2.5)

    spy = Predictor("spy", lambda *data: events.append(("train", None)) or VOTING.fit(*data), VOTING.score)
    result = find(purify=purify, grid={"inputs": ["counts", "cpm"], "predictors": spy})
    side = result.sides["side"]
    assert events[0] == ("fit", set(side.index[side == "discovery"]))
    assert events[-1] == ("apply", set(side.index[side == "validation"]))
    assert {name for name, _ in events[1:-1]} == {"train"}
    assert set(result.unscored["reason"]) == {"purified profiles are not counts"}


def test_a_biomarker_of_a_fit_holds_only_genes_that_it_determined(find, tmp_path):
    cohort = iso.simulate(32, 4, 1000, infiltrate=True)
    fit = iso.fit(cohort.tumors, cohort.normals, intervals=False)
    fit.save(tmp_path, report=False)
    profiles, determined = fit.cancer_profiles, fit.genes["determined"]
    gene = np.log1p(profiles[~determined]).std(axis=1).idxmax()
    table = (profiles.loc[gene] > profiles.loc[gene].median()).to_frame("status")
    options = {"table": table, "grid": {"filters": 0, "balances": "unbalanced", "splits": 1}}

    assert gene in find(profiles, **options).genes.index
    for result in (find(tmp_path, **options), find(cohort.tumors, purify=lambda tumors: fit, **options)):
        assert determined[result.signature.background.index].all()
        assert f"Left out {(~determined).sum()} genes whose level" in result.summary["notes"][-1]


def test_pickrell_sex(shared_data):
    folder = shared_data / "counts" / "pickrell"
    grid = Grid(inputs="cpm", selectors="limma", sizes=10, splits=2)
    inputs = folder / "counts.tsv.gz", folder / "samples.tsv"
    result = discover(*inputs, "sex", grid=grid, jobs=1, negative_controls=0)
    known = pd.read_csv(folder / "genes.tsv.gz", sep="\t", index_col=0)["sex_gene"] != "no"
    assert known[result.genes.index].sum() > 5
    assert result.validation_auc >= 0.95


@pytest.mark.parametrize("named", [True, False])
def test_the_filter_drops_silent_genes_and_spares_a_table_that_has_none(named):
    usual = np.exp(shipped_atlas().genes["typical"].dropna()[::4])
    counts = pd.DataFrame(np.random.default_rng(0).poisson(np.outer(50 * usual, np.ones(4))), usual.index)
    counts = counts if named else counts.reset_index(drop=True).rename(index="probe{}".format)
    cpm = usual.to_numpy()
    whole, filtered = (
        Matrices.of(Measurements(t, True), {"cpm"}).on["cpm"] for t in (counts, counts[cpm > 20])
    )
    assert whole[cpm > 20].all() and not whole[cpm < 0.1].any()
    assert filtered.all()
