"""Cox regression on a few covariates, and Harrell's C-index, with the variances that scikit-survival lacks.

statsmodels' PHReg fails on a repeated covariate, and does not converge beside a group without events.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2

from isopure_pm.arrays import Bools, Floats, Ints

_MOST_STEPS = 60
_LARGEST_STEP = 5.0
_CONVERGED = 1e-10
_TIED = 1e-8


@dataclass(frozen=True)
class CoxFit:
    coefficients: Floats
    standard_errors: Floats
    """Infinite for a covariate about which the data set no bound."""
    log_likelihood: float
    rank: int
    """How many of the covariates tell patients at risk apart: the model's degrees of freedom."""


def fit_cox(covariates: Floats, time: Floats, event: Bools) -> CoxFit:
    """Maximise the partial likelihood by Newton's method, with Efron's rule for tied times.

    A covariate that repeats earlier ones keeps a coefficient of 0. One whose likelihood rises without
    end, such as a group with no events, leaves the other estimates valid.
    """
    order = np.argsort(time, kind="stable")
    x, time, event = covariates[order], time[order], event[order]
    x = x - x.mean(axis=0)
    kept = _independent(_efron(np.zeros(x.shape[1]), x, time, event)[2])
    x = x[:, kept]

    beta = np.zeros(len(kept))
    likelihood, gradient, information = _efron(beta, x, time, event)
    for _ in range(_MOST_STEPS):
        step = np.linalg.lstsq(information, gradient, rcond=None)[0]
        if step @ gradient < _CONVERGED:
            break
        step *= min(1.0, _LARGEST_STEP / np.abs(x @ step).max())
        while (candidate := _efron(beta + step, x, time, event))[0] < likelihood - _CONVERGED:
            step /= 2
        beta = beta + step
        likelihood, gradient, information = candidate

    curvatures, directions = np.linalg.eigh(information)
    errors = np.sqrt(directions**2 @ (1 / np.maximum(curvatures, 1e-14)))
    coefficients, standard_errors = np.zeros(covariates.shape[1]), np.full(covariates.shape[1], np.inf)
    coefficients[kept] = beta
    # Along a direction without a maximum the curvature is about _CONVERGED when the steps stop.
    standard_errors[kept] = np.where(errors * np.ptp(x, axis=0) < 1e3, errors, np.inf)
    return CoxFit(coefficients, standard_errors, likelihood, len(kept))


def proportional_hazards(
    fit: CoxFit, covariates: Floats, time: Floats, event: Bools, terms: Sequence[Ints]
) -> Floats:
    """For each set of columns, the p-value of a score test that their effects change with time.

    This is Grambsch and Therneau's test, with time as one less the Kaplan-Meier estimate just before it.
    It is NaN for a term that has no finite estimate.
    """
    order, known = np.argsort(time, kind="stable"), np.flatnonzero(fit.coefficients)
    x, time, event = (covariates - covariates.mean(axis=0))[np.ix_(order, known)], time[order], event[order]
    times, tie, tied = np.unique(time[event], return_inverse=True, return_counts=True)
    survival = np.cumprod(1 - tied / (time.size - np.searchsorted(time, times)))
    km_time = 1 - np.append(1, survival)[tie]
    km_time -= km_time.mean()
    (_, _, plain), (_, score, mixed), (_, _, timed) = (
        _efron(fit.coefficients[known], x, time, event, km_time**power) for power in range(3)
    )
    variance = timed - mixed @ np.linalg.pinv(plain, hermitian=True) @ mixed
    p_values = np.full(len(terms), np.nan)
    for number, term in enumerate(terms):
        own = np.isin(known, term) & np.isfinite(fit.standard_errors[known])
        block = variance[np.ix_(own, own)]
        if own.any() and np.linalg.eigvalsh(block)[0] > _CONVERGED:
            p_values[number] = chi2.sf(score[own] @ np.linalg.solve(block, score[own]), own.sum())
    return p_values


def _independent(information: Floats) -> list[int]:
    kept: list[int] = []
    for column in range(len(information)):
        candidate = [*kept, column]
        if np.linalg.eigvalsh(information[np.ix_(candidate, candidate)])[0] > 1e-9:
            kept = candidate
    return kept


def _efron(
    beta: Floats, x: Floats, time: Floats, event: Bools, by_event: Floats | float = 1.0
) -> tuple[float, Floats, Floats]:
    """Log partial likelihood, its gradient and the information, for patients in order of time.

    `by_event` weighs each event's part in the last two.
    """
    eta = x @ beta
    weight = np.exp(eta - eta.max())
    event_times, tie, tied = np.unique(time[event], return_inverse=True, return_counts=True)
    tie_starts = np.cumsum(tied) - tied
    gone = (np.arange(tie.size) - tie_starts[tie]) / tied[tie]
    first_at_risk = np.searchsorted(time, event_times)

    moments = weight[:, None] * np.column_stack([np.ones(len(x)), x])
    at_risk = np.cumsum(moments[::-1], axis=0)[::-1][first_at_risk]
    dying = np.add.reduceat(moments[event], tie_starts, axis=0)
    sums = at_risk[tie] - gone[:, None] * dying[tie]
    total, means = sums[:, 0], sums[:, 1:] / sums[:, :1]

    hazard = np.cumsum(np.bincount(first_at_risk[tie], by_event / total, len(x)))
    hazard[event] -= np.bincount(tie, by_event * gone / total)[tie]
    expected = weight * hazard
    return (
        float((eta[event] - eta.max() - np.log(total)).sum()),
        (x[event].T * by_event).sum(axis=1) - x.T @ expected,
        (x.T * expected) @ x - (means.T * by_event) @ means,
    )


def concordance(risk: Floats, time: Floats, event: Bools) -> tuple[float, float]:
    """The C-index and its infinitesimal-jackknife standard error; NaN if no pair can be compared."""
    return share_of_pairs(*concordant_pairs(risk, time, event))


def concordant_pairs(risk: Floats, time: Floats, event: Bools) -> tuple[Floats, Floats]:
    """For each patient: the concordant pairs, and the comparable ones."""
    pairs, concordant = np.zeros(time.size), np.zeros(time.size)
    for patient in np.flatnonzero(event):
        outlived = (time > time[patient]) | ((time == time[patient]) & ~event)
        gap = risk[patient] - risk[outlived]
        credit = np.where(np.abs(gap) <= _TIED, 0.5, gap > 0)
        pairs[outlived] += 1
        concordant[outlived] += credit
        pairs[patient] += credit.size
        concordant[patient] += credit.sum()
    return concordant, pairs


def share_of_pairs(concordant: Floats, pairs: Floats) -> tuple[float, float]:
    """The C-index and its standard error; or given the difference of two scores' pairs, their gain's."""
    if not pairs.any():
        return np.nan, np.nan
    index = concordant.sum() / pairs.sum()
    # Each pair was counted once for each of its patients.
    return float(index), float(np.linalg.norm(concordant - index * pairs) / (pairs.sum() / 2))
