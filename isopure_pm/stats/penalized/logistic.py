"""Elastic-net logistic regression along a path of penalties, and its cross-validation.

The objective and the default penalties are the ones that glmnet documents:

    −(1/n)·log-likelihood + λ·(α·‖β‖₁ + (1 − α)/2·‖β‖²)

`x` is samples × features throughout. The kernels release the GIL, so threads run fits side by side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.stats.penalized.descent import descend
from isopure_pm.stats.penalized.ridge import ridge_path

TOLERANCE = 1e-8
# One confident mistake would otherwise decide a cross-validation.
MAX_DEVIANCE = -2 * np.log(1e-5)


@dataclass(frozen=True)
class LogisticPath:
    """Fits at decreasing penalties. Slopes are on the scale of `x`, for the features ever used."""

    lambdas: Floats
    intercepts: Floats
    used: Ints
    slopes: Floats
    n_features: int

    def coefficients(self, step: int) -> Floats:
        """Every feature's coefficient at one penalty."""
        dense = np.zeros(self.n_features)
        dense[self.used] = self.slopes[step]
        return dense

    def decision(self, x: ArrayLike) -> Floats:
        """Log odds, as samples × penalties."""
        return np.asarray(x, dtype=float)[:, self.used] @ self.slopes.T + self.intercepts


@dataclass(frozen=True)
class CrossValidatedLogistic:
    """A path with each sample's held-out log odds (samples × penalties) and their mean deviance."""

    path: LogisticPath
    held_out: Floats
    deviance: Floats

    @property
    def best(self) -> int:
        """The step of least deviance: glmnet's lambda.min."""
        return int(np.argmin(self.deviance))

    @property
    def coefficients(self) -> Floats:
        return self.path.coefficients(self.best)

    @property
    def intercept(self) -> float:
        return float(self.path.intercepts[self.best])

    def decision(self, x: ArrayLike) -> Floats:
        return np.asarray(x, dtype=float) @ self.coefficients + self.intercept

    def probability(self, x: ArrayLike) -> Floats:
        return expit(self.decision(x))


class _Problem:
    """The data laid out once; a fold only changes which samples count."""

    def __init__(self, x: ArrayLike, y: ArrayLike, alpha: float, standardize: bool, tolerance: float) -> None:
        matrix, self.y = np.asarray(x, dtype=float), np.array(y, dtype=float)
        if matrix.ndim != 2 or self.y.shape != matrix.shape[:1] or not matrix.size:
            raise InputError(f"x must be samples × features with one y a sample; x is {matrix.shape}.")
        if not np.isfinite(matrix).all():
            raise InputError("x has missing or infinite values. Remove or fill them.")
        if set(np.unique(self.y)) != {0.0, 1.0}:
            raise InputError("y must hold both classes, as 0 and 1 or False and True.")
        if not 0 <= alpha <= 1:
            raise InputError(f"alpha must be between 0 and 1, not {alpha}.")
        self.alpha, self.standardize, self.tolerance = float(alpha), standardize, tolerance
        self.centre = matrix.mean(axis=0)
        self.features = np.subtract(matrix.T, self.centre[:, None], order="C")
        self.squares = np.einsum("ji,ji->j", self.features, self.features)
        self.everyone = np.ones(len(self.y), dtype=bool)

    def inverse_scale(self, rows: Bools) -> Floats:
        """One over each feature's scale in `rows`; 0 switches a constant feature off."""
        out, n = self.features[:, ~rows], rows.sum()
        variance = (self.squares - np.einsum("ji,ji->j", out, out)) / n - (out.sum(axis=1) / n) ** 2
        varies = variance > 1e-12 * self.squares / n + 1e-24 * self.centre**2
        return varies / np.sqrt(np.where(varies, variance, 1.0)) if self.standardize else varies * 1.0

    def default_lambdas(self, count: int) -> Floats:
        p, n = self.features.shape
        gradient = self.features @ (self.y - self.y.mean()) * self.inverse_scale(self.everyone) / n
        largest = max(np.abs(gradient).max(), 1e-12) / max(self.alpha, 1e-3)
        return largest * np.geomspace(1, 1e-2 if n < p else 1e-4, count)

    def fit(self, rows: Bools, lambdas: Floats) -> tuple[LogisticPath, Floats]:
        """The path learnt from `rows`, and every sample's log odds as samples × penalties."""
        inverse_scale = self.inverse_scale(rows)
        if self.alpha == 0:
            scaled = self.features.T * inverse_scale
            intercepts, slopes = ridge_path(scaled[rows], self.y[rows], lambdas, self.tolerance)
            links = slopes @ scaled.T + intercepts[:, None]
            used, slopes = np.arange(len(inverse_scale)), slopes * inverse_scale
        else:
            norms = np.sqrt(self.squares) * inverse_scale
            intercepts, links, steps, columns, values = descend(
                self.features, self.y, rows / rows.sum(), inverse_scale, norms,
                lambdas, self.alpha, self.tolerance,
            )  # fmt: skip
            used, position = np.unique(columns, return_inverse=True)
            slopes = np.zeros((len(lambdas), len(used)))
            slopes[steps, position] = values
        intercepts = intercepts - slopes @ self.centre[used]
        return LogisticPath(lambdas, intercepts, used, slopes, len(self.centre)), links.T

    def whole_path(self, lambdas: ArrayLike | None, n_lambdas: int) -> LogisticPath:
        if lambdas is not None:
            given = np.array(lambdas, dtype=float, ndmin=1)
            if not given.size or not (given > 0).all() or (np.diff(given) > 0).any():
                raise InputError("lambdas must be positive and in decreasing order.")
            return self.fit(self.everyone, given)[0]
        path, links = self.fit(self.everyone, self.default_lambdas(n_lambdas))
        # The default path ends once the fit is saturated or has stopped improving.
        deviance = _deviance(links, self.y).mean(axis=0)
        explained = 1 - deviance / deviance[0]
        finished = (explained > 0.999) | (np.diff(explained, prepend=0) < 1e-5)
        finished[:4] = False
        end = int(np.argmax(finished)) + 1 if finished.any() else n_lambdas
        return LogisticPath(
            path.lambdas[:end], path.intercepts[:end], path.used, path.slopes[:end], path.n_features
        )


def _deviance(links: Floats, y: Floats) -> Floats:
    return 2 * np.logaddexp(0, links * (1 - 2 * y)[:, None])


def logistic_path(
    x: ArrayLike,
    y: ArrayLike,
    *,
    alpha: float = 1.0,
    lambdas: ArrayLike | None = None,
    n_lambdas: int = 100,
    standardize: bool = True,
    tolerance: float = TOLERANCE,
) -> LogisticPath:
    """Fit every penalty, each from the solution before it. α = 1 is the lasso and α = 0 is ridge."""
    return _Problem(x, y, alpha, standardize, tolerance).whole_path(lambdas, n_lambdas)


def cross_validate_logistic(
    x: ArrayLike,
    y: ArrayLike,
    folds: ArrayLike,
    *,
    alpha: float = 1.0,
    lambdas: ArrayLike | None = None,
    n_lambdas: int = 100,
    standardize: bool = True,
    tolerance: float = TOLERANCE,
) -> CrossValidatedLogistic:
    """Choose the penalty by held-out deviance. `folds` gives each sample's fold."""
    problem, fold_of = _Problem(x, y, alpha, standardize, tolerance), np.asarray(folds)
    if fold_of.shape != problem.y.shape:
        raise InputError(f"folds must give a fold for each of the {len(problem.y)} samples.")
    path = problem.whole_path(lambdas, n_lambdas)
    held_out = np.empty((len(fold_of), len(path.lambdas)))
    for fold in np.unique(fold_of):
        rows = fold_of != fold
        if len(np.unique(problem.y[rows])) < 2:
            raise InputError(f"Fold {fold} holds a whole class. Spread each class over two folds or more.")
        held_out[~rows] = problem.fit(rows, path.lambdas)[1][~rows]
    deviance = np.minimum(_deviance(held_out, problem.y), MAX_DEVIANCE).mean(axis=0)
    return CrossValidatedLogistic(path, held_out, deviance)
