"""`converged` fails where a solver stops short, under `apply` too, and `restarts` is a real remedy."""

from dataclasses import replace

import numpy as np
import pytest

import isopure_pm as iso
from isopure_pm.inference.published import composition
from isopure_pm.inference.robust import amounts, tumors
from isopure_pm.inference.tissue import newton

COHORT = iso.simulate(10, 4, 300, seed=5)
OLD, NEW = COHORT.tumors.iloc[:, :8], COHORT.tumors.iloc[:, 8:]


@pytest.mark.parametrize("model", ["tissue", "isopure", "robust"])
def test_apply_names_the_tumours_that_ran_out_of_steps(model, monkeypatch):
    fit = iso.fit(OLD, COHORT.normals, model=model)
    assert fit.apply(NEW).converged
    for solver in (newton, composition, amounts):
        monkeypatch.setattr(solver, "_MAX_STEPS", 1)
    # Compiled loops keep the number that they were compiled with.
    monkeypatch.setattr(composition, "_solve_tumor", composition._solve_tumor.py_func)
    monkeypatch.setattr(tumors, "solve_amounts", amounts.solve_amounts.py_func)
    stopped = fit.apply(NEW)
    assert not stopped.converged and stopped.checks["converged"].samples == list(NEW)
    assert "restarts" not in stopped.checks["converged"].sentence  # only `fit` takes them


def test_restarts_keep_each_tumours_best_start_under_apply_too(monkeypatch):
    fit = iso.fit(OLD, COHORT.normals, restarts=8, seed=1)
    np.testing.assert_allclose(fit.purity, iso.fit(OLD, COHORT.normals).purity, atol=1e-5)
    # With no steps to take, the best of the starts is all that is left.
    monkeypatch.setattr(newton, "_MAX_STEPS", 0)
    monkeypatch.setattr(newton.Loss, "start", lambda loss: loss.mean + 2 * loss.sd)
    one = replace(fit, step1=fit.step1.isel(restart=slice(0)))
    assert (fit.apply(NEW).step1["log_density"] > one.apply(NEW).step1["log_density"]).all()
