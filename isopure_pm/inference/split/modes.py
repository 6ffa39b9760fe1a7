"""The posterior mode of each value's `split`."""

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.model.sources import CANCER_FREEDOM, HOST_FREEDOM, Singles, Sources
from isopure_pm.runtime.kernels import kernel

_MAX_STEPS, _LONGEST_STEP, _SMALL_STEP = 100, 1.0, 1e-3


def modes(sources: Sources, start: Floats) -> Floats:
    """The maximum that lies uphill of `start`."""
    split = start.flatten()
    _climb(*(each.ravel() for each in sources.logged()), split)
    return split.reshape(start.shape)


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
