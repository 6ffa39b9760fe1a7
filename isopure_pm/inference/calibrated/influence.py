"""Each tumour's composition on halves of the genes, by one Newton step from the fit in place of a refit."""

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.inference.calibrated.half_samples import FittedCohort, split_genes

SPLITS = 16
_ABSENT = 1e-6
_RIDGE = 1e-6


def on_gene_halves(
    cohort: FittedCohort, step1: xr.Dataset, rows: Ints, blocks: Ints, rng: np.random.Generator
) -> Floats:
    """half × tumour × component: θ of the tumours `rows`, from halves of the gene blocks."""
    parts, labels = cohort.data.components, np.unique(blocks)
    halves = np.array([half for _ in range(SPLITS) for half in split_genes(labels, rng)], float)
    order = np.argsort(blocks, kind="stable")
    edges = np.searchsorted(blocks[order], labels[1:])
    profiles, found = cohort.profiles[:, order], np.zeros((len(halves), len(rows), len(parts)))
    for place, row in enumerate(rows):
        theta = cohort.theta[row]
        # Components at their bound of 0 stay there, but for the two that let purity move.
        moving = theta > _ABSENT
        moving[[parts.cancer, theta[parts.host].argmax()]] = True
        amounts, pull, bend = _slopes(cohort, step1, row)
        pieces = zip(
            *(np.split(a, edges, -1) for a in (profiles[moving], pull[order], bend[order])), strict=True
        )
        gradients, hessians = zip(*((own @ p, own * b @ own.T) for own, p, b in pieces), strict=True)
        moved = np.tile(amounts, (len(halves), 1))
        moved[:, moving] += _steps(np.array(gradients), np.array(hessians), halves)
        purity = (parts.purity(moved) / np.maximum(moved.sum(axis=1), _ABSENT)).clip(0, 1 - _ABSENT)
        host = shares(moved[:, parts.host].clip(0) + _ABSENT * (theta[parts.host] + _ABSENT))
        found[:, place] = parts.join(host * (1 - purity[:, None]), purity)
    return found


def _steps(gradients: Floats, hessians: Floats, halves: Floats) -> Floats:
    """From each block's slope and curvature: how far each half's maximum lies from the whole's."""
    whole = hessians.sum(axis=0)
    ridge = _RIDGE * np.diag(np.diag(whole) + _RIDGE)
    own = np.linalg.solve(np.tensordot(halves, hessians, 1) + ridge / 2, (halves @ gradients)[..., None])
    # The whole's own step is not 0, since priors and bounds hold it back. They hold each half back alike.
    return own[..., 0] - np.linalg.solve(whole + ridge, gradients.sum(axis=0))


def _slopes(cohort: FittedCohort, step1: xr.Dataset, row: int) -> tuple[Floats, Floats, Floats]:
    """A tumour's amounts, and the log likelihood's slope and curvature in each gene's expected share."""
    observed, amounts = shares(cohort.data.tumors[row]), cohort.theta[row]
    if "sigma0" not in step1:  # counts
        expected = amounts @ cohort.profiles + 1 / (cohort.data.scale[row] * cohort.data.tumors[row].sum())
        return amounts, observed / expected - 1, (observed + expected) / (2 * expected**2)
    floor, freedom, spread = (float(step1[name]) for name in ("floor", "dof", "spread"))
    amounts = amounts * np.exp(step1["offset"].values[row])
    expected = amounts @ cohort.profiles + floor
    residual, from_cancer = np.log((observed + floor) / expected), cohort.purity[row] * cohort.m / expected
    width = freedom * step1["sigma0"].values ** 2 * (1 + spread * from_cancer**2) + residual**2
    # A Student-t's curvature is negative at outliers, so its mean share of the weight stands for it.
    curved = max(np.average(1 - 2 * residual**2 / width, weights=(1 - floor / expected) ** 2 / width), 0.2)
    return amounts, residual / width / expected, curved / width / expected**2
