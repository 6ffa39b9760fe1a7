"""The test against known changes, on mixtures whose composition is only roughly known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import f_oneway, kruskal, mannwhitneyu, spearmanr, ttest_ind

from isopure_pm.arrays import shares
from isopure_pm.differential.analysis import analyse
from isopure_pm.differential.design import DifferentialSettings
from isopure_pm.differential.mixtures import Mixtures
from isopure_pm.qc.verdicts import Screening

GENES, CHANGED, OF_HOST = 1000, 60, 60


def study(seed=0, size=60, *, confounded=True, cancer_change=0.0, change=1.0, error=0.25, dose=None):
    """The first genes change twofold in the cancer, up and down by turns; the last are the host's alone.

    `dose` takes the place of 0 for a control and 1 for a case. The amounts, the immune profile and each
    gene's split are off, as a fit's are.
    """
    rng = np.random.default_rng(seed)
    case = np.arange(size) % 2 if dose is None else dose
    common = rng.lognormal(0, 1, GENES)
    normal, immune, cancer = common * rng.lognormal(0, [[0.7], [1.2], [0.7]], (3, GENES))
    cancer[:CHANGED] = np.maximum(cancer, common)[:CHANGED]
    cancer[-OF_HOST:] = 1e-3
    effects = np.r_[change * np.resize([1, -1], CHANGED), np.zeros(GENES - CHANGED)]
    cancers = cancer * 2 ** np.outer(case - 0.5, effects) * np.exp(cancer_change)
    parts = [shares(p * rng.lognormal(0, 0.2, (size, GENES))) for p in (normal, immune, cancers)]
    amounts = shares(rng.gamma(np.array([3, 2, 10]) + np.outer(case * confounded, [1, 3, -3])))
    counts = rng.poisson(2e6 * np.einsum("sk,ksg->sg", amounts, parts)).astype(float)

    seen = shares(amounts * rng.lognormal(0, error, amounts.shape))
    samples, genes = pd.Index([f"T{n}" for n in range(size)]), pd.Index([f"G{n}" for n in range(GENES)])
    reference = shares(immune * rng.lognormal(0, 0.7, (1, GENES)))
    split = seen.T[:, :, None] * parts
    odds = split[2] / split[:2].sum(axis=0) * rng.lognormal(0, error, GENES)
    mixtures = Mixtures(
        genes,
        counts,
        odds / (1 + odds),
        pd.DataFrame(seen[:, [2, 0, 1]], samples, ["purity", "normal tissue", "immune"]),
        np.vstack([shares(normal), reference]),
    )
    sheet = pd.DataFrame({"group": np.array(["control", "case"])[case] if dose is None else dose}, samples)
    return mixtures, sheet, pd.Series(effects, genes)


def result_of(mixtures, sheet, **options):
    return analyse(mixtures, sheet, DifferentialSettings("group", **options), Screening())


def table_of(mixtures, sheet, **options):
    return result_of(mixtures, sheet, **options).table.loc[mixtures.genes]


def finds(table, effects, column="fdr"):
    found = table[column] <= 0.05
    return (found & (effects != 0)).sum(), (found & (effects == 0)).sum()


@pytest.mark.parametrize("seed", range(2))
def test_a_label_that_goes_with_composition_misleads_only_the_bulk(seed):
    mixtures, sheet, effects = study(seed)
    table = table_of(mixtures, sheet)
    true, false = finds(table, effects)
    assert true >= 50 and false <= 0.1 * (true + false)
    assert finds(table, effects, "bulk_fdr")[1] > 300
    assert table["composition_effect"][effects == 0].sum() > 0.9 * finds(table, effects, "bulk_fdr")[1]
    assert 0.85 < (table["log2_fold_change"] / effects)[effects != 0].median() < 1.15
    assert effects.between(table["lower"], table["upper"])[table["determined"]].mean() > 0.9

    of_host = table.iloc[-OF_HOST:].query("call != 'not expressed'")
    assert (of_host["call"] == "undetermined").all() and of_host[["p", "fdr"]].isna().all(axis=None)
    tested = table[table["determined"]]
    assert ((tested["lower"] > 0) | (tested["upper"] < 0))[tested["fdr"] <= 0.05].all()


def test_with_an_independent_label_it_finds_more_than_the_bulk():
    mixtures, sheet, effects = study(confounded=False, change=0.4)
    table = table_of(mixtures, sheet)
    assert finds(table, effects)[0] > finds(table, effects, "bulk_fdr")[0] > 5


def test_the_bulk_test_is_near_a_t_test_of_logs():
    mixtures, sheet, _ = study(confounded=False)
    table = table_of(mixtures, sheet)
    expressed = table["mean_cpm"] > 20
    table, logs = table[expressed], np.log2(shares(mixtures.tumors)[:, expressed])
    assert np.corrcoef(table["bulk_log2_fold_change"], logs[1::2].mean(0) - logs[::2].mean(0))[0, 1] > 0.99
    assert np.corrcoef(np.log(table["bulk_p"]), np.log(ttest_ind(logs[1::2], logs[::2]).pvalue))[0, 1] > 0.98


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([6, 12, 30]))
def test_p_values_are_not_too_small_where_nothing_differs(seed, size):
    mixtures, sheet, _ = study(seed, size, confounded=False, change=0)
    assert (table_of(mixtures, sheet)["p"].dropna() < 0.05).mean() < 0.08


def test_an_outlier_in_a_small_group_is_no_find():
    mixtures, sheet, _ = study(confounded=False, change=0)
    sheet["group"] = ["case"] * 4 + ["control"] * 56
    mixtures.tumors[0, :10] *= 100
    assert (table_of(mixtures, sheet)["fdr"].iloc[:10] > 0.05).all()


@pytest.mark.parametrize("in_cancer_only", [True, False])
def test_a_covariate_takes_its_own_effect(in_cancer_only):
    rng = np.random.default_rng(1)
    batch = (np.arange(60) % 2) ^ (np.arange(60) < 12)
    shift = np.outer(batch, rng.normal(0, 0.7, GENES) * (rng.random(GENES) < 0.2))
    mixtures, sheet, effects = study(confounded=False, cancer_change=shift * in_cancer_only)
    mixtures = replace(mixtures, tumors=mixtures.tumors * np.exp(shift * (not in_cancer_only)))
    sheet["batch"] = np.array(["a", "b"])[batch]
    assert finds(table_of(mixtures, sheet), effects)[1] > 40
    true, false = finds(table_of(mixtures, sheet, covariates=["batch"]), effects)
    assert true >= 50 and false <= 6


def test_pairs_remove_what_patients_differ_by():
    patients = np.repeat(np.random.default_rng(1).normal(0, 0.8, (15, GENES)), 2, axis=0)
    mixtures, sheet, effects = study(size=30, confounded=False, cancer_change=patients)
    sheet["Patient ID"] = [f"P{n // 2}" for n in range(30)]
    table = table_of(mixtures, sheet.sample(frac=1, random_state=0))
    true, false = finds(table, effects)
    assert true >= 50 and false <= 6 and finds(table_of(mixtures, sheet, patient="none"), effects)[0] < 15
    assert 0.85 < (table["log2_fold_change"] / effects)[effects != 0].median() < 1.15


@pytest.mark.parametrize("seed", [0, 3])
def test_three_pairs_make_no_false_finds(seed):
    mixtures, sheet, effects = study(seed, 6, confounded=seed % 2, change=0)
    assert finds(table_of(mixtures, sheet.assign(patient=list("112233"))), effects)[1] <= 1


@pytest.mark.parametrize(("lean", "is_finding"), [(0.55, False), (2.5, True)])
def test_a_programme_is_a_finding_only_if_it_leans_beyond_chance(lean, is_finding):
    rng = np.random.default_rng(2)
    scatter = rng.normal(size=(30, 2))
    activity = ((scatter - scatter.mean(axis=0)) / scatter.std(axis=0) + [0, lean]).ravel()
    loadings = rng.choice([-0.4, 0, 0, 0, 0.4], GENES)
    mixtures, sheet, _ = study(confounded=False, change=0, cancer_change=np.outer(activity, loadings))
    small = (table_of(mixtures, sheet)["p"][loadings != 0].dropna() < 0.05).mean()
    assert small > 0.9 if is_finding else small < 0.1
    assert (table_of(mixtures, sheet, hidden_factors=False)["p"][loadings != 0].dropna() < 0.05).mean() > 0.2


def test_units_order_and_the_groups_names_change_nothing():
    mixtures, sheet, _ = study(size=20)
    mixtures = replace(mixtures, tumors=mixtures.tumors + 0.5)
    table = table_of(mixtures, sheet)
    rescaled = replace(mixtures, tumors=mixtures.tumors * np.linspace(0.01, 3, 20)[:, None])
    other = table_of(rescaled, sheet.iloc[::-1], positive="control")
    np.testing.assert_allclose(other["log2_fold_change"], -table["log2_fold_change"], atol=0.01)
    np.testing.assert_allclose(other["t"], -table["t"], atol=0.02)


def test_a_number_gives_a_slope_in_its_own_unit():
    mixtures, sheet, effects = study(dose=np.random.default_rng(3).random(60), change=2)
    table, slopes = table_of(mixtures, 40 + 10 * sheet), effects / 10
    true, false = finds(table, effects)
    assert true >= 50 and false <= 0.1 * (true + false) and finds(table, effects, "bulk_fdr")[1] > 100
    assert 0.85 < (table["log2_fold_change"] / slopes)[effects != 0].median() < 1.15
    assert slopes.between(table["lower"], table["upper"])[table["determined"]].mean() > 0.9


def test_a_number_that_patients_have_several_of_is_followed_within_them():
    patients = np.repeat(np.random.default_rng(1).normal(0, 0.8, (10, GENES)), 3, axis=0)
    mixtures, sheet, effects = study(
        size=30, dose=np.tile([0, 0.4, 1], 10), cancer_change=patients, change=1.5
    )
    sheet["patient"] = np.arange(30) // 3
    true, false = finds(table_of(mixtures, sheet), effects)
    assert true >= 40 and false <= 6
    assert finds(table_of(mixtures, sheet, patient="none"), effects)[0] < true / 2


def test_several_groups_have_an_overall_test_and_each_contrast():
    mixtures, sheet, effects = study(size=90, dose=np.tile([0, 0, 1], 30))
    sheet["group"] = list("abc") * 30
    result = result_of(mixtures, sheet)
    table = result.table.loc[mixtures.genes]
    true, false = finds(table, effects)
    assert true >= 50 and false <= 0.1 * (true + false) and len(result.significant) == true + false
    assert (table.loc[(effects != 0) & (table["call"] == "differs"), "group"] == "c").all()
    assert list(result.contrasts) == [("b", "a"), ("c", "a"), ("c", "b")]
    assert len(result.contrasts["b", "a"].significant) <= 2
    for against in "ab":
        ratio = result.contrasts["c", against].table["log2_fold_change"] / effects
        assert 0.85 < ratio[effects != 0].median() < 1.15

    expressed = table["mean_cpm"] > 20
    logs = np.log(shares(mixtures.tumors)[:, expressed])
    anova = f_oneway(logs[::3], logs[1::3], logs[2::3]).pvalue
    assert spearmanr(table["bulk_p"][expressed], anova).statistic > 0.85


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([3, 5, None]))
def test_nor_are_they_for_several_groups_or_a_number(seed, groups):
    mixtures, sheet, _ = study(seed, 30, confounded=False, change=0)
    sheet["group"] = np.arange(30) % groups if groups else np.random.default_rng(seed).lognormal(size=30)
    assert (table_of(mixtures, sheet, hidden_factors=False)["p"].dropna() < 0.05).mean() < 0.08


@pytest.mark.parametrize("share", [0.5, 0.8])
def test_a_programme_of_some_cases_survives_among_stronger_factors(share):
    """The programme is as strong as eight that ignore the label, so each factor holds a little of it."""
    rng = np.random.default_rng(4)
    has_it = (np.arange(60) % 2 == 1) & (np.arange(60) < 60 * share)
    raised = np.arange(GENES) < 100
    others = rng.normal(size=(60, 8)) @ rng.normal(0, 0.15, (8, GENES))
    mixtures, sheet, _ = study(
        confounded=False, change=0, cancer_change=others + np.outer(has_it, raised) * 1.4
    )
    found, without = (
        (table_of(mixtures, sheet, hidden_factors=hidden)["call"][raised] == "up").sum()
        for hidden in (True, False)
    )
    assert without > 40 and found >= 0.8 * without


def test_a_gene_that_one_group_lacks_has_only_a_bound():
    mixtures, sheet, _ = study(confounded=False)
    mixtures.tumors[::2, 0], mixtures.from_cancer[:, 0] = 0, 1
    table = table_of(mixtures, sheet)
    assert list(table.index[table["is_bound"]]) == ["G0"] and table.loc["G0", "call"] == "up"
    assert (
        table.loc["G0", "upper"] == np.inf
        and 0 < table.loc["G0", "lower"] < table.loc["G0", "log2_fold_change"]
    )
    assert np.isfinite(table.loc[table["determined"] & ~table["is_bound"], ["lower", "upper"]]).all(axis=None)


@pytest.mark.parametrize("kind", ["two", "three", "number"])
def test_the_shares_have_the_p_values_of_the_usual_rank_tests(kind):
    mixtures, sheet, _ = study(confounded=False)
    label = {"two": np.arange(60) % 2, "three": np.arange(60) % 3, "number": np.arange(60.0)}[kind]
    found = result_of(mixtures, sheet.assign(group=label)).composition
    for name, share in mixtures.fractions.items():
        groups = [share[label == value] for value in np.unique(label)]
        test = {"two": mannwhitneyu, "three": kruskal}.get(kind)
        assert found.loc[name, "p"] == pytest.approx(
            (test(*groups) if test else spearmanr(share, label)).pvalue, abs=0.02
        )


def test_shares_are_tested_with_covariates_and_within_the_host():
    mixtures, sheet, _ = study(confounded=False)
    rng, case = np.random.default_rng(5), np.arange(60) % 2
    site = case ^ (np.arange(60) < 12)
    purity = rng.uniform(0.6, 0.8, 60) - 0.3 * case
    host = shares(rng.gamma(40, size=(60, 2)) * np.c_[np.ones(60), 1 + site])
    mixtures.fractions[:] = np.c_[purity, host * (1 - purity[:, None])]
    sheet["site"] = np.array(["x", "y"])[site]
    plain, adjusted = (result_of(mixtures, sheet, covariates=names).composition for names in ([], ["site"]))
    assert (plain["fdr"] < 0.01).all() and adjusted.loc["purity", "fdr"] < 0.01
    assert adjusted.loc["purity", "lower"] < -0.3 < adjusted.loc["purity", "upper"] < -0.2
    assert plain.loc["immune", "within_host_fdr"] < 0.01 < adjusted.loc["immune", "within_host_fdr"]
