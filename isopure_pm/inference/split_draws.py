"""Draws of each value's split, and the probability of the value with its split integrated out."""

import numpy as np
from scipy.special import expit, log_expit

from isopure_pm.arrays import Floats
from isopure_pm.model.quadrature import NORMALISER
from isopure_pm.model.sources import CANCER_DOF, HOST_DOF, Singles, Sources
from isopure_pm.runtime.kernels import kernel

# Twice the solver's points: its moments are ratios, in which the errors of a coarse grid cancel.
_POINTS, _END, _STRETCH = 128, 2.2, 3.0
_EVEN, _STEP = np.linspace(-_END, _END, _POINTS, retstep=True)
_GRID = _STRETCH * np.sinh(_EVEN)
_TABLE = np.array(
    [log_expit(_GRID), log_expit(-_GRID), _STRETCH * np.cosh(_EVEN) * _STEP, expit(_GRID)], np.float32
)
_BOOST = 1e7
"""On the root of each density. It keeps the least likely values within the range of single precision."""
_single = np.float32


def draw_cancer_shares(sources: Sources, rng: np.random.Generator) -> Floats:
    """The cancer's share of each value. The arrays of `sources` broadcast."""
    cells = np.array(np.broadcast_arrays(*sources.logged()), np.float32, order="C")
    places = rng.random(cells.shape[1:])
    _quantiles(cells.reshape(4, -1), _TABLE, places.reshape(-1))
    return expit(_STRETCH * np.sinh(_STEP * (places - 0.5) - _END))


def log_total(sources: Sources, *, or_less: bool = False) -> Floats:
    """The log density of log `total`; with `or_less`, the log probability of no more than `total`."""
    cells = np.array(np.broadcast_arrays(*sources.logged()), np.float32, order="C")
    mass = np.empty(cells.shape[1:])
    _integrate(cells.reshape(4, -1), _TABLE, or_less, mass.reshape(-1))
    return np.log(mass / (NORMALISER * _BOOST**4) / cells[2] / cells[3])


@kernel
def _densities(cells: Singles, cell: int, table: Singles, cancer: Singles, host: Singles) -> None:
    """With 3 and 31 degrees of freedom, Student's densities are the powers 2 and 16 of a ratio."""
    one, boost, least = _single(1), _single(_BOOST), _single(1e-9)
    over_cancer, over_host, from_cancer, from_host = cells[0, cell], cells[1, cell], table[0], table[1]
    cancer_precision = one / (_single(CANCER_DOF) * cells[2, cell] * cells[2, cell])
    host_precision = one / (_single(HOST_DOF) * cells[3, cell] * cells[3, cell])
    for point in range(_POINTS):
        u, v = over_cancer + from_cancer[point], over_host + from_host[point]
        p, q = one / (one + u * u * cancer_precision), one / (one + v * v * host_precision)
        q = (q * q) * (q * q)
        p, q = boost * p + least, boost * q * q + least
        cancer[point], host[point] = p * p, q * q


@kernel
def _integrate(cells: Singles, table: Singles, or_less: bool, found: Floats) -> None:
    cancer, host = np.empty(_POINTS, np.float32), np.empty(_POINTS, np.float32)
    widths, shares = table[2], table[3]
    for cell in range(found.size):
        _densities(cells, cell, table, cancer, host)
        if or_less:
            # The host gives at most what the cancer leaves: its density becomes its distribution function.
            less = _single(0)
            for point in range(_POINTS - 1, -1, -1):
                here = host[point] * shares[point] * widths[point]
                host[point] = (less + here / 2) * shares[_POINTS - 1 - point]
                less += here
        mass = _single(1e-37)
        for point in range(_POINTS):
            mass += cancer[point] * widths[point] * host[point]
        found[cell] = mass


@kernel
def _quantiles(cells: Singles, table: Singles, places: Floats) -> None:
    """Turns probabilities into places on the grid, where the first point's cell runs from 0 to 1."""
    weights, host, widths = np.empty(_POINTS, np.float32), np.empty(_POINTS, np.float32), table[2]
    for cell in range(places.size):
        _densities(cells, cell, table, weights, host)
        mass = _single(0)
        for point in range(_POINTS):
            weights[point] = weights[point] * widths[point] * host[point] + _single(1e-37)
            mass += weights[point]
        left, point = places[cell] * mass, 0
        while point < _POINTS - 1 and left > weights[point]:
            left -= weights[point]
            point += 1
        places[cell] = point + min(left / weights[point], 1.0)
