"""The posterior of each value's `split`: its moments by quadrature, its mode, and draws from it."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from isopure_pm.arrays import Floats
from isopure_pm.inference.kernels import kernel
from isopure_pm.model.sources import CANCER_FREEDOM, HOST_FREEDOM, Singles, Sources

_POINTS = 64
_EVEN = np.linspace(-2.2, 2.2, _POINTS)
GRID = 3 * np.sinh(_EVEN)
"""Values of `split`, closest where both sources matter."""
WIDTHS = 3 * np.cosh(_EVEN) * (_EVEN[1] - _EVEN[0])
_TABLE = np.array([log_expit(GRID), log_expit(-GRID), WIDTHS], np.float32)

_MAX_STEPS, _LONGEST_STEP, _SMALL_STEP = 100, 1.0, 1e-3
_single = np.float32


class Moments(NamedTuple):
    """Arrays of sample × gene."""

    mean: Singles
    variance: Singles
    """Of the log of the cancer's share of the value."""
    by_cancer: Singles
    by_host: Singles
    by_cancer_scale: Singles
    by_host_scale: Singles
    """The slopes of the value's log likelihood in the logs of `Sources`' medians and scales."""


def moments(sources: Sources) -> Moments:
    found = np.empty((len(Moments._fields), sources.total.size), np.float32)
    _integrate(*(each.ravel() for each in sources.logged()), _TABLE, found)
    return Moments(*found.reshape(-1, *sources.total.shape))


def modes(sources: Sources, start: Floats) -> Floats:
    """The maximum that lies uphill of `start`."""
    split = start.flatten()
    _climb(*(each.ravel() for each in sources.logged()), split)
    return split.reshape(start.shape)


@kernel
def _integrate(
    over_cancer: Singles,
    over_host: Singles,
    cancer_scale: Singles,
    host_scale: Singles,
    table: Singles,
    found: Singles,
) -> None:
    """With 3 and 15 degrees of freedom the densities are the powers 2 and 8 of a ratio, so need no exp."""
    one, cancer_freedom, host_freedom = _single(1), _single(CANCER_FREEDOM), _single(HOST_FREEDOM)
    from_cancer, from_host, widths = table[0], table[1], table[2]
    for cell in range(over_cancer.size):
        cancer_precision = one / (cancer_freedom * cancer_scale[cell] * cancer_scale[cell])
        host_precision = one / (host_freedom * host_scale[cell] * host_scale[cell])
        cancer_fold, host_fold = over_cancer[cell], over_host[cell]
        mass = first = second = cancer_pull = host_pull = cancer_near = host_near = _single(0)
        for point in range(_POINTS):
            cancer, host = cancer_fold + from_cancer[point], host_fold + from_host[point]
            p, q = (
                one / (one + cancer * cancer * cancer_precision),
                one / (one + host * host * host_precision),
            )
            # The factor keeps the least likely values within the range of single precision.
            root = _single(1e15) * p * (q * q) * (q * q) + _single(1e-15)
            weight = root * root * widths[point]
            mass += weight
            first += weight * from_cancer[point]
            second += weight * from_cancer[point] * from_cancer[point]
            cancer_pull += weight * p * cancer
            host_pull += weight * q * host
            cancer_near += weight * p
            host_near += weight * q
        mean = first / mass
        found[0, cell], found[1, cell] = mean, abs(second / mass - mean * mean)
        found[2, cell] = cancer_pull / mass * (cancer_freedom + one) * cancer_precision
        found[3, cell] = host_pull / mass * (host_freedom + one) * host_precision
        found[4, cell] = cancer_freedom - cancer_near / mass * (cancer_freedom + one)
        found[5, cell] = host_freedom - host_near / mass * (host_freedom + one)


@kernel
def _climb(
    over_cancer: Singles, over_host: Singles, cancer_scale: Singles, host_scale: Singles, splits: Floats
) -> None:
    """Newton's method, kept between the points where the slope was last seen to have each sign."""
    for cell in range(splits.size):
        split, low, high = splits[cell], -np.inf, np.inf
        cancer_width = CANCER_FREEDOM * np.float64(cancer_scale[cell]) ** 2
        host_width = HOST_FREEDOM * np.float64(host_scale[cell]) ** 2
        for _ in range(_MAX_STEPS):
            rest = 1 / (1 + np.exp(split))
            share, log_rest = 1 - rest, np.log(rest)
            cancer, host = over_cancer[cell] + split + log_rest, over_host[cell] + log_rest
            p, q = 1 / (cancer_width + cancer * cancer), 1 / (host_width + host * host)
            cancer_pull, host_pull = (CANCER_FREEDOM + 1) * p * cancer, (HOST_FREEDOM + 1) * q * host
            slope = host_pull * share - cancer_pull * rest
            bend = (
                (CANCER_FREEDOM + 1) * p * (1 - 2 * cancer * cancer * p) * rest * rest
                + (HOST_FREEDOM + 1) * q * (1 - 2 * host * host * q) * share * share
                - (cancer_pull + host_pull) * share * rest
            )
            low, high = (split, high) if slope > 0 else (low, split)
            step = slope / max(bend, abs(slope) / _LONGEST_STEP, 1e-300)
            if abs(step) < _SMALL_STEP:
                split += step
                break
            # The longest steps could otherwise go back and forth between the two points.
            split = split + step if abs(step) < 0.9 * (high - low) else (low + high) / 2
        splits[cell] = split
