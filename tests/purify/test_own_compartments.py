"""A user's model with a component of its own, from step 1 to the profiles."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import isopure_pm as iso
from isopure_pm.model import isopure
from tests.cohorts import exact_mixtures

pytestmark = [pytest.mark.pymc, pytest.mark.slow]
TUMORS, NORMALS, THETA, (M,) = exact_mixtures(tumors=10, normals=3, genes=80)
BLOOD = np.r_[np.full(5, 0.12), np.full(75, 0.4 / 75)]
SHARE = np.linspace(0.02, 0.3, 10)
BLOODY = (1 - SHARE) * TUMORS + 3e6 * np.outer(BLOOD, SHARE)


def from_compartments(data, given):
    with pm.Model(coords=data.coords) as model:
        m = pm.Dirichlet("m", 1 + 1e7 * M, dims="gene")
        theta = pm.Dirichlet("theta", np.ones(len(data.components)), dims=("sample", "component"))
        isopure.observe(data, theta, m)
    return model


def from_a_longer_dim(data, given):
    components = [*data.coords["component"][:-1], "blood", "cancer"]
    with pm.Model(coords=data.coords | {"component": components}) as model:
        m = pm.Dirichlet("m", 1 + 1e7 * M, dims="gene")
        theta = pm.Dirichlet("theta", np.ones(len(components)), dims=("sample", "component"))
        expected = theta[:, :-1] @ np.vstack([data.B, BLOOD]) + theta[:, -1:] * m
        pm.Multinomial("x", data.counts.sum(axis=1), expected, observed=data.counts, dims=("sample", "gene"))
    return model


def blood(data):
    return pd.DataFrame({"blood": 1e6 * BLOOD}, data.genes)


@pytest.mark.parametrize(
    "variant",
    [iso.Variant(from_compartments, compartments=blood, base="robust"), iso.Variant(from_a_longer_dim)],
    ids=["compartments", "longer dim"],
)
def test_the_component_is_estimated_and_leaves_the_cancer_profiles(variant, tmp_path):
    fit = iso.fit(BLOODY, NORMALS, model=variant)
    assert fit.converged
    np.testing.assert_allclose(fit.composition["blood"], SHARE, atol=0.01)
    np.testing.assert_allclose(fit.purity, (1 - SHARE) * THETA[:, -1], atol=0.01)
    # The last tumour's first five genes are a fifth of it, and nearly all the blood's.
    assert fit.cancer_profiles.iloc[:5, -1].sum() / 3e6 == pytest.approx(M[:5].sum(), abs=0.02)

    fit.save(tmp_path, report=False)
    new = iso.load(tmp_path).apply(BLOODY.iloc[:, -1:], model=variant)
    np.testing.assert_allclose(new.composition["blood"], SHARE[-1], atol=0.01)
    np.testing.assert_allclose(new.reference_profile, fit.reference_profile, rtol=1e-6)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"blood": {"GENE1": "many"}}, "table of numbers"),
        ({"blood": {"GENE1": -1}}, "not negative"),
        ({"N0": {"GENE1": 5}}, "component 'N0' already"),
        ({"blood": {"HBB": 5}}, "none of the tumours' genes"),
    ],
)
def test_a_faulty_table_is_named(table, words):
    with pytest.raises(iso.InputError, match=words):
        iso.fit(BLOODY, NORMALS, model=iso.Variant(from_compartments, compartments=lambda data: table))
