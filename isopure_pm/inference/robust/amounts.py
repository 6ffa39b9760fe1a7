"""One tumour given m: the amount of each component, w = exp(offset) · θ ≥ 0, by projected Newton.

The loss is the negative log density of `isopure_pm.model.robust.step1`, constants aside. A known purity ties
the cancer's amount to the normals' total: w_cancer = odds · Σ w_normal.
"""

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.inference.robust.algebra import (
    cholesky,
    dot,
    kernel,
    nonnegative_step,
    substitute,
    weighted_gram,
)
from isopure_pm.inference.robust.likelihood import (
    CANCER_BEND,
    CANCER_SLOPE,
    MIXED_BEND,
    NORMAL_BEND,
    NORMAL_SLOPE,
    SCRATCH,
    WEIGHT,
    Constants,
    misfit,
)

_MAX_STEPS = 200
_MAX_HALVINGS = 40


@kernel
def _loss(logged: Floats, profiles: Floats, amounts: Floats, constants: Constants, work: Floats) -> float:
    """The loss at `amounts`; fills `work` for the same point."""
    normals = amounts[: constants.cancer]
    normal = _total(normals)
    uneven = dot(normals, normals) - normal * normal / normals.size
    offset = np.log(normal + amounts[constants.cancer])
    prior = constants.evenness * uneven / 2 - constants.anchor * np.log(normal) + offset * offset / 2
    return misfit(logged, profiles, amounts, constants, work) + prior


@kernel
def _total(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@kernel
def _gradient(
    profiles: Floats, amounts: Floats, odds: float, constants: Constants, work: Floats, gradient: Floats
) -> None:
    cancer = constants.cancer
    normal, total = _total(amounts[:cancer]), _total(amounts)
    for component in range(amounts.size):
        slope = work[NORMAL_SLOPE if component < cancer else CANCER_SLOPE]
        gradient[component] = dot(profiles[component], slope) + np.log(total) / total
    for component in range(cancer):
        gradient[component] += constants.evenness * (amounts[component] - normal / cancer)
        gradient[component] += max(odds, 0.0) * gradient[cancer] - constants.anchor / normal


@kernel
def _hessian(
    profiles: Floats,
    amounts: Floats,
    odds: float,
    constants: Constants,
    rows: Ints,
    normal_rows: Ints,
    work: Floats,
    exact: bool,
    out: Floats,
) -> None:
    cancer = constants.cancer
    normal, total = _total(amounts[:cancer]), _total(amounts)
    weighted_gram(profiles, normal_rows, work[NORMAL_BEND if exact else WEIGHT], out)
    m, weighted = profiles[cancer], work[SCRATCH]
    for row in rows:
        if row == rows[0] or row == cancer:
            bend = work[(MIXED_BEND if row < cancer else CANCER_BEND) if exact else WEIGHT]
            for gene in range(m.size):
                weighted[gene] = bend[gene] * m[gene]
        out[row, cancer] = out[cancer, row] = dot(weighted, profiles[row])
    for a in rows:
        for b in rows:
            out[a, b] += 1 / (total * total)
    tie = max(odds, 0.0)
    for a in normal_rows:
        out[a, a] += constants.evenness
        for b in normal_rows:
            out[a, b] += constants.anchor / (normal * normal) - constants.evenness / cancer
            out[a, b] += tie * (out[a, cancer] + out[cancer, b] + tie * out[cancer, cancer])


@kernel
def _invert(hessian: Floats, rows: Ints, amounts: Floats, odds: float, cancer: int, inverse: Floats) -> None:
    """How the optimal amounts answer a change of gradient: the inverse Hessian over those that are not 0."""
    active, count = np.empty(rows.size, np.int64), 0
    for row in rows:
        if amounts[row] > 0:
            active[count] = row
            count += 1
    factor, column = np.empty((count, count)), np.empty(count)
    inverse.fill(0.0)
    if not cholesky(hessian, active[:count], factor):
        return
    for i in range(count):
        column.fill(0.0)
        column[i] = 1
        substitute(factor, column)
        for j in range(count):
            inverse[active[i], active[j]] = column[j]
        if odds >= 0:
            tied = odds * _total(column)
            inverse[active[i], cancer] = inverse[cancer, active[i]] = tied
            inverse[cancer, cancer] += odds * tied


@kernel
def solve_amounts(
    logged: Floats,
    profiles: Floats,
    amounts: Floats,
    odds: float,
    constants: Constants,
    tolerance: float,
    work: Floats,
    inverse_hessian: Floats,
) -> tuple[float, float]:
    """Improve `amounts` in place until a step gains under `tolerance`; return the loss and the nats left.

    Args:
        logged: log(share + floor) of each gene.
        profiles: of each component, as shares.
        odds: of a known purity; negative where it is unknown.
    """
    size, cancer = amounts.size, constants.cancer
    gradient, step, start = np.empty(size), np.empty(size), np.empty(size)
    hessian, candidates = np.empty((size, size)), np.empty(size, np.int64)
    if odds >= 0:
        amounts[cancer] = odds * _total(amounts[:cancer])
    loss = _loss(logged, profiles, amounts, constants, work)
    for _ in range(_MAX_STEPS):
        _gradient(profiles, amounts, odds, constants, work, gradient)
        count = 0
        for component in range(size):
            start[component] = amounts[component]
            if component != cancer and (amounts[component] > 0 or gradient[component] < 0):
                candidates[count] = component
                count += 1
        candidates[count] = cancer
        rows, normal_rows = candidates[: count + 1], candidates[:count]
        movable = normal_rows if odds >= 0 else rows
        for attempt in range(2):
            _hessian(profiles, amounts, odds, constants, rows, normal_rows, work, attempt == 0, hessian)
            if nonnegative_step(hessian, gradient, start, movable, step):
                break
        promised, length, before = -dot(gradient, step), 1.0, loss
        if odds >= 0:
            step[cancer] = odds * _total(step[:cancer])
        for _ in range(_MAX_HALVINGS):
            for component in range(size):
                amounts[component] = max(start[component] + length * step[component], 0.0)
            loss = _loss(logged, profiles, amounts, constants, work)
            if loss <= before - 1e-4 * length * promised + 1e-12 * abs(before):
                break
            length /= 2
        if length * promised < tolerance:
            break
    _invert(hessian, movable, amounts, odds, cancer, inverse_hessian)
    return loss, promised / 2
