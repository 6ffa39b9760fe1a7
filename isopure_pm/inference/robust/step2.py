"""Step 2 of the robust model: each tumour's own cancer profile, with θ fixed at step 1's.

This measures how much each gene varies in the cancer and in normal tissue. `split.py` then
divides each value between the two.
"""

from dataclasses import replace

import numpy as np

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.robust.fold_changes import solve_folds
from isopure_pm.inference.robust.noise import common_level, expressed, quietest
from isopure_pm.inference.robust.solution import RobustStep1, RobustStep2
from isopure_pm.inference.robust.split import split_tumors
from isopure_pm.inference.robust.step1 import apply_step1
from isopure_pm.inference.robust.tumors import EDGE, chunks
from isopure_pm.inference.solution import ABSENT
from isopure_pm.model.data import ModelData
from isopure_pm.model.robust_sources import robust_sources
from isopure_pm.model.sources import Sources
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.threads import map_tumors

_FINER_FLOOR = 0.1
# The best mixture of the panel accounts for about half of a normal's variance.
_UNEXPLAINED = 0.5
_TECHNICAL_SD = 0.02
# Counting noise is at most the variance of the quietest genes; this much of that is put down to it.
_COUNTING_PART = 0.35
# Variances are shrunk toward the common one as if by this many more samples.
_NORMAL_POOLING, _CANCER_POOLING = 4, 10
_FIRST_TAU, _LEAST_TAU = 0.5, 0.02
_TAU_ROUNDS = 12
_LOW_TUMORS, _CHANCE_SHORTFALL = 0.15, 3.0


def solve_step2(data: ModelData, step1: RobustStep1, *, progress: Progress = silent) -> RobustStep2:
    """Estimate the cohort's variances, then split every tumour."""
    mixture = TumorParts(data, step1.theta, step1.offset)
    floor = _FINER_FLOOR * step1.floor
    weights = expressed(step1.level, step1.floor) ** 2
    progress("Step 2", 0, _TAU_ROUNDS + 1)
    centre, centre_sd = _centre(mixture, step1)
    shared = RobustStep2(
        centre=centre,
        centre_sd=centre_sd,
        normal_gain=_normal_gain(mixture, centre, step1.floor),
        normal_sd=_normal_sd(mixture.panel, floor, weights),
        counting=_counting_noise(mixture, centre, floor, weights),
        technical_sd=_TECHNICAL_SD,
        profile_floor=floor,
        **dict.fromkeys(("tau", "theta", "c", "split", "profile_sd"), ABSENT),
    )
    shared = replace(shared, tau=_tau(mixture, shared, weights, progress))
    solution = solve_profiles(data, step1, shared)
    progress("Step 2", _TAU_ROUNDS + 1, _TAU_ROUNDS + 1)
    return solution


def apply(
    data: ModelData, step1: RobustStep1, step2: RobustStep2, *, progress: Progress = silent
) -> tuple[RobustStep1, RobustStep2]:
    """Purify `data`'s tumours, each by itself, on those of the reference's genes that it has."""
    progress("Purifying", 0, 2)
    first = apply_step1(data, step1)
    progress("Purifying", 1, 2)
    present = float(step1.level.sum())
    shared = replace(
        step2,
        centre=step2.centre / float(step1.m.sum()),
        counting=step2.counting / present,
        profile_floor=step2.profile_floor / present,
    )
    return first, solve_profiles(data, first, shared)


def solve_profiles(data: ModelData, step1: RobustStep1, shared: RobustStep2) -> RobustStep2:
    """Every tumour's profile, each by itself, given the cohort's `shared` constants."""
    if shared.centre_sd is ABSENT:
        return _gaussian_profiles(data, step1, shared)

    def sources_of(rows: slice) -> Sources:
        own = {"theta": step1.theta[rows], "offset": step1.offset[rows]}
        return robust_sources(data.subset(rows), vars(shared) | own)

    return replace(shared, **split_tumors(data, step1.theta, sources_of, shared.centre_sd))


def _gaussian_profiles(data: ModelData, step1: RobustStep1, shared: RobustStep2) -> RobustStep2:
    """For a fit stored in format 1."""
    mixture = TumorParts(data, step1.theta, step1.offset)
    tau, centre = np.ascontiguousarray(shared.tau), shared.centre
    folds, profiles = np.empty(data.tumors.shape), np.empty(data.tumors.shape)

    def solve(rows: slice) -> None:
        for n in range(rows.start, rows.stop):
            logged, cancer, rest, variance = (part[0] for part in mixture.terms(slice(n, n + 1), shared))
            solve_folds(logged, cancer, rest, variance, tau, folds[n])
            profiles[n] = shares(centre * np.exp(folds[n]))

    map_tumors(solve, len(folds))
    return replace(shared, theta=step1.theta, log_fold=folds, c=profiles)


class TumorParts:
    """Step 1's account of the tumours, a block of them at a time."""

    def __init__(self, data: ModelData, theta: Floats, offset: Floats) -> None:
        self.tumors, self.panel = data.tumors, shares(data.panel)
        amounts = theta * np.exp(offset)[:, None]
        self.cancer = amounts[:, data.components.cancer, None]
        self.normals = amounts[:, data.components.normals]
        self.blocks = chunks(*data.tumors.shape)

    def parts(self, rows: slice, m: Floats) -> tuple[Floats, Floats]:
        return self.cancer[rows] * m, self.normals[rows] @ self.panel

    def terms(self, rows: slice, shared: RobustStep2) -> tuple[Floats, Floats, Floats, Floats]:
        """The observed log share, the expected cancer and non-cancer parts, and the noise's variance."""
        floor = shared.profile_floor
        cancer, normal = self.parts(rows, shared.centre)
        rest = normal + floor
        variance = (shared.normal_sd * rest) ** 2 + shared.counting * (cancer + normal)
        variance = variance / (cancer + rest) ** 2 + shared.technical_sd**2
        return np.log(shares(self.tumors[rows]) + floor), cancer, rest, variance


def _centre(mixture: TumorParts, step1: RobustStep1) -> tuple[Floats, Floats]:
    """m, lifted off zero, and the standard error of its log.

    A gene that step 1 put at 0 is only known to lie within a standard error of it, and the geometric mean of
    such values is about half that error.
    """
    m, level = step1.m, step1.level
    precision, confounding = np.full((2, m.size), EDGE)
    for rows in mixture.blocks:
        cancer, normal = mixture.parts(rows, m)
        predicted = cancer + normal + step1.floor
        leverage = mixture.cancer[rows] / predicted
        weighted = leverage / (1 + step1.spread * (cancer / predicted) ** 2)
        precision += np.sum(weighted * leverage, axis=0)
        confounding += np.sum(weighted * normal / predicted, axis=0)
    from_panel = (confounding / precision) ** 2 / len(mixture.panel)
    error = step1.sigma0 * np.sqrt(1 / precision + from_panel)
    centre = np.hypot(m, np.minimum(error / 2, level))
    return centre, error / (centre + error)


def _normal_gain(mixture: TumorParts, centre: Floats, floor: float) -> Floats:
    """Where many tumours hold far less of a gene than their normal part alone, that part is not credible."""
    ratios = np.empty(mixture.tumors.shape, np.float32)
    for rows in mixture.blocks:
        ratios[rows] = (shares(mixture.tumors[rows]) + floor / 10) / (
            mixture.parts(rows, centre)[1] + floor / 10
        )
    low = np.quantile(ratios, _LOW_TUMORS, axis=0, overwrite_input=True)
    return np.minimum(_CHANCE_SHORTFALL * low.astype(float), 1)


def _normal_sd(panel: Floats, floor: float, weights: Floats) -> Floats:
    """How far a patient's normal tissue lies from the best mixture of the panel, on the log scale."""
    dof = len(panel) - 1
    if dof == 0:
        return np.full(panel.shape[1], _FIRST_TAU * np.sqrt(_UNEXPLAINED))
    variance = np.log(panel + floor).var(axis=0, ddof=1)
    common = common_level(variance + _TECHNICAL_SD**2, weights)
    return np.sqrt(_UNEXPLAINED * (dof * variance + _NORMAL_POOLING * common) / (dof + _NORMAL_POOLING))


def _counting_noise(mixture: TumorParts, centre: Floats, floor: float, weights: Floats) -> float:
    """k in Var(share) = k · share. For counts it is 1 / depth, but the input's unit is never relied on."""
    dispersion = np.zeros(centre.size)
    for rows in mixture.blocks:
        predicted = np.add(*mixture.parts(rows, centre))
        dispersion += np.sum((shares(mixture.tumors[rows]) - predicted) ** 2 / (predicted + floor), axis=0)
    return _COUNTING_PART * quietest(dispersion, weights) / len(mixture.tumors)


def _tau(mixture: TumorParts, shared: RobustStep2, weights: Floats, progress: Progress) -> Floats:
    """Each gene's spread between patients' cancers, by Fisher scoring of the linearised model.

    There a residual has variance (cancer's share of the gene)² · τ² + noise.
    """
    signal, square = np.empty((2, *mixture.tumors.shape), np.float32)
    for rows in mixture.blocks:
        logged, cancer, rest, variance = mixture.terms(rows, shared)
        signal[rows] = (cancer / (cancer + rest)) ** 2 / variance + EDGE
        square[rows] = (logged - np.log(cancer + rest)) ** 2 / variance
    variance = np.full(weights.size, _FIRST_TAU**2)
    for done in range(_TAU_ROUNDS):
        progress("Step 2", done, _TAU_ROUNDS + 1)
        score, information = np.zeros((2, weights.size))
        for rows in mixture.blocks:
            noise_part = 1 / (1 + signal[rows] * variance)
            cancer_part = signal[rows] * variance * noise_part
            score += np.sum(cancer_part * (square[rows] * noise_part - 1), axis=0)
            information += np.sum(cancer_part**2, axis=0)
        common = common_level(variance, information * weights)
        own = variance * np.maximum(information + score, 0)
        variance = (own + _CANCER_POOLING * common) / (information + _CANCER_POOLING) + _LEAST_TAU**2
    return np.sqrt(variance)
