"""No junk sample gets a number from any command, and the checks reach every table and page."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import isopure_pm as iso
from isopure_pm import prognosis
from isopure_pm.api.profiles import of_saved_fit
from isopure_pm.data.genes import catalogue
from isopure_pm.discovery import Grid
from isopure_pm.qc.provenance import carried_checks, stamp
from isopure_pm.qc.verdicts import Check

JUNK = {
    "shuffled": lambda values, rng: rng.permutation(values),
    "constant": lambda values, rng: np.full(values.size, rng.integers(1, 5000)),
    "larger unit": lambda values, rng: values * rng.integers(100, 10_000),
    "smaller unit": lambda values, rng: values / rng.integers(100, 10_000),
    "logs": lambda values, rng: np.log2(values + 1).round(),
    "roots": lambda values, rng: np.sqrt(values * np.median(values)).round(),
}
GRID = Grid("cpm", 0, "limma", "balanced", 10, "svm", 2)


def spoiled(tumors, seed, kinds=JUNK):
    """The table with one sample turned into each kind of junk, and those samples."""
    rng, table = np.random.default_rng(seed), tumors.astype(float)
    samples = rng.choice(table.columns, len(kinds), replace=False)
    for sample, kind in zip(samples, kinds, strict=True):
        table[sample] = JUNK[kind](table[sample].to_numpy(), rng)
    return table, set(samples)


@pytest.fixture(scope="module")
def made():
    cohort = iso.simulate(100, 6, 300, seed=2, signal=1.5)
    known, fit = (
        cohort.tumors.iloc[:, :50],
        iso.fit(cohort.tumors.iloc[:, :50], cohort.normals, model="robust"),
    )
    outcomes, sized = prognosis.read_outcomes(cohort.clinical, known.columns), prognosis.Settings(size=10)
    options = {"grid": GRID, "jobs": 1, "negative_controls": 0}
    return SimpleNamespace(
        cohort=cohort,
        new=cohort.tumors.iloc[:, 50:],
        fit=fit,
        bulk=prognosis.train_signature(known, outcomes, sized),
        purified=prognosis.train_signature(fit.cancer_profiles, outcomes, sized),
        markers=[
            iso.discover(known, cohort.clinical, "label", **options, **more)
            for more in ({}, {"normals": cohort.normals, "model": "robust"})
        ],
    )


def assert_only_junk_is_withheld(table, score, junk):
    reasons = table["reason"].dropna()
    assert set(table.index[table[score].isna()]) == set(reasons.index) == junk


def test_no_junk_is_scored_whether_or_not_it_was_purified(made):
    # Inside, so that hypothesis does not print the cohort.
    @settings(max_examples=3, phases=[Phase.generate])
    @given(st.integers(0, 9999))
    def holds(seed):
        assert_no_junk_is_scored(made, seed)

    holds()


def assert_no_junk_is_scored(made, seed):
    table, junk = spoiled(made.new, seed)
    for signature, profiles in ((made.bulk, table), (made.purified, made.fit.apply(table).cancer_profiles)):
        for options in ({}, {"centre_on": "self"}, {"reference": profiles}):
            assert_only_junk_is_withheld(
                prognosis.score_patients(signature, profiles, **options).table, "risk_score", junk
            )
    for marker in made.markers:
        assert_only_junk_is_withheld(marker.predict(table), "score", junk)


@pytest.mark.parametrize("kind", JUNK)
def test_a_file_of_nothing_but_junk_is_refused(made, kind):
    table, _ = spoiled(made.new.iloc[:, :25], 0, [kind] * 25)
    with pytest.raises(iso.InputError):
        prognosis.score_patients(made.bulk, table)
    with pytest.raises(iso.InputError):
        made.markers[0].predict(table)


@pytest.fixture(scope="module")
def folder(made, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("junk"), spoiled(made.new, 1)[0]
    for name, content in (
        ("new", table),
        ("known", made.fit.tumors),
        ("normals", made.cohort.normals),
        ("clinical", made.cohort.clinical),
    ):
        content.to_csv(folder / f"{name}.tsv", sep="\t")
    made.fit.apply(table).save(folder / "applied", report=False)
    made.fit.apply(made.new).save(folder / "sound", report=False)
    prognosis.save_signature(made.bulk, folder / "bulk")
    prognosis.save_signature(made.purified, folder / "purified")
    made.markers[1].save(folder / "marker")
    (folder / "grid.toml").write_text(
        'inputs = "cpm"\nfilters = 0\nselectors = "limma"\nsizes = 10\npredictors = "svm"\nsplits = 2\n'
    )
    return folder


@pytest.mark.parametrize(
    ("command", "table", "score"),
    [
        ("signature score purified applied/cancer_profiles.tsv", "risk_scores.tsv", "risk_score"),
        (
            "signature test purified applied clinical.tsv --time time --event event",
            "risk_scores.tsv",
            "risk_score",
        ),
        (
            "signature train new.tsv clinical.tsv --time time --event event --size 5",
            "risk_scores.tsv",
            "risk_score",
        ),
        ("predict marker new.tsv", "predictions.tsv", "score"),
        (
            "discover new.tsv clinical.tsv --label label --normals normals.tsv --model robust "
            "--grid grid.toml --jobs 1 "
            "--batch none --validation-share 0.4",
            "validation.tsv",
            "score",
        ),
        (
            "compare class clinical.tsv --label label --fit applied --method robust --rounds 1 "
            "--folds 3 --jobs 1",
            "predictions.tsv",
            "probability",
        ),
        (
            "compare survival clinical.tsv clinical.tsv --time time --event event "
            "--train-tumors known.tsv "
            "--test-tumors new.tsv --repeats 1 --subsets 0 --jobs 1",
            "risk_scores.tsv",
            "risk_score",
        ),
    ],
    ids=lambda value: "-".join(value.split()[:2]),
)
def test_every_command_withholds_junk_and_says_why(
    made, folder, run, monkeypatch, tmp_path, command, table, score
):
    monkeypatch.chdir(folder)
    status, text = run(*command.split(), "--out", tmp_path)
    assert status == 0, text
    junk, scored = spoiled(made.new, 1)[1], pd.read_csv(tmp_path / table, sep="\t").dropna(subset=score)
    assert len(scored) > 10 and not junk & set(scored["sample"])
    listed = pd.read_csv(tmp_path / "checks.tsv", sep="\t").query("action == 'withheld'")
    samples = listed["sample"].str.removeprefix("test ")
    assert set(samples) == junk
    pages = [page.read_text() for page in tmp_path.glob("report.html")]
    assert all("No number for" in shown for shown in (text, *pages))


def test_a_signature_refuses_another_kind_of_profile_unless_told_not_to(made, folder, run, tmp_path):
    for signature, profiles in (("bulk", "sound"), ("purified", "new.tsv")):
        command = "signature", "score", folder / signature, folder / profiles, "--out", tmp_path / signature
        status, text = run(*command)
        assert (status, "purified by the robust model" in text, "--ignore-checks" in text) == (2, True, True)
        assert run(*command, "--ignore-checks")[0] == 0
        summary = json.loads((tmp_path / signature / "summary.json").read_text())
        assert summary["ignore_checks"] and "same_kind" in summary["failed_checks"]
        scores = pd.read_csv(tmp_path / signature / "risk_scores.tsv", sep="\t")
        assert scores["risk_score"].notna().all() and scores["checks_ignored"].all()
    with pytest.raises(iso.InputError, match="robust model, and these are profiles purified by the isopure"):
        prognosis.score_patients(made.purified, stamp(made.fit.cancer_profiles, "isopure", []))
    with pytest.raises(iso.InputError, match="as they were measured"):
        made.markers[1].predict(folder / "applied")


def test_a_fits_failed_checks_travel_through_training_and_a_file(made, tmp_path):
    checks = [
        Check("sound_samples", False, "Junk.", ["T003"], {"T003": "junk"}),
        Check("samples_fit", False, "Merely <unusual>.", ["T005"]),
    ]
    profiles = stamp(made.fit.cancer_profiles, "robust", checks)
    profiles["T004"] = np.nan
    assert list(carried_checks(profiles, ignore=True).withheld) == ["T004"]
    outcomes = prognosis.read_outcomes(made.cohort.clinical, profiles.columns)
    trained = prognosis.train_signature(profiles, outcomes, prognosis.Settings(size=10))
    assert trained.n_patients == 48
    prognosis.save_signature(trained, tmp_path)
    table = prognosis.score_patients(prognosis.load_signature(tmp_path), profiles).table
    assert table["reason"].dropna().to_dict() == {
        "T003": "junk",
        "T004": "no profile",
    }
    assert set(table["failed_checks"]) == {"samples_fit, training samples_fit"}


def test_discovery_neither_trains_nor_validates_on_samples_that_their_purification_failed(made):
    def purify(tumors):
        failed = {
            "sound_samples": Check("sound_samples", False, "Bad.", reasons={tumors.columns[0]: "spoilt"})
        }
        return SimpleNamespace(cancer_profiles=1.5 * tumors, checks=failed, apply=purify)

    found = iso.discover(
        made.new, made.cohort.clinical, "label", grid=GRID, purify=purify, jobs=1, negative_controls=0
    )
    assert sorted(found.sides.dropna(subset="reason")["side"]) == ["left out", "validation"]
    assert found.validation["score"].isna().sum() == 1
    assert found.summary["validation_samples"] + found.summary["discovery_samples"] == 48
    assert "spoilt" in found._repr_html_()


def test_both_kinds_of_signature_match_genes_across_kinds_of_id(made):
    ids = pd.Index([f"ENSG{number:011d}" for number in range(100_000, 102_000)])
    names = pd.Series(list(catalogue.symbols(list(ids))), ids).dropna().drop_duplicates()[:300]
    symbols, ensembl = (made.cohort.tumors.set_axis(list(genes)) for genes in (names, names.index))
    outcomes = prognosis.read_outcomes(made.cohort.clinical, symbols.columns)
    signature = prognosis.train_signature(symbols, outcomes, prognosis.Settings(size=10))
    marker = iso.discover(symbols, made.cohort.clinical, "label", grid=GRID, jobs=1, negative_controls=0)
    for score in (marker.predict, lambda table: prognosis.score_patients(signature, table).table):
        pd.testing.assert_frame_equal(score(ensembl[::-1]), score(symbols))


def test_tpm_gets_no_score_from_a_signature_of_counts(shared_data):
    counts = pd.read_csv(shared_data / "cohorts/tcga-brca-50/tumors.tsv.gz", sep="\t", index_col=0)
    genes = pd.read_csv(shared_data / "references/genes.tsv.gz", sep="\t").drop_duplicates("symbol")
    lengths = genes.set_index("symbol")["length"].reindex(catalogue.symbols(counts.index)).to_numpy()
    known, new = counts.iloc[:, :30], counts.iloc[:, 30:]
    per_length = new.div(np.nan_to_num(lengths, nan=np.nanmedian(lengths)), axis=0)
    per_length *= new.sum() / per_length.sum()
    clinical = pd.DataFrame({"time": np.arange(1, 31), "event": 1}, known.columns)
    outcomes = prognosis.read_outcomes(clinical, known.columns)
    signature = prognosis.train_signature(known, outcomes, prognosis.Settings(size=5))
    assert prognosis.score_patients(signature, new).table["risk_score"].notna().all()
    with pytest.raises(iso.InputError, match="as counts are beside TPM"):
        prognosis.score_patients(signature, per_length)


def test_a_fits_table_that_was_cut_down_is_read_so_beside_withheld_samples(folder, tmp_path):
    path = shutil.copytree(folder / "applied", tmp_path / "cut") / "cancer_profiles.tsv"
    table = pd.read_csv(path, sep="\t", index_col=0).iloc[::2, 1:]
    table.to_csv(path, sep="\t")
    assert table.isna().any(axis=None)
    np.testing.assert_allclose(of_saved_fit(path), table, rtol=1e-6)
