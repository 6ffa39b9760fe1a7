"""Step 2 of the tissue model: what the cohort says of each gene, and then each tumour's cancer profile."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.samples.own_normals import own_normals
from isopure_pm.inference.solution import ABSENT, variable
from isopure_pm.inference.split.profiles import SplitStep2, split_tumors
from isopure_pm.inference.tissue.gene_priors import gene_priors
from isopure_pm.inference.tissue.own_normals import own_weight, with_own_normals
from isopure_pm.inference.tissue.regression import regress
from isopure_pm.inference.tissue.step1 import TissueStep1, apply_step1
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue_sources import Makeup, tissue_sources
from isopure_pm.progress import Progress, silent

_MOST_TUMORS = 200
_WEIGHT_WORTH_REFITTING = 0.25


@dataclass(frozen=True, kw_only=True)
class TissueStep2(SplitStep2):
    """Levels are in the atlas's CPM."""

    own_weight: Floats = variable("sample")
    """The weight of the patient's own normal against step 1's mixture of the panel; 0 without one."""
    unit: Floats = variable("gene")
    """The share at which 1 CPM shows in a typical tumour."""
    response: Floats = variable("gene")
    """The slope of the cancer's log level on the log of the lymphoid share."""
    normal_gain: Floats = variable("gene")
    """The level in the normal tissue within tumours, over the panel's."""
    compartment_cpm: Floats = variable("compartment", "gene", optional=True)
    """The level in each compartment."""
    compartment_sd: Floats = variable("gene")
    """The scale of its log between patients."""


def solve_step2(data: ModelData, step1: TissueStep1, *, progress: Progress = silent) -> TissueStep2:
    """The genes' levels from a bounded number of tumours, and then every tumour by itself."""
    typical = step1.platform.typical()
    unit = np.broadcast_to(typical.unit(data.gene_table)[0], len(data.genes)).copy()
    shared = TissueStep2(**{each.name: ABSENT for each in fields(TissueStep2)})
    # At first without own normals, so that one paired by mistake cannot bend the levels.
    shared = replace(shared, unit=unit, theta=step1.theta, own_weight=np.zeros(len(step1.theta)))
    rows = _representatives(data.components.purity(step1.theta))

    def with_levels(shared: TissueStep2) -> TissueStep2:
        tumors = Makeup.of(data.subset(rows), _given(step1, shared, rows))
        priors = gene_priors(data, tumors, unit, step1.probe_background)
        levels, centre_sd = regress(tumors, priors, progress)
        return replace(shared, **vars(levels), centre_sd=centre_sd)

    shared = _paired(data, step1, with_levels(shared))
    if shared.own_weight.mean() > _WEIGHT_WORTH_REFITTING:
        shared = _paired(data, step1, with_levels(shared))
    if not len(data.compartments):
        shared = replace(shared, compartment_cpm=ABSENT)
    return _solve_tumors(data, step1, shared, progress)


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
    shared = _paired(data, first, replace(step2, unit=step2.unit / step1.level.sum()))
    return _solve_tumors(data, first, shared, progress)


def _paired(data: ModelData, step1: TissueStep1, shared: TissueStep2) -> TissueStep2:
    """With each tumour's `own_weight` and `theta`."""
    own = own_normals(data.samples, data.normals, data.sample_table)
    weight = np.zeros(own.size)
    unpaired = replace(shared, theta=step1.theta, own_weight=weight)
    for row in np.flatnonzero(own >= 0):
        one = slice(row, row + 1)
        weight[row] = own_weight(data.subset(one), _given(step1, unpaired, one), own[one])
    theta = with_own_normals(data.components, step1.theta, own, weight)
    return replace(shared, theta=theta, own_weight=weight)


def _solve_tumors(
    data: ModelData, step1: TissueStep1, shared: TissueStep2, progress: Progress
) -> TissueStep2:
    found = split_tumors(
        data,
        shared.theta,
        lambda rows: tissue_sources(data.subset(rows), _given(step1, shared, rows)),
        shared.centre_sd,
        progress,
    )
    return replace(shared, **found)


def _representatives(purity: Floats) -> Ints:
    """Tumours spread evenly over the purities, in their order, so that the input's order plays no part."""
    places = np.linspace(0, purity.size - 1, min(purity.size, _MOST_TUMORS))
    return np.argsort(purity, kind="stable")[places.round().astype(int)]


def _given(step1: TissueStep1, step2: TissueStep2, rows: Ints | slice) -> dict[str, Any]:
    return {
        each.name: values[rows] if each.metadata["dims"][:1] == ("sample",) else values
        for step in (step1, step2)
        for each in fields(step)
        if (values := getattr(step, each.name)) is not ABSENT
    }
