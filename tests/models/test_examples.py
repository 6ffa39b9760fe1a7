"""Each example model recovers what it was built for."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from tests.cohorts import exact_mixtures

EXAMPLES = Path(__file__).parents[2] / "models"
pytestmark = [pytest.mark.pymc, pytest.mark.slow]


def test_dirichlet_multinomial_recovers_the_concentration():
    tumors, normals, theta, _ = exact_mixtures(tumors=30, concentration=20_000)
    fit = iso.fit(tumors, normals, model=EXAMPLES / "dirichlet_multinomial.py")
    assert fit.converged
    assert float(fit.step1["concentration"]) == pytest.approx(20_000, rel=0.15)
    assert np.corrcoef(fit.purity, theta[:, -1])[0, 1] > 0.99


def test_pathologists_estimates_improve_the_shares_of_cells():
    cohort = iso.simulate(20, 5, 600, seed=1, infiltrate=True)
    truth = cohort.cell_purity
    noisy = (truth + np.random.default_rng(0).normal(0, 0.1, 20)).clip(0, 1)
    sheet = (100 * noisy).round().to_frame("Pathologist").iloc[:-3]
    plain = iso.fit(cohort.tumors, cohort.normals)
    fit = iso.fit(cohort.tumors, cohort.normals, model=EXAMPLES / "pathologist_prior.py", sample_sheet=sheet)
    assert fit.converged
    errors, widths = zip(
        *(
            ((t["cell_purity"] - truth).abs().mean(), t["cell_upper"] - t["cell_lower"])
            for t in (fit.purity_table, plain.purity_table)
        ),
        strict=True,
    )
    assert errors[0] < 0.7 * errors[1] and (widths[0] < 0.33)[:-3].all()
    np.testing.assert_allclose(widths[0][-3:], widths[1][-3:], atol=2e-3)


@pytest.fixture(scope="module")
def two_subtypes():
    tumors, normals, theta, m = exact_mixtures(tumors=24, subtypes=2)
    sheet = pd.DataFrame({"subtype": ["basal", "luminal"] * 12}, tumors.columns)
    fit = iso.fit(tumors, normals, model=EXAMPLES / "subtypes.py", sample_sheet=sheet)
    return fit, sheet, theta[:, -1], m


def test_subtypes_recovers_each_subtypes_profile(two_subtypes):
    fit, _, purity, m = two_subtypes
    one_profile = iso.fit(fit.tumors, fit.normals, model="isopure")
    assert fit.converged
    assert np.abs(fit.purity - purity).mean() < 0.03 < np.abs(one_profile.purity - purity).mean()
    profiles = fit.step1["m_subtype"].sel(subtype=["basal", "luminal"]), one_profile.step1["m"]
    own, shared = (np.median(np.abs(np.log(profile.values / m))) for profile in profiles)
    assert own < 0.05 and shared > 0.2


def test_subtypes_applies_to_one_new_tumour_with_genes_missing(two_subtypes, tmp_path):
    fit, sheet, _, _ = two_subtypes
    fit.save(tmp_path, report=False)
    new = iso.load(tmp_path).apply(
        fit.tumors.iloc[10:, [1]], sample_sheet=sheet, model=EXAMPLES / "subtypes.py"
    )
    assert new.converged
    assert new.purity.iloc[0] == pytest.approx(fit.purity.iloc[1], abs=0.01)


@pytest.mark.parametrize(("name", "column"), [("subtypes", "subtype"), ("pathologist_prior", "pathologist")])
def test_a_missing_column_is_named(name, column):
    cohort = iso.simulate(20, 4, 200)
    with pytest.raises(iso.InputError, match=f"'{column}'.*--sample-sheet"):
        iso.fit(cohort.tumors, cohort.normals, model=EXAMPLES / f"{name}.py")


def test_batch_effects_are_recovered_and_mostly_leave_the_profiles():
    cohort, rng = iso.simulate(20, 4, 120, seed=2), np.random.default_rng(0)
    effect, sign = rng.normal(0, 0.35, 120), np.tile([1, -1], 10)
    tumors = cohort.tumors * np.exp(np.outer(effect, sign))
    sheet = pd.DataFrame({"Batch": np.where(sign > 0, "A", "B")}, tumors.columns)
    plain = iso.fit(tumors, cohort.normals, model="robust")
    fit = iso.fit(tumors, cohort.normals, model=EXAMPLES / "batch_effect.py", sample_sheet=sheet)
    assert fit.converged
    assert np.corrcoef(fit.step1["batch_effect"].sel(batch="a"), effect)[0, 1] > 0.9
    np.testing.assert_allclose(fit.step1["batch_sd"], 0.35, rtol=0.25)
    left, before = (np.polyfit(effect, np.log(f.cancer_profiles + 1) @ sign / 20, 1)[0] for f in (fit, plain))
    assert abs(left) < before / 3


def test_muscle_gets_a_compartment_and_leaves_the_cancer(tmp_path):
    cohort, file = iso.simulate(10, 4, 15000, infiltrate=True), EXAMPLES / "new_compartment.py"
    markers = pd.Series(runpy.run_path(str(file))["MUSCLE"])
    tumors, normals = (
        (table / table.sum() * 1e6).reindex(table.index.union(markers.index), fill_value=0)
        for table in (cohort.tumors, cohort.normals)
    )
    plain = iso.fit(tumors, normals, intervals=False)
    muscle = tumors.mean(axis=1).where(plain.step1["landmark_sd"].to_series() == 0, 0)
    muscle *= (1e6 - markers.sum()) / muscle.sum()
    muscle[markers.index] = markers
    share = np.linspace(0, 0.3, 10)
    tumors = (1 - share) * tumors + np.outer(muscle, share)
    fit = iso.fit(tumors, normals, model=file)
    assert fit.converged and np.abs(fit.composition["muscle"] - share).max() < 0.05
    assert (fit.purity - (1 - share) * plain.purity).abs().mean() < 0.04
    # The shipped muscle would count it twice.
    assert fit.composition["other_host"].max() < 0.02
    assert (fit.purity * fit.cancer_profiles / tumors).loc["CKM"].iloc[-1] < 0.1

    fit.save(tmp_path, report=False)
    new = iso.load(tmp_path).apply(tumors.iloc[:, -1:], model=file)
    np.testing.assert_allclose(new.composition, fit.composition.iloc[-1:], atol=0.01)
    drawn = new.with_posterior(new.sample("laplace", draws=50, genes="CKM", log_likelihood=["CKM"]))
    assert drawn.posterior["posterior"]["cancer_profile"].median() < 0.3 * tumors.loc["CKM"].iloc[-1]
