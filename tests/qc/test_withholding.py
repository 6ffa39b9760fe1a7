"""Junk gets no number anywhere, and changes nobody else's."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import isopure_pm as iso

COHORT = iso.simulate(40, 10, 1200, seed=6, infiltrate=True)
KNOWN, NEW = COHORT.tumors.iloc[:, :32].astype(float), COHORT.tumors.iloc[:, 32:].astype(float)
JUNK = {
    "shuffled": lambda values, rng: rng.permutation(values),
    "constant": lambda values, rng: np.full(values.size, rng.uniform(100, 1000)),
    "TPM": lambda values, rng: 1000 * values / COHORT.genes["length"].to_numpy(),
    "roots": lambda values, rng: 100 * np.sqrt(values),
    "another platform": lambda values, rng: values * rng.lognormal(0, 1, values.size),
}


def spoiled(tumors, seed):
    rng, table = np.random.default_rng(seed), tumors.copy()
    samples = rng.choice(table.columns, len(JUNK), replace=False)
    for sample, spoil in zip(samples, JUNK.values(), strict=True):
        table[sample] = spoil(table[sample].to_numpy(), rng)
    return table, set(samples)


def blank(table):
    assert (table.isna().all(axis=1) == table.isna().any(axis=1)).all()
    return set(table.index[table.isna().all(axis=1)])


@pytest.fixture(scope="module")
def purifier():
    return iso.Purifier(COHORT.normals.T).fit(spoiled(KNOWN, 0)[0].T)


@pytest.fixture(scope="module")
def fit():
    return iso.fit(spoiled(KNOWN, 0)[0], COHORT.normals)


@settings(max_examples=2, deadline=None, derandomize=True, phases=[Phase.generate])
@given(seed=st.integers(0, 1000))
def test_no_junk_gets_a_number_and_every_other_sample_does(seed, purifier):
    (known, known_junk), (new, new_junk) = spoiled(KNOWN, seed), spoiled(NEW, seed)
    fit = iso.fit(known, COHORT.normals)
    for result, table, junk in ((fit, known, known_junk), (fit.apply(new), new, new_junk)):
        assert set(result.withheld) == junk
        assert list(result.purity.index) == list(table.columns)
        numbers = result.purity_table.select_dtypes("number")
        views = numbers[["purity", "cell_purity"]], result.composition, result.cancer_profiles.T
        assert all(blank(view) == junk for view in (*views, result.normal_profiles.T))
        assert numbers.loc[list(junk)].isna().all(axis=None)
    assert blank(purifier.transform(new.T)) == new_junk


def test_junk_changes_no_other_result(fit):
    without = iso.fit(KNOWN.drop(columns=list(fit.withheld)), COHORT.normals)
    pd.testing.assert_series_equal(fit.passing().purity, without.purity)


def test_a_verdict_does_not_depend_on_the_other_samples(fit):
    new, junk = spoiled(NEW, 1)
    together = fit.apply(new).withheld
    sound = list(new.columns.difference(junk))
    for sample in sorted(junk)[:2]:
        assert fit.apply(new[[*sound, sample]]).withheld == {sample: together[sample]}
    with pytest.raises(iso.InputError, match="another unit"):
        fit.apply(COHORT.normals.div(COHORT.genes["length"], axis=0))


def test_files_and_the_page_say_why_and_sample_keeps_what_the_user_added(fit, tmp_path, run):
    fit.save(tmp_path, h5ad=True, report=False)
    path, h5ad = tmp_path / "purity.tsv", tmp_path / "purified.h5ad"
    notes = pd.Series([f"00{number}" for number in range(32)], KNOWN.columns)
    pd.read_csv(path, sep="\t", index_col=0).assign(mine=notes).iloc[::-1].to_csv(path, sep="\t")
    stored = anndata.read_h5ad(h5ad)
    stored.obs["mine"], stored.obsm["map"] = np.arange(32), np.ones((32, 2))
    stored.write_h5ad(h5ad)
    status, text = run("sample", tmp_path, "--draws", "50", "--no-report")
    assert status == 0, text

    table = pd.read_csv(path, sep="\t", index_col=0, dtype={"mine": str})
    assert table["mine"].to_dict() == notes.to_dict()
    assert table["reason"].dropna().to_dict() == fit.withheld == iso.load(tmp_path).withheld
    assert blank(table[["purity", "lower", "upper", "cell_purity"]]) == set(fit.withheld)
    stored = anndata.read_h5ad(h5ad)
    assert list(stored.obs["mine"]) == list(range(32)) and "map" in stored.obsm
    assert blank(stored.to_df()) == blank(stored.obs[["lower"]]) == set(fit.withheld)
    page = fit.report()
    assert all(reason in page for reason in fit.withheld.values())

    path.write_text(before := path.read_text() + "my own row\t0.5\n")
    status, text = run("sample", tmp_path, "--draws", "50", "--no-report")
    assert (status, "my own row" in text, path.read_text()) == (2, True, before)


def test_the_override_gives_numbers_and_is_recorded(fit, tmp_path, run):
    new, junk = spoiled(NEW, 2)
    new.to_csv(tmp_path / "new.tsv", sep="\t")
    fit.save(tmp_path / "fit", report=False)
    out = tmp_path / "out"
    status, text = run("apply", tmp_path / "fit", tmp_path / "new.tsv", "--ignore-checks", "--out", out)
    assert status == 0, text
    table = pd.read_csv(out / "purity.tsv", sep="\t", index_col=0)
    assert table["purity"].notna().all() and table["checks_ignored"].all()
    assert set(table["reason"].dropna().index) == junk
    assert json.loads((out / "run.json").read_text())["settings"]["ignore_checks"]
    assert "Checks were ignored" in (out / "report.html").read_text(encoding="utf-8")
