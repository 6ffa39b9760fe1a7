"""Both purities and both intervals are the declared model's, whoever declares it and whatever solves it."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest

import isopure_pm as iso
from isopure_pm.inference.tissue import newton
from isopure_pm.model import tissue
from isopure_pm.model.tissue.markers import MarkerGenes

pytestmark = [pytest.mark.pymc, pytest.mark.slow]
NUMBERS = ["purity", "lower", "upper", "cell_purity", "cell_lower", "cell_upper"]
COHORT = iso.simulate(6, 3, 1000, infiltrate=True)
DECLARED = tissue.step1


@pytest.fixture(scope="module")
def fit():
    return iso.fit(COHORT.tumors, COHORT.normals)


def widths(fit):
    table = fit.purity_table
    return pd.DataFrame({name: table[f"{name}upper"] - table[f"{name}lower"] for name in ("", "cell_")})


def pinned(data, given):
    with DECLARED(data, given) as model:
        pm.Normal("pin", model["theta"][:, -1], 0.01, observed=np.full(len(data.samples), 0.5))
    return model


def test_the_general_engine_gives_the_tuned_solvers_numbers(fit):
    same = iso.fit(COHORT.tumors, COHORT.normals, model=iso.Variant(DECLARED, base="tissue"))
    assert (fit.record.solver, same.record.solver) == ("tuned", "general")
    np.testing.assert_allclose(same.purity_table[NUMBERS], fit.purity_table[NUMBERS], atol=2e-3)
    table = fit.purity_table
    cells = table["purity"] / (table["purity"] + table["rna_per_cell"] * (1 - table["purity"]))
    np.testing.assert_allclose(table["cell_purity"], cells)


def test_an_edit_of_the_declaration_moves_every_number_under_fit_and_apply(fit, monkeypatch, tmp_path):
    monkeypatch.setattr(tissue, "step1", pinned)
    edited = iso.fit(COHORT.tumors, COHORT.normals)
    assert edited.converged and edited.record.solver == "tuned, then general"
    assert ((edited.purity_table[NUMBERS] - fit.purity_table[NUMBERS]).abs().mean() > 0.03).all()
    np.testing.assert_allclose(edited.purity, 0.5, atol=0.03)
    np.testing.assert_allclose(widths(edited)[""], 2 * 1.645 * 0.01, rtol=0.1)
    edited.save(tmp_path, report=False)
    new = iso.load(tmp_path).apply(COHORT.tumors.iloc[:, :1])
    np.testing.assert_allclose(new.purity_table[NUMBERS], edited.purity_table[NUMBERS][:1], atol=2e-3)


def test_an_edit_that_leaves_the_maximum_alone_still_moves_the_interval(fit, monkeypatch):
    def surer(data, given):
        with DECLARED(data, given) as model:
            pm.Potential("surer", -((model["hidden_rna"] / 0.1) ** 2) - 1)
        return model

    monkeypatch.setattr(tissue, "step1", surer)
    edited = iso.fit(COHORT.tumors, COHORT.normals)
    np.testing.assert_allclose(edited.cell_purity, fit.cell_purity, atol=1e-3)
    assert (widths(edited)["cell_"] < 0.9 * widths(fit)["cell_"]).all()


def test_the_general_engine_finishes_what_the_tuned_solver_did_not(fit, monkeypatch):
    # Too few tumours for the cancer's own genes, whose choice would also feel the missing steps.
    tumors = COHORT.tumors.iloc[:, :2]
    whole = iso.fit(tumors, COHORT.normals)
    best_mode = newton._best_mode

    def in_two_steps(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(newton, "_MAX_STEPS", 2)
            return best_mode(*arguments)

    monkeypatch.setattr(newton, "_best_mode", in_two_steps)
    finished = iso.fit(tumors, COHORT.normals)
    assert finished.converged and any("general engine finished" in note for note in finished.record.notes)
    np.testing.assert_allclose(finished.purity_table[NUMBERS], whole.purity_table[NUMBERS], atol=5e-3)


def test_a_variants_intervals_are_its_own_under_apply_and_sample(tmp_path):
    variant = iso.Variant(pinned, base="tissue")
    iso.fit(COHORT.tumors[["T001", "T002"]], COHORT.normals, model=variant).save(tmp_path, report=False)
    new = iso.load(tmp_path).apply(COHORT.tumors[["T003"]], model=variant)
    assert new.converged
    for each in (new, new.with_posterior(new.sample())):
        np.testing.assert_allclose(widths(each)[""], 2 * 1.645 * 0.01, rtol=0.15)


def test_a_variant_that_declares_no_cells_reports_none():
    def by_prior(data, given):
        landmarks = MarkerGenes(data, given)
        with pm.Model(coords=tissue.coords(landmarks)) as model:
            pm.Deterministic("m", tissue.leftover(data, given, tissue.composition(landmarks)), dims="gene")
        return model

    tumors, variant = COHORT.tumors.iloc[:, :2], iso.Variant(by_prior, base="tissue")
    assert not iso.fit(tumors, COHORT.normals, model=variant).purity_table.filter(like="cell").size
    with pytest.raises(iso.InputError, match="cannot use known shares of cells"):
        iso.fit(tumors, COHORT.normals, model=variant, purity={"T001": 0.5})


def test_the_default_intervals_are_those_of_nuts(fit):
    one = fit.apply(COHORT.tumors.iloc[:, :1])
    draws = one.sample("nuts", chains=2, draws=700, tune=100)
    exact = one.with_posterior(draws)
    np.testing.assert_allclose(widths(one), widths(exact), rtol=0.15)
    for name in ("purity", "cell_purity"):
        assert float(draws["posterior"][name].median()) == pytest.approx(
            one.purity_table[name].iloc[0], abs=0.04
        )


@pytest.mark.filterwarnings("ignore")
def test_with_posterior_takes_what_pm_sample_returns(fit, tmp_path):
    two = fit.apply(COHORT.tumors.iloc[:, :2])
    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"), two.posterior_model() as model:
        # One unknown alone, by a quick sampler: its draws are all that the test needs.
        held = {rv: two.step1[rv.name].values for rv in model.free_RVs if rv.name != "purity_logit"}
        with pm.do(model, held):
            options = {"progressbar": False, "compute_convergence_checks": False, "random_seed": 0}
            draws = pm.sample(40, tune=0, chains=2, cores=1, step=pm.Metropolis(S=np.full(2, 0.2)), **options)
    sampled = two.with_posterior(draws, level=0.8)
    table, posterior = sampled.purity_table, draws["posterior"]
    for column, drawn in (("lower", posterior["theta"][..., -1]), ("cell_lower", posterior["cell_purity"])):
        np.testing.assert_allclose(table[column], drawn.quantile(0.1, ("chain", "draw")))
    sampled.save(tmp_path, report=False)
    pd.testing.assert_frame_equal(iso.load(tmp_path).purity_table, table)
    with pytest.raises(iso.InputError, match="other tumours"):
        fit.with_posterior(draws)
