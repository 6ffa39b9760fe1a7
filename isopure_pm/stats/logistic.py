"""The elastic-net logistic path and its cross-validation, with glmnet's objective and default penalties.

    −(1/n)·log-likelihood + λ·(mixing·‖β‖₁ + (1 − mixing)/2·‖β‖²)

A mixing of 1 is the lasso, and 0 is ridge. `x` is samples × features throughout.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.stats.coordinate_descent import descend
from isopure_pm.stats.ridge import ridge_path

PENALTIES = 100
# One confident mistake would otherwise decide a cross-validation.
MAX_DEVIANCE = -2 * np.log(1e-5)


@dataclass(frozen=True)
class LogisticPath:
    """Fits at decreasing penalties. Slopes are on the scale of `x`, for the features ever used."""

    penalties: Floats
    intercepts: Floats
    used: Ints
    slopes: Floats
    n_features: int

    def coefficients(self, step: int) -> Floats:
        """Every feature's coefficient at one penalty."""
        dense = np.zeros(self.n_features)
        dense[self.used] = self.slopes[step]
        return dense

    def log_odds(self, x: Floats) -> Floats:
        """Samples × penalties."""
        return x[:, self.used] @ self.slopes.T + self.intercepts


@dataclass(frozen=True)
class CrossValidation:
    """A path with each sample's held-out log odds (samples × penalties) and their mean deviance."""

    path: LogisticPath
    held_out: Floats
    deviance: Floats

    @property
    def best(self) -> int:
        """The step of least deviance: glmnet's lambda.min."""
        return int(np.argmin(self.deviance))


class LogisticProblem:
    """The data laid out once; a fold only changes which samples count."""

    def __init__(
        self, x: Floats, y: Bools, mixing: float, *, standardize: bool = True, tolerance: float = 1e-8
    ) -> None:
        self.y = np.array(y, dtype=float)
        if x.ndim != 2 or self.y.shape != x.shape[:1] or not x.size:
            raise InputError(f"x must be samples × features with one y a sample; x is {x.shape}.")
        if not np.isfinite(x).all():
            raise InputError("x has missing or infinite values. Remove or fill them.")
        if set(np.unique(self.y)) != {0.0, 1.0}:
            raise InputError("y must hold both classes, as 0 and 1 or False and True.")
        if not 0 <= mixing <= 1:
            raise InputError(f"A mixing must be between 0 and 1, not {mixing}.")
        self.mixing, self.standardize, self.tolerance = float(mixing), standardize, tolerance
        self.centre = x.mean(axis=0)
        self.features = np.subtract(x.T, self.centre[:, None], order="C")
        self.squares = np.einsum("ji,ji->j", self.features, self.features)
        self.everyone = np.ones(len(self.y), dtype=bool)

    def penalty_grid(self, count: int = PENALTIES) -> Floats:
        p, n = self.features.shape
        gradient = self.features @ (self.y - self.y.mean()) * self._inverse_scale(self.everyone) / n
        largest = max(np.abs(gradient).max(), 1e-12) / max(self.mixing, 1e-3)
        return largest * np.geomspace(1, 1e-2 if n < p else 1e-4, count)

    def path(self, penalties: Floats, rows: Bools) -> tuple[LogisticPath, Floats]:
        """The path learnt from `rows`, and every sample's log odds as samples × penalties."""
        inverse_scale = self._inverse_scale(rows)
        if self.mixing == 0:
            scaled = self.features.T * inverse_scale
            intercepts, slopes = ridge_path(scaled[rows], self.y[rows], penalties, self.tolerance)
            log_odds = slopes @ scaled.T + intercepts[:, None]
            used, slopes = np.arange(len(inverse_scale)), slopes * inverse_scale
        else:
            norms = np.sqrt(self.squares) * inverse_scale
            intercepts, log_odds, steps, columns, values = descend(
                self.features, self.y, rows / rows.sum(), inverse_scale, norms,
                penalties, self.mixing, self.tolerance,
            )  # fmt: skip
            used, position = np.unique(columns, return_inverse=True)
            slopes = np.zeros((len(penalties), len(used)))
            slopes[steps, position] = values
        intercepts = intercepts - slopes @ self.centre[used]
        return LogisticPath(penalties, intercepts, used, slopes, len(self.centre)), log_odds.T

    def cross_validate(self, folds: ArrayLike) -> CrossValidation:
        """`folds` gives each sample's fold."""
        fold_of, path = np.asarray(folds), self._default_path()
        held_out = np.empty((len(fold_of), len(path.penalties)))
        for fold in np.unique(fold_of):
            rows = fold_of != fold
            if len(np.unique(self.y[rows])) < 2:
                raise InputError(
                    f"Fold {fold} holds a whole class. Spread each class over two folds or more."
                )
            held_out[~rows] = self.path(path.penalties, rows)[1][~rows]
        return CrossValidation(
            path, held_out, np.minimum(self._deviance(held_out), MAX_DEVIANCE).mean(axis=0)
        )

    def _default_path(self) -> LogisticPath:
        """As glmnet's, it ends once the fit is saturated or has stopped improving."""
        path, log_odds = self.path(self.penalty_grid(), self.everyone)
        deviance = self._deviance(log_odds).mean(axis=0)
        explained = 1 - deviance / deviance[0]
        finished = (explained > 0.999) | (np.diff(explained, prepend=0) < 1e-5)
        finished[:4] = False
        end = int(np.argmax(finished)) + 1 if finished.any() else PENALTIES
        return LogisticPath(
            path.penalties[:end], path.intercepts[:end], path.used, path.slopes[:end], path.n_features
        )

    def _inverse_scale(self, rows: Bools) -> Floats:
        """One over each feature's scale in `rows`; 0 switches a constant feature off."""
        out, n = self.features[:, ~rows], rows.sum()
        variance = (self.squares - np.einsum("ji,ji->j", out, out)) / n - (out.sum(axis=1) / n) ** 2
        varies = variance > 1e-12 * self.squares / n + 1e-24 * self.centre**2
        return varies / np.sqrt(np.where(varies, variance, 1.0)) if self.standardize else varies * 1.0

    def _deviance(self, log_odds: Floats) -> Floats:
        return 2 * np.logaddexp(0, log_odds * (1 - 2 * self.y)[:, None])
