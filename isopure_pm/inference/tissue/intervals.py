"""Draws of each tumour's composition: step 1's Laplace approximation, and what that leaves out."""

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import Landmarks, by_kind, kind_of_each, kinds_of, panel_error

_COMMON_SHARE = 0.5
"""The part of each kind's variance that is taken to be the same error in every tumour."""
LEVEL_SD = 0.25
"""Of the log of the factor by which all the atlas's markers may be off on this platform."""
_MOST_LEAK = 0.4
_NORMAL_SD = 0.03
"""Of the log of the factor by which the normal tissue inside tumours may differ from the panel."""
_UNSEEN = (0.6, 3.4)
"""A Beta for the share of normal tissue in a tumour. Cancer types' means run from 0.02 to 0.4."""
_STROMA_OF_TISSUE = 0.02
"""Normal tissue brings stroma and vessels. A sample with less than this of all compartments has little."""


def draw_parts(
    data: ModelData, step1: xr.Dataset, draws: int, seed: int, *, alike: bool = False
) -> tuple[Floats, Floats]:
    """draw × sample × kind, and the same with each tumour's own errors left out.

    With `alike`, all take their own errors from the same random numbers, so none depends on the others.
    """
    kinds, rng = kinds_of(data), np.random.default_rng(seed)
    parts = by_kind(data, step1["theta"].values)
    variances, directions = np.linalg.eigh(step1["covariance"].values)
    # The symmetric root, so that one draw of the common error moves every tumour the same way.
    root = directions * np.sqrt(variances.clip(0))[:, None] @ directions.transpose(0, 2, 1)
    common = (rng.normal(size=(draws, len(kinds))) @ root).transpose(1, 0, 2) * np.sqrt(_COMMON_SHARE)
    factors = np.ones((draws, len(parts), kinds.cancer))
    factors[..., kinds.compartments] = rng.lognormal(0, LEVEL_SD, (draws, 1, 1))
    cause = rng.choice([1.0, 0.0, -1.0], (draws, 1))
    leaked = cause * np.minimum(rng.exponential(size=(draws, 1)), 2) * _disagreement(data, step1)
    factors[..., kinds.normals] = (rng.lognormal(0, _NORMAL_SD, (draws, 1)) * np.exp(-leaked))[..., None]
    unseen = rng.beta(*_UNSEEN, (draws, 1)) * _unseen_weight(data, parts)
    own = (rng.normal(size=(1 if alike else len(parts), draws, len(kinds))) @ root).transpose(1, 0, 2)

    def drawn(error: Floats) -> Floats:
        host = np.maximum(parts + error, 1e-12)[..., kinds.host] * factors
        purity = np.maximum(1 - host.sum(axis=-1), 0) * (1 - unseen)
        purity = np.where(np.isnan(data.known_purity), purity, data.known_purity)
        return kinds.join(shares(host) * (1 - purity[..., None]), purity)

    return drawn(common + own * np.sqrt(1 - _COMMON_SHARE)), drawn(common)


def draw(data: ModelData, step1: xr.Dataset, draws: int, seed: int) -> xr.Dataset:
    """Draws of `theta`, and each purity's `common_sd` and `own_sd`."""
    kinds, kind_of = kinds_of(data), kind_of_each(data)
    parts, common = draw_parts(data, step1, draws, seed)
    fitted = step1["theta"].values + 1e-300
    theta = parts[..., kind_of] * (fitted / by_kind(data, fitted)[:, kind_of])
    found = _spreads(data, kinds.purity(parts), kinds.purity(common))
    return found.assign(theta=(("draw", "sample", "component"), theta))


def draw_purity(data: ModelData, step1: xr.Dataset, draws: int, seed: int) -> xr.Dataset:
    """Draws of `purity`, of the same with only the `common` error, and their SDs."""
    purity, common = map(kinds_of(data).purity, draw_parts(data, step1, draws, seed, alike=True))
    dims = ("draw", "sample")
    return _spreads(data, purity, common).assign(purity=(dims, purity), common=(dims, common))


def _spreads(data: ModelData, purity: Floats, common: Floats) -> xr.Dataset:
    total = purity.std(axis=0) * np.isnan(data.known_purity)
    common_sd = np.minimum(common.std(axis=0), total)
    return xr.Dataset(
        {"common_sd": ("sample", common_sd), "own_sd": ("sample", np.sqrt(total**2 - common_sd**2))},
        attrs={"description": _description(data), "allowances": _allowances(data)},
    )


def _disagreement(data: ModelData, step1: xr.Dataset) -> Floats:
    """How far a tumour's median landmark of normal tissue lies above the fit, on the log scale.

    If that is the cancer expressing them, it may express the lowest as much again. If it is more noise than
    the panel showed, the median is right. A third of the draws take each view, and a third keep the fit.
    """
    landmarks = Landmarks(data, step1)
    of_normal = (landmarks.quantile < 0.5) & ~landmarks.markers.any(axis=0)
    if not len(data.panel) or not of_normal.any():
        return np.zeros(len(data.tumors))
    amounts = step1["theta"].values * np.exp(step1["activity"].values[:, landmarks.kind_of])
    expected = amounts[:, data.components.normals] @ landmarks.panel + landmarks.floor
    return np.median((landmarks.logged - np.log(expected))[:, of_normal], axis=1).clip(0, _MOST_LEAK)


def _sees_normal_tissue(data: ModelData) -> bool:
    return bool(len(data.panel)) and not panel_error(data)


def _unseen_weight(data: ModelData, parts: Floats) -> Floats:
    if _sees_normal_tissue(data):
        return np.zeros(len(parts))
    weight = np.minimum(parts[:, kinds_of(data).compartments].sum(axis=1) / _STROMA_OF_TISSUE, 1)
    return weight / 2 if len(data.panel) else weight


def _description(data: ModelData) -> str:
    allowances = []
    if len(data.compartments):
        allowances.append(f"for the markers' level on this platform (a log SD of {LEVEL_SD})")
    if len(data.panel):
        allowances.append("for disagreement among the normal tissue's landmarks")
    if not _sees_normal_tissue(data):
        allowances.append("for normal tissue that cannot be seen without a panel from the same study")
    return (
        "The draws come from a Laplace approximation of step 1, with half of its variance taken as common to "
        f"all tumours, and are not a Bayesian posterior. Allowances were set, not measured, "
        f"{'; '.join(allowances)}."
    )


def _allowances(data: ModelData) -> dict[str, str]:
    found = {"common_share": f"{_COMMON_SHARE:.0%} of the Laplace variance is taken as common to all."}
    if len(data.compartments):
        found["marker_level"] = f"All markers may be off on this platform, by a log SD of {LEVEL_SD}."
    if len(data.panel):
        found["normal_level"] = (
            f"Tumours' normal tissue may differ from the panel by a log SD of {_NORMAL_SD}."
        )
        found["leak"] = "Normal tissue may be more or less, by about as much as its landmarks disagree."
    if not _sees_normal_tissue(data):
        found["unseen_normal"] = f"The share of normal tissue that cannot be seen is Beta{_UNSEEN}."
    return found
