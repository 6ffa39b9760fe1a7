"""Measured tumours as a fit deconvolves them, and the values expected from composition alone."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from isopure_pm.arrays import Floats, Ints

_LEAST_PURITY, _LEAST_TYPICAL, _LEAST_LEVEL = 0.01, 0.3, 0.01
# The variance of the non-tumour part's log between patients, over the cancer's.
_NON_TUMOR_VARIANCE = 0.5
_LEAST_VARIANCE = 1e-4
_ROUNDS, _HUBER = 3, 1.5
# How far one round may be expected to move a fraction: a share of it, and a little more.
_RELATIVE_SD, _LEAST_SD, _MOST_LOST = 0.3, 0.01, 0.7


@dataclass(frozen=True, eq=False, repr=False)
class Mixtures:
    genes: pd.Index
    tumors: Floats
    """sample × gene, linear, as measured."""
    from_cancer: Floats
    """sample × gene: the cancer's share of each value."""
    fractions: pd.DataFrame
    """sample × (purity, then each non-tumour component): shares of RNA."""
    non_tumor_profiles: Floats
    """non-tumour component × gene, as shares of that component's RNA."""

    @property
    def samples(self) -> pd.Index:
        return self.fractions.index

    def averaged(self, weights: Floats) -> "Mixtures":
        """A mean of mixtures is the mixture of their means. `weights` is new sample × sample."""
        totals = self.tumors.sum(axis=1)
        return replace(
            self,
            tumors=csr_array(weights * np.outer(weights @ totals, 1 / totals)) @ self.tumors,
            from_cancer=csr_array(weights) @ self.from_cancer,
            fractions=pd.DataFrame(weights @ self.fractions.to_numpy(), columns=self.fractions.columns),
        )

    def as_bulk(self) -> "Mixtures":
        """As if every sample were all cancer."""
        return replace(
            self,
            from_cancer=np.broadcast_to(1.0, self.tumors.shape),
            fractions=pd.DataFrame({"purity": 1.0}, self.samples),
            non_tumor_profiles=self.non_tumor_profiles[:0],
        )


@dataclass(frozen=True)
class Genes:
    """A row for each gene, in units of the floor. Values are compared as log(value + 1)."""

    values: Floats
    cancer: Floats
    """gene × sample: what was measured, and the part of it that the fit gives to the cancer."""
    typical: Floats
    """A column: the geometric mean of the values."""
    levels: Floats
    """gene × (the cancer, then each non-tumour component)."""

    @classmethod
    def of(cls, mixtures: Mixtures, rows: Ints, floors: Floats) -> "Genes":
        """`floors` has the size of the floor in each sample, as measured."""
        values, fractions = (
            np.ascontiguousarray(mixtures.tumors[:, rows].T) / floors,
            fitted_fractions(mixtures),
        )
        cancer, purity = values * mixtures.from_cancer[:, rows].T, fractions[:, 0]
        typical = np.maximum(_geometric_mean(values), _LEAST_TYPICAL)
        in_cancer = np.expm1(np.log1p(cancer / purity) @ purity / purity.sum())
        per_share = mixtures.tumors[0].sum() / floors[0]
        levels = np.column_stack([in_cancer, per_share * mixtures.non_tumor_profiles[:, rows].T])
        levels += _LEAST_LEVEL * typical
        return cls(values, cancer, typical, levels * typical / _geometric_mean(levels @ fractions.T))


class Expected:
    """Arrays of gene × sample."""

    def __init__(self, genes: Genes, fractions: Floats) -> None:
        self.genes, self.fractions = genes, fractions
        self.total = genes.levels @ fractions.T + 1
        self.residuals = np.log((genes.values + 1) / self.total)
        self.above_floor = 1 - 1 / self.total
        self.cancer_share = genes.levels[:, :1] * fractions[:, 0] / self.total
        non_tumor, counting = self.above_floor - self.cancer_share, self.above_floor / self.total
        self.noise = np.sqrt(
            self.cancer_share**2 + _NON_TUMOR_VARIANCE * non_tumor**2 + counting + _LEAST_VARIANCE
        )
        """The SD of a residual, up to a factor for each gene."""


def fitted_fractions(mixtures: Mixtures) -> Floats:
    fractions = mixtures.fractions.to_numpy(dtype=float, copy=True)
    fractions[:, 0] = np.maximum(fractions[:, 0], _LEAST_PURITY)
    return fractions


def corrected_fractions(genes: Genes, fractions: Floats) -> Floats:
    """Each sample's fractions by a robust regression across genes. Their sum is the sample's scale.

    A fit's fractions rest on a few hundred genes and are a little off. A label that goes with composition
    predicts those errors, so every gene that differs between cell types would seem to follow it.
    """
    components = fractions.shape[1]
    products = (genes.levels[:, :, None] * genes.levels[:, None]).reshape(-1, components**2)
    for _ in range(_ROUNDS):
        expected = Expected(genes, fractions)
        residuals = expected.residuals - expected.residuals.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.mean((residuals / expected.noise) ** 2, axis=1, keepdims=True) + _LEAST_VARIANCE)
        sd = expected.noise * spread
        weights = 1 / (sd * np.maximum(np.abs(residuals) / _HUBER, sd) * expected.total)
        curvature = ((weights / expected.total).T @ products).reshape(-1, components, components)
        curvature += np.eye(components) / (_RELATIVE_SD * fractions + _LEAST_SD)[:, None] ** 2
        move = np.linalg.solve(curvature, ((weights * residuals).T @ genes.levels)[:, :, None])[:, :, 0]
        fractions = fractions + np.maximum(move, -_MOST_LOST * fractions)
    return fractions


def _geometric_mean(values: Floats) -> Floats:
    return np.expm1(np.log1p(values).mean(axis=1, keepdims=True))
