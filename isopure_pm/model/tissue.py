"""Step 1 of the tissue model: ISOpure's mixture with immune and stromal compartments beside the normals.

Each kind of component is read from its landmarks, the genes that only it has. `given` holds the landmarks
and the constants that the solver measured; docs/tissue.md says how.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import LEFTOVER, Landmarks
from isopure_pm.model.priors import constant


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Each tumour's composition. m is what the tumours hold beyond their hosts."""
    landmarks = Landmarks(data, given)
    with pm.Model(coords=coords(landmarks)) as model:
        theta = composition(landmarks)
        observe(landmarks, theta)
        pm.Deterministic("m", leftover(data, given, theta), dims="gene")
    return model


def coords(landmarks: Landmarks) -> dict[str, list[str]]:
    """The data's dims, with `kind` and `landmark`."""
    data = landmarks.data
    return data.coords | {"kind": landmarks.kinds.labels, "landmark": list(data.genes[landmarks.genes])}


def composition(landmarks: Landmarks, concentration: pt.TensorVariable | None = None) -> pt.TensorVariable:
    """θ: a Dirichlet over the kinds, whose normal part a second Dirichlet divides among the panel."""
    if concentration is None:
        concentration = constant("concentration", landmarks.concentration, "kind")
    parts = pm.Dirichlet("parts", concentration, dims=("sample", "kind"))
    theta, normals = parts[:, landmarks.kind_of], len(landmarks.panel)
    if normals > 1:
        even = np.full(normals, landmarks.mixture_concentration)
        mixture = pm.Dirichlet("mixture", even, dims=("sample", "normal"))
        theta = pt.concatenate([theta[:, :normals] * mixture, theta[:, normals:]], axis=1)
    return pm.Deterministic("theta", theta, dims=("sample", "component"))


def observe(landmarks: Landmarks, theta: pt.TensorVariable, noise: pt.TensorLike = 1) -> None:
    """The log of each landmark's share, around the mixture's.

    A kind's landmarks rise and fall together by its `activity`, so many say little more than a few do.
    `noise` multiplies each landmark's scale.
    """
    activity = pm.StudentT(
        "activity", nu=landmarks.activity_freedom, sigma=landmarks.activity_sd, dims=("sample", "kind")
    )
    amounts, normals = theta * pt.exp(activity)[:, landmarks.kind_of], len(landmarks.panel)
    expected = (amounts[:, normals:, None] * landmarks.without_panel()).sum(axis=1) + landmarks.floor
    if normals:
        panel = constant("normal_profiles", landmarks.panel, ("normal", "landmark"))
        expected += pt.dot(amounts[:, :normals], panel)
    pm.CustomDist(
        "x",
        pt.log(expected) + noise * landmarks.location,
        noise * constant("landmark_scale", landmarks.scale, "landmark"),
        landmarks.quantile,
        logp=_skew_logistic_logp,
        logcdf=_skew_logistic_logcdf,
        class_name="SkewLogistic",
        random=_skew_logistic_random,
        observed=landmarks.logged,
        dims=("sample", "landmark"),
    )


def leftover(data: ModelData, given: xr.Dataset, theta: pt.TensorVariable) -> pt.TensorVariable:
    """The purity-weighted mean tumour less its host, as shares."""
    weights = data.components.purity(theta) + 1e-6
    mean = pt.dot(weights / data.tumors.sum(axis=1), data.tumors)
    host = pt.dot(pt.dot(weights, theta[:, data.components.host]), data.as_fitted(given).host_shares)
    left = pt.maximum(mean - host, LEFTOVER * mean) + 1e-12
    return left / left.sum()


def _skew_logistic_logp(
    value: pt.TensorVariable, location: pt.TensorVariable, scale: pt.TensorVariable, q: pt.TensorVariable
) -> pt.TensorVariable:
    """The logit of a Beta(1 − q, q): a smooth form of the loss whose minimum is the quantile q."""
    t = (value - location) / scale
    return (1 - q) * t - pt.softplus(t) - pt.log(scale * np.pi / pt.sin(np.pi * q))


def _skew_logistic_logcdf(
    value: pt.TensorVariable, location: pt.TensorVariable, scale: pt.TensorVariable, q: pt.TensorVariable
) -> pt.TensorVariable:
    return pt.log(pt.betainc(1 - q, q, pt.sigmoid((value - location) / scale)))


def _skew_logistic_random(
    location: np.ndarray,
    scale: np.ndarray,
    q: np.ndarray,
    rng: np.random.Generator,
    size: tuple[int, ...] | None = None,
) -> np.ndarray:
    size = size or np.broadcast_shapes(location.shape, scale.shape, q.shape)
    return location + scale * np.log(rng.gamma(1 - q, size=size) / rng.gamma(q, size=size))
