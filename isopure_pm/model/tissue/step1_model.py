"""Step 1 of the tissue model: each tumour's share of RNA, its RNA per cancer cell and its share of cells.

It observes the host's markers, the organs' markers, the cancer's own genes and a regression's score, with
their systematic errors as unknowns. Those are all logs, logits or shifts, in which the posterior is nearly
Gaussian. `given` holds the `Priors` and what was read from the tumours; docs/methods.md says how.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from scipy.special import digamma, polygamma

from isopure_pm.arrays import Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.priors import constant
from isopure_pm.model.tissue.markers import MarkerGenes, tissue_coords
from isopure_pm.model.tissue.other_tissue import leftover


def step1(data: ModelData, given: xr.Dataset) -> pm.Model:
    """Each tumour's composition and share of cells. m is what the tumours hold beyond their hosts."""
    markers = MarkerGenes(data, given)
    with pm.Model(coords=coords(markers)) as model:
        theta = composition(markers)
        observe(markers, theta)
        pm.Deterministic("m", leftover(data, given, theta), dims="gene")
    return model


def coords(markers: MarkerGenes) -> dict[str, list[str]]:
    """The data's dims, with `kind`, `host_kind`, `member`, `slot` and `landmark`."""
    data = markers.data
    added = tissue_coords(data) | {"landmark": list(data.genes[markers.genes])}
    return data.coords | {dim: labels for dim, labels in added.items() if labels}


def composition(markers: MarkerGenes, concentration: Floats | None = None) -> pt.TensorVariable:
    """θ: the cancer's share, the host's division among its members, and the normal part's among the panel.

    With a `concentration` for each kind, the prior is the logistic normal that is nearest that Dirichlet.
    """
    priors, kinds, known = markers.priors, markers.kinds, markers.known_logit
    purity_prior, host_prior = (priors.purity_mean, priors.purity_sd), markers.host_prior
    if concentration is not None:
        sides = np.array([concentration[kinds.cancer], np.sum(concentration[kinds.host])])
        purity_prior = digamma(sides) @ [1, -1], np.sqrt(polygamma(1, sides).sum())
        of_member = np.asarray(concentration)[markers.kind_of_member]
        host_prior = digamma(of_member), np.sqrt(polygamma(1, of_member))
    purity_logit = pm.Normal("purity_logit", *purity_prior, dims="sample")
    purity_logit = pt.where(np.isnan(known), purity_logit, np.nan_to_num(known))

    members = _softmax(_host_logits(markers, host_prior))
    host = pt.sigmoid(-purity_logit)[:, None] * pt.dot(members, markers.by_kind)
    parts = kinds.join(host, pt.sigmoid(purity_logit), pt.concatenate)
    theta, normals = (
        pm.Deterministic("parts", parts, dims=("sample", "kind"))[:, markers.kind_of],
        len(markers.panel),
    )
    if normals > 1:
        logits = pt.dot(pm.Normal("mixture_z", 0, 1, dims=("sample", "normal")), markers["mixture_root"])
        mixture = pm.Deterministic("mixture", _softmax(logits), dims=("sample", "normal"))
        theta = pt.concatenate([theta[:, :normals] * mixture, theta[:, normals:]], axis=1)
    return pm.Deterministic("theta", theta, dims=("sample", "component"))


def observe(
    markers: MarkerGenes, theta: pt.TensorVariable, noise: pt.TensorLike = 1, *, as_cohort: bool = False
) -> None:
    """All that is seen of a tumour, and with it `rna_per_cell` and `cell_purity`.

    `noise` multiplies each marker's scale. With `as_cohort` the tumours share their systematic errors;
    otherwise each has its own, so that it does not depend on the others.
    """
    parts = markers.data.components
    normals, compartments, purity = theta[:, parts.normals], theta[:, parts.compartments], parts.purity(theta)
    slots = [theta[:, parts.other.start, None] * _other_mixture(markers)] if parts.has_other else []
    normal = [normals.sum(axis=1, keepdims=True)] if len(markers.panel) else []
    members = pt.concatenate([*normal, *[compartments] * bool(parts.compartment_names), *slots], axis=1)

    def error(name: str, sd: pt.TensorLike) -> pt.TensorVariable:
        if not as_cohort:
            return pm.Normal(name, 0, sd, dims="sample")
        return pm.Deterministic(
            name, pm.Normal(f"cohort_{name}") * sd * np.ones(len(markers.logged)), dims="sample"
        )

    _observe_markers(markers, normals, members, error("marker_level", markers["marker_level_sd"]), noise)
    if parts.has_other:
        _observe_organs(markers, slots[0][:, :-1])
    if markers.has_cancer_genes:
        _observe_cancer_genes(
            markers, members, purity, error("cancer_gene_level", markers["cancer_gene_level_sd"])
        )
    shown_cells = _count_cells(markers, members, purity)
    if markers.has_score:
        _observe_score(markers, members, shown_cells + error("score_bias", markers.priors.score_bias_sd))


def _host_logits(markers: MarkerGenes, prior: tuple[Floats, Floats]) -> pt.TensorVariable:
    model = pm.modelcontext(None)
    if "host_logit" not in model.named_vars:
        pm.Normal("host_logit", *prior, dims=("sample", "member"))
    return model["host_logit"] + markers.emptied


def _other_mixture(markers: MarkerGenes) -> pt.TensorVariable:
    logits = _host_logits(markers, markers.host_prior)[:, markers.slots]
    return pm.Deterministic("other_mixture", _softmax(logits), dims=("sample", "slot"))


def _observe_markers(
    markers: MarkerGenes,
    normals: pt.TensorVariable,
    members: pt.TensorVariable,
    level: pt.TensorVariable,
    noise: pt.TensorLike,
) -> None:
    """The log of each marker's share, around the mixture's.

    A kind's markers rise and fall together by its `activity`, so many say little more than a few do.
    """
    logs = pt.log(pt.dot(members, markers.by_kind))
    # With `activity` itself as the unknown, the markers would tie it to θ along a thin, curved ridge.
    usual, dims = logs + level[:, None] * markers.level_part, ("sample", "host_kind")
    log_shown = pm.Normal("log_shown", usual, markers["activity_sd"], dims=dims)
    activity = pt.exp(pm.Deterministic("activity", log_shown - logs, dims=dims))
    shown = (members * activity[:, markers.kind_of_member])[:, markers.kinds.compartments.start :]
    expected = (shown[:, :, None] * markers.without_panel()).sum(axis=1) + markers.floor
    if len(markers.panel):
        panel = constant("normal_profiles", markers.panel, ("normal", "landmark"))
        expected += pt.dot(normals * activity[:, 0, None], panel)
    pm.CustomDist(
        "x",
        pt.log(expected) + noise * markers.location,
        noise * constant("landmark_scale", markers.scale, "landmark"),
        markers.quantile,
        logp=_skew_logistic_logp,
        logcdf=_skew_logistic_logcdf,
        class_name="SkewLogistic",
        random=_skew_logistic_random,
        observed=markers.logged,
        dims=("sample", "landmark"),
    )


def _observe_organs(markers: MarkerGenes, organs: pt.TensorVariable) -> None:
    floor, model = markers.priors.organ_floor, pm.modelcontext(None)
    model.add_coord("organ_slot", model.coords["slot"][:-1])
    seen, sd = (markers[name][:, :-1] for name in ("organ_reading", "organ_sd"))
    dims = ("sample", "organ_slot")
    pm.Normal("organ_markers", pt.log(organs + floor), sd, observed=np.log(seen + floor), dims=dims)


def _observe_cancer_genes(
    markers: MarkerGenes, members: pt.TensorVariable, purity: pt.TensorVariable, level: pt.TensorVariable
) -> None:
    """They fall with any host, known or not. Their level in a pure cancer comes from the cohort."""
    expected = purity * pt.exp(level) + (members * markers["cancer_gene_leak"]).sum(axis=1)
    sd, seen = markers["cancer_gene_sd"], markers["cancer_genes"]
    pm.Normal("cancer_genes", pt.log(expected), sd, observed=seen, dims="sample")


def _count_cells(
    markers: MarkerGenes, members: pt.TensorVariable, purity: pt.TensorVariable
) -> pt.TensorVariable:
    """cells = α / (α + κ (1 − α)). Gives that share as expression shows it: only DNA sees all of κ."""
    priors = markers.priors
    log_rna = pm.Normal("log_rna", priors.log_rna_mean, priors.log_rna_sd, dims="sample")
    hidden = pm.Normal("hidden_rna", priors.hidden_rna_mean, priors.hidden_rna_sd, dims="sample")
    shown_logit = pt.log(purity) - pt.log(members.sum(axis=1)) - log_rna
    pm.Deterministic("rna_per_cell", pt.exp(log_rna + hidden), dims="sample")
    pm.Deterministic("cell_purity", pt.sigmoid(shown_logit - hidden), dims="sample")

    if (rows := np.flatnonzero(~np.isnan(markers.known_cells_logit))).size:
        known = markers.known_cells_logit[rows]
        pm.Normal("known_cells", (shown_logit - hidden)[rows], priors.known_cells_sd, observed=known)
    return pt.sigmoid(shown_logit)


def _observe_score(markers: MarkerGenes, members: pt.TensorVariable, cells: pt.TensorVariable) -> None:
    priors = markers.priors
    host_score = pm.Normal("host_score", priors.host_score_mean, priors.host_score_sd, dims="sample")
    normal, other = (members[:, each].sum(axis=1) for each in (markers.kinds.normals, markers.slots))
    expected = cells + priors.host_weight(normal, other, members.sum(axis=1)) * host_score
    sd, seen = markers["score_sd"], markers["score"]
    pm.StudentT("score", nu=priors.score_dof, mu=expected, sigma=sd, observed=seen, dims="sample")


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
