"""Checks of the input alone: can these tumours and this panel determine purity?"""

import numpy as np

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.names import count
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks.check import Check, about_samples
from isopure_pm.purify.checks.distances import PanelView, correlations, relative, spread, unexplained

_ENOUGH_TUMORS = 20
_ENOUGH_KNOWN = 3
_BEYOND_NORMALS = 1.5
_SAME_DIRECTION = 0.5
_PLATFORM_LOG2 = 0.4
_LEAST_GENE_SHARE = 0.09
_WAYS_OUT = "Use `isopure-pm apply` with a saved fit of a larger cohort, or give purities with --purity."


def check_cohort(data: ModelData, view: PanelView) -> list[Check]:
    if not len(data.panel):
        return [enough_tumors(data)]
    return [enough_tumors(data), told_from_normals(data, view), clean_panel(data, view), one_platform(view)]


def require_determined(data: ModelData, view: PanelView) -> None:
    """Refuse where any purity would be a guess."""
    if not np.isnan(data.known_purity).all():
        return
    tumors, normals = len(data.tumors), len(data.panel)
    if tumors == 1:
        raise InputError(f"One tumour alone cannot determine its purity: any value fits it. {_WAYS_OUT}")
    if normals == 1:
        return
    # Even normals share the panel's own error, which gives them this much correlation by chance.
    chance = 1 / (normals + 1)
    # A few normals can also share a batch, so the fewer the samples, the more is asked of them.
    share_a_change = _mean_correlation(view.tumor_ratios) > chance + (0.3 + 0.8 / tumors) * (1 - chance)
    if not share_a_change and _stands_out(view).sum() < max(2, tumors / 10):
        raise InputError(
            "These samples cannot be told from the normals: they differ from the panel no more than its own "
            f"samples do, and in no common way, so they cannot determine a cancer profile. {_WAYS_OUT}"
        )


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
        f"too high or too low together; their order is surer than their level. {_WAYS_OUT}",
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
        data.samples[~_stands_out(view) & (aligned < _SAME_DIRECTION)],
        quiet="Every tumour can be told from the normals.",
        fired="These differ from the panel little more than a normal does: {}. They may hold few cancer "
        "cells or none, and their cancer profiles come mostly from the other tumours.",
    )


def clean_panel(data: ModelData, view: PanelView) -> Check:
    """A normal is suspect if it departs from the other normals as the tumours do, and about as far."""
    mean_tumor = relative(view.tumors).mean(axis=0)

    def misfit_as_tumor(sample: Floats, normals: Floats) -> float:
        return float(spread(unexplained(sample, np.vstack([relative(normals), mean_tumor]))))

    suspect = np.zeros(len(view.normals), dtype=bool)
    # Of two normals that differ, neither is the odd one.
    for row, ratios in enumerate(view.normal_ratios if len(view.normals) > 2 else []):
        others = np.delete(view.normals, row, axis=0)
        toward_tumors = unexplained(mean_tumor, others)
        aligned = correlations(ratios, toward_tumors) > _SAME_DIRECTION
        if aligned and ratios @ toward_tumors > 0.4 * toward_tumors @ toward_tumors:
            # One that makes a worse tumour than any real one is a cell type that the other normals lack.
            misfit = misfit_as_tumor(view.normals[row], others)
            suspect[row] = any(misfit <= 1.5 * misfit_as_tumor(tumor, view.normals) for tumor in view.tumors)
    return about_samples(
        "clean_panel",
        data.normals[suspect],
        quiet="No panel sample looks like a tumour.",
        fired="These panel samples look like tumours: {}. Cancer in the panel lowers purities; check their "
        "labels, or leave them out.",
    )


def one_platform(view: PanelView) -> Check:
    """Across platforms even the steadiest genes differ, and even in the tumours nearest the panel."""
    genes = view.stable_genes()

    def offsets(ratios: Floats) -> Floats:
        steady = ratios[:, genes]
        return np.median(np.abs(steady - np.median(steady, axis=1, keepdims=True)), axis=1)

    nearest = float(np.quantile(offsets(view.tumor_ratios), 0.1))
    among_normals = float(np.median(offsets(view.normal_ratios))) if len(view.normal_ratios) else 0.0
    if nearest <= max(_PLATFORM_LOG2, 3 * among_normals):
        return Check("one_platform", True, "Tumours and normals look like they come from one platform.")
    return Check(
        "one_platform",
        False,
        "Tumours and normals seem to come from different platforms, units or tissues: even steady genes "
        f"differ {2**nearest:.1f}-fold in the nearest tumours. That difference is counted as cancer, so "
        "purities are too high. Use normals that were measured and processed with the tumours.",
    )


def counts_spread_out(data: ModelData) -> Check:
    """The published model weighs each gene by its count, so the counts must spread over many genes."""
    share = float(np.median([np.mean(np.cumsum(np.sort(row)[::-1]) < row.sum() / 2) for row in data.tumors]))
    finding = f"Half of a typical tumour's signal comes from {share:.0%} of the genes"
    if share >= _LEAST_GENE_SHARE:
        return Check("counts_spread_out", True, f"{finding}, which is wide enough for the published model.")
    return Check("counts_spread_out", False, f"{finding}, so those few decide the published model's answer.")


def _stands_out(view: PanelView) -> Bools:
    return spread(view.tumor_ratios) > _BEYOND_NORMALS * np.median(spread(view.normal_ratios))


def _mean_correlation(rows: Floats) -> float:
    """Over all pairs of rows, without forming the pairs."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return float((np.sum(unit.sum(axis=0) ** 2) - np.sum(unit**2)) / (len(rows) * (len(rows) - 1)))
