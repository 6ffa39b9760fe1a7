"""Step 1 of the tissue model: each tumour's composition, and the cohort's cancer profile."""

from dataclasses import dataclass, fields, replace

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints, shares
from isopure_pm.inference.solution import ABSENT, Step1, variable
from isopure_pm.inference.tissue.newton import solve_compositions
from isopure_pm.inference.tissue.selection import Levels, cancer_genes, normal_genes
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import LEFTOVER, Landmarks, kinds_of
from isopure_pm.model.platform import MAD_TO_SD, Platform
from isopure_pm.progress import Progress, silent

# The cancer may express any landmark of another kind, so those are read from their lower values.
_NORMAL_QUANTILE, _MARKER_QUANTILE = 0.15, 0.45
_HOST_CONCENTRATION, _CANCER_CONCENTRATION = 1.05, 1.3
_COMPARTMENT_SD = 0.35
_LEAST_CANCER_SD = 0.05
# A tumour of another subtype can lack the cohort's cancer genes, so their level has heavy tails.
_HOST_FREEDOM, _CANCER_FREEDOM = 30.0, 5.0
_FEWEST_FOR_CANCER_GENES = 5
# Real tumours' cancer genes say little of their purity, so their spread is taken to be this much wider.
_CANCER_CAUTION = 1.3
_PROBE_QUANTILE = 0.02


@dataclass(frozen=True, kw_only=True)
class TissueStep1(Step1):
    """A *kind* is the whole panel, a compartment or the cancer."""

    parts: Floats = variable("sample", "kind")
    parts_held: Bools = variable("sample", "kind")
    mixture: Floats = variable("sample", "normal")
    activity: Floats = variable("sample", "kind")
    """The log of the factor by which a kind's landmarks all differ from their usual level."""
    covariance: Floats = variable("sample", "kind", "kind_2")
    """Of `parts`, by Laplace's method."""

    steady_level: Floats = variable("sample")
    length_bias: Floats = variable("sample")
    single_cell: Floats = variable("sample")
    background: Floats = variable("sample")
    strangeness: Floats = variable("sample")
    """These five are the tumour's `Platform`."""

    level: Floats = variable("gene")
    """Each gene's mean share of the tumours."""
    landmark_sd: Floats = variable("gene")
    """0 for a gene that is no landmark."""
    landmark_quantile: Floats = variable("gene")
    cancer_level: Floats = variable("gene")
    """The cancer's share of each of its own landmarks, and 0 elsewhere."""
    cancer_cpm: Floats = variable("gene")
    """The markers' level in a cancer of a compartment's lineage."""
    probe_background: Floats = variable("gene")
    """On arrays, the share that each gene shows when it is silent."""
    concentration: Floats = variable("kind")
    activity_sd: Floats = variable("kind")
    activity_freedom: Floats = variable("kind")
    host_gain: float = variable()
    """What known purities say that the host's landmarks are multiplied by."""

    @property
    def platform(self) -> Platform:
        return Platform(*(getattr(self, name) for name in Platform.__annotations__))


def solve_step1(
    data: ModelData, *, seed: int = 0, restarts: int = 1, progress: Progress = silent
) -> TissueStep1:
    """Some tumours by the host's landmarks, which gives the cancer's landmarks their level; then all by all.

    Nothing is random, so `seed` and `restarts` play no part.
    """
    progress("Step 1", 0, None)
    levels = Levels(data)
    shared = _host_constants(levels)
    if (known := np.flatnonzero(~np.isnan(data.known_purity))).size:
        shared = replace(shared, host_gain=_host_gain(data.subset(known), shared))
    if len(data.tumors) >= _FEWEST_FOR_CANCER_GENES:
        shared = _with_cancer_genes(levels, _solved(levels.data, shared))
    if data.compartment_profiles is not None:
        shared = replace(shared, compartment_profiles=shares(data.compartment_profiles * levels.unit))
    found = _solved(data, shared, progress)
    return replace(found, m=_leftover(data, found))


def apply_step1(data: ModelData, step1: TissueStep1) -> TissueStep1:
    """Shares grow as genes go missing, and with them all that is kept as a share."""
    present = float(step1.level.sum())
    grown = {name: getattr(step1, name) / present for name in ("level", "cancer_level", "probe_background")}
    if step1.compartment_profiles is not ABSENT:
        grown["compartment_profiles"] = shares(step1.compartment_profiles)
    return _solved(data, replace(step1, m=shares(step1.m), **grown))


def as_fitted(data: ModelData, step1: TissueStep1) -> ModelData:
    """With the compartments' profiles on the tumours' platform."""
    profiles = step1.compartment_profiles
    return data if profiles is ABSENT else replace(data, compartment_profiles=profiles)


def _solved(data: ModelData, shared: TissueStep1, progress: Progress = silent) -> TissueStep1:
    platform = Platform.of(data.tumors, data.gene_table)
    landmarks = Landmarks(data, vars(shared) | vars(platform))
    found = solve_compositions(landmarks, progress)
    theta = found.parts[:, landmarks.kind_of]
    theta[:, data.components.normals] *= found.mixture
    return replace(
        shared,
        **vars(platform),
        **vars(found),
        theta=data.components.with_purity(theta, data.known_purity),
        theta_held=data.components.held(data.known_purity),
        parts_held=landmarks.kinds.held(data.known_purity),
    )


def _host_constants(levels: Levels) -> TissueStep1:
    data, kinds = levels.data, kinds_of(levels.data)
    sd, cancer_cpm = np.zeros((2, len(data.genes)))
    if data.gene_table is not None:
        sd, cancer_cpm = np.nan_to_num(data.gene_table[["marker_sd", "cancer_cpm"]].to_numpy().T)
    probe_background = _probe_background(levels, is_marker=sd > 0)
    quantile, activity_sd = np.full(sd.size, _MARKER_QUANTILE), np.full(len(kinds), _COMPARTMENT_SD)
    if len(data.panel):
        normal = normal_genes(levels, taken=sd > 0)
        sd[normal.genes], quantile[normal.genes] = normal.sd, _NORMAL_QUANTILE
        activity_sd[kinds.normals] = normal.shared_sd
    activity_sd[kinds.cancer] = _LEAST_CANCER_SD
    host = np.ones(kinds.cancer)
    return replace(
        TissueStep1(**{each.name: ABSENT for each in fields(TissueStep1)}),
        level=shares(data.tumors).mean(axis=0),
        landmark_sd=sd,
        landmark_quantile=quantile,
        cancer_level=np.zeros(sd.size),
        cancer_cpm=cancer_cpm,
        probe_background=probe_background,
        concentration=kinds.join(_HOST_CONCENTRATION * host, np.array(_CANCER_CONCENTRATION)),
        activity_sd=activity_sd,
        activity_freedom=kinds.join(_HOST_FREEDOM * host, np.array(_CANCER_FREEDOM)),
        host_gain=1.0,
    )


def _probe_background(levels: Levels, is_marker: Bools) -> Floats:
    """On an array each probe has a background of its own, which shows in the samples that have least of it.

    Some tumour lacks nearly every compartment, but all may hold normal tissue, so that bounds other probes'.
    """
    data, usual = levels.data, float(levels.platform.background[0])
    if not levels.platform.is_array.all():
        return np.zeros(len(data.genes))
    samples = shares(np.vstack([data.tumors, data.panel]))
    lowest = np.quantile(samples, _PROBE_QUANTILE, axis=0) * (1 - 1 / (len(samples) + 1)) ** 2
    return np.where(is_marker, lowest, np.minimum(lowest, usual))


def _host_gain(known: ModelData, shared: TissueStep1) -> float:
    """The host that the landmarks show over the host that is known, as if two more tumours had agreed."""
    unaided = _solved(known.with_known_purity(known.known_purity * np.nan), shared)
    seen = 1 - known.components.purity(unaided.theta)
    return float((seen.sum() + 2 * seen.mean()) / (np.sum(1 - known.known_purity) + 2 * seen.mean()))


def _with_cancer_genes(levels: Levels, found: TissueStep1) -> TissueStep1:
    """These tell a sample with no cancer from one whose normal tissue is merely unusual."""
    data, parts = levels.data, levels.data.components
    genes: Ints = cancer_genes(levels, taken=found.landmark_sd > 0)
    if genes.size < _FEWEST_FOR_CANCER_GENES:
        return found
    tumors, purity = shares(data.tumors)[:, genes], parts.purity(found.theta)[:, None]
    panel, background = shares(data.panel)[:, genes], found.probe_background[genes]
    normal = found.theta[:, parts.normals] @ np.maximum(panel - background, panel / 10)
    rest = found.host_gain * normal + background + levels.floor
    own = np.maximum(tumors + levels.floor - rest, tumors / 10)
    level = np.median(own / np.maximum(purity, 0.01), axis=0)
    residuals = np.log((tumors + levels.floor) / (purity * level + rest))
    together = np.median(residuals, axis=1, keepdims=True)
    spread = np.sqrt(np.pi / 2) * np.mean(np.abs(residuals - together), axis=0)

    sd, quantile, cancer_level, activity_sd = (
        values.copy()
        for values in (found.landmark_sd, found.landmark_quantile, found.cancer_level, found.activity_sd)
    )
    sd[genes] = np.sqrt((spread**2 + np.median(spread) ** 2) / 2) + 0.02
    quantile[genes], cancer_level[genes] = 0.5, level
    shared_sd = _CANCER_CAUTION * MAD_TO_SD * np.median(np.abs(together))
    activity_sd[kinds_of(data).cancer] = max(shared_sd, _LEAST_CANCER_SD)
    return replace(
        found, landmark_sd=sd, landmark_quantile=quantile, cancer_level=cancer_level, activity_sd=activity_sd
    )


def _leftover(data: ModelData, found: TissueStep1) -> Floats:
    """m: what the mean tumour holds beyond its host."""
    weights = data.components.purity(found.theta) + 1e-6
    mean = (weights / data.tumors.sum(axis=1)) @ data.tumors
    host = weights @ found.theta[:, data.components.host] @ as_fitted(data, found).host_shares
    return shares(np.maximum(mean - host, LEFTOVER * mean) + 1e-12)
