"""Every check fires on the fault that it is for, and stays quiet on a sound cohort."""

import pytest

import isopure_pm as iso
from isopure_pm.model.data import ModelData
from isopure_pm.qc import solution as checks
from isopure_pm.qc.panel import PanelView


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(24, 14, 600, seed=3, purity_range=(0.3, 0.85))


def input_checks(tumors, normals, **options):
    data = ModelData.from_frames(tumors, normals, **options)
    found = checks.enough_tumors(data), checks.told_from_normals(data, PanelView(data))
    return {check.name: check for check in found}


def test_a_sound_cohort_passes_every_check(cohort):
    fit = iso.fit(cohort.tumors, cohort.normals)
    assert {name: check.passed for name, check in fit.checks.items()} == dict.fromkeys(
        [
            "sound_samples",
            "enough_tumors",
            "told_from_normals",
            "clean_panel",
            "one_platform",
            "samples_fit",
            "converged",
        ],
        True,
    )


def test_few_tumours_unless_purities_are_known(cohort):
    few = cohort.tumors.iloc[:, :6]
    assert not input_checks(few, cohort.normals)["enough_tumors"].passed
    assert input_checks(few, cohort.normals, known_purity=cohort.purity)["enough_tumors"].passed


def test_normals_among_the_tumours_are_named(cohort):
    tumors = cohort.tumors.join(cohort.normals.iloc[:, :2])
    assert input_checks(tumors, cohort.normals.iloc[:, 2:])["told_from_normals"].samples == ["N001", "N002"]


def test_pinned_purity_and_concentrated_counts(cohort):
    pure = cohort.tumors.assign(pure=cohort.cancer_profiles.mean(axis=1))
    fit = iso.fit(pure, cohort.normals, model="isopure")
    assert "pure" in fit.checks["purity_within_bounds"].samples
    assert not fit.checks["counts_spread_out"].passed


def test_an_unusual_tumour_is_named_and_keeps_its_number(cohort):
    odd = cohort.tumors["T001"].astype(float)
    odd.iloc[::5] *= 8
    fit = iso.fit(cohort.tumors.assign(T001=odd), cohort.normals)
    assert fit.checks["samples_fit"].samples == ["T001"]
    table = fit.purity_table
    assert table["fits_badly"].tolist() == [True] + [False] * 23
    assert table["failed_checks"].tolist() == ["samples_fit"] + [""] * 23
    assert table["purity"].notna().all() and not fit.withheld
