"""Every check fires on the fault that it is for, and stays quiet on a sound cohort."""

import numpy as np
import pytest

import isopure_pm as iso
from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks import cohort as checks
from isopure_pm.purify.checks.distances import PanelView
from tests.cohorts import exact_mixtures, read_shared


@pytest.fixture(scope="module")
def cohort():
    return iso.simulate(24, 14, 600, seed=3, purity_range=(0.3, 0.85))


def input_checks(tumors, normals, **options):
    data = ModelData.from_frames(tumors, normals, **options)
    return {check.name: check for check in checks.check_cohort(data, PanelView(data))}


def test_a_sound_cohort_passes_every_check(cohort):
    fit = iso.fit(cohort.tumors, cohort.normals)
    assert {name: check.passed for name, check in fit.checks.items()} == dict.fromkeys(
        [
            "enough_tumors",
            "told_from_normals",
            "clean_panel",
            "one_platform",
            "purity_within_bounds",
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


def test_a_tumour_in_the_panel_is_named(cohort):
    name = cohort.purity.sort_values().index[12]
    found = input_checks(cohort.tumors.drop(columns=name), cohort.normals.join(cohort.tumors[name]))
    assert found["clean_panel"].samples == [name]


def test_normals_from_another_platform(cohort):
    per_gene = np.random.default_rng(0).lognormal(0, 0.8, (600, 1))
    assert not input_checks(cohort.tumors, cohort.normals * per_gene)["one_platform"].passed


def test_pinned_purity_and_concentrated_counts(cohort):
    pure = cohort.tumors.assign(pure=cohort.cancer_profiles.mean(axis=1))
    fit = iso.fit(pure, cohort.normals, model="isopure")
    assert "pure" in fit.checks["purity_within_bounds"].samples
    assert not fit.checks["counts_spread_out"].passed


def test_a_sample_from_another_tissue_fits_badly(cohort):
    stranger = iso.simulate(1, 1, 600, seed=9).tumors.iloc[:, 0]
    fit = iso.fit(cohort.tumors.assign(stranger=stranger), cohort.normals)
    assert fit.checks["samples_fit"].samples == ["stranger"]
    assert fit.purity_table["fits_badly"].tolist() == [False] * 24 + [True]


def test_default_is_the_published_model_where_it_holds():
    tumors, normals, _, _ = exact_mixtures()
    fit = iso.fit(tumors, normals)
    assert fit.model == "isopure"
    assert fit.checks["counts_spread_out"].passed
    assert fit.purity.equals(iso.fit(tumors, normals, model="isopure").purity)


def test_default_is_robust_where_it_does_not(cohort):
    tumors, normals, _, m = exact_mixtures()
    cases = {
        "a few highly expressed genes": (cohort.tumors, cohort.normals),
        "too few tumours": (tumors.iloc[:, :10], normals),
        "pinned a purity": (tumors.assign(pure=m[0] * 3e6), normals),
    }
    for reason, tables in cases.items():
        fit = iso.fit(*tables)
        assert fit.model == "robust"
        assert reason in fit.record.reason


def test_default_refuses_one_tumour_unless_its_purity_is_known(cohort):
    one = cohort.tumors.iloc[:, :1]
    with pytest.raises(iso.InputError, match=r"One tumour.*apply.*--purity"):
        iso.fit(one, cohort.normals)
    assert iso.fit(one, cohort.normals, purity={"T001": 0.6}).purity.iloc[0] == pytest.approx(0.6)


def test_default_refuses_only_normals(cohort):
    with pytest.raises(iso.InputError, match=r"cannot be told from the normals.*apply"):
        iso.fit(cohort.normals.iloc[:, :5], cohort.normals.iloc[:, 5:])


def test_a_panel_of_distinct_cell_types_is_neither_refused_nor_suspect(shared_data):
    tumors, normals = read_shared(shared_data / "mixtures" / "lung-cell-lines")
    data = ModelData.from_frames(tumors, normals.iloc[:, [0, -1]])
    view = PanelView(data)
    checks.require_determined(data, view)
    assert checks.clean_panel(data, view).passed
    assert checks.told_from_normals(data, view).passed


def test_beer_by_default(shared_data):
    tumors, normals = read_shared(shared_data / "cohorts" / "beer")
    assert iso.fit(tumors, normals).model == "isopure"
    hidden = iso.fit(tumors.join(normals.iloc[:, :3]), normals.iloc[:, 3:])
    assert hidden.purity.iloc[-3:].max() <= 0.1
    for seed in range(10):
        shuffled = normals.sample(frac=1, axis=1, random_state=seed)
        with pytest.raises(iso.InputError, match="cannot be told from the normals"):
            iso.fit(shuffled.iloc[:, :4], shuffled.iloc[:, 4:])
