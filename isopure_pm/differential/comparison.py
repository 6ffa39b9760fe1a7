"""What is compared with what, as matrices with a row for each compared sample."""

from dataclasses import dataclass

import numpy as np

from isopure_pm.arrays import Floats


@dataclass(frozen=True, eq=False)
class Contrast:
    """One group against another, or the slope along a number."""

    weights: Floats
    """On the label's terms."""
    sides: Floats
    """By sample: ±0.5 in the two groups and 0 in others; or the number, centred, with a range of 1."""
    average: Floats
    """By sample: weights for a mean in which both groups count alike.

    With the higher of the two means, a host's gene that is unexplained in one group would vouch for itself.
    """
    groups: tuple[str, str] | None = None
    """The group in which “up” is higher, and the other."""
    span: float = 1.0
    """A step of 1 in `sides`, in the label's unit."""


@dataclass(frozen=True, eq=False)
class Comparison:
    label: Floats
    """sample × term, centred: the number, or an indicator for each group but the first."""
    contrasts: list[Contrast]
    covariates: Floats
    """sample × covariate, centred, each with an SD of 1."""
    differences: Floats | None
    """row × sample: orthonormal differences within patients, if the test is within them."""
    smallest_group: float
    """Its patients; for a number, half of all."""

    def within(self, values: Floats) -> Floats:
        """From samples, on the last axis, to the rows that are tested."""
        return values if self.differences is None else np.tensordot(values, self.differences, (-1, 1))

    def by_sample(self, weights: Floats) -> Floats:
        """Weights on those rows, as weights on the samples."""
        return weights if self.differences is None else weights @ self.differences

    def design_matrix(self) -> Floats:
        """row × column, for a plain linear model. The label's terms are last."""
        intercept = np.ones((len(self.label), int(self.differences is None)))
        return self.within(np.hstack([intercept, self.covariates, self.label]).T).T

    def estimator(self, contrast: Contrast) -> Floats:
        """By row: the weights that give a contrast in that model."""
        return contrast.weights @ np.linalg.pinv(self.design_matrix())[-len(contrast.weights) :]
