"""Agreement with the outputs of ISOpureR 1.1.3 on public data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from isopure_pm.inference import published
from isopure_pm.model.data import ModelData
from tests.cohorts import read_shared


def theirs(shared_data, name, file):
    return pd.read_csv(shared_data / "isopurer" / name / file, sep="\t", index_col=0)


@pytest.fixture(scope="module")
def beer(shared_data):
    data = ModelData.from_frames(*read_shared(shared_data / "cohorts" / "beer"))
    return data, published.solve_step1(data)


@pytest.fixture(scope="module")
def their_step1(shared_data, beer):
    theta, m = (
        theirs(shared_data, "beer", file).to_numpy() for file in ("step1_theta.tsv", "step1_m.tsv.gz")
    )
    hyper = theirs(shared_data, "beer", "step1_hyper.tsv")
    return replace(
        beer[1],
        theta=theta / theta.sum(axis=1, keepdims=True),
        m=m[:, 0] / m.sum(),
        nu=hyper["nu"].to_numpy(),
        omega=hyper["omega"].to_numpy()[:-1] / hyper["omega"].sum(),
        k_prime=max(hyper["k_prime"].iloc[0], 1 / beer[0].B.min()),
    )


def log2_profiles(shared_data, data, step1):
    ours = published.solve_step2(data, step1).c * data.tumors.sum(axis=1, keepdims=True)
    reference = theirs(shared_data, "beer", "step2_cancer_profiles.tsv.gz")[data.samples].to_numpy().T
    return pd.DataFrame(np.log2(ours)), pd.DataFrame(np.log2(reference))


def test_beer_purities(beer, their_step1):
    np.testing.assert_allclose(beer[1].theta[:, -1], their_step1.theta[:, -1], atol=0.015)


@pytest.mark.pymc
def test_beer_objective_is_at_least_theirs(beer, their_step1):
    from isopure_pm.inference.density import Density
    from isopure_pm.model import isopure

    density = Density(isopure.step1(beer[0]))
    ours, other = (
        density({name: getattr(step, name) for name in density.domains})[0] for step in (beer[1], their_step1)
    )
    assert np.isfinite(other)
    assert ours >= other


def test_beer_profiles(shared_data, beer):
    ours, reference = log2_profiles(shared_data, *beer)
    assert np.median((ours - reference).abs()) <= 0.02
    assert ours.corrwith(reference).median() >= 0.995


def test_beer_step2_given_their_step1(shared_data, beer, their_step1):
    ours, reference = log2_profiles(shared_data, beer[0], their_step1)
    assert np.median((ours - reference).abs()) <= 0.002


def test_ten_restarts_find_nothing_better_on_beer(beer):
    objectives = published.solve_step1(beer[0], restarts=11).objective
    assert objectives[1:].max() <= objectives[0] + 0.01


def test_lung_cell_line_purities(shared_data):
    data = ModelData.from_frames(*read_shared(shared_data / "mixtures" / "lung-cell-lines"))
    reference = theirs(shared_data, "lung-cell-lines", "step1_theta.tsv")["purity"][data.samples]
    np.testing.assert_allclose(published.solve_step1(data).theta[:, -1], reference, atol=0.005)
