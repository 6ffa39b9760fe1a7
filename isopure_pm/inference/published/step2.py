"""Step 2 of the published model: each tumour's own cancer profile, with α and m fixed."""

import numpy as np
from scipy.optimize import brentq

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.published import hyper
from isopure_pm.inference.published.composition import move_inside
from isopure_pm.inference.published.profiles import solve_profile
from isopure_pm.inference.published.solution import PublishedStep1, PublishedStep2
from isopure_pm.inference.published.step1 import apply_step1, off_the_edge
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.threads import map_tumors

_MAX_ROUNDS = 100
_NU_TOLERANCE = 1e-4
# Keeps c_g off zero where k·m_g = 1, at a cost of this many nats a gene.
_BARRIER = 1e-8
_STRENGTH_GROWTH = 1.5
# A maximum in k needs the prior to be no stronger than about the data, so the search may stop here.
_STRENGTH_REACH = 10


def solve_step2(data: ModelData, step1: PublishedStep1, *, progress: Progress = silent) -> PublishedStep2:
    """Step 2 with equation 7's prior. m is floored at one count, or the bound on k would hang on one gene."""
    m = step1.m
    # Nor may a gene that no tumour expresses set that bound.
    floored = np.maximum(m, max(1 / step1.depth, m[data.tumors.any(axis=0)].min()))
    return solve_around(floored / floored.sum(), data, step1, progress)


def apply(
    data: ModelData, step1: PublishedStep1, step2: PublishedStep2, *, progress: Progress = silent
) -> tuple[PublishedStep1, PublishedStep2]:
    """Purify `data`'s tumours, each by itself, on those of the reference's genes that it has."""
    progress("Purifying", 0, 2)
    first = apply_step1(data, step1)
    progress("Purifying", 1, 2)
    # Dropping genes from a Dirichlet leaves the concentration k·m_g of the others as it was.
    present = float(step2.prior_mean.sum())
    prior_mean = step2.prior_mean / present
    second = CancerProfiles(data, first.theta, prior_mean, step2.k_bound * present)
    second.solve(step2.nu)
    return first, second.solution(step2.nu, nu_held=True)


def solve_around(
    prior_mean: Floats, data: ModelData, step1: PublishedStep1, progress: Progress
) -> PublishedStep2:
    """Alternate between the tumours and ν, which is all that they share."""
    profiles = CancerProfiles(data, step1.theta, prior_mean, 1 / prior_mean.min())
    nu, nu_held = step1.nu, bool(step1.nu_held.any())
    for done in range(_MAX_ROUNDS):
        progress("Step 2", done, None)
        profiles.solve(nu)
        if nu_held:
            break
        best = hyper.best_nu(profiles.theta)
        if best is not None and np.allclose(best, nu, rtol=_NU_TOLERANCE):
            break
        nu, nu_held = (np.ones_like(nu), True) if best is None else (best, False)
    return profiles.solution(nu, nu_held)


class CancerProfiles:
    """Every tumour's c, θ and k. Solving again for another ν starts from the last θ."""

    def __init__(self, data: ModelData, theta: Floats, prior_mean: Floats, k_bound: float) -> None:
        self.data, self.theta, self.prior_mean, self.k_bound = data, theta, prior_mean, k_bound
        self.c = np.empty_like(data.tumors)
        self.k = np.full(len(theta), k_bound)
        self.nats_left = np.zeros(len(theta))
        self.k_held = np.zeros(len(theta), dtype=bool)

    def solve(self, nu: Floats) -> None:
        self.theta = move_inside(self.theta, nu, np.ones(len(self.theta), dtype=bool), self.data.components)
        B = self.data.host_B

        def work(rows: slice) -> None:
            for n in range(rows.start, rows.stop):
                self._solve_tumor(n, self.data.subset(slice(n, n + 1)).counts[0], B, nu)

        map_tumors(work, len(self.theta))

    def _solve_tumor(self, n: int, x: Floats, B: Floats, nu: Floats) -> None:
        """k is the first maximum going up from its bound, or the bound where there is none."""
        parts = self.data.components
        alpha, weights = self.theta[n, parts.cancer], self.theta[n, parts.host]

        def slope_at(k: float) -> float:
            exponents = np.maximum(k * self.prior_mean - 1, _BARRIER)
            self.nats_left[n] = solve_profile(x, B, exponents, nu - 1, alpha, weights, self.c[n])
            self.k[n] = k
            return hyper.strength_slope(k, self.prior_mean, np.log(self.c[n]))

        k = self.k_bound
        if slope_at(k) <= 0 or self.k_held[n]:
            return
        while k < _STRENGTH_REACH * max(x.sum(), self.k_bound):
            if slope_at(k * _STRENGTH_GROWTH) < 0:
                slope_at(brentq(slope_at, k, k * _STRENGTH_GROWTH, rtol=1e-6))
                return
            k *= _STRENGTH_GROWTH
        self.k_held[n] = True
        slope_at(self.k_bound)

    def solution(self, nu: Floats, nu_held: bool) -> PublishedStep2:
        parts = self.data.components
        purity = parts.purity(self.theta)
        mixture = off_the_edge(shares(np.maximum(self.theta[:, parts.host], np.finfo(float).tiny)))
        return PublishedStep2(
            c=self.c,
            theta=parts.join((1 - purity[:, None]) * mixture, purity),
            mixture=mixture,
            nats_left=self.nats_left,
            k=self.k,
            k_held=self.k_held,
            nu=nu,
            nu_held=np.full(nu.size, nu_held),
            prior_mean=self.prior_mean,
            k_bound=self.k_bound,
        )
