"""Step 2 of a fit stored in format 1, which applies as it did: each gene's Gaussian log fold change."""

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.runtime.kernels import kernel

_MAX_STEPS = 200
_LONGEST_STEP = 0.5


@kernel
def solve_folds(
    logged: Floats, cancer: Floats, rest: Floats, variance: Floats, tau: Floats, folds: Floats
) -> None:
    """Minimise (logged − log(cancer · e^z + rest))² / variance + z² / τ² for each gene's z.

    Where the normal tissue all but hides the cancer there can be two minima. This takes the first on the way
    out from z = 0, so that a stray value is not blamed on a trace of cancer.
    """
    for gene in range(logged.size):
        z, low, high = 0.0, -np.inf, np.inf
        prior = variance[gene] / tau[gene] ** 2
        for _ in range(_MAX_STEPS):
            own = cancer[gene] * np.exp(z)
            share = own / (own + rest[gene])
            residual = logged[gene] - np.log(own + rest[gene])
            pull = share * residual - prior * z
            low, high = (z, high) if pull > 0 else (low, z)
            curvature = max(share * share + prior - residual * share * (1 - share), prior / 100)
            step = min(max(pull / curvature, -_LONGEST_STEP), _LONGEST_STEP)
            z = z + step if low <= z + step <= high else (low + high) / 2
            if abs(step) < 1e-6:
                break
        folds[gene] = z
