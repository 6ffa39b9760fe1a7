"""`nuts` and `laplace`: sample the fit's model, draw the chosen cancer profiles, and say what was done."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.jobs import Sampled, Task
from isopure_pm.inference.nuts.samplers import ChainSettings, sample_laplace, sample_nuts
from isopure_pm.model.posterior import CONCENTRATION
from isopure_pm.progress import Progress
from isopure_pm.purify.built_in import PATIENTS_VARY
from isopure_pm.purify.model import Model, ProfileDraws, SamplingTarget
from isopure_pm.purify.sampling.diagnostics import (
    common_and_own,
    diagnose,
    has_cohort_unknowns,
    modes_found,
    profiles_mixed,
)
from isopure_pm.purify.sampling.drawn import Drawn
from isopure_pm.purify.sampling.likelihood import Likelihood, of_one_tumor
from isopure_pm.purify.sampling.request import Request
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import APPROXIMATE, POSTERIOR

_BLOCK_CELLS = 500_000
_PROFILE_STAGE = "Drawing cancer profiles"


def draw_posterior(fit: FitState, request: Request, model: Model, progress: Progress) -> Drawn:
    target, data = model.target, fit.data
    likelihood = Likelihood(fit, target, request.cohort, request.scored) if request.scored.size else None
    profiled = (request.tumors, request.genes) if request.cells else None
    declaration = target.chosen(request.cohort)
    task = Task(declaration, data, fit.given_for_sampling, request.seed, profiled, request.check_size)
    sampled, drawn = (_by_nuts if request.method == "nuts" else _by_laplace)(task, request, progress)
    drawn = replace(
        drawn,
        description=" ".join([drawn.description, *_describe(target, sampled, request.cohort)]),
        settings=drawn.settings | {"cohort": request.cohort},
        keeps_theta="theta" in sampled.free,
        log_likelihood=likelihood(sampled.variables, progress) if likelihood else None,
    )
    if not request.cells:
        return drawn

    by_nuts = request.method == "nuts"
    if sampled.profiles is not None:
        shares, words = sampled.profiles, "Cancer profiles were sampled with the rest."
    elif target.draw_profiles is not None:
        shares = _at_each_draw(target.draw_profiles, fit, sampled, request, progress)
        words, by_nuts = target.profile_words, False
    elif by_nuts:
        shares, words = _sample_step2(fit, model, request, progress)
    else:
        raise InputError(f"The cancer profiles of {model.name} can only be drawn with --method nuts.")
    return replace(
        drawn,
        variables=_with_profiles(drawn.variables, shares, fit, request),
        description=f"{drawn.description} {words}",
        checks=[*drawn.checks, profiles_mixed(shares)] if by_nuts else drawn.checks,
    )


def _by_nuts(task: Task, request: Request, progress: Progress) -> tuple[Sampled, Drawn]:
    settings = ChainSettings(request.draws, **request.nuts)
    sampled = sample_nuts(task, settings, progress)
    purity = task.data.components.purity(sampled.variables["theta"].values)
    columns, checks, diagnostics = diagnose(purity, sampled.stats, task.data, settings.target_accept)
    separately = "sample" in sampled.stats.dims
    return sampled, Drawn(
        sampled.variables,
        common_and_own(purity, sampled.variables).assign(columns),
        POSTERIOR,
        f"Intervals are central quantiles of draws by NUTS (nutpie): {settings.chains} chains of "
        f"{settings.draws:,} draws after {settings.tune:,} of tuning, started near the MAP, "
        + ("for each tumour separately." if separately else "for all tumours together."),
        checks,
        diagnostics,
        {"tumors_separately": separately},
        _for_arviz(sampled.stats),
    )


def _by_laplace(task: Task, request: Request, progress: Progress) -> tuple[Sampled, Drawn]:
    sampled = sample_laplace(task, request.draws, progress)
    return sampled, Drawn(
        sampled.variables,
        common_and_own(task.data.components.purity(sampled.variables["theta"].values), sampled.variables),
        APPROXIMATE,
        f"Intervals are central quantiles of {request.draws:,} draws from Laplace's approximation of the "
        "posterior, taken in log-ratios of the shares.",
        [modes_found(sampled.stats, task.data)],
        {"largest_mode_distance": float(sampled.stats["mode_distance"].max())},
    )


def _describe(target: SamplingTarget, sampled: Sampled, cohort: bool) -> list[str]:
    sentences = [target.words, target.cohort_words if cohort else target.held_words]
    if target.declaration.made_for_map and CONCENTRATION in sampled.variables:
        sentences.append(PATIENTS_VARY)
    if sampled.held:
        sentences.append(f"Held at the fit: {', '.join(sampled.held)}, and the panel.")
    if not has_cohort_unknowns(sampled.variables):
        sentences.append("The error of what is held, which is common to the cohort, is not in the intervals.")
    return list(filter(None, sentences))


def _for_arviz(stats: xr.Dataset) -> xr.Dataset:
    """ArviZ expects one `diverging`, `energy` and `lp` a draw. Independent tumours' add up."""
    names = {"logp": "lp", "mean_tree_accept": "acceptance_rate", "maxdepth_reached": "reached_max_treedepth"}
    stats = stats.rename(names).assign(n_steps=stats["n_steps"].astype(np.int32))
    if "sample" not in stats.dims:
        return stats
    return stats.assign(
        tumor_diverging=stats["diverging"],
        diverging=stats["diverging"].any("sample"),
        energy=stats["energy"].sum("sample"),
        lp=stats["lp"].sum("sample"),
    )


def _at_each_draw(
    draw: ProfileDraws, fit: FitState, sampled: Sampled, request: Request, progress: Progress
) -> Floats:
    size = max(_BLOCK_CELLS // len(fit.data.genes), 1)
    chains, draws = (sampled.variables.sizes[dim] for dim in ("chain", "draw"))
    shares: Any = np.empty((chains, draws, request.tumors.size, request.genes.size), np.float32)
    for place, n in enumerate(request.tumors):
        progress(_PROFILE_STAGE, place, request.tumors.size)
        rng = np.random.default_rng([request.seed, n])
        tumor, given, own = of_one_tumor(fit, sampled.variables, n)
        for chain in range(chains):
            for block in (slice(start, start + size) for start in range(0, draws, size)):
                profiles = draw(tumor, given, own.isel(chain=chain, sample=block), rng)
                shares[chain, block, place] = profiles[:, request.genes]
    return shares


def _sample_step2(fit: FitState, model: Model, request: Request, progress: Progress) -> tuple[Floats, str]:
    """The profiles, and how they were drawn."""
    given = fit.given(2).isel(sample=request.tumors)
    purity = fit.data.components.purity(given["theta"].values)
    data = fit.data.subset(request.tumors).with_known_purity(purity)
    # θ is held whole: deep counts tie its normals to every gene of c, on a ridge too narrow for NUTS.
    declaration = Declaration(
        model.declare().step2,
        made_for_map=True,
        separable=2 not in model.users_steps,
        held_dims=("component", "normal", "compartment", "host"),
    )
    profiled = np.arange(request.tumors.size), request.genes
    task = Task(declaration, data, given, request.seed, profiled, request.check_size)
    sampled = sample_nuts(task, ChainSettings(request.draws, **request.nuts), progress, _PROFILE_STAGE)
    assert sampled.profiles is not None
    held = ", ".join(["purity", *sampled.held])
    return (
        sampled.profiles,
        f"Cancer profiles were sampled from step 2's model, with these held at the fit: {held}.",
    )


def _with_profiles(variables: xr.Dataset, shares: Floats, fit: FitState, request: Request) -> xr.Dataset:
    """On the input's scale, like `Fit.cancer_profiles`."""
    if "gene" in variables.dims and request.genes.size < len(fit.data.genes):
        variables = variables.rename(gene="model_gene")
    totals = fit.data.tumors[request.tumors].sum(axis=1, keepdims=True).astype(np.float32)
    labels = {
        "profiled_tumor": list(fit.data.samples[request.tumors]),
        "gene": list(fit.data.genes[request.genes]),
    }
    values = shares.astype(np.float32, copy=False) * totals
    return variables.assign(cancer_profile=xr.DataArray(values, labels, ("chain", "draw", *labels)))
