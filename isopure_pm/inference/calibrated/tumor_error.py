"""Each tumour's own error, with all that the cohort shares held fixed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.inference.calibrated.half_samples import FittedCohort, split_genes
from isopure_pm.inference.solution import Solver
from isopure_pm.model.data import TARGET_DEPTH, ModelData

MOST_LEFT_OUT = 20
_GENE_SPLITS = 16
_ABSENT = 1e-6
_RIDGE = 1e-6
_PURITIES = np.linspace(0, 1, 6)


def on_gene_halves(
    cohort: FittedCohort, step1: xr.Dataset, rows: Ints, blocks: Ints, rng: np.random.Generator
) -> Floats:
    """half × tumour × component: θ of the tumours `rows`, from halves of the gene blocks.

    One Newton step from the fit stands for a refit.
    """
    parts, labels = cohort.data.components, np.unique(blocks)
    halves = np.array([half for _ in range(_GENE_SPLITS) for half in split_genes(labels, rng)], float)
    order = np.argsort(blocks, kind="stable")
    edges = np.searchsorted(blocks[order], labels[1:])
    profiles, found = cohort.profiles[:, order], np.zeros((len(halves), len(rows), len(parts)))
    for place, row in enumerate(rows):
        theta = cohort.theta[row]
        # Components at their bound of 0 stay there, but for the two that let purity move.
        moving = theta > _ABSENT
        moving[[parts.cancer, theta[parts.host].argmax()]] = True
        amounts, slope, curvature = _derivatives(cohort, step1, row)
        pieces = zip(
            *(np.split(a, edges, -1) for a in (profiles[moving], slope[order], curvature[order])), strict=True
        )
        gradients, hessians = zip(*((own @ p, own * b @ own.T) for own, p, b in pieces), strict=True)
        moved = np.tile(amounts, (len(halves), 1))
        moved[:, moving] += _newton_steps(np.array(gradients), np.array(hessians), halves)
        purity = (parts.purity(moved) / np.maximum(moved.sum(axis=1), _ABSENT)).clip(0, 1 - _ABSENT)
        host = shares(moved[:, parts.host].clip(0) + _ABSENT * (theta[parts.host] + _ABSENT))
        found[:, place] = parts.join(host * (1 - purity[:, None]), purity)
    return found


def _newton_steps(gradients: Floats, hessians: Floats, halves: Floats) -> Floats:
    """From each block's slope and curvature: how far each half's maximum lies from the whole's."""
    whole = hessians.sum(axis=0)
    ridge = _RIDGE * np.diag(np.diag(whole) + _RIDGE)
    own = np.linalg.solve(np.tensordot(halves, hessians, 1) + ridge / 2, (halves @ gradients)[..., None])
    # Priors and bounds keep the step on all genes from being 0. They act on a half alike, so subtract it.
    return own[..., 0] - np.linalg.solve(whole + ridge, gradients.sum(axis=0))


def _derivatives(cohort: FittedCohort, step1: xr.Dataset, row: int) -> tuple[Floats, Floats, Floats]:
    """A tumour's amounts, and the log likelihood's slope and curvature in each gene's expected share."""
    observed, amounts = shares(cohort.data.tumors[row]), cohort.theta[row]
    if "sigma0" not in step1:  # counts
        expected = amounts @ cohort.profiles + 1 / (cohort.data.scale[row] * cohort.data.tumors[row].sum())
        return amounts, observed / expected - 1, (observed + expected) / (2 * expected**2)
    floor, dof, spread = (float(step1[name]) for name in ("floor", "dof", "spread"))
    amounts = amounts * np.exp(step1["offset"].values[row])
    expected = amounts @ cohort.profiles + floor
    residual, from_cancer = np.log((observed + floor) / expected), cohort.purity[row] * cohort.m / expected
    width = dof * step1["sigma0"].values ** 2 * (1 + spread * from_cancer**2) + residual**2
    # A Student-t's curvature is negative at outliers, so its mean share of the weight stands for it.
    curved = max(np.average(1 - 2 * residual**2 / width, weights=(1 - floor / expected) ** 2 / width), 0.2)
    return amounts, residual / width / expected, curved / width / expected**2


def unseen_normal_sd(
    solver: Solver,
    step1: xr.Dataset,
    cohort: FittedCohort,
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> Floats:
    """The error that a normal tissue outside the panel causes at each tumour's purity.

    Each normal in turn is blended with m at known purities, and the blends are purified without it.
    """
    data, purity = cohort.data, cohort.purity
    everyone = np.arange(len(data.panel))
    if everyone.size <= 1:
        return np.zeros(purity.size)
    errors = []
    for left_out in rng.permutation(everyone)[:MOST_LEFT_OUT]:
        others = np.delete(everyone, left_out)
        blends = (
            np.column_stack([1 - _PURITIES, _PURITIES]) @ cohort.profiles[[left_out, data.components.cancer]]
        )
        rest = with_tumors(data, blends).on_normals(others)
        columns = data.components.keeping(others)
        kept = {"normal": others, "component": columns, "host": columns[rest.components.host]}
        shared = solver.step1_type.from_dataset(step1.drop_dims("sample").isel(kept, missing_dims="ignore"))
        errors.append(rest.components.purity(solver.apply_step1(rest, shared).theta) - _PURITIES)
        tick()
    return np.interp(purity, _PURITIES, np.sqrt(np.mean(np.square(errors), axis=0)))


def unfitted_share(cohort: FittedCohort) -> Floats:
    """How far purity moves if each gene's residual is counted too, split as that gene's fit is.

    A few huge genes can carry a good part of a sample's RNA, and no resampling of the others shows that.
    """
    moves = np.empty(len(cohort.theta))
    for n, (tumor, theta) in enumerate(zip(cohort.data.tumors, cohort.theta, strict=True)):
        cancer_share = cohort.purity[n] * (cohort.m + 1e-12) / (theta @ cohort.profiles + 1e-12)
        moves[n] = abs(shares(tumor) @ cancer_share - cohort.purity[n])
    return moves


def with_tumors(data: ModelData, tumor_shares: Floats) -> ModelData:
    """The same panel, with made-up tumours of unknown purity."""
    count = len(tumor_shares)
    return replace(
        data,
        tumors=tumor_shares,
        known_purity=np.full(count, np.nan),
        known_cells=np.full(count, np.nan),
        scale=TARGET_DEPTH / tumor_shares.sum(axis=1),
        sample_table=pd.DataFrame(index=pd.RangeIndex(count)),
    )
