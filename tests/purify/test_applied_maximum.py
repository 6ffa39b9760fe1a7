"""The declared model confirms what `apply` finds."""

from dataclasses import replace

import pytest

import isopure_pm as iso
from isopure_pm.purify.registry import MODELS
from isopure_pm.purify.verifying import assess_steps

COHORT = iso.simulate(30, 5, 1200, seed=1, infiltrate=True)
OLD, NEW = COHORT.tumors.iloc[:, :27], COHORT.tumors.iloc[:, 27:]


@pytest.mark.pymc
@pytest.mark.parametrize("model", MODELS)
def test_apply_finds_the_declarations_maximum(model):
    """`apply` does not ask the declaration, so this does."""
    fit = iso.fit(OLD.iloc[:, :10], COHORT.normals, model=model, intervals=False)
    new = fit.apply(NEW.iloc[:1100], purity={"T030": 0.6}, intervals=False)
    found = dict(assess_steps(MODELS[model], new, {}))
    assert all(step["converged"] for step in found.values()), found

    others = new.data.subset([1, 0, 2])
    found = dict(assess_steps(MODELS[model], replace(new, data=others), {}))
    assert not any(step["converged"] for step in found.values()), found
