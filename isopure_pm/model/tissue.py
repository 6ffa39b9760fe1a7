"""Step 1 of the tissue model: each tumour's share of RNA, its RNA per cancer cell and its share of cells.

It observes the host's landmarks, the organs' markers, the cancer's own genes and a regression's score, with
their systematic errors as unknowns. Those are all logs, logits or shifts, in which the posterior is nearly
Gaussian. `given` holds the `Priors` and what was read from the tumours; docs/tissue.md says how.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from scipy.special import digamma, polygamma

from isopure_pm.arrays import Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import LEFTOVER, Landmarks, tissue_coords
from isopure_pm.model.other_tissue import mean_other_tissue
from isopure_pm.model.priors import constant


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Each tumour's composition and share of cells. m is what the tumours hold beyond their hosts."""
    landmarks = Landmarks(data, given)
    with pm.Model(coords=coords(landmarks)) as model:
        theta = composition(landmarks)
        observe(landmarks, theta)
        pm.Deterministic("m", leftover(data, given, theta), dims="gene")
    return model


def coords(landmarks: Landmarks) -> dict[str, list[str]]:
    """The data's dims, with `kind`, `host_kind`, `member`, `slot` and `landmark`."""
    data = landmarks.data
    added = tissue_coords(data) | {"landmark": list(data.genes[landmarks.genes])}
    return data.coords | {dim: labels for dim, labels in added.items() if labels}


def composition(landmarks: Landmarks, concentration: Floats | None = None) -> pt.TensorVariable:
    """θ: the cancer's share, the host's division among its members, and the normal part's among the panel.

    With a `concentration` for each kind, the prior is the logistic normal that is nearest that Dirichlet.
    """
    priors, kinds, known = landmarks.priors, landmarks.kinds, landmarks.known_logit
    purity_prior, host_prior = (priors.purity_mean, priors.purity_sd), landmarks.host_prior
    if concentration is not None:
        sides = np.array([concentration[kinds.cancer], np.sum(concentration[kinds.host])])
        purity_prior = digamma(sides) @ [1, -1], np.sqrt(polygamma(1, sides).sum())
        of_member = np.asarray(concentration)[landmarks.kind_of_member]
        host_prior = digamma(of_member), np.sqrt(polygamma(1, of_member))
    purity_logit = pm.Normal("purity_logit", *purity_prior, dims="sample")
    purity_logit = pt.where(np.isnan(known), purity_logit, np.nan_to_num(known))

    members = _softmax(_host_logits(landmarks, host_prior))
    host = pt.sigmoid(-purity_logit)[:, None] * pt.dot(members, landmarks.by_kind)
    parts = kinds.join(host, pt.sigmoid(purity_logit), pt.concatenate)
    theta, normals = (
        pm.Deterministic("parts", parts, dims=("sample", "kind"))[:, landmarks.kind_of],
        len(landmarks.panel),
    )
    if normals > 1:
        logits = pt.dot(pm.Normal("mixture_z", 0, 1, dims=("sample", "normal")), landmarks["mixture_root"])
        mixture = pm.Deterministic("mixture", _softmax(logits), dims=("sample", "normal"))
        theta = pt.concatenate([theta[:, :normals] * mixture, theta[:, normals:]], axis=1)
    return pm.Deterministic("theta", theta, dims=("sample", "component"))


def observe(
    landmarks: Landmarks, theta: pt.TensorVariable, noise: pt.TensorLike = 1, *, as_cohort: bool = False
) -> None:
    """All that is seen of a tumour, and with it `rna_per_cell` and `cell_purity`.

    `noise` multiplies each landmark's scale. With `as_cohort` the tumours share their systematic errors;
    otherwise each has its own, so that it does not depend on the others.
    """
    parts = landmarks.data.components
    normals, compartments, purity = theta[:, parts.normals], theta[:, parts.compartments], parts.purity(theta)
    slots = [theta[:, parts.other.start, None] * _other_mixture(landmarks)] if parts.has_other else []
    normal = [normals.sum(axis=1, keepdims=True)] if len(landmarks.panel) else []
    members = pt.concatenate([*normal, *[compartments] * bool(parts.compartment_names), *slots], axis=1)

    def error(name: str, sd: pt.TensorLike) -> pt.TensorVariable:
        if not as_cohort:
            return pm.Normal(name, 0, sd, dims="sample")
        return pm.Deterministic(
            name, pm.Normal(f"cohort_{name}") * sd * np.ones(len(landmarks.logged)), dims="sample"
        )

    _observe_landmarks(
        landmarks, normals, members, error("marker_level", landmarks["marker_level_sd"]), noise
    )
    if parts.has_other:
        _observe_organs(landmarks, slots[0][:, :-1])
    if landmarks.has_cancer_genes:
        _observe_cancer_genes(
            landmarks, members, purity, error("cancer_gene_level", landmarks["cancer_gene_level_sd"])
        )
    shown_cells = _count_cells(landmarks, members, purity)
    if landmarks.has_score:
        _observe_score(landmarks, members, shown_cells + error("score_bias", landmarks.priors.score_bias_sd))


def leftover(data: ModelData, given: xr.Dataset, theta: pt.TensorVariable) -> pt.TensorVariable:
    """The purity-weighted mean tumour less its host, as shares."""
    parts = data.components
    weights, known = parts.purity(theta) + 1e-6, slice(parts.other.start)
    mean = pt.dot(weights / data.tumors.sum(axis=1), data.tumors)
    host = pt.dot(pt.dot(weights, theta[:, known]), data.as_fitted(given).host_shares[known])
    if parts.has_other:
        host += mean_other_tissue(data, given, weights * theta[:, parts.other.start])
    left = pt.maximum(mean - host, LEFTOVER * mean) + 1e-12
    return left / left.sum()


def _host_logits(landmarks: Landmarks, prior: tuple[Floats, Floats]) -> pt.TensorVariable:
    model = pm.modelcontext(None)
    if "host_logit" not in model.named_vars:
        pm.Normal("host_logit", *prior, dims=("sample", "member"))
    return model["host_logit"] + landmarks.emptied


def _other_mixture(landmarks: Landmarks) -> pt.TensorVariable:
    logits = _host_logits(landmarks, landmarks.host_prior)[:, landmarks.slots]
    return pm.Deterministic("other_mixture", _softmax(logits), dims=("sample", "slot"))


def _observe_landmarks(
    landmarks: Landmarks,
    normals: pt.TensorVariable,
    members: pt.TensorVariable,
    level: pt.TensorVariable,
    noise: pt.TensorLike,
) -> None:
    """The log of each landmark's share, around the mixture's.

    A kind's landmarks rise and fall together by its `activity`, so many say little more than a few do.
    """
    logs = pt.log(pt.dot(members, landmarks.by_kind))
    # With `activity` itself as the unknown, the landmarks would tie it to θ along a thin, curved ridge.
    usual, dims = logs + level[:, None] * landmarks.level_part, ("sample", "host_kind")
    log_shown = pm.Normal("log_shown", usual, landmarks["activity_sd"], dims=dims)
    activity = pt.exp(pm.Deterministic("activity", log_shown - logs, dims=dims))
    shown = (members * activity[:, landmarks.kind_of_member])[:, landmarks.kinds.compartments.start :]
    expected = (shown[:, :, None] * landmarks.without_panel()).sum(axis=1) + landmarks.floor
    if len(landmarks.panel):
        panel = constant("normal_profiles", landmarks.panel, ("normal", "landmark"))
        expected += pt.dot(normals * activity[:, 0, None], panel)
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


def _observe_organs(landmarks: Landmarks, organs: pt.TensorVariable) -> None:
    floor, model = landmarks.priors.organ_floor, pm.modelcontext(None)
    model.add_coord("organ_slot", model.coords["slot"][:-1])
    seen, sd = (landmarks[name][:, :-1] for name in ("organ_reading", "organ_sd"))
    dims = ("sample", "organ_slot")
    pm.Normal("organ_markers", pt.log(organs + floor), sd, observed=np.log(seen + floor), dims=dims)


def _observe_cancer_genes(
    landmarks: Landmarks, members: pt.TensorVariable, purity: pt.TensorVariable, level: pt.TensorVariable
) -> None:
    """They fall with any host, known or not. Their level in a pure cancer comes from the cohort."""
    expected = purity * pt.exp(level) + (members * landmarks["cancer_gene_leak"]).sum(axis=1)
    sd, seen = landmarks["cancer_gene_sd"], landmarks["cancer_genes"]
    pm.Normal("cancer_genes", pt.log(expected), sd, observed=seen, dims="sample")


def _count_cells(
    landmarks: Landmarks, members: pt.TensorVariable, purity: pt.TensorVariable
) -> pt.TensorVariable:
    """cells = α / (α + κ (1 − α)). Gives that share as expression shows it: only DNA sees all of κ."""
    priors = landmarks.priors
    log_rna = pm.Normal("log_rna", priors.log_rna_mean, priors.log_rna_sd, dims="sample")
    hidden = pm.Normal("hidden_rna", priors.hidden_rna_mean, priors.hidden_rna_sd, dims="sample")
    shown_logit = pt.log(purity) - pt.log(members.sum(axis=1)) - log_rna
    pm.Deterministic("rna_per_cell", pt.exp(log_rna + hidden), dims="sample")
    pm.Deterministic("cell_purity", pt.sigmoid(shown_logit - hidden), dims="sample")

    if (rows := np.flatnonzero(~np.isnan(landmarks.known_cells_logit))).size:
        known = landmarks.known_cells_logit[rows]
        pm.Normal("known_cells", (shown_logit - hidden)[rows], priors.known_cells_sd, observed=known)
    return pt.sigmoid(shown_logit)


def _observe_score(landmarks: Landmarks, members: pt.TensorVariable, cells: pt.TensorVariable) -> None:
    priors = landmarks.priors
    host_score = pm.Normal("host_score", priors.host_score_mean, priors.host_score_sd, dims="sample")
    normal, other = (members[:, each].sum(axis=1) for each in (landmarks.kinds.normals, landmarks.slots))
    expected = cells + priors.host_weight(normal, other, members.sum(axis=1)) * host_score
    sd, seen = landmarks["score_sd"], landmarks["score"]
    pm.StudentT("score", nu=priors.score_freedom, mu=expected, sigma=sd, observed=seen, dims="sample")


def _softmax(logits: pt.TensorVariable) -> pt.TensorVariable:
    # Written as a ratio, PyTensor would make it an operation that NumPy has no call for.
    return pt.exp(logits - pt.log(pt.exp(logits).sum(axis=1, keepdims=True)))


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
