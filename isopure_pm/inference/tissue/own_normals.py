"""How far each patient's own normal stands for the normal tissue inside the tumour."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.model.components import Components
from isopure_pm.model.data import ModelData
from isopure_pm.model.quadrature import moments
from isopure_pm.model.tissue.priors import Priors
from isopure_pm.model.tissue.sources import Expected, GeneLevels, MixedTumors

_STEPS = 3
# Genes vary in modules, so a profile holds no more evidence than this many independent genes would.
_INDEPENDENT_GENES = 1000


def with_own_normals(components: Components, theta: Floats, own: Ints, weight: Floats) -> Floats:
    """θ with `weight` of each tumour's normal tissue moved to its `own` normal, where that is not −1."""
    theta, rows = theta.copy(), np.flatnonzero(own >= 0)
    normals = theta[:, components.normals]
    moved = weight[rows] * normals[rows].sum(axis=1)
    normals[rows] *= 1 - weight[rows, None]
    normals[rows, own[rows]] += moved
    return theta


def own_weight(tumor: ModelData, given: Mapping[str, Any], own: Ints) -> float:
    """For one tumour, by Fisher scoring. It is near 0 for a normal that was paired by mistake.

    `given` has step 1's θ.
    """
    priors = Priors.of(given)
    levels, trust = GeneLevels.fitted(tumor, given), min(_INDEPENDENT_GENES / len(tumor.genes), 1)

    def expected_at(weight: float) -> Expected:
        weights = np.array([weight])
        theta = with_own_normals(tumor.components, given["theta"], own, weights)
        return Expected(MixedTumors.of(tumor, {**given, "theta": theta, "own_weight": weights}), levels)

    effect, weight = expected_at(1).normal - expected_at(0).normal, priors.own_normal_mean
    for _ in range(_STEPS):
        sources = expected_at(weight).sources
        slope = trust * np.sum(moments(*sources.logged()).by_host * effect / sources.host, dtype=float)
        information = trust * np.sum(effect**2 / np.add(*sources.noise_variances), dtype=float)
        step = (slope - (weight - priors.own_normal_mean) / priors.own_normal_sd**2) / (
            information + priors.own_normal_sd**-2
        )
        weight = float(np.clip(weight + step, 0, 1))
    return weight
