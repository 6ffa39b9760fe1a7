"""The elastic-net Cox path and its cross-validation, on scikit-survival's Coxnet.

The objective is glmnet's: −(Breslow's log partial likelihood)/n + λ·(mixing·‖β‖₁ + (1 − mixing)/2·‖β‖²).
Matrices here are patients × features, already standardised.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.progress import Progress, silent
from isopure_pm.stats.repeats import run_repeats

_PENALTIES = 100
_REFINEMENTS = 4
_CONSTANT = 1e-9
_PATH_TOLERANCE = 1e-7
_FINAL_TOLERANCE = 1e-11
_WORTH_WORKERS = 2_000_000
"""Matrix cells from which a fold takes longer than starting a process."""


@dataclass(frozen=True)
class CrossValidation:
    """By penalty, as far down the path as every fold could be solved."""

    penalties: Floats
    deviance: Floats
    standard_error: Floats

    @property
    def best(self) -> int:
        """The position of the lowest deviance; the largest penalty among equals."""
        return int(np.argmax(self.deviance <= self.deviance.min() + 1e-10))


@dataclass(frozen=True)
class CoxProblem:
    x: Floats
    time: Floats
    event: Bools
    mixing: float = 0.1

    def subset(self, patients: Bools | Ints) -> "CoxProblem":
        return CoxProblem(self.x[patients], self.time[patients], self.event[patients], self.mixing)

    def largest_penalty(self) -> float:
        """The smallest penalty at which every coefficient is 0."""
        order = np.argsort(self.time)
        time, event = self.time[order], self.event[order]
        first_at_risk = np.searchsorted(time, time[event])
        hazard = np.cumsum(np.bincount(first_at_risk, 1 / (time.size - first_at_risk), time.size))
        residuals = np.empty(time.size)
        residuals[order] = event - hazard
        return max(float(np.abs(residuals @ self.x).max()) / time.size / self.mixing, 1e-12)

    def penalty_grid(self) -> Floats:
        """The grid that glmnet documents as its default."""
        patients, features = self.x.shape
        return self.largest_penalty() * np.geomspace(1, 0.01 if patients < features else 1e-4, _PENALTIES)

    def path(self, penalties: Floats, tolerance: float = _PATH_TOLERANCE) -> Floats:
        """Coefficients, features × penalties; fewer columns if the small penalties cannot be solved.

        Coxnet loses its whole path when one penalty overflows, so a failed stretch is halved. It also
        stops without a word after six penalties where times are tied, so a short path is taken up again.
        """
        blocks = [np.zeros((self.x.shape[1], int((penalties >= self.largest_penalty()).sum())))]
        done, stretch = blocks[0].shape[1], len(penalties)
        while done < len(penalties) and stretch:
            block = self._solve(penalties[done : done + stretch], tolerance)
            if block is None:
                stretch = min(stretch, len(penalties) - done) // 2
            else:
                blocks.append(block)
                done += block.shape[1]
        return np.hstack(blocks)

    def _solve(self, penalties: Floats, tolerance: float) -> Floats | None:
        model = CoxnetSurvivalAnalysis(alphas=penalties, l1_ratio=self.mixing, tol=tolerance)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "all coefficients are zero")
            warnings.simplefilter("error", ConvergenceWarning)
            try:
                model.fit(self.x, Surv.from_arrays(self.event, self.time))
            except (ArithmeticError, ConvergenceWarning):
                return None
        return model.coef_ if model.coef_.size else None

    def at_penalty(self, penalty: float) -> Floats | None:
        """Tightly converged coefficients at one penalty; None where it cannot be solved."""
        approach = np.geomspace(max(self.largest_penalty(), penalty), penalty, 12)
        path = self.path(approach, _FINAL_TOLERANCE)
        return path[:, -1] if path.shape[1] == approach.size else None

    def of_size(self, size: int) -> tuple[float, Floats]:
        """The penalty and coefficients with the number of features nearest to `size`."""
        penalties = self.penalty_grid()
        # The small penalties cost the most, and most sizes are reached long before them.
        for length in (_PENALTIES // 3, _PENALTIES):
            path = self.path(penalties[:length])
            sizes = np.count_nonzero(path, axis=0)
            if sizes.max() >= size:
                break
        for _ in range(_REFINEMENTS):
            if size in sizes or sizes.max() < size:
                break
            past = int(np.argmax(sizes > size))
            between = np.geomspace(penalties[past - 1], penalties[past], 12)
            penalties = np.concatenate([penalties[: past - 1], between, penalties[past + 1 : past + 2]])
            path = self.path(penalties, _FINAL_TOLERANCE)
            sizes = np.count_nonzero(path, axis=0)
        nearest = int(np.abs(sizes - size).argmin())
        return float(penalties[nearest]), path[:, nearest]

    def deviance(self, coefficients: Floats) -> Floats:
        """Twice the gap between the saturated and the fitted log partial likelihood, for each column."""
        order = np.argsort(self.time)
        time, event, eta = self.time[order], self.event[order], (self.x @ coefficients)[order]
        log_at_risk = np.logaddexp.accumulate(eta[::-1], axis=0)[::-1]
        fitted = (eta[event] - log_at_risk[np.searchsorted(time, time[event])]).sum(axis=0)
        tied = np.unique(time[event], return_counts=True)[1]
        return 2 * (-(tied * np.log(tied)).sum() - fitted)

    def cross_validate(
        self, penalties: Floats, folds: Ints, *, jobs: int | None = 1, progress: Progress = silent
    ) -> CrossValidation:
        """Cross-validated deviance per event. `folds` has one row of fold numbers for each repeat.

        A fold's share is the deviance of all patients less that of the patients fitted (Verweij and
        van Houwelingen), which uses the whole cohort's risk sets.
        """
        folds = np.atleast_2d(folds)
        held_out = [row == fold for row in folds for fold in np.unique(row)]
        shares = run_repeats(
            self._held_out_deviance,
            [(penalties, patients) for patients in held_out],
            stage="Cross-validating",
            jobs=jobs if self.x.size * len(folds) >= _WORTH_WORKERS else 1,
            progress=progress,
        )
        reached = min(share.size for share in shares)
        events = np.array([self.event[patients].sum() for patients in held_out])
        per_event = np.array([share[:reached] for share in shares]) / events[:, None]
        mean = np.average(per_event, axis=0, weights=events)
        variance = np.average((per_event - mean) ** 2, axis=0, weights=events)
        return CrossValidation(penalties[:reached], mean, np.sqrt(variance / (len(shares) / len(folds) - 1)))

    def _held_out_deviance(self, penalties: Floats, held_out: Bools) -> Floats:
        # Scales measured with the held-out patients would tame their outliers, and flatter small penalties.
        spread = self.x[~held_out].std(axis=0)
        everyone = replace(self, x=self.x / np.where(spread > _CONSTANT, spread, np.inf))
        fitted = everyone.subset(~held_out)
        path = fitted.path(penalties)
        return everyone.deviance(path) - fitted.deviance(path)
