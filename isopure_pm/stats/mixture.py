"""Call genes "on" or "off" in each sample, from a two-component Gaussian mixture of its log expression.

Zeros are off and take no part. The components share a variance: with one each, the lower collapses onto the
spike of single reads, and the call stops rising with expression.
"""

import numpy as np
from scipy.special import expit

from isopure_pm.arrays import Bools, Floats

BINS = 512
MAX_ROUNDS = 1000


def expressed(values: Floats) -> Bools:
    """Whether the upper component is the likelier. A sample's calls depend on no other sample."""
    calls = values > 0
    for sample in range(values.shape[1]):
        present = np.flatnonzero(calls[:, sample])
        logs = np.log(values[present, sample])
        if len(logs) and np.ptp(logs) > 1e-9:
            calls[present, sample] = logs > _boundary(logs)
    return calls


def _boundary(logs: Floats) -> float:
    """Expectation-maximisation on a fine histogram, started from the halves about the median."""
    counts, edges = np.histogram(logs, BINS)
    points = np.histogram(logs, edges, weights=logs)[0][counts > 0] / counts[counts > 0]
    mass = counts[counts > 0] / len(logs)
    mean, spread = logs.mean(), logs.var()
    upper = np.clip((np.cumsum(mass) - 0.5) / mass, 0, 1)
    boundary = np.inf
    for _ in range(MAX_ROUNDS):
        share = np.clip(mass @ upper, 1e-9, 1 - 1e-9)
        high = (mass * upper) @ points / share
        low = (mean - share * high) / (1 - share)
        variance = max(spread - share * (1 - share) * (high - low) ** 2, 1e-6 * spread)
        slope = (high - low) / variance
        previous, boundary = boundary, (high + low) / 2 - np.log(share / (1 - share)) / slope
        upper = expit(slope * (points - boundary))
        if abs(boundary - previous) < 1e-5:
            break
    return float(boundary)
