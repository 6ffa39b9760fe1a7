"""How a sample's values relate to the atlas's, as read from its housekeeping genes.

A gene at 1 CPM in the atlas is expected at the share
`exp(steady_level + length_bias · length_effect + single_cell · single_cell_effect)`, above a `background`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.arrays import MAD_TO_SD, Bools, Floats, Ints, shares

FEWEST_HOUSEKEEPING_GENES = 40
HOUSEKEEPING_CPM = 50.0
"""The level of a typical housekeeping gene."""

_BLOCK = 256
# On an array a silent gene typically shows twice what the faintest ones do.
_BACKGROUND_QUANTILE, _BACKGROUND_FACTOR = 0.01, 2.0
_FEWEST_FAINT = 0.05
_PROBE_QUANTILE = 0.02
# Sequencing's background is a few hundredths of a housekeeping gene's level at most. An array's can equal it.
_ARRAY_BACKGROUND = 0.06
# The measured slope is about 0 in bulk RNA, 0.4 where that has decayed, and 1 in summed single cells.
# Between these it is both.
_BULK_SLOPE, _SINGLE_CELL_SLOPE = 0.5, 0.75
_OUTLYING_LOG = 0.5


@dataclass(frozen=True)
class Platform:
    """A value for each sample. Each is measured on that sample alone."""

    steady_level: Floats
    length_bias: Floats
    """About 0.5 for read counts, and −0.5 for TPM and FPKM."""
    single_cell: Floats
    """0 for bulk RNA, and 1 for sums of single cells."""
    background: Floats
    """The share that a silent gene shows."""
    strangeness: Floats
    """The SD of the housekeeping genes' logs around the atlas's."""

    @classmethod
    def of(cls, values: Floats, genes: pd.DataFrame | None) -> Platform:
        """`values` is sample × gene in any unit, and `genes` the atlas on those genes, if it has them."""
        blocks = [
            _measure(shares(values[start : start + _BLOCK]), genes) for start in range(0, len(values), _BLOCK)
        ]
        return cls(*np.hstack(blocks or [np.empty((5, 0))]))

    @classmethod
    def stored(cls, given: Mapping[Any, Any]) -> Platform:
        """As a solution of step 1 holds it."""
        return cls(*(np.asarray(given[name], dtype=float) for name in cls.__annotations__))

    @property
    def is_array(self) -> Bools:
        return self.background > _ARRAY_BACKGROUND * HOUSEKEEPING_CPM * np.exp(self.steady_level)

    def unit(self, genes: pd.DataFrame | None, which: Ints | Bools | slice = slice(None)) -> Floats:
        """sample × gene: the share at which 1 CPM of the atlas shows."""
        if genes is None:
            return np.exp(self.steady_level)[:, None]
        effects = np.array(
            [genes[name].to_numpy()[which] for name in ("length_effect", "single_cell_effect")]
        )
        logs = np.column_stack([self.length_bias, self.single_cell]) @ np.where(np.isnan(effects), 0, effects)
        logs += self.steady_level[:, None]
        return np.exp(logs, out=logs)

    def subset(self, rows: Ints | slice) -> Platform:
        return Platform(*(values[rows] for values in vars(self).values()))

    def typical(self) -> Platform:
        """The median sample's."""
        return Platform(*(np.median(values, keepdims=True) for values in vars(self).values()))


def has_housekeeping_genes(genes: pd.DataFrame | None) -> bool:
    return genes is not None and int((genes["steady"] > 0).sum()) >= FEWEST_HOUSEKEEPING_GENES


def has_faint_genes(genes: pd.DataFrame) -> bool:
    """A whole table has a tenth of its genes under 1 CPM, or more. One filtered by level lacks them."""
    return bool((genes["typical"].dropna() < 0).mean() >= _FEWEST_FAINT)


def steady_level_error(platform: Platform, genes: pd.DataFrame | None) -> Floats:
    """The SD of each `steady_level`. Genes move together, so they count as the root of their number."""
    count = 1 if genes is None else max(int((genes["steady"] > 0).sum()), 1)
    return platform.strangeness / count**0.25


def probe_floor(samples: Floats) -> Floats:
    """Each probe's level in the samples with least of it. The fewer they are, the less of that counts."""
    return np.asarray(np.quantile(samples, _PROBE_QUANTILE, axis=0) * (1 - 1 / (len(samples) + 1)) ** 2)


def _measure(values: Floats, genes: pd.DataFrame | None) -> Floats:
    none = np.zeros(len(values))
    if genes is None or not has_housekeeping_genes(genes):
        # A mean that neither silent genes nor a few huge ones move much stands in for a housekeeping gene.
        typical = ((values**0.5).sum(axis=1) / (values**0.25).sum(axis=1)) ** 4
        return np.array([np.log(typical / HOUSEKEEPING_CPM), none, none, none, none])

    housekeeping = genes[genes["steady"] > 0]
    background = _BACKGROUND_FACTOR * np.quantile(values, _BACKGROUND_QUANTILE, axis=1)
    background *= has_faint_genes(genes)
    seen = values[:, genes["steady"].to_numpy() > 0]
    seen = np.maximum(seen - background[:, None], seen / 4) + 1e-3 * seen.mean(axis=1, keepdims=True) + 1e-300
    logs = np.log(seen) - housekeeping["typical"].to_numpy()
    weights, by_cell = housekeeping["steady"].to_numpy(), housekeeping["single_cell_effect"].to_numpy()
    design = np.column_stack([np.ones(len(housekeeping)), housekeeping["length_effect"], by_cell])

    slope = _regress(logs, design, weights)[:, 2]
    single_cell = np.clip((slope - _BULK_SLOPE) / (_SINGLE_CELL_SLOPE - _BULK_SLOPE), 0, 1)
    logs -= np.outer(single_cell, by_cell)
    found = _regress(logs, design[:, :2], weights)
    strangeness = MAD_TO_SD * np.median(np.abs(logs - found @ design[:, :2].T), axis=1)
    return np.array([*found.T, single_cell, background, strangeness])


def _regress(logs: Floats, design: Floats, weights: Floats) -> Floats:
    """Each row's coefficients, with Huber's weights so that amplified and missing genes count for little."""
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    size, weight = design.shape[1], np.tile(weights, (len(logs), 1))
    for _ in range(4):
        gram = (weight @ products).reshape(-1, size, size) + 1e-6 * np.eye(size)
        found = np.linalg.solve(gram, ((weight * logs) @ design)[..., None])[..., 0]
        weight = weights / np.maximum(np.abs(logs - found @ design.T) / _OUTLYING_LOG, 1)
    return found.astype(float)
