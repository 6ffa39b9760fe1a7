import numpy as np
import pytest
import xarray as xr

from isopure_pm import simulate
from isopure_pm.model.data import ModelData
from isopure_pm.purify.sampling.diagnostics import diagnose, profiles_mixed

pytestmark = pytest.mark.pymc


def test_each_check_names_the_tumours_that_fail_it():
    cohort, rng = simulate(6, 2, 30), np.random.default_rng(0)
    data = ModelData.from_frames(cohort.tumors, cohort.normals, known_purity={"T006": 0.5})
    purity = rng.normal(0.5, 0.01, (4, 400, 6))
    purity[0, :, 1] += 0.03
    purity[..., 2] = np.tile(np.repeat(rng.normal(0.5, 0.01, 10), 20), 2)
    purity[..., 4:] = 0.5
    diverging = np.zeros(purity.shape, bool)
    diverging[0, :20, 3] = diverging[0, 0, 0] = True
    dims = ("chain", "draw", "sample")
    stats = xr.Dataset({"diverging": (dims, diverging), "n_steps": (dims, np.ones(purity.shape))})
    columns, checks, figures = diagnose(purity, stats, data, 0.8)
    assert {check.name: check.samples for check in checks} == {
        "chains_agree": ["T002", "T005"],
        "enough_draws": ["T002", "T003", "T005"],
        "no_divergences": ["T004"],
    }
    assert "--target-accept 0.95" in checks[-1].sentence
    assert figures["divergences"] == 21 and np.isnan(columns["r_hat"][-1])


def test_profiles_whose_chains_lie_apart_are_flagged():
    shares = np.random.default_rng(0).normal(size=(4, 200, 2, 10))
    assert profiles_mixed(shares).passed
    shares[0, :, 1] += 3
    assert not profiles_mixed(shares).passed
