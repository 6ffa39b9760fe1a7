"""Remarks on the input that leave every number standing. What does not is in `purify.screening`."""

import numpy as np

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.names import count
from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks.check import Check, about_samples
from isopure_pm.purify.checks.distances import PanelView, correlations, spread

_ENOUGH_TUMORS = 20
_ENOUGH_KNOWN = 3
_BEYOND_NORMALS = 1.5
_SAME_DIRECTION = 0.5
_LEAST_GENE_SHARE = 0.09
WAYS_OUT = "Use `isopure-pm apply` with a saved fit of a larger cohort, or give purities with --purity."


def check_cohort(data: ModelData, view: PanelView) -> list[Check]:
    if not len(data.panel):
        return [enough_tumors(data)]
    return [enough_tumors(data), told_from_normals(data, view)]


def enough_tumors(data: ModelData) -> Check:
    name, tumors = "enough_tumors", len(data.tumors)
    known = int(np.sum(~np.isnan(data.known_purity)))
    if known >= min(_ENOUGH_KNOWN, tumors):
        return Check(name, True, "Known purities fix the scale of purity.")
    if tumors >= _ENOUGH_TUMORS:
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
        data.samples[~stands_out(view) & (aligned < _SAME_DIRECTION)],
        quiet="Every tumour can be told from the normals.",
        fired="These differ from the panel little more than a normal does: {}. They may hold few cancer "
        "cells or none, and their cancer profiles come mostly from the other tumours.",
    )


def counts_spread_out(data: ModelData) -> Check:
    """The published model weighs each gene by its count, so the counts must spread over many genes."""
    share = float(np.median([np.mean(np.cumsum(np.sort(row)[::-1]) < row.sum() / 2) for row in data.tumors]))
    finding = f"Half of a typical tumour's signal comes from {share:.0%} of the genes"
    if share >= _LEAST_GENE_SHARE:
        return Check("counts_spread_out", True, f"{finding}, which is wide enough for the published model.")
    return Check("counts_spread_out", False, f"{finding}, so those few decide the published model's answer.")


def stands_out(view: PanelView) -> Bools:
    return spread(view.tumor_ratios) > _BEYOND_NORMALS * np.median(spread(view.normal_ratios))
