"""Clarke's baseline: subtract one matched normal from each tumour (equation 11 of Quon et al. 2013)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from isopure_pm.arrays import Floats
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError

_LEAST_PURITY = 0.01
_TAIL = 0.1


@dataclass(frozen=True)
class ClarkeResult:
    purity: pd.Series
    cancer_profiles: pd.DataFrame
    matched_normal: pd.Series
    floored: pd.Series
    """The share of each tumour's genes that were raised to the floor."""


def clarke(tumors: pd.DataFrame, normals: pd.DataFrame, *, paired: bool = False) -> ClarkeResult:
    """Purify genes × samples tables that have the same genes.

    Each tumour t takes the normal b nearest by Spearman correlation or, if `paired`, the column of
    `normals` with its own name. With b scaled to t's total, t/b = (1 − α) + α·c/b, so the genes that
    cancer cells have switched off put a floor of 1 − α under the ratios. Noise drags the very lowest
    below it, so 1 − α is read at the knee of the sorted ratios. Then c = (t − (1 − α)·b)/α, floored at
    the tumour's smallest positive value.

    Args:
        tumors: genes × samples, linear.
        normals: likewise.
        paired: whether each normal is named after its tumour.

    Returns:
        `purity`, `cancer_profiles`, each tumour's `matched_normal`, and the share of its genes `floored`.

    Examples:
        >>> from isopure_pm import simulate
        >>> cohort = simulate(10, 4, 200)
        >>> clarke(cohort.tumors, cohort.normals).cancer_profiles.shape
        (200, 10)
    """
    if not tumors.index.equals(normals.index):
        raise InputError("Tumours and normals need the same genes; isopure_pm.data.load_cohort aligns them.")
    for table in (tumors, normals):
        if (empty := ~(table.sum() > 0)).any():
            raise InputError(f"Every value of {listing(table.columns[empty])} is 0. Remove failed samples.")
    if paired and not (lacking := tumors.columns.difference(normals.columns)).empty:
        raise InputError(f"No paired normal for {listing(lacking)}. Name each normal after its tumour.")
    matched = tumors.columns if paired else normals.columns[_spearman(tumors, normals).argmax(axis=1)]
    t, b = tumors.to_numpy(dtype=float), normals[matched].to_numpy(dtype=float)
    b = b * (t.sum(axis=0) / b.sum(axis=0))

    normal_share = np.array([_knee(tumor, normal) for tumor, normal in zip(t.T, b.T, strict=True)])
    purity = np.clip(1 - normal_share, _LEAST_PURITY, 1)
    cancer = (t - (1 - purity) * b) / purity
    floor = t.min(axis=0, where=t > 0, initial=np.inf)
    return ClarkeResult(
        purity=pd.Series(purity, tumors.columns, name="purity"),
        cancer_profiles=pd.DataFrame(np.maximum(cancer, floor), tumors.index, tumors.columns),
        matched_normal=pd.Series(matched, tumors.columns, name="matched_normal"),
        floored=pd.Series((cancer < floor).mean(axis=0), tumors.columns, name="floored"),
    )


def _spearman(tumors: pd.DataFrame, normals: pd.DataFrame) -> Floats:
    def unit_ranks(table: pd.DataFrame) -> Floats:
        ranks = rankdata(table.to_numpy(), axis=0) - (len(table) + 1) / 2
        return ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)

    return unit_ranks(tumors).T @ unit_ranks(normals)


def _knee(tumor: Floats, normal: Floats) -> float:
    """Where the lowest tenth of the sorted ratios stands farthest above its chord.

    A longer stretch would find the second bend, where the switched-off genes give way to the rest.
    Only the normal's better expressed half counts, since a ratio of two small values is mostly noise.
    """
    expressed = normal >= np.median(normal[normal > 0])
    ratios = np.sort(tumor[expressed] / normal[expressed])
    lower = ratios[: int(np.ceil(ratios.size * _TAIL))]
    return float(lower[np.argmax(lower - np.linspace(lower[0], lower[-1], lower.size))])
