from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import isopure_pm as iso
from isopure_pm.inference.shortfall import shortfall
from isopure_pm.model.data import ModelData
from isopure_pm.purify.reference import Reference


def fit_at(scale, noise=0.0):
    """A cohort whose cancer lacks 5% of the genes, explained with every purity `scale` times the truth."""
    rng = np.random.default_rng(0)
    simulated = iso.simulate(30, 1, 2000, seed=0)
    data = ModelData.from_frames(simulated.tumors, simulated.normals)
    normal = data.panel[0] / data.panel[0].sum()
    cancer = normal * rng.uniform(0.5, 1.5, normal.size) * (rng.random(normal.size) > 0.05)
    cancer /= cancer.sum()
    purity = rng.uniform(0.2, 0.6, (30, 1))
    tumors = (purity * cancer + (1 - purity) * normal) * rng.lognormal(0, noise, data.tumors.shape)
    m = np.maximum(normal + (cancer - normal) / scale, 0)
    return replace(data, tumors=tumors), np.hstack([1 - scale * purity, scale * purity]), m / m.sum()


@pytest.mark.parametrize("scale", [0.8, 0.9, 1, 1.2])
def test_it_is_the_rise_that_restores_the_true_purities(scale):
    assert shortfall(*fit_at(scale)) == pytest.approx(max(1 / scale - 1, 0), abs=0.02)


def test_noise_alone_makes_none():
    assert shortfall(*fit_at(1, noise=0.3)) < 0.01


def test_a_reference_keeps_it_for_new_tumours():
    data, theta, m = fit_at(0.8)
    step = xr.Dataset({"theta": (("sample", "component"), theta), "m": ("gene", m)})
    assert float(Reference.of(data, step, step).step1["shortfall"]) == pytest.approx(0.25, abs=0.02)
