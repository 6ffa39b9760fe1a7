"""What each value would be if only composition differed between the tumours, by the fit's levels."""

from dataclasses import dataclass

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.differential.mixtures import Mixtures

_LEAST_PURITY, _LEAST_TYPICAL, _LEAST_LEVEL = 0.01, 0.3, 0.01
# The variance of the host's log between patients, over the cancer's.
_HOST_VARIANCE = 0.5
_LEAST_VARIANCE = 1e-4
_ROUNDS, _HUBER = 3, 1.5
# How far one round may be expected to move an amount: a share of it, and a little more.
_RELATIVE_SD, _LEAST_SD, _MOST_LOST = 0.3, 0.01, 0.7


@dataclass(frozen=True)
class Genes:
    """A row for each gene, in units of the floor. Values are compared as log(value + 1)."""

    values: Floats
    cancer: Floats
    """gene × sample: what was measured, and the part of it that the fit gives to the cancer."""
    typical: Floats
    """A column: the geometric mean of the values."""
    levels: Floats
    """gene × (the cancer, then each kind of host)."""

    @classmethod
    def of(cls, mixtures: Mixtures, rows: Ints, floors: Floats) -> "Genes":
        """`floors` has the size of the floor in each sample, as measured."""
        values, amounts = np.ascontiguousarray(mixtures.tumors[:, rows].T) / floors, fitted_amounts(mixtures)
        cancer, purity = values * mixtures.from_cancer[:, rows].T, amounts[:, 0]
        typical = np.maximum(_geometric_mean(values), _LEAST_TYPICAL)
        in_cancer = np.expm1(np.log1p(cancer / purity) @ purity / purity.sum())
        per_share = mixtures.tumors[0].sum() / floors[0]
        levels = np.column_stack([in_cancer, per_share * mixtures.host_profiles[:, rows].T])
        levels += _LEAST_LEVEL * typical
        return cls(values, cancer, typical, levels * typical / _geometric_mean(levels @ amounts.T))


class Expected:
    """Arrays of gene × sample."""

    def __init__(self, genes: Genes, amounts: Floats) -> None:
        self.genes, self.amounts = genes, amounts
        self.total = genes.levels @ amounts.T + 1
        self.residuals = np.log((genes.values + 1) / self.total)
        self.above_floor = 1 - 1 / self.total
        self.cancer_share = genes.levels[:, :1] * amounts[:, 0] / self.total
        host, counting = self.above_floor - self.cancer_share, self.above_floor / self.total
        self.noise = np.sqrt(self.cancer_share**2 + _HOST_VARIANCE * host**2 + counting + _LEAST_VARIANCE)
        """The SD of a residual, up to a factor for each gene."""


def fitted_amounts(mixtures: Mixtures) -> Floats:
    amounts = mixtures.amounts.to_numpy(dtype=float, copy=True)
    amounts[:, 0] = np.maximum(amounts[:, 0], _LEAST_PURITY)
    return amounts


def corrected_amounts(genes: Genes, amounts: Floats) -> Floats:
    """Each sample's amounts by a robust regression across genes. Their sum is the sample's scale.

    A fit's amounts rest on a few hundred genes and are a little off. A label that goes with composition
    predicts those errors, so every gene that tells the cancer from the host would seem to follow it.
    """
    kinds = amounts.shape[1]
    products = (genes.levels[:, :, None] * genes.levels[:, None]).reshape(-1, kinds**2)
    for _ in range(_ROUNDS):
        expected = Expected(genes, amounts)
        residuals = expected.residuals - expected.residuals.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.mean((residuals / expected.noise) ** 2, axis=1, keepdims=True) + _LEAST_VARIANCE)
        sd = expected.noise * spread
        weights = 1 / (sd * np.maximum(np.abs(residuals) / _HUBER, sd) * expected.total)
        curvature = ((weights / expected.total).T @ products).reshape(-1, kinds, kinds)
        curvature += np.eye(kinds) / (_RELATIVE_SD * amounts + _LEAST_SD)[:, None] ** 2
        move = np.linalg.solve(curvature, ((weights * residuals).T @ genes.levels)[:, :, None])[:, :, 0]
        amounts = amounts + np.maximum(move, -_MOST_LOST * amounts)
    return amounts


def _geometric_mean(values: Floats) -> Floats:
    return np.expm1(np.log1p(values).mean(axis=1, keepdims=True))
