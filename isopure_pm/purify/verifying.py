"""What the declared PyMC model is asked about a solution. Each step's answer goes in an `optimality`."""

import gc
from collections.abc import Iterator

import numpy as np
import xarray as xr

from isopure_pm.arrays import Ints, evenly_spaced
from isopure_pm.data.names import listing
from isopure_pm.model.components import OF_CELLS
from isopure_pm.model.data import ModelData
from isopure_pm.purify.model import Model
from isopure_pm.purify.solving import Steps, given_for_step2
from isopure_pm.purify.state import FitState
from isopure_pm.qc import limits
from isopure_pm.qc.verdicts import Check
from isopure_pm.runtime import spill

Optimality = dict[str, dict[str, float]]
"""By step: its log density, the nats still to be gained, and whether that is little enough."""

CHECKED_GENES, CHECKED_TUMORS = 500, 8
# Below this, what a collection would free is not worth its time.
_CELLS_WORTH_COLLECTING = 4_000_000


def confirms(steps: Steps, data: ModelData, step1: xr.Dataset, optimality: Optimality) -> bool:
    """Whether the declaration has a separable solver's maximum, density and purities, on a few tumours.

    The gradient alone would miss a change that only widens or narrows the posterior.
    """
    if not (steps.is_built_in and steps.model.separable):
        return True
    from isopure_pm.inference.density import Density
    from isopure_pm.inference.optimality import assess

    rows = _few_tumors(data, step1)
    some = step1.isel(sample=rows)
    density = Density(steps.model.declare().step1(data.subset(rows), some))
    if any(name not in step1 for name in density.domains) or _unfinished(step1).any():
        return False
    found = assess(density, some)
    declared = density.deterministics({name: some[name].values for name in density.domains})
    same = [np.allclose(declared.get(name, np.nan), some[name], atol=1e-6) for name in ("theta", *OF_CELLS)]
    if found.converged and all(same) and np.allclose(found.logp, some["log_density"].sum(), 1e-8, 1e-4):
        optimality["step1"] = found.summary
    return "step1" in optimality


def assess_gene_levels(
    steps: Steps, data: ModelData, step1: xr.Dataset, step2: xr.Dataset, optimality: Optimality
) -> None:
    """For a step 2 whose unknowns are all the genes' own, on genes spread over the file."""
    if (declare := steps.model.declare().gene_levels) is not None:
        from isopure_pm.inference.density import Density
        from isopure_pm.inference.optimality import assess

        genes, given = slice(None, None, -(-len(data.genes) // CHECKED_GENES)), given_for_step2(step1, step2)
        density = Density(declare(data, given, genes))
        optimality["step2"] = assess(density, given.isel(gene=genes), each_gene=True).summary


def converged(steps: Steps, fit: FitState, optimality: Optimality) -> Check:
    """Every tumour is judged by its solver's last Newton step, and the solver by the declaration.

    `apply` of a built-in model does without the second, as importing PyMC would double its time.
    """
    data, solved = fit.data, [step for step in (fit.step1, fit.step2, fit.division) if step is not None]
    finite = np.isfinite(fit.step1["theta"].values.sum(axis=1) + fit.step2["c"].values.sum(axis=1))
    advice = "Treat these numbers as approximate" + (
        ", or try more --restarts." if fit.applied_to is None else "."
    )
    if short := list(data.samples[~finite | np.any([_unfinished(step) for step in solved], axis=0)]):
        return Check(
            "converged", False, f"The solver reached no maximum for {listing(short)}. {advice}", short
        )
    if fit.applied_to is not None and steps.is_built_in and not steps.finishing:
        return Check("converged", True, "Newton's method reached a maximum for every tumour.")

    steps.progress("Checking against the PyMC model", 0, None)
    separable = steps.is_built_in and steps.model.separable
    few = separable and (spill.is_mapped(data.tumors) or not steps.finishing)
    rows = _few_tumors(data, fit.step1) if few else slice(None)
    optimality |= dict(assess_steps(steps.model, fit, optimality, rows))
    if not all(step["converged"] for step in optimality.values()):
        residual = max(step["residual"] for step in optimality.values())
        sentence = (
            f"The solver stopped at least {residual:.3g} nats short of a maximum of the declared PyMC model."
        )
        return Check("converged", False, f"{sentence} {advice}")
    sentence, checked = "The solution is a maximum of the declared PyMC model.", len(data.samples[rows])
    if checked < len(data.samples):
        sentence += f" That was evaluated on {checked} of the {len(data.samples):,} tumours."
    return Check("converged", True, sentence)


def assess_steps(
    model: Model, fit: FitState, known: Optimality, rows: Ints | slice = slice(None)
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each step's optimality on these tumours. A maximum that is `known` is not assessed again."""
    from isopure_pm.inference.density import ChunkedDensity, Density
    from isopure_pm.inference.optimality import assess

    data, declared, applied = fit.data.subset(rows), model.declare(), fit.applied_to is not None
    for step, name in ((1, "step1"), (2, "step2")):
        if step == 2 and declared.gene_levels is not None:
            levels = known.get(name, {"logp": 0.0, "residual": 0.0, "converged": True})
            yield name, levels | {"converged": levels["converged"] and _has_declared_profiles(model, fit)}
        elif name not in known:
            given, declare = fit.given(step).isel(sample=rows), declared.of_step(step)
            density = (
                Density(declare(data, given), per_sample_only=applied)
                if step in model.users_steps
                else ChunkedDensity(declare, data, given, per_sample_only=applied)
            )
            yield name, assess(density, given, shared_held=applied).summary
            del density
            if data.tumors.size > _CELLS_WORTH_COLLECTING:
                gc.collect()  # PyTensor's graphs are cycles, and hold several copies of the input


def made(model: Model, fit: FitState) -> bool:
    """Whether a user's steps give a fit's own log density and results at its solution."""
    from isopure_pm.inference.density import Density

    for step in model.users_steps:
        given, recorded = fit.given(step), fit.record.optimality.get(f"step{step}")
        declared = model.declare().of_step(step)(fit.data, given)
        density = Density(declared, per_sample_only=fit.applied_to is not None)
        if any(name not in given for name in density.domains):
            return False
        point = {name: given[name].values for name in density.domains}
        if recorded and not np.isclose(density(point)[0], recorded["logp"], rtol=1e-9, atol=1e-3):
            return False
        for name, values in density.deterministics(point).items():
            if name in ("theta", "c", *OF_CELLS) and not np.allclose(values, given.get(name, np.nan), 1e-4):
                return False
    return True


def _has_declared_profiles(model: Model, fit: FitState) -> bool:
    from isopure_pm.inference.density import Density

    rows = _few_tumors(fit.data, fit.step1)
    some = fit.given(2).isel(sample=rows)
    density = Density(model.declare().step2(fit.data.subset(rows), some), per_sample_only=True)
    declared = density.deterministics({name: some[name].values for name in density.domains})
    return all(np.allclose(declared[name], some[name], rtol=1e-2, atol=1e-9) for name in ("c", "profile_sd"))


def _few_tumors(data: ModelData, step1: xr.Dataset) -> Ints:
    """From the least pure to the purest, and some whose purity was given."""
    order = np.argsort(data.components.purity(step1["theta"].values), kind="stable")
    return np.union1d(evenly_spaced(order, CHECKED_TUMORS), evenly_spaced(order[data.is_aided[order]], 2))


def _unfinished(step: xr.Dataset) -> np.ndarray:
    left = step["nats_left"].values if "nats_left" in step else np.zeros(step.sizes["sample"])
    return ~(left <= limits.NATS_LEFT)
