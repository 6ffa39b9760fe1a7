"""The tuned solver against the PyMC model that it claims to solve."""

import numpy as np
import pytest

from isopure_pm.data.simulate import simulate
from isopure_pm.inference import robust
from isopure_pm.inference.density import Density
from isopure_pm.inference.engine import find_map
from isopure_pm.inference.optimality import assess
from isopure_pm.inference.robust.likelihood import Constants
from isopure_pm.inference.robust.tumors import LoggedTumors
from isopure_pm.model import robust as declared
from isopure_pm.model.data import ModelData

pytestmark = pytest.mark.pymc

CASES = {
    "plain": lambda tumors, panel: (tumors, panel),
    "some known": lambda tumors, panel: (tumors, panel, [0, 1, 0.4] + [np.nan] * (len(tumors) - 3)),
    "all pure": lambda tumors, panel: (tumors[:4], panel, np.ones(4)),
    "one tumour, one normal": lambda tumors, panel: (tumors[:1], panel[:1]),
    "a normal twice": lambda tumors, panel: (tumors, panel[[0, 0, 1]]),
    "the panel as tumours": lambda tumors, panel: (panel, panel),
    "mostly zeros": lambda tumors, panel: (tumors // 3000, panel // 3000),
}


def residuals(data, step1, step2, **held):
    step1 = step1.to_dataset(data)
    both = step1.assign(step2.to_dataset(data))
    return [
        assess(Density(declared.step1(data, step1)), step1, **held).residual,
        assess(Density(declared.step2(data, both)), both, **held).residual,
    ]


@pytest.mark.parametrize("case", CASES)
def test_the_solution_is_a_stationary_point(solved, arrays_as_data, case):
    data = arrays_as_data(*CASES[case](solved[0].tumors, solved[0].panel))
    step1 = robust.solve_step1(data)
    assert max(residuals(data, step1, robust.solve_step2(data, step1))) < 0.01


def test_so_is_that_of_new_tumours_with_missing_genes(solved, arrays_as_data, on_genes):
    data, genes = solved[0], slice(0, None, 3)
    new = arrays_as_data(data.tumors[:3, genes], data.panel[:, genes])
    steps = robust.apply(new, *on_genes(genes))
    assert max(residuals(new, *steps, shared_held=True)) < 0.01


def test_every_gene_of_m_meets_the_kkt_conditions(solved):
    data, step1, _ = solved
    m = step1.m
    point = {name: getattr(step1, name) for name in ("m", "theta", "offset")}
    gradient = Density(declared.step1(data, step1.to_dataset(data)))(point)[1]["m"]
    standard_error = step1.sigma * (step1.level + step1.floor) / np.sqrt(len(data.tumors))
    pull, at_zero = (gradient - gradient @ m) * standard_error, m < 1e-11
    assert at_zero.any() and pull[at_zero].max() < 0.01
    assert np.abs(pull[~at_zero]).max() < 0.01


def test_the_loss_is_the_log_density_up_to_a_constant(solved):
    data, step1, _ = solved
    assert step1.spread > 0
    density, cohort = (
        Density(declared.step1(data, step1.to_dataset(data))),
        LoggedTumors(data, float(step1.floor)),
    )
    width = 4 * step1.sigma0**2
    scalars = (float(value) for value in (step1.spread, step1.anchor.sum(), step1.evenness))
    constants = Constants(cohort.floor, width, *scalars, data.components.cancer)
    rng, losses, logps = np.random.default_rng(0), [], []
    for noise in (0, 0.1, 0.5):
        m = step1.m * rng.lognormal(0, noise, width.size)
        point = cohort.best_at(m / m.sum(), cohort.even_amounts(), constants, tolerance=1e3)
        theta, offset = cohort.theta_and_offset(point.amounts)
        losses.append(point.loss)
        logps.append(density({"m": point.m, "theta": theta, "offset": offset})[0])
    assert np.ptp(losses) > 1000
    np.testing.assert_allclose(np.diff(logps), -np.diff(losses), rtol=1e-7)


def test_the_general_engine_finds_the_same_optimum_from_cold():
    cohort = simulate(8, 3, 150, seed=5)
    data = ModelData.from_frames(cohort.tumors, cohort.normals)
    step1 = robust.solve_step1(data)
    step2 = robust.solve_step2(data, step1)
    first, second = step1.to_dataset(data), step2.to_dataset(data)
    np.testing.assert_allclose(find_map(declared.step1(data, first))["theta"], step1.theta, atol=0.005)
    # A value can have two maxima, and from cold the engine may take the other.
    split = find_map(declared.step2(data, first.assign(second)))["split"].values
    assert np.isclose(split, step2.split, atol=0.01).mean() > 0.98
