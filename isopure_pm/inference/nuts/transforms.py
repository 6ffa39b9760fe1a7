"""Unconstrained coordinates for simplexes, in which these posteriors are nearly Gaussian."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import SimplexTransform, Transform
from scipy.linalg import helmert
from scipy.special import logit

from isopure_pm.arrays import Floats
from isopure_pm.model.components import Components
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.markers import kinds_of

_EDGE = 1e-9


def transform_for(model: pm.Model, variable: pt.TensorVariable, parts: int, data: ModelData) -> Any:
    """The transform of a variable whose last axis has `parts` entries; None where it needs none."""
    transform = model.rvs_to_transforms[variable]
    if not isinstance(transform, SimplexTransform):
        return transform
    if variable.name == "theta":
        return PurityApart(data.components, data.known_purity)
    if variable.name == "parts" and parts == len(kinds_of(data)):
        return PurityApart(kinds_of(data), data.known_purity)
    if "gene" not in model.named_vars_to_dims.get(variable.name, ())[-1:]:
        return Contrasts(parts)
    return LogAmounts() if isinstance(variable.owner.op, pm.Dirichlet) else transform


class Contrasts(Transform):
    """A short simplex by the orthonormal contrasts of its logs."""

    name = "contrasts"

    def __init__(self, parts: int) -> None:
        self.basis = helmert(parts)

    def forward(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        return pt.log(value) @ self.basis.T

    def backward(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        return _shares(value @ self.basis)

    def log_jac_det(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        return -self.basis.shape[1] * _log_total(value @ self.basis)


class PurityApart(Transform):
    """θ as the contrasts of the host's shares, then logit α.

    The data fix α well and the shares badly, which bends the posterior in PyMC's own coordinates. Where α is
    known, its coordinate is a standard normal that nothing depends on.
    """

    name = "apart"

    def __init__(self, components: Components, known_purity: Floats) -> None:
        self.is_known = ~np.isnan(known_purity[:, None])
        self.known_odds = logit(np.nan_to_num(known_purity[:, None], nan=0.5).clip(_EDGE, 1 - _EDGE))
        self.components, self.shares = components, Contrasts(len(components) - 1)
        self.contrasts = len(self.shares.basis)

    def forward(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        host = value[:, self.components.host]
        odds = pt.log(value[:, self.components.cancer] / host.sum(axis=1))[:, None]
        return pt.concatenate([self.shares.forward(host), pt.where(self.is_known, 0.0, odds)], axis=1)

    def backward(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        odds = self._odds(value)
        host = pt.sigmoid(-odds) * self.shares.backward(value[:, : self.contrasts])
        return self.components.join(host, pt.sigmoid(odds)[:, 0], pt.concatenate)

    def log_jac_det(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        odds = self._odds(value)
        of_cancer = pt.where(self.is_known, -(value[:, self.contrasts, None] ** 2) / 2, -pt.softplus(-odds))
        of_total = -self.shares.basis.shape[1] * pt.softplus(odds)
        return self.shares.log_jac_det(value[:, : self.contrasts]) + (of_cancer + of_total)[:, 0]

    def _odds(self, value: Any) -> pt.TensorVariable:
        return pt.where(self.is_known, self.known_odds, value[:, self.contrasts, None])


class LogAmounts(Transform):
    """A Dirichlet over genes as the logs of amounts, whose log total is an auxiliary normal.

    PyMC makes the last gene minus the sum of the rest, which ties thousands of coordinates together. When the
    total has the Dirichlet's own precision, they are nearly independent.
    """

    name = "log_amounts"

    def forward(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        return pt.log(value)

    def backward(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        return _shares(value)

    def log_jac_det(self, value: Any, *inputs: Any) -> pt.TensorVariable:
        strength, total = inputs[-1].sum(axis=-1), _log_total(value)
        return (value - total[..., None]).sum(axis=-1) + (pt.log(strength) - strength * total**2) / 2


def _log_total(logs: pt.TensorVariable) -> pt.TensorVariable:
    return pt.log(pt.exp(logs).sum(axis=-1))


def _shares(logs: pt.TensorVariable) -> pt.TensorVariable:
    # Written as a ratio, PyTensor would make it a softmax, which is slow in NumPy.
    return pt.exp(logs - _log_total(logs)[..., None])
