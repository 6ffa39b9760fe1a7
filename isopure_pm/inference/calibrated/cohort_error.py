"""The error that a cohort's purities share: from estimating m, and from what fixes purity's scale."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.spatial.distance import pdist, squareform

from isopure_pm.arrays import Floats, Ints
from isopure_pm.inference.calibrated.half_samples import FittedCohort, HalfSample, split_genes
from isopure_pm.inference.calibrated.tumor_error import with_tumors
from isopure_pm.inference.shortfall import normal_genes
from isopure_pm.inference.solution import Solver
from isopure_pm.model.data import ModelData

SPLITS = 8
_MOST_TUMORS, _SIMULATED_TUMORS = 30, 200
# Where purities are all alike, a shift of the cohort is taken to be the same at every purity.
_SLOPE_RIDGE = 0.05
# Quantiles of cancer ÷ normal over genes: the very end of the tail, and where the tail begins.
_END, _TAIL = 0.002, 0.1


def refit_shifts(
    solver: Solver,
    cohort: FittedCohort,
    blocks: list[Ints],
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> Floats:
    """refit × 2: how far purities 0 and 1 move in a step 1 on half the tumours, normals and genes."""
    unknown, known = (
        np.flatnonzero(mask)
        for mask in (np.isnan(cohort.data.known_purity), ~np.isnan(cohort.data.known_purity))
    )
    shifts = []
    for split in range(SPLITS):
        for genes in split_genes(blocks[split % len(blocks)], rng):
            free, fixed = _half(unknown, rng), _half(known, rng)
            part = HalfSample(cohort, np.concatenate([free, fixed]), genes, cohort.half_of_panel(rng))
            if part.is_solvable:
                theta = part.coverage.on_all_genes(solver.solve_step1(part.data).theta)
                refitted = part.data.components.purity(theta)
                rows = slice(free.size or None)
                purity = cohort.purity[np.concatenate([free, fixed])]
                shifts.append(_line(purity[rows], (refitted - purity)[rows]))
        tick()
    return np.reshape(shifts, (-1, 2))


def draw_shifts(shifts: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """draw × 2, with the refits' covariance.

    The refits' mean shift is a small-sample bias. The full data's estimate is taken to have a
    Normal(0.5, 0.5) share of it.
    """
    bias = shifts.mean(axis=0)
    scatter = rng.normal(size=(draws, len(shifts))) @ (shifts - bias) / np.sqrt(len(shifts) - 1)
    # A Student-t, since few refits measure the spread. They come in pairs, one degree of freedom each.
    pairs = len(shifts) // 2 + 1
    scatter /= np.sqrt(rng.chisquare(pairs, (draws, 1)) / pairs)
    return scatter - rng.normal(0.5, 0.5, (draws, 1)) * bias


def _half(rows: Ints, rng: np.random.Generator) -> Ints:
    return rng.permutation(rows)[: min(-(-rows.size // 2), _MOST_TUMORS)]


def _line(purity: Floats, shift: Floats) -> Floats:
    centred = purity - purity.mean()
    slope = centred @ shift / (centred @ centred + _SLOPE_RIDGE)
    return shift.mean() + slope * (np.array([0, 1]) - purity.mean())


def scale_factors(cohort: FittedCohort, shortfall: float, draws: int, rng: np.random.Generator) -> Floats:
    """What every purity might be multiplied by without changing the fit.

    The data allow any scale from where the cancer lacks the most normal-specific genes altogether, up to
    where the purest tumour is pure. Half of the draws keep the model's choice. The others let the cancer
    express those genes a little, on the scale of how far the next tenth of the genes lie above them: hardly
    at all where many genes agree on the end of the tail. They also make up any part of the `shortfall`.
    """
    if np.any(cohort.data.known_purity > 0):
        return np.ones(draws)
    normal, weights = normal_genes(cohort.host_weights, cohort.host, cohort.floor)
    ratio = (cohort.m + 1e-300) / (normal + 1e-12)
    end, tail = np.minimum(np.quantile(ratio, [_END, _TAIL], weights=weights, method="inverted_cdf"), 0.99)
    gap = (tail - end) / (1 - end) + 1e-9
    purest = max(cohort.purity.max(), 1e-9)
    least = 1 - end + rng.random(draws) * min(shortfall, 1 / purest - (1 - end))
    room = 1 - least * purest
    # An exponential, cut off where the purest tumour would pass 1.
    leak = -gap * np.log1p(rng.random(draws) * np.expm1(-room / gap))
    return np.where(rng.random(draws) < 0.5, 1, least / (1 - leak))


def simulated_cohort(data: ModelData, step1: xr.Dataset, rng: np.random.Generator) -> FittedCohort:
    """A cohort like a reference's, whose tumours are not stored: its fitted mixtures, with noise.

    Real differences between normals supply noise that genes share, and the fit's σ, if it has one, the rest.
    """
    rows = rng.permutation(step1.sizes["sample"])[:_SIMULATED_TUMORS]
    theta, m = step1["theta"].values[rows], step1["m"].values
    fitted = FittedCohort(data, theta, m, data.as_fitted(step1).host_shares)
    differences = _from_neighbours(fitted.logged_panel)
    shared = rng.normal(size=(2, rows.size, len(differences))) @ differences / np.sqrt(len(differences) or 1)
    tumors = fitted.host_weights @ fitted.host * np.exp(shared[0])
    tumors += fitted.purity[:, None] * m * np.exp(shared[1])
    if "sigma" in step1:
        tumors *= np.exp(step1["sigma"].values * rng.normal(size=tumors.shape))
    held = step1["theta_held"].values[rows, data.components.cancer] if "theta_held" in step1 else False
    known = np.where(held, fitted.purity, np.nan)
    return FittedCohort(replace(with_tumors(data, tumors), known_purity=known), theta, m, fitted.host)


def _from_neighbours(logged: Floats) -> Floats:
    """Each normal's difference from the one most like it, which spares a panel of several tissues."""
    if not len(logged):
        return logged
    distances = squareform(pdist(logged)) + np.diag(np.full(len(logged), np.inf))
    return (logged - logged[distances.argmin(axis=1)]) / np.sqrt(2)
