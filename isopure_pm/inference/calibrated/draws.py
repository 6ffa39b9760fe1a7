"""Measure each source of error, and add them up into draws of θ."""

import itertools
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.inference.calibrated import cohort_error, tumor_error
from isopure_pm.inference.calibrated.half_samples import BLOCKS, FittedCohort
from isopure_pm.inference.shortfall import shortfall
from isopure_pm.inference.solution import Solver
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent

_STAGE = "Measuring errors"
_SCALE_ERROR = "In half of the draws the cancer expresses the most normal-specific genes a little."


def draw(
    solver: Solver,
    data: ModelData,
    step1: xr.Dataset,
    *,
    reference: tuple[ModelData, xr.Dataset] | None = None,
    draws: int = 1000,
    seed: int = 0,
    compositions: bool = True,
    progress: Progress = silent,
) -> xr.Dataset:
    """Draws of `purity` and `theta` around step 1's, and each purity's `common_sd` and `own_sd`.

    Args:
        solver: that of the fit's model, or of its base model.
        reference: for a result of `apply`, the panel and step 1 of the fit that it was applied to.
        compositions: without, `theta` gives way to `common`: the purities with their own errors left out.
            All tumours then take their own errors from the same random numbers.
    """
    # What the cohort shares has random numbers of its own, so that new tumours do not move each other's.
    rng, own_rng = np.random.default_rng(seed).spawn(2)
    parts, as_fitted = data.components, data.as_fitted(step1)
    cohort = FittedCohort(data, step1["theta"].values, step1["m"].values, as_fitted.host_shares)
    (tumors, normals), purity = (len(data.tumors), len(data.panel)), cohort.purity
    left_out = min(normals, tumor_error.MOST_LEFT_OUT) * (normals > 1)
    total, done = left_out + cohort_error.SPLITS, itertools.count(1)

    def tick() -> None:
        progress(_STAGE, next(done), total)

    progress(_STAGE, 0, total)
    if reference is None:
        fitted, short = cohort, shortfall(as_fitted, cohort.theta, cohort.m)
        # Blocks found in a tumour's own residuals would overstate its error, so each half uses the other's.
        groups = np.array_split(rng.permutation(tumors), min(tumors, 2))
        blocks = own_blocks = [cohort.blocks(np.setdiff1d(np.arange(tumors), rows), rng) for rows in groups]
    else:
        fitted, short = cohort_error.simulated_cohort(*reference, rng), float(reference[1]["shortfall"])
        groups, blocks = [np.arange(tumors)], [fitted.blocks(np.arange(0), rng)]
        own_blocks = [blocks[0][reference[0].genes.get_indexer(data.genes)]]

    theta, gene_sd = np.empty((draws * compositions, tumors, len(parts))), np.empty(tumors)
    for rows, labels in zip(groups, own_blocks, strict=True):
        halves = tumor_error.on_gene_halves(cohort, step1, rows, labels, rng)
        gene_sd[rows] = parts.purity(halves).std(axis=0)
        theta[:, rows] = halves[own_rng.integers(len(halves), size=len(theta))]
    normal_sd = tumor_error.unseen_normal_sd(solver, step1, cohort, rng, tick)
    unfitted = tumor_error.unfitted_share(cohort)
    own_sd = np.sqrt(gene_sd**2 + normal_sd**2 + unfitted**2)

    shifts = cohort_error.refit_shifts(solver, fitted, blocks, rng, tick)
    if len(shifts) < 4:
        raise InputError(
            "Too few genes are expressed to measure purity's error on halves of them. Use more genes."
        )
    ends = cohort_error.draw_shifts(shifts, draws, rng)
    factors = cohort_error.scale_factors(fitted, short, draws, rng)
    from_refits = ends @ np.vstack([1 - purity, purity])
    shared = from_refits + np.outer(factors - 1, purity)

    unknown = np.isnan(data.known_purity)
    error = shared + own_sd * own_rng.normal(size=(draws, tumors if compositions else 1))
    drawn = np.where(unknown, np.clip(purity + error, 0, 1), data.known_purity)
    more: dict[str, Any] = {"common": (("draw", "sample"), purity + shared * unknown)}
    if compositions:
        theta[:, :, parts.host] *= ((1 - drawn) / theta[:, :, parts.host].sum(axis=2))[:, :, None]
        theta[:, :, parts.cancer] = drawn
        more = {"theta": (("draw", "sample", "component"), theta)}
    return xr.Dataset(
        {
            "purity": (("draw", "sample"), drawn),
            **more,
            "common_sd": ("sample", shared.std(axis=0) * unknown),
            "own_sd": ("sample", own_sd * unknown),
        },
        attrs={
            "description": _description(
                len(shifts), normals, left_out, bool(np.any(factors != 1)), reference is not None
            ),
            "systematic_errors": {"scale": _SCALE_ERROR} if np.any(factors != 1) else {},
            "refits": len(shifts),
            "left_out_normals": left_out,
            "sd_from_genes": float(gene_sd.mean()),
            "sd_from_unseen_normal": float(normal_sd.mean()),
            "sd_from_unfitted": float(unfitted.mean()),
            "sd_from_refits": float(from_refits.std(axis=0).mean()),
            "sd_from_scale": float(factors.std() * purity.mean()),
        },
    )


def _description(refits: int, panel: int, left_out: int, scale_is_free: bool, applied: bool) -> str:
    cohort = "a cohort simulated from the reference fit" if applied else "the cohort"
    normals = (
        f"and by blending each of {left_out} normals with the reference cancer profile at known purities and "
        "purifying the blends without it"
        if left_out
        else "but the error from normal tissue unlike the panel's one sample could not be measured"
        if panel
        else "but with no normals the error from normal tissue could not be measured"
    )
    scale = (
        "A systematic error was added for the cancer expressing the most normal-specific genes, or for the "
        "tumours holding less of them than the fit implies; either would raise every purity."
        if scale_is_free
        else "The known purities were taken as exact."
    )
    return (
        "The draws come from resampling, and are not a Bayesian posterior. Each tumour's own error was "
        f"measured by a Newton step on each of 32 halves of up to {BLOCKS} blocks of co-expressed genes, "
        f"{normals}. The error common to all tumours was measured by {refits} refits of {cohort} on "
        "half of its tumours (at most 30), normals and gene blocks. The first was drawn as a Gaussian and "
        f"the second as a Student-t, leaning against the refits' bias. {scale}"
    )
