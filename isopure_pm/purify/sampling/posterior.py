"""`nuts` and `laplace`: sample the fit's model, draw the chosen cancer profiles, and say what was done."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError
from isopure_pm.inference.nuts.approximation import approximate_cohort
from isopure_pm.inference.nuts.chains import ChainSettings
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.jobs import ProfileCells, Sampled
from isopure_pm.inference.nuts.sampler import sample_cohort
from isopure_pm.model.data import ModelData
from isopure_pm.model.posterior import CONCENTRATION
from isopure_pm.progress import Progress
from isopure_pm.purify.built_in import PATIENTS_VARY
from isopure_pm.purify.model import Model, ProfileDraws, SamplingTarget
from isopure_pm.purify.sampling.diagnostics import common_and_own, diagnose, modes_found, profiles_mixed
from isopure_pm.purify.sampling.drawn import Drawn
from isopure_pm.purify.sampling.likelihood import Likelihood, of_one_tumor
from isopure_pm.purify.sampling.request import NUTS_DEFAULTS, Request
from isopure_pm.purify.state import FitState

_BLOCK_CELLS = 500_000
_PROFILE_STAGE = "Drawing cancer profiles"


def draw_posterior(fit: FitState, request: Request, spec: Model, progress: Progress) -> Drawn:
    target, data, declaration = spec.target, fit.data, spec.target.chosen(request.cohort)
    likelihood = Likelihood(fit, target, declaration, request.scored) if request.scored.size else None
    settings = ChainSettings(request.draws, **(request.nuts or NUTS_DEFAULTS))
    cells = ProfileCells(request.tumors, request.genes) if request.cells else None
    options: dict[str, Any] = {
        "seed": request.seed,
        "cells": cells,
        "admit": request.admit,
        "progress": progress,
    }
    if request.method == "nuts":
        sampled = sample_cohort(declaration, data, fit.given_for_sampling, settings, **options)
        drawn = _by_nuts(sampled, data, settings)
    else:
        sampled = approximate_cohort(declaration, data, fit.given_for_sampling, request.draws, **options)
        drawn = _by_laplace(sampled, data, request.draws)
    drawn = replace(
        drawn,
        description=" ".join([drawn.description, *_describe(target, sampled, request.cohort)]),
        settings=drawn.settings | {"cohort": request.cohort},
        free=tuple(sampled.free),
        log_likelihood=likelihood(sampled.variables, progress) if likelihood else None,
    )
    if not request.cells:
        return drawn

    checks = drawn.checks
    if sampled.profiles is not None:
        shares, words = sampled.profiles, "Cancer profiles were sampled with the rest."
        checks = [*checks, profiles_mixed(shares)] if request.method == "nuts" else checks
    elif target.draw_profiles is not None:
        shares = _at_each_draw(target.draw_profiles, fit, sampled, request, progress)
        words = target.profile_words
    else:
        if request.method != "nuts":
            raise InputError(f"The cancer profiles of {spec.name} can only be drawn with --method nuts.")
        second = _sample_step2(fit, spec, request, settings, progress)
        assert second.profiles is not None
        shares = second.profiles
        held = ", ".join(["purity", *second.held])
        words = f"Cancer profiles were sampled from step 2's model, with these held at the fit: {held}."
        checks = [*checks, profiles_mixed(shares)]
    variables = _with_profiles(drawn.variables, shares, fit, request)
    return replace(drawn, variables=variables, description=f"{drawn.description} {words}", checks=checks)


def _by_nuts(sampled: Sampled, data: ModelData, settings: ChainSettings) -> Drawn:
    purity = data.components.purity(sampled.variables["theta"].values)
    columns, checks, diagnostics = diagnose(purity, sampled.stats, data, settings.target_accept)
    return Drawn(
        sampled.variables,
        common_and_own(purity, sampled.all_shared_held).assign(columns),
        f"Intervals are central quantiles of draws by NUTS (nutpie): {settings.chains} chains of "
        f"{settings.draws:,} draws after {settings.tune:,} of tuning, started near the MAP, "
        + ("for each tumour separately." if sampled.separately else "for all tumours together."),
        checks,
        diagnostics,
        {"tumors_separately": sampled.separately},
        _for_arviz(sampled.stats),
    )


def _by_laplace(sampled: Sampled, data: ModelData, draws: int) -> Drawn:
    return Drawn(
        sampled.variables,
        common_and_own(data.components.purity(sampled.variables["theta"].values), sampled.all_shared_held),
        f"Intervals are central quantiles of {draws:,} draws from Laplace's approximation of the posterior, "
        "taken in log-ratios of the shares.",
        [modes_found(sampled.stats, data)],
        {"largest_mode_distance": float(sampled.stats["mode_distance"].max())},
    )


def _describe(target: SamplingTarget, sampled: Sampled, cohort: bool) -> list[str]:
    sentences = [target.words, target.cohort_words if cohort else target.held_words]
    if target.declaration.made_for_map and CONCENTRATION in sampled.variables:
        sentences.append(PATIENTS_VARY)
    if sampled.held:
        sentences.append(f"Held at the fit: {', '.join(sampled.held)}, and the panel.")
    if sampled.all_shared_held:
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


def _sample_step2(
    fit: FitState, spec: Model, request: Request, settings: ChainSettings, progress: Progress
) -> Sampled:
    given = fit.given(2).isel(sample=request.tumors)
    data = fit.data.subset(request.tumors).with_known_purity(
        fit.data.components.purity(given["theta"].values)
    )
    cells = ProfileCells(np.arange(request.tumors.size), request.genes)
    # θ is held whole: deep counts tie its normals to every gene of c, on a ridge too narrow for NUTS.
    held = ("component", "normal", "compartment", "host")
    return sample_cohort(
        Declaration(
            spec.declare().step2, made_for_map=True, separable=2 not in spec.users_steps, held_dims=held
        ),
        data,
        given,
        settings,
        seed=request.seed,
        cells=cells,
        admit=request.admit,
        progress=progress,
        stage=_PROFILE_STAGE,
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
