"""The tumours as step 1 sees them, and their best amounts for a given m."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.robust.amounts import solve_amounts
from isopure_pm.inference.robust.likelihood import ROWS, Constants, gather
from isopure_pm.model.data import ModelData
from isopure_pm.runtime.threads import map_tumors

Singles = NDArray[np.float32]

EDGE = 1e-12
"""How far inside the simplex a result is kept, so that the declaration's gradient is finite."""

_PUREST = 1 - 1e-6
_CHUNK_CELLS = 250_000


def chunks(tumors: int, genes: int) -> list[slice]:
    """Blocks of tumours whose temporaries stay in the cache."""
    size = max(_CHUNK_CELLS // genes, 1)
    return [slice(start, start + size) for start in range(0, tumors, size)]


@dataclass(frozen=True)
class Iterate:
    """A value of m with the best amounts for it, and the loss's derivatives there."""

    m: Floats
    amounts: Floats
    """sample × component: exp(offset) · θ."""
    loss: float
    sums: Floats
    """The derivatives in each m_g with the amounts fixed, as `gather` lists them."""
    with_normal: Singles
    with_cancer: Singles
    """sample × gene: mixed derivatives, in single precision as they only steer a step."""
    inverse_hessians: Floats
    nats_left: Floats


class LoggedTumors:
    def __init__(self, data: ModelData, floor: float) -> None:
        if len(data.compartments):
            raise ValueError("The robust solver's anchor is for normals, and allows no compartments.")
        self.floor, self.panel, self.components = floor, shares(data.panel), data.components
        self.logged = shares(data.tumors)
        np.log(np.add(self.logged, floor, out=self.logged), out=self.logged)
        self.known_purity = data.known_purity
        purity = np.minimum(data.known_purity, _PUREST)
        self.odds = np.nan_to_num(purity / (1 - purity), nan=-1)

    def even_amounts(self) -> Floats:
        """Half cancer, unless the purity is known, and the rest spread evenly over the panel."""
        purity = np.minimum(np.nan_to_num(self.known_purity, nan=0.5), _PUREST)
        normals = len(self.panel)
        return self.components.join(np.tile((1 - purity[:, None]) / normals, normals), purity)

    def best_at(self, m: Floats, start: Floats, constants: Constants, tolerance: float) -> Iterate:
        """Solve every tumour by itself, from the amounts `start`."""
        (tumors, genes), size, cancer = self.logged.shape, len(self.components), self.components.cancer
        profiles, amounts = self.components.stack(self.panel, m), np.array(start, order="C")
        with_normal, with_cancer = np.empty((2, tumors, genes), np.float32)
        (losses, left), inverses = np.empty((2, tumors)), np.empty((tumors, size, size))
        sums: dict[int, Floats] = {}

        def solve(rows: slice) -> None:
            work, sums[rows.start] = np.empty((ROWS, genes)), np.zeros((4, genes))
            for n in range(rows.start, rows.stop):
                losses[n], left[n] = solve_amounts(
                    self.logged[n],
                    profiles,
                    amounts[n],
                    self.odds[n],
                    constants,
                    tolerance,
                    work,
                    inverses[n],
                )
                gather(
                    work,
                    profiles[cancer],
                    amounts[n, cancer],
                    sums[rows.start],
                    with_normal[n],
                    with_cancer[n],
                )

        map_tumors(solve, tumors)
        total = np.sum([sums[first] for first in sorted(sums)], axis=0)
        return Iterate(m, amounts, float(losses.sum()), total, with_normal, with_cancer, inverses, left)

    def theta_and_offset(self, amounts: Floats) -> tuple[Floats, Floats]:
        """The amounts in the declaration's terms."""
        known, theta = ~np.isnan(self.known_purity), shares(amounts)
        purity = self.known_purity[known]
        normals = shares(theta[known, self.components.normals]) * (1 - purity[:, None])
        theta[known] = self.components.join(normals, purity)
        return shares(np.maximum(theta, EDGE)), np.log(amounts.sum(axis=1))
