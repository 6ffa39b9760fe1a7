"""What a selector and a predictor are. The built-in ones and a user's own are written the same way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.stats.limma import design_matrix, moderated_t, voom_weights


class Unsupported(Exception):
    """The data cannot support a combination of choices. Nothing went wrong."""


@dataclass(frozen=True)
class Training:
    """One split's training samples, filtered and normalised: all that a selector may learn from.

    Examples:
        >>> values = np.random.default_rng(0).normal(size=(50, 8))
        >>> Training(values, np.arange(8) < 4, np.empty((8, 0)), np.arange(8)).t.shape
        (50,)
    """

    expression: Floats
    """Genes × samples, log2. For the `counts` input, voom's log-CPM."""
    labels: Bools
    covariates: Floats
    """Samples × columns, with categories as indicators; the quality covariate is added for those who ask."""
    patients: Ints
    """Equal numbers mark samples that an inner cross-validation should keep together."""
    counts: Floats | None = None
    library_sizes: Floats | None = None
    """Both are set for the `counts` input only. The sizes are TMM's effective ones."""

    @cached_property
    def design(self) -> Floats:
        """Samples × (intercept, covariates, label), of full rank."""
        return design_matrix(self.covariates, self.labels.astype(float))

    @cached_property
    def t(self) -> Floats:
        """limma's moderated t for the label, adjusted for the covariates, with voom's weights on counts."""
        sizes = self.library_sizes
        weights = None if sizes is None else voom_weights(self.expression, sizes, self.design)
        return moderated_t(self.expression, self.design, weights)

    def with_covariates(self, more: Floats) -> "Training":
        return replace(self, covariates=np.column_stack([self.covariates, more]))

    def of_genes(self, kept: Bools) -> "Training":
        counts = None if self.counts is None else self.counts[kept]
        return replace(self, expression=self.expression[kept], counts=counts)


@dataclass(frozen=True)
class Ranking:
    """A value for each gene. Higher importance goes first, and NaN is never chosen.

    The sign of `direction` says whether a gene is up in the positive class; it defaults to `Training.t`.

    Examples:
        >>> change = np.array([-2.0, 0.5])
        >>> Ranking(importance=abs(change), direction=change).importance.tolist()
        [2.0, 0.5]
    """

    importance: Floats
    direction: Floats | None = None


@dataclass(frozen=True)
class Selector:
    """A way to rank genes: `rank(training, rng)` gives a `Ranking`. Put it among a `Grid`'s selectors.

    Examples:
        >>> Selector("variance", lambda training, rng: Ranking(training.expression.var(axis=1))).name
        'variance'
    """

    name: str
    rank: Callable[[Training, np.random.Generator], Ranking]
    needs_counts: bool = False
    needs_quality: bool = False
    by_direction: bool = False
    """For a balanced signature, rank the up and the down genes in separate fits."""


State: TypeAlias = Mapping[str, Any]
"""A fitted predictor: named numbers and numeric arrays, so that it can be saved as JSON."""


@dataclass(frozen=True)
class Predictor:
    """`fit(x, labels, patients, rng)` learns from samples × genes; `score(state, x)` > 0 means positive.

    Examples:
        >>> def fit(x, labels, patients, rng):
        ...     weights = x[labels].mean(axis=0) - x[~labels].mean(axis=0)
        ...     return {"weights": weights, "intercept": -weights @ x.mean(axis=0)}
        >>> Predictor("centroid", fit, linear_score).name
        'centroid'
    """

    name: str
    fit: Callable[[Floats, Bools, Ints, np.random.Generator], State]
    score: Callable[[State, Floats], Floats]


def linear_score(state: State, x: Floats) -> Floats:
    """The score of any predictor whose state is `weights` and an `intercept`.

    Args:
        state: what the predictor's `fit` returned.
        x: samples × genes.

    Returns:
        A score for each sample.

    Examples:
        >>> linear_score({"weights": np.array([1.0, -1.0]), "intercept": 0.5}, np.eye(2)).tolist()
        [1.5, -0.5]
    """
    return x @ state["weights"] + state["intercept"]


def plain_state(state: State) -> dict[str, Any]:
    """A predictor's state as arrays, just as it will come back from the file."""
    arrays = {str(name): np.asarray(value) for name, value in state.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise ValueError(f"the predictor's state must hold numbers and arrays, but {name!r} does not")
    return arrays


def checked_scores(predictor: Predictor, state: State, x: Floats) -> Floats:
    scores = np.asarray(predictor.score(state, x), dtype=float)
    if scores.shape != (len(x),) or not np.isfinite(scores).all():
        raise ValueError("the predictor did not give one finite score for each sample")
    return scores
