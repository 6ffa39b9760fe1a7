"""The checks of a solution. They are remarks, and leave every number standing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.names import count
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.other_tissue import other_tissue
from isopure_pm.qc import limits
from isopure_pm.qc.metrics import correlations, log_ratios, spread
from isopure_pm.qc.panel import PanelView
from isopure_pm.qc.verdicts import Check, about_samples

WAYS_OUT = "Use `isopure-pm apply` with a saved fit of a larger cohort, or give purities with --purity."


@dataclass(frozen=True)
class Evidence:
    """What a check may look at."""

    data: ModelData
    step1: xr.Dataset
    """With each tumour's `misfit`."""
    step2: xr.Dataset

    @cached_property
    def view(self) -> PanelView:
        return PanelView(self.data, self.step1["checked"].values)


Suite = Callable[[Evidence], Iterable[Check]]


def cohort_checks(seen: Evidence) -> Iterator[Check]:
    # Compartments with markers from the atlas fix the scale of purity.
    if seen.data.gene_table is None or not len(seen.data.compartments):
        yield enough_tumors(seen.data)
    if len(seen.data.panel):
        yield told_from_normals(seen.data, seen.view)
    yield samples_fit(seen.data, seen.step1)


def count_checks(seen: Evidence) -> Iterator[Check]:
    yield counts_spread_out(seen.data)


def bound_checks(seen: Evidence) -> Iterator[Check]:
    yield purity_within_bounds(seen.data, seen.step1)


def new_tumor_checks(seen: Evidence) -> Iterator[Check]:
    if len(seen.view.normals):
        toward_cancer = seen.view.beyond_panel(seen.step1["m"].values[seen.view.genes])
        yield told_from_normals(seen.data, seen.view, toward_cancer)
    yield samples_fit(seen.data, seen.step1)


def enough_tumors(data: ModelData) -> Check:
    name, tumors = "enough_tumors", len(data.tumors)
    known = int(np.sum(~np.isnan(data.known_purity)))
    if known >= min(limits.ENOUGH_KNOWN_PURITIES, tumors):
        return Check(name, True, "Known purities fix the scale of purity.")
    if tumors >= limits.ENOUGH_TUMORS:
        return Check(name, True, f"There are enough tumours ({tumors:,}) to estimate the scale of purity.")
    return Check(
        name,
        False,
        f"With only {count(tumors, 'tumour')} the scale of purity is weakly fixed, and all purities may be "
        f"too high or too low together; their order is surer than their level. {WAYS_OUT}",
    )


def told_from_normals(data: ModelData, view: PanelView, toward_cancer: Floats | None = None) -> Check:
    """`toward_cancer` is how cancer departs from the panel; by default, how these tumours do."""
    name = "told_from_normals"
    if len(view.normals) == 1:
        return Check(
            name, True, "With one normal there is no measure of how normals vary, to compare tumours with."
        )
    if toward_cancer is None:
        others = view.tumor_ratios.sum(axis=0) - view.tumor_ratios
        aligned = correlations(view.tumor_ratios, others)
    else:
        aligned = correlations(view.tumor_ratios, toward_cancer)
    return about_samples(
        name,
        data.samples[~stands_out(view) & (aligned < limits.CANCER_DIRECTION)],
        quiet="Every tumour can be told from the normals.",
        fired="These differ from the panel little more than a normal does: {}. They may hold few cancer "
        "cells or none, and their cancer profiles come mostly from the other tumours.",
    )


def counts_spread_out(data: ModelData) -> Check:
    """The published model weighs each gene by its count, so the counts must spread over many genes."""
    share = float(np.median([np.mean(np.cumsum(np.sort(row)[::-1]) < row.sum() / 2) for row in data.tumors]))
    finding = f"Half of a typical tumour's signal comes from {share:.0%} of the genes"
    if share >= limits.LEAST_GENE_SHARE:
        return Check("counts_spread_out", True, f"{finding}, which is wide enough for the published model.")
    return Check("counts_spread_out", False, f"{finding}, so those few decide the published model's answer.")


def stands_out(view: PanelView) -> Bools:
    return spread(view.tumor_ratios) > limits.BEYOND_NORMALS * np.median(spread(view.normal_ratios))


def with_misfit(data: ModelData, step1: xr.Dataset) -> xr.Dataset:
    """Add each tumour's RMS log2 distance from step 1's mixture and, for a new reference, its limit.

    A reference chooses the genes, so that a new tumour's misfit does not depend on the others.
    """
    view = PanelView(data, step1["checked"].values if "checked" in step1 else None)
    profiles = data.components.stack(data.as_fitted(step1).host_B, step1["m"].values)[:, view.genes]
    theta, other = step1["theta"].values, data.components.other
    mixed = theta @ profiles
    if data.components.has_other:
        measured = data.tumors[:, view.genes] / data.tumors.sum(axis=1, keepdims=True)
        mixed += theta[:, other] * (other_tissue(data, step1, measured, view.genes) - profiles[other])
    misfit = spread(log_ratios(view.tumors, mixed))
    step1 = step1.assign(misfit=("sample", misfit), checked=("gene", view.genes))
    return step1 if "misfit_limit" in step1 else step1.assign(misfit_limit=_limit(misfit))


def _limit(misfit: Floats) -> float:
    lower, median, upper = np.quantile(misfit, [0.25, 0.5, 0.75])
    return float(max(upper + 3 * (upper - lower), 2 * median, limits.HARMLESS_MISFIT))


def purity_within_bounds(data: ModelData, step1: xr.Dataset) -> Check:
    return about_samples(
        "purity_within_bounds",
        data.samples[
            (data.components.purity(step1["theta"].values) >= limits.PINNED_PURITY)
            & np.isnan(data.known_purity)
        ],
        quiet="No purity is pinned at its bound of 1.",
        fired="Purity is pinned at its bound of 1 for {}. Their true purity may be lower. Under the "
        "published model, or where many samples are pinned, all purities are probably too high.",
    )


def samples_fit(data: ModelData, step1: xr.Dataset) -> Check:
    return about_samples(
        "samples_fit",
        data.samples[step1["misfit"].values > float(step1["misfit_limit"])],
        quiet="No sample fits unusually badly.",
        fired="These fit unusually badly: {}. They are sound profiles, but may be of another subtype or of "
        "poor quality, so their purities are less sure than the others'.",
    )


def sound_reference(reference_checks: list[Check], *, ignored: bool) -> Check:
    """Doubts about a reference as a whole are doubts about whatever is purified against it."""
    about_own_samples = ["told_from_normals", "samples_fit"]
    about_own_samples += [check.name for check in reference_checks if check.reasons and not ignored]
    failed = [
        check.name for check in reference_checks if not check.passed and check.name not in about_own_samples
    ]
    if not failed:
        return Check("sound_reference", True, "No check put the reference as a whole in doubt.")
    return Check(
        "sound_reference",
        False,
        f"The reference failed these checks when it was fitted: {', '.join(failed)}. Its own report explains "
        "them, and they bear on these results too.",
    )
