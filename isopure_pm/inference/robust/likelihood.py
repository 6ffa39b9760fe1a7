"""Step 1's likelihood for one tumour, and its derivatives in each gene's normal and cancer parts.

With p = normal + cancer + floor and f = cancer / p, the residual log(share + floor) − log p is Student-t with
scale σ_g · √(1 + spread · f²): where cancers differ more than normal tissues do, purer is noisier.
"""

from typing import NamedTuple

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.runtime.kernels import kernel

DOF = 4.0
"""The degrees of freedom of the noise."""

# The rows of the per-gene workspace. WEIGHT is the curvature of iteratively reweighted least squares, which
# stands in for all three true ones where they are not positive definite.
ROWS = 8
INVERSE, NORMAL_SLOPE, CANCER_SLOPE, NORMAL_BEND, MIXED_BEND, CANCER_BEND, WEIGHT, SCRATCH = range(ROWS)

# One logarithm serves this many genes: their product cannot overflow.
_LOG_BATCH = 16


class Constants(NamedTuple):
    """What step 1 takes from the data before it maximises."""

    floor: float
    width: Floats
    """DOF · σ_g²."""
    spread: float
    anchor: float
    evenness: float
    cancer: int
    """The cancer's place among the components. The normals come before it."""


@kernel
def _log_sum(values: Floats) -> float:
    total = 0.0
    for start in range(0, values.size, _LOG_BATCH):
        product = 1.0
        for value in values[start : start + _LOG_BATCH]:
            product *= value
        total += np.log(product)
    return total


@kernel
def misfit(logged: Floats, profiles: Floats, amounts: Floats, constants: Constants, work: Floats) -> float:
    """The negative log likelihood, constants aside; fills `work` for the same point."""
    floor, width, spread = constants.floor, constants.width, constants.spread
    genes, m, cancer = logged.size, profiles[constants.cancer], amounts[constants.cancer]
    inverse, residuals, weight = work[INVERSE], work[SCRATCH], work[WEIGHT]
    normal_slope, cancer_slope = work[NORMAL_SLOPE], work[CANCER_SLOPE]
    normal_bend, mixed_bend, cancer_bend = work[NORMAL_BEND], work[MIXED_BEND], work[CANCER_BEND]
    inverse.fill(floor)
    for component in range(amounts.size):
        amount, profile = amounts[component], profiles[component]
        if amount > 0:
            for gene in range(genes):
                inverse[gene] += amount * profile[gene]
    for gene in range(genes):
        residuals[gene] = logged[gene] - np.log(inverse[gene])
    for gene in range(genes):
        inverse[gene] = 1 / inverse[gene]
        weight[gene] = 1 + spread * (cancer * m[gene] * inverse[gene]) ** 2
    loss = -DOF / 2 * _log_sum(weight)
    for gene in range(genes):
        weight[gene] += residuals[gene] ** 2 / width[gene]
    loss += (DOF + 1) / 2 * _log_sum(weight)

    for gene in range(genes):
        residual, scale, share = residuals[gene], inverse[gene], cancer * m[gene] * inverse[gene]
        tight, loose = spread / (1 + spread * share * share), spread / weight[gene]
        precision = 1 / (weight[gene] * width[gene])
        # The chain rule runs through log p and f.
        by_level = -(DOF + 1) * residual * precision
        by_share = share * ((DOF + 1) * loose - DOF * tight)
        level_bend = (DOF + 1) * precision * (1 - 2 * residual * residual * precision) - by_level
        cross_bend = -2 * by_level * share * loose - by_share
        share_bend = (DOF + 1) * loose * (1 - 2 * share * share * loose) - DOF * tight * (
            1 - 2 * share * share * tight
        )
        down, up, square = -share, 1 - share, scale * scale
        normal_slope[gene] = (by_level + by_share * down) * scale
        cancer_slope[gene] = (by_level + by_share * up) * scale
        normal_bend[gene] = (level_bend + down * (2 * cross_bend + down * share_bend)) * square
        mixed_bend[gene] = (level_bend + (down + up) * cross_bend + down * up * share_bend) * square
        cancer_bend[gene] = (level_bend + up * (2 * cross_bend + up * share_bend)) * square
        weight[gene] = (DOF + 1) * precision * square
    return loss


@kernel
def gather(
    work: Floats, m: Floats, cancer: float, sums: Floats, with_normal: Floats, with_cancer: Floats
) -> None:
    """Add a tumour's part to the derivatives in m, and keep the mixed derivatives in m and its amounts.

    `sums` gains the slope, the curvature, the reweighted curvature, and that times (cancer's amount / p)².
    """
    square = cancer * cancer
    for gene in range(m.size):
        with_normal[gene] = cancer * work[MIXED_BEND, gene]
        with_cancer[gene] = cancer * m[gene] * work[CANCER_BEND, gene] + work[CANCER_SLOPE, gene]
        sums[0, gene] += cancer * work[CANCER_SLOPE, gene]
        sums[1, gene] += square * work[CANCER_BEND, gene]
        sums[2, gene] += square * work[WEIGHT, gene]
        sums[3, gene] += square * work[WEIGHT, gene] * square * work[INVERSE, gene] ** 2
