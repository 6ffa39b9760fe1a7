"""Step 1 of the tissue model: each tumour's composition, and the cohort's cancer profile."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import logit

from isopure_pm.arrays import Bools, Floats, Ints, shares
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.inference.solution import ABSENT, Step1, variable
from isopure_pm.inference.tissue.cancer_genes import (
    choose_cancer_genes,
    marker_gain,
    no_groups,
    read_cancer_genes,
)
from isopure_pm.inference.tissue.newton import solve_compositions
from isopure_pm.inference.tissue.readings import organs_sought, read_score, read_slots
from isopure_pm.inference.tissue.selection import Levels, normal_genes
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, probe_floor, steady_level_error
from isopure_pm.model.tissue.markers import MarkerGenes, kinds_of
from isopure_pm.model.tissue.other_tissue import leftover
from isopure_pm.model.tissue.priors import Priors
from isopure_pm.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class TissueStep1(Step1):
    """`isopure_pm.model.tissue` declares the first fields. `isopure_pm.model.tissue.markers` has the dims."""

    purity_logit: Floats = variable("sample")
    host_logit: Floats = variable("sample", "member")
    mixture_z: Floats = variable("sample", "normal")
    log_shown: Floats = variable("sample", "host_kind")
    """The log of the share that a kind's markers show."""
    marker_level: Floats = variable("sample")
    cancer_gene_level: Floats = variable("sample")
    score_bias: Floats = variable("sample")
    host_score: Floats = variable("sample")
    log_rna: Floats = variable("sample")
    hidden_rna: Floats = variable("sample")
    activity: Floats = variable("sample", "host_kind")
    """`log_shown`, less the log of the kind's true share."""
    parts: Floats = variable("sample", "kind")
    parts_held: Bools = variable("sample", "kind")
    mixture: Floats = variable("sample", "normal")
    other_mixture: Floats = variable("sample", "slot")
    rna_per_cell: Floats = variable("sample")
    cell_purity: Floats = variable("sample")

    log_density: Floats = variable("sample")
    term_mean: Floats = variable("sample", "term")
    term_covariance: Floats = variable("sample", "term", "term_2")
    cell_lower: Floats = variable("sample")
    cell_upper: Floats = variable("sample")
    cancer_seen: Bools = variable("sample")
    """These five are the posterior's; see `isopure_pm.inference.tissue.intervals`."""

    steady_level: Floats = variable("sample")
    length_bias: Floats = variable("sample")
    single_cell: Floats = variable("sample")
    background: Floats = variable("sample")
    strangeness: Floats = variable("sample")
    """These five are the tumour's `Platform`."""
    marker_level_sd: Floats = variable("sample")
    marker_gain: Floats = variable("sample")
    """The unit of the compartments, over the platform's."""
    organ: Ints = variable("sample", "slot")
    organ_reading: Floats = variable("sample", "slot")
    organ_sd: Floats = variable("sample", "slot")
    organ_gain: Floats = variable("sample", "slot")
    """What the organ's CPM is multiplied by in a sample that is nothing else."""
    organ_named: Ints = variable("sample")
    """The place of the largest organ that is surely there, or −1."""
    cancer_genes: Floats = variable("sample")
    """The log of their level, over a pure cancer's. NaN where the cohort gave none."""
    cancer_gene_sd: Floats = variable("sample")
    cancer_gene_level_sd: Floats = variable("sample")
    cancer_gene_leak: Floats = variable("sample", "member")
    """Their level in each member of the host, likewise."""
    score: Floats = variable("sample")
    score_sd: Floats = variable("sample")

    priors: Floats = variable("prior")
    restart_seeds: Ints = variable("restart")
    level: Floats = variable("gene")
    """Each gene's mean share of the tumours."""
    landmark_sd: Floats = variable("gene")
    """0 for a gene that is no marker."""
    landmark_quantile: Floats = variable("gene")
    probe_background: Floats = variable("gene")
    """On arrays, the share that each gene shows when it is silent."""
    activity_sd: Floats = variable("host_kind")
    mixture_root: Floats = variable("normal", "normal_2")
    """Of the covariance of the normals' logits."""
    organ_sought: Bools = variable("shipped_organ")
    group_level: Floats = variable("group", "gene")
    """The share that a group's cancer has of each of its own genes, and 0 elsewhere."""
    group_leak: Floats = variable("group", "source")
    """The same genes' level in the panel, each compartment and each organ, over that."""
    group_size: Floats = variable("group")
    group_sd: Floats = variable("group")
    group_level_sd: Floats = variable("group")
    group_scatter: Floats = variable("group")
    """How far a tumour's lowest genes lie below its median one."""
    group_unit: Floats = variable("group")
    """The share at which 1 CPM of a housekeeping gene shows."""

    @property
    def platform(self) -> Platform:
        return Platform.stored(vars(self))

    def to_dataset(self, data: ModelData) -> xr.Dataset:
        return super().to_dataset(data).assign_coords(prior=Priors.names())

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        return replace(super().from_dataset(dataset), priors=Priors.of(dataset).to_array())


def solve_step1(
    data: ModelData,
    *,
    seed: int = 0,
    restarts: int = 1,
    progress: Progress = silent,
    priors: Priors | None = None,
) -> TissueStep1:
    """Some tumours without the cancer's own genes, which gives those their level; then all with them.

    Each tumour keeps the best of the default start and `restarts` − 1 draws from the priors.
    """
    progress("Step 1", 0, None)
    levels, priors = Levels(data), priors or Priors(**shipped_atlas().calibration)
    seeds = np.random.default_rng(seed).integers(2**31, size=restarts - 1)
    shared = replace(_host_constants(levels, priors), restart_seeds=seeds)
    if (known := np.flatnonzero(data.is_aided)).size:
        shared = replace(shared, priors=_given_purities(data.subset(known), shared, priors).to_array())
    if levels.groups:
        shared = replace(shared, **choose_cancer_genes(levels, vars(_first_pass(levels, shared))))
    if data.compartment_profiles is not None:
        shared = replace(shared, compartment_profiles=shares(data.compartment_profiles * levels.unit))
    found = _solved(data, _read(data, shared), progress)
    return replace(found, m=leftover(data, found.to_dataset(data), found.theta))


def apply_step1(data: ModelData, step1: TissueStep1) -> TissueStep1:
    """Shares grow as genes go missing, and with them all that is kept as a share."""
    present = float(step1.level.sum())
    names = ("level", "group_level", "group_unit", "probe_background")
    grown = {name: getattr(step1, name) / present for name in names}
    if step1.compartment_profiles is not ABSENT:
        grown["compartment_profiles"] = shares(step1.compartment_profiles)
    return _solved(data, _read(data, replace(step1, m=shares(step1.m), **grown)))


def _first_pass(levels: Levels, shared: TissueStep1) -> TissueStep1:
    read = _read(levels.data, shared)
    for rows in levels.groups:
        steady_level = read["steady_level"][rows]
        read["marker_gain"][rows] = marker_gain(np.exp(np.median(steady_level)), steady_level)
    return _solved(levels.data, read)


def _read(data: ModelData, shared: TissueStep1) -> dict[str, Any]:
    """What the cohort shares, with what is read from each tumour before solving."""
    platform, priors = Platform.of(data.tumors, data.gene_table), Priors.of(vars(shared))
    read = vars(shared) | vars(platform) | read_slots(data, platform, shared.organ_sought)
    read |= read_cancer_genes(data, read) | read_score(data, platform, priors)
    read["marker_level_sd"] = np.hypot(priors.marker_level_sd, steady_level_error(platform, data.gene_table))
    return read


def _solved(data: ModelData, read: dict[str, Any], progress: Progress = silent) -> TissueStep1:
    markers = MarkerGenes(data, read)
    found = solve_compositions(markers, progress)
    theta = found["parts"][:, markers.kind_of]
    theta[:, data.components.normals] *= found["mixture"]
    theta = data.components.with_purity(theta, data.known_purity)
    found["theta"] = theta
    # For a variant in which they are free variables.
    held: dict[str, Any] = {
        "theta_held": data.components.held(data.known_purity),
        "parts_held": markers.kinds.held(data.known_purity),
    }
    return TissueStep1(**read | found | held)


def _host_constants(levels: Levels, priors: Priors) -> TissueStep1:
    data, kinds = levels.data, kinds_of(levels.data)
    table = data.gene_table
    sd = np.zeros(len(data.genes)) if table is None else np.nan_to_num(table["marker_sd"].to_numpy())
    probe_background = _probe_background(levels, is_marker=sd > 0)
    quantile, root = np.full(sd.size, priors.marker_quantile), np.empty((0, 0))
    activity_sd = np.full(kinds.cancer, priors.compartment_activity_sd)
    activity_sd[kinds.compartments][data.compartments == "fibroblast"] = priors.fibroblast_activity_sd
    activity_sd[kinds.other] = priors.organ_activity_sd
    if len(data.panel):
        normal = normal_genes(levels, taken=sd > 0)
        sd[normal.genes], quantile[normal.genes] = normal.sd, priors.normal_quantile
        activity_sd[kinds.normals] = normal.shared_sd
        sizes, axes = np.linalg.eigh(normal.alike)
        root = axes * np.sqrt(priors.mixture_sd**2 + priors.panel_tissue_sd**2 * sizes.clip(0)) @ axes.T
    return replace(
        TissueStep1(**{each.name: ABSENT for each in fields(TissueStep1)}),
        priors=priors.to_array(),
        level=shares(data.tumors).mean(axis=0),
        landmark_sd=sd,
        landmark_quantile=quantile,
        probe_background=probe_background,
        activity_sd=activity_sd,
        mixture_root=root,
        organ_sought=organs_sought(data),
        **no_groups(data),
    )


def _probe_background(levels: Levels, is_marker: Bools) -> Floats:
    """On an array each probe has a background of its own, which shows in the samples that have least of it.

    Some tumour lacks nearly every compartment, but all may hold normal tissue, so that bounds other probes'.
    """
    data, usual = levels.data, float(levels.platform.background[0])
    if not levels.platform.is_array.all():
        return np.zeros(len(data.genes))
    samples = shares(np.vstack([data.tumors, data.panel]))
    lowest = probe_floor(samples)
    return np.where(is_marker, lowest, np.minimum(lowest, usual))


def _given_purities(known: ModelData, shared: TissueStep1, priors: Priors) -> Priors:
    """Moved by how far the known purities lie from the model's own, as if two more tumours had agreed."""
    unaided = _solved(known.unaided(), _read(known, shared))
    if (rows := ~np.isnan(known.known_purity)).any():
        seen, true = 1 - known.components.purity(unaided.theta)[rows], 1 - known.known_purity[rows]
        priors = replace(priors, host_gain=(seen.sum() + 2 * seen.mean()) / (true.sum() + 2 * seen.mean()))
    if (rows := ~np.isnan(known.known_cells)).any():
        seen, true = (logit(each[rows].clip(0.05, 0.95)) for each in (unaided.cell_purity, known.known_cells))
        priors = replace(priors, hidden_rna_mean=np.sum(seen - true) / (rows.sum() + 2))
    return priors
