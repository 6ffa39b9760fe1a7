"""edgeR's likelihood-ratio test in a negative binomial GLM (McCarthy, Chen and Smyth 2012).

Each gene's dispersion maximises its Cox-Reid adjusted likelihood plus a weight of the genes' average.
Ranking by the statistic is ranking by FDR, without the ties.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar

from isopure_pm.arrays import Floats
from isopure_pm.discovery.interface import Ranking, Selector, Training
from isopure_pm.stats.negative_binomial import adjusted_profile, fit_genes

PRIOR_FREEDOM = 10
LOG2_GRID = np.linspace(-6, 6, 11)
# The common dispersion only centres the grid, so a sample of the genes is enough.
GENES_FOR_COMMON = 1000


def tagwise_dispersions(counts: Floats, terms: Floats, offset: Floats) -> Floats:
    by_abundance = np.argsort(counts.sum(axis=1), kind="stable")
    some = counts[by_abundance[:: max(len(counts) // GENES_FOR_COMMON, 1)]]
    common = minimize_scalar(
        lambda log: -adjusted_profile(some, terms, offset, np.exp([log])).sum(),
        bounds=np.log([1e-5, 100]),
        options={"xatol": 0.01},
    )
    profile = adjusted_profile(counts, terms, offset, np.exp(common.x) * 2**LOG2_GRID)
    profile += PRIOR_FREEDOM / (terms.shape[1] - terms.shape[0]) * profile.mean(axis=0)
    fine = np.linspace(LOG2_GRID[0], LOG2_GRID[-1], 601)
    spline = CubicSpline(LOG2_GRID, np.eye(len(LOG2_GRID)))(fine).T
    peaks = [np.argmax(block @ spline, axis=1) for block in np.array_split(profile, len(profile) // 500 + 1)]
    return np.exp(common.x) * 2 ** fine[np.concatenate(peaks)]


def rank(training: Training, rng: np.random.Generator) -> Ranking:
    assert training.counts is not None and training.library_sizes is not None
    counts, offset = np.ascontiguousarray(training.counts), np.log(training.library_sizes)
    terms = np.ascontiguousarray(training.design.T)
    dispersions = tagwise_dispersions(counts, terms, offset)
    coefficients, full, _ = fit_genes(counts, terms, offset, dispersions)
    _, reduced, _ = fit_genes(counts, terms[:-1], offset, dispersions)
    return Ranking(2 * (full - reduced), coefficients[:, -1])


SELECTOR = Selector("edger", rank, needs_counts=True)
