"""Step 2 of the tissue model: what the cohort says of each gene, and then each tumour's cancer profile."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.samples.own_normals import own_normals
from isopure_pm.inference.solution import ABSENT, Step2, variable
from isopure_pm.inference.tissue import programmes
from isopure_pm.inference.tissue.gene_priors import gene_priors
from isopure_pm.inference.tissue.intervals import PURITY
from isopure_pm.inference.tissue.own_normals import own_weight, with_own_normals
from isopure_pm.inference.tissue.regression import regress
from isopure_pm.inference.tissue.step1 import TissueStep1, apply_step1
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.profiles import estimates, evidence_on_cancer, programme_scores
from isopure_pm.model.tissue.sources import Columns, GeneLevels, MixedTumors, level_tumors
from isopure_pm.progress import Progress, silent
from isopure_pm.runtime.threads import map_blocks, map_tumors

_TUMORS_PER_REPORT = 64


@dataclass(frozen=True, kw_only=True)
class TissueStep2(Step2):
    """`isopure_pm.model.tissue.step2_model` declares the first fields. Levels are in the atlas's CPM."""

    coefficients: Floats = variable("gene", "coefficient")
    centre: Floats = variable("gene")
    normal_gain: Floats = variable("gene")
    compartment_cpm: Floats = variable("compartment", "gene", optional=True)
    """These three are among the coefficients, as logs; `GeneLevels` describes them all."""
    programme_score: Floats = variable("sample", "programme", optional=True)
    profile_sd: Floats = variable("sample", "gene")
    """The SD of log2 c."""

    prior_mean: Floats = variable("gene", "coefficient")
    prior_sd: Floats = variable("gene", "coefficient")
    host_constants: Floats = variable("gene", "host_constant")
    programmes: Floats = variable("programme", "gene", optional=True)
    """What a score of 1 adds to the log of the cancer's level."""
    tau_left: Floats = variable("gene", optional=True)
    """The part of τ that the programmes leave."""
    centre_sd: Floats = variable("gene")
    """The standard error of the log of `centre`."""
    unit: Floats = variable("gene")
    """The share at which 1 CPM shows in a typical tumour."""
    purity_logit_sd: Floats = variable("sample")
    panel_theta: Floats = variable("sample", "component")
    """These two are from step 1."""
    own_weight: Floats = variable("sample")
    """The weight of the patient's own normal against step 1's mixture of the panel; 0 without one."""

    def to_dataset(self, data: ModelData) -> xr.Dataset:
        return super().to_dataset(data).assign_coords(coefficient=Columns.labels(data.compartments))


def solve_step2(data: ModelData, step1: TissueStep1, *, progress: Progress = silent) -> TissueStep2:
    """The genes' levels and programmes from a bounded number of tumours, and then every tumour by itself."""
    unit = np.broadcast_to(step1.platform.typical().unit(data.gene_table)[0], len(data.genes)).copy()
    nothing = TissueStep2(**{each.name: ABSENT for each in fields(TissueStep2)})
    shared = _with_levels(data, step1, _unpaired(step1, replace(nothing, unit=unit)), progress)
    return _solve_tumors(data, step1, _with_programmes(data, step1, shared), progress)


def apply(
    data: ModelData, step1: TissueStep1, step2: TissueStep2, *, progress: Progress = silent
) -> tuple[TissueStep1, TissueStep2]:
    """Both steps for new tumours, each by itself."""
    first = apply_step1(data, step1)
    return first, apply_step2(data, step1, step2, first, progress=progress)


def apply_step2(
    data: ModelData,
    step1: TissueStep1,
    step2: TissueStep2,
    first: TissueStep1,
    *,
    progress: Progress = silent,
) -> TissueStep2:
    """`first` is the new tumours', the others the reference's. Shares grow as genes go missing."""
    shared = _unpaired(first, replace(step2, unit=step2.unit / step1.level.sum()))
    return _solve_tumors(data, first, shared, progress)


def _unpaired(step1: TissueStep1, shared: TissueStep2) -> TissueStep2:
    sd, theta = np.sqrt(np.abs(step1.term_covariance[:, PURITY, PURITY])), step1.theta
    return replace(
        shared, theta=theta, panel_theta=theta, own_weight=np.zeros(len(theta)), purity_logit_sd=sd
    )


def _with_levels(data: ModelData, step1: TissueStep1, shared: TissueStep2, progress: Progress) -> TissueStep2:
    rows = level_tumors(data.components.purity(step1.theta))
    tumors = MixedTumors.of(data.subset(rows), _given(step1, shared, rows))
    priors = gene_priors(data, tumors, shared.unit, step1.probe_background)
    coefficients, centre_sd = regress(tumors, priors, progress)
    levels = GeneLevels.of(coefficients, priors.host_constants, len(data.compartments))
    return replace(
        shared,
        coefficients=coefficients,
        centre=levels.centre,
        normal_gain=levels.normal_gain,
        compartment_cpm=levels.compartment_cpm if len(data.compartments) else ABSENT,
        prior_mean=priors.mean,
        prior_sd=priors.sd,
        host_constants=priors.host_constants,
        centre_sd=centre_sd,
    )


def _with_programmes(data: ModelData, step1: TissueStep1, shared: TissueStep2) -> TissueStep2:
    """With the scores of the tumours that gave them, and NaN for the others."""
    rows = level_tumors(data.components.purity(step1.theta), programmes.MOST_TUMORS)
    if not programmes.programme_count(rows.size):
        return shared
    levels = GeneLevels.fitted(data, vars(shared))
    evidence = np.empty((2, rows.size, len(data.genes)), np.float32)

    def weigh(block: slice) -> None:
        tumors = MixedTumors.of(data.subset(rows[block]), _given(step1, shared, rows[block]))
        evidence[:, block] = evidence_on_cancer(tumors, levels)

    map_blocks(weigh, *evidence.shape[1:])
    loadings, left = programmes.find_programmes(evidence[0], evidence[1], levels.tau)
    scores = np.full((len(data.tumors), len(loadings)), np.nan)
    for block in np.array_split(np.arange(rows.size), -(-rows.size // _TUMORS_PER_REPORT)):
        scores[rows[block]] = programme_scores(evidence[0, block], evidence[1, block], loadings)
    return replace(shared, programmes=loadings, tau_left=left, programme_score=scores)


def _solve_tumors(
    data: ModelData, step1: TissueStep1, shared: TissueStep2, progress: Progress
) -> TissueStep2:
    shared = _paired(data, step1, shared)
    levels = GeneLevels.fitted(data, vars(shared))
    count, genes = data.tumors.shape
    found: dict[str, Any] = {
        "c": np.empty((count, genes)),
        "profile_sd": np.empty((count, genes), np.float32),
    }
    if shared.programmes is not ABSENT:
        found["programme_score"] = np.empty((count, len(shared.programmes)))

    # A patient's own normal changes the evidence.
    scored = np.zeros(count, bool)
    if shared.programme_score is not ABSENT:
        scored = ~np.isnan(shared.programme_score[:, 0]) & (shared.own_weight == 0)

    def solve(some: Ints, block: slice) -> None:
        rows = some[block]
        scores = shared.programme_score[rows].astype(np.float32) if scored[rows].all() else None
        given = _given(step1, shared, rows)
        for name, values in estimates(data.subset(rows), given, levels, scores=scores).items():
            found[name][rows] = values

    progress("Step 2, each tumour", done := 0, count)
    for rows in np.array_split(np.argsort(scored, kind="stable"), -(-count // _TUMORS_PER_REPORT)):
        map_blocks(partial(solve, rows), rows.size, genes)
        progress("Step 2, each tumour", done := done + rows.size, count)
    return replace(shared, **found)


def _paired(data: ModelData, step1: TissueStep1, shared: TissueStep2) -> TissueStep2:
    """With each tumour's `own_weight`, and its `theta` moved by that."""
    own = own_normals(data.samples, data.normals, data.sample_table)
    weight = np.zeros(own.size)
    paired = np.flatnonzero(own >= 0)

    def weigh(block: slice) -> None:
        for row in paired[block]:
            one = slice(row, row + 1)
            weight[row] = own_weight(data.subset(one), _given(step1, shared, one), own[one])

    if paired.size:
        map_tumors(weigh, paired.size)
    return replace(
        shared, theta=with_own_normals(data.components, step1.theta, own, weight), own_weight=weight
    )


def _given(step1: TissueStep1, step2: TissueStep2, rows: Ints | slice) -> dict[str, Any]:
    return {
        each.name: values[rows] if each.metadata["dims"][:1] == ("sample",) else values
        for step in (step1, step2)
        for each in fields(step)
        if (values := getattr(step, each.name)) is not ABSENT
    }
