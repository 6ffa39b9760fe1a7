"""The Gaussian that `intervals` describes, from any PyMC model of step 1 that the general engine solved."""

import numpy as np
import pymc as pm
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.jobs import Job, Plan, Task, verified_layout
from isopure_pm.inference.nuts.laplace import Gaussian, laplace
from isopure_pm.inference.tissue.intervals import SHARED_ERRORS, with_intervals
from isopure_pm.model.components import OF_CELLS
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.markers import by_kind, kinds_of

_FINITE_STEP = 1e-4


def with_posterior(model: pm.Model, data: ModelData, step1: xr.Dataset, *, shared_held: bool) -> xr.Dataset:
    """`step1` is the model's maximum, laid over the tuned solver's answer, whose Gaussian is replaced."""
    names, job, gaussian = _approximate(model, data, step1, shared_held)

    def terms_at(whitened: Floats) -> Floats:
        return _terms(data, dict(zip(names, job.report(gaussian.position(whitened)), strict=True)))

    mean, slopes = terms_at(np.zeros(job.start.size)), []
    for places in (*gaussian.layout.own.T, *gaussian.layout.shared):
        move = np.zeros(job.start.size)
        move[places] = _FINITE_STEP
        slopes.append((terms_at(move) - mean) / _FINITE_STEP)
    roots = np.stack(slopes, axis=2)
    found = with_intervals({"term_mean": mean, "term_covariance": roots @ roots.mT})
    found["parts"] = by_kind(data, step1["theta"].values)
    dims = {"term_mean": ("term",), "term_covariance": ("term", "term_2"), "parts": ("kind",)}
    step1 = step1.assign({name: (("sample", *dims.get(name, ())), each) for name, each in found.items()})
    stale = ["log_density", *(name for name in OF_CELLS if name not in names)]
    return step1.drop_vars(stale + ["cell_lower", "cell_upper"] * ("cell_purity" in stale), errors="ignore")


def _approximate(
    model: pm.Model, data: ModelData, step1: xr.Dataset, shared_held: bool
) -> tuple[list[str], Job, Gaussian]:
    """What the tumours share is unknown too, unless it is a reference's or too large."""
    for cohort in (False,) if shared_held else (True, False):
        declaration = Declaration(lambda data, given: model, made_for_map=True, cohort=cohort)
        plan = Plan(Task(declaration, data, step1))
        (job,) = plan.jobs()
        if layout := verified_layout(job):
            break
    return plan.names, job, laplace(job.density, job.start, layout or job.layout)


def _terms(data: ModelData, values: dict[str, Floats]) -> Floats:
    """A term that the model lacks is 0, and does not vary."""
    kinds, parts = kinds_of(data), by_kind(data, values["theta"]) + 1e-300
    host, nothing = parts[:, kinds.host].sum(axis=1), np.zeros(len(parts))
    purity_logit, log_rna = np.log(kinds.purity(parts) / host), nothing
    if "cell_purity" in values:
        cells = values["cell_purity"].clip(1e-12, 1 - 1e-12)
        log_rna = purity_logit - np.log(cells / (1 - cells))
    shared = (nothing + values.get(name, values.get(f"cohort_{name}", 0)) for name in SHARED_ERRORS)
    return np.column_stack([np.log(parts[:, kinds.host] / host[:, None]), purity_logit, log_rna, *shared])
