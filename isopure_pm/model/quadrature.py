"""The density of a sum of two log-Student-t variables, and the posterior of the first one's share of it.

Neither has a closed form. Both are integrals over `split`, the log of the cancer's part over the host's.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import beta, log_expit

from isopure_pm.model.sources import CANCER_DOF, HOST_DOF, Singles
from isopure_pm.runtime.kernels import kernel

NORMALISER = float(np.prod([np.sqrt(nu) * beta(0.5, nu / 2) for nu in (CANCER_DOF, HOST_DOF)]))

_POINTS = 64
_EVEN, _STEP = np.linspace(-2.2, 2.2, _POINTS, retstep=True)
# Closest where both sources matter.
_SPLITS, _WIDTHS = 3 * np.sinh(_EVEN), 3 * np.cosh(_EVEN) * _STEP
_TABLE = np.array([log_expit(_SPLITS), log_expit(-_SPLITS), _WIDTHS], np.float32)
# On the root of each weight. It keeps the least likely values within the range of single precision.
_BOOST = 1e15
_single = np.float32


class Moments(NamedTuple):
    """Arrays of sample × gene."""

    log_density: Singles
    """Of the log of the value."""
    by_cancer: Singles
    by_host: Singles
    by_cancer_scale: Singles
    by_host_scale: Singles
    """Its slopes in the logs of `Sources`' medians and scales."""
    mean: Singles
    variance: Singles
    """Of the log of the cancer's share of the value."""
    mean_by_cancer: Singles
    mean_by_host: Singles
    """The slopes of that mean in the logs of the medians."""


def moments(over_cancer: Singles, over_host: Singles, cancer_scale: Singles, host_scale: Singles) -> Moments:
    """From `Sources.logged`."""
    cells = np.broadcast_arrays(over_cancer, over_host, cancer_scale, host_scale)
    found = np.empty((len(Moments._fields), *cells[0].shape), np.float32)
    _integrate(np.array(cells, np.float32).reshape(4, -1), _TABLE, found.reshape(len(found), -1))
    found[0] = 2 * np.log(np.sqrt(found[0] / (NORMALISER * cells[2] * cells[3])) / _BOOST)
    return Moments(*found)


@kernel
def _integrate(cells: Singles, table: Singles, found: Singles) -> None:
    """With 3 and 31 degrees of freedom the densities are the powers 2 and 16 of a ratio, so need no exp."""
    one, cancer_dof, host_dof = _single(1), _single(CANCER_DOF), _single(HOST_DOF)
    from_cancer, from_host, widths = table[0], table[1], table[2]
    for cell in range(cells.shape[1]):
        cancer_fold, host_fold = cells[0, cell], cells[1, cell]
        cancer_precision = one / (cancer_dof * cells[2, cell] * cells[2, cell])
        host_precision = one / (host_dof * cells[3, cell] * cells[3, cell])
        mass = first = second = cancer_near = host_near = _single(0)
        cancer_pull = host_pull = with_cancer = with_host = _single(0)
        for point in range(_POINTS):
            share = from_cancer[point]
            cancer, host = cancer_fold + share, host_fold + from_host[point]
            p = one / (one + cancer * cancer * cancer_precision)
            q = one / (one + host * host * host_precision)
            fourth = (q * q) * (q * q)
            root = _single(_BOOST) * p * fourth * fourth + _single(1 / _BOOST)
            weight = root * root * widths[point]
            mass += weight
            first += weight * share
            second += weight * share * share
            cancer_near += weight * p
            host_near += weight * q
            cancer_pull += weight * p * cancer
            host_pull += weight * q * host
            with_cancer += weight * p * cancer * share
            with_host += weight * q * host * share
        mean = first / mass
        by_cancer, by_host = (cancer_dof + one) * cancer_precision, (host_dof + one) * host_precision
        found[0, cell] = mass
        found[1, cell], found[2, cell] = cancer_pull / mass * by_cancer, host_pull / mass * by_host
        found[3, cell] = cancer_dof - cancer_near / mass * (cancer_dof + one)
        found[4, cell] = host_dof - host_near / mass * (host_dof + one)
        found[5, cell], found[6, cell] = mean, abs(second / mass - mean * mean)
        found[7, cell] = (with_cancer - mean * cancer_pull) / mass * by_cancer
        found[8, cell] = (with_host - mean * host_pull) / mass * by_host
