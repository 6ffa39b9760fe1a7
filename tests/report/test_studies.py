"""The pages of `signature`, `compare`, `discover` and `benchmark`, on a phone and a sheet."""

import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm import prognosis
from isopure_pm.benchmarking import KnownCohort
from isopure_pm.discovery import Grid
from isopure_pm.report.comparison import agreement_page, class_page, survival_page
from isopure_pm.report.survival import evaluation_page, training_page

LONG = "purified_by_a_method_whose_name_goes_on_and_on"


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(80, 4, 150, seed=1, signal=1.5)


@pytest.fixture(scope="module")
def profiles(cohort):
    return {"unpurified": cohort.tumors, LONG: cohort.cancer_profiles}


def test_survival_pages(cohort, profiles, check_layout):
    clinical = cohort.clinical.assign(stage=["I", "II"] * 40)
    arguments = []
    for samples in (clinical.index[:40], clinical.index[40:]):
        outcomes = prognosis.read_outcomes(clinical.loc[samples], samples, stage="stage")
        arguments += [{name: table[samples] for name, table in profiles.items()}, outcomes]
    study = prognosis.compare_survival(
        *arguments, settings=prognosis.Settings(size=5), repeats=1, subsets=1, sizes=[30], jobs=1
    )
    check_layout(survival_page(study))
    check_layout(training_page(study.signatures[LONG], study.training))
    check_layout(evaluation_page(study.signatures[LONG], study.evaluations[LONG]))


def test_class_and_pathologists_pages(cohort, profiles, check_layout):
    label, dropped = prognosis.read_label(cohort.clinical, cohort.tumors.columns, "label")
    study = prognosis.compare_classes(profiles, label, rounds=2, folds=3, mixings=[0.9], jobs=1)
    check_layout(class_page(study, dropped))
    readings = pd.DataFrame({"one": cohort.purity**2, "other": cohort.purity**0.5})
    check_layout(agreement_page(prognosis.pathologist_agreement(cohort.purity, readings)))


def test_discovery_shows_symbols_beside_ids(cohort, visit, check_layout):
    known = {"ENSG00000141510": "TP53", "ENSG00000146648": "EGFR", "ENSG00000141736": "ERBB2"}
    ids = [*known, *(f"ENSG999{row:08d}" for row in range(147))]
    counts = cohort.tumors.set_axis(ids).round()
    counts.loc[list(known)] = (counts.loc[list(known)] + 200) * ([1, 5] * 40)
    grid = Grid(inputs="cpm", selectors="limma", sizes=3, predictors="weighted_voting", splits=2)
    table = pd.DataFrame({LONG: ["no", LONG] * 40}, counts.columns)
    page, _ = visit(iso.discover(counts, table, LONG, grid=grid, negative_controls=1, jobs=1).report())
    rows = [row.split() for row in page.locator("tbody tr").all_inner_texts()]
    assert {row[1]: row[0] for row in rows if row[1] in known} == known
    assert any(set(known.values()) <= {word.rstrip(",") for word in row} for row in rows)
    check_layout(page)


def test_a_benchmark_says_which_tumours_the_atlas_has_seen(cohort, check_layout, tmp_path):
    names = {"T001": "TCGA-05-4244-01A", "T002": "TCGA-FA-8693-01A"}
    tumors, truth = (
        table.iloc[:, :12].rename(columns=names) for table in (cohort.tumors, cohort.cancer_profiles)
    )
    purity = cohort.purity[:12].rename(names)
    iso.benchmark(
        ["robust"],
        [KnownCohort(LONG, tumors, cohort.normals, purity, 1e6 * truth / truth.sum())],
        out=tmp_path,
    )
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "not an independent test of the tissue model" in html and f"\n1 in <bdi>{LONG}" in html
    check_layout(html)
