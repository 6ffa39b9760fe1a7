"""Tell junk from a tumour that is merely unusual, by what a cohort's samples have in common.

A fit keeps its `QCReference`, and each new sample is held against that alone.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Bools, Floats, shares
from isopure_pm.data.names import listing
from isopure_pm.model.data import ModelData, depth_scale
from isopure_pm.qc import limits
from isopure_pm.qc.metrics import (
    centred_logs,
    floored,
    is_constant,
    rank_correlations,
    scatter,
    spaced,
    typical,
    well_expressed,
)
from isopure_pm.qc.verdicts import (
    CONSTANT,
    OTHER_PLATFORM,
    OTHER_RANGE,
    OTHER_UNIT,
    SHUFFLED,
    Check,
    Checklist,
)

_BLOCK = 256
_COHORT = 8
"""From this many tumours on, one of them has little say in their median."""
_CORE, _SAMPLES_A_MODE, _MOST_MODES, _GENES_A_MODE = 0.8, 4, 12, 15
# Another organ or kind of cell moves the housekeeping genes too, but its own genes by far more.
_CEILING, _TOP_GENES, _TIMES_SCATTER = 0.9, 0.995, 2.0
_SILENT, _TIMES_LIFT = 0.1, 3.0
_LONE_CORRELATION, _LONE_SCATTER = 0.7, 0.4
_DIMS = {"modes": ("mode", "gene"), "correlation": (), "scatter": (), "range_sd": ()}
_STORED_AS = {"housekeeping": "steady"}


@dataclass(frozen=True)
class QCReference:
    """What a cohort's samples have in common. A sample's cost against it does not grow with the cohort."""

    profile: Floats
    """Each gene's median share."""
    housekeeping: Bools
    modes: Floats
    """mode × gene: a constant, then the principal components of the housekeeping genes."""
    length_effect: Floats
    """The atlas's, or 0 where it has none."""
    correlation: float
    scatter: float
    """These two are the median tumour's."""
    range_sd: float = 0.0
    """How much the tumours' ranges differ, on the log scale."""
    ceiling: Floats | None = None
    """Each gene's level in the usual tumours and normals that have most of it. Older fits have none."""

    @classmethod
    def of(cls, tumors: Floats, normals: Floats, atlas: pd.DataFrame | None) -> QCReference:
        """From medians and the more usual tumours, so that junk among them does not widen the limits."""
        tumors, normals = spaced(tumors), spaced(normals, 40)
        whole = cls._shaped_by(tumors, normals, atlas)
        if len(tumors) == 1:
            return whole
        # A tumour is nearer to what it helped to shape than a new one would be.
        ordered = tumors[np.argsort(tumors.max(axis=1) / tumors.sum(axis=1), kind="stable")]
        halves = ordered[::2], ordered[1::2]
        unseen = [cls._shaped_by(one, normals, atlas).metrics(other) for one, other in (halves, halves[::-1])]
        correlation, usual_scatter = pd.concat(unseen)[["correlation", "scatter"]].median()
        range_sd = float(scatter(whole.metrics(tumors)["stretch"].to_numpy()))
        return replace(whole, correlation=correlation, scatter=usual_scatter, range_sd=range_sd)

    @classmethod
    def _shaped_by(cls, tumors: Floats, normals: Floats, atlas: pd.DataFrame | None) -> QCReference:
        profile = typical(tumors)
        housekeeping, length = well_expressed(profile), np.zeros(profile.size)
        from_atlas = atlas is not None and (atlas["steady"] > 0).sum() >= limits.FEWEST_GENES_TO_JUDGE
        if atlas is not None and from_atlas:
            housekeeping, length = (
                atlas["steady"].to_numpy() > 0,
                np.nan_to_num(atlas["length_effect"].to_numpy()),
            )

        residuals = centred_logs(tumors[:, housekeeping]) - centred_logs(profile[housekeeping])
        order = np.argsort(scatter(residuals), kind="stable")
        core, usual = residuals[order[: int(_CORE * len(tumors))]], order[: round(_CORE * len(tumors))]
        tops = [
            np.quantile(floored(side), _CEILING, axis=0) for side in (tumors[usual], normals) if len(side)
        ]
        if len(normals):
            # About their own mean, since the panel may be in other units.
            panel = centred_logs(normals[:, housekeeping])
            core = np.vstack([core, panel - panel.mean(axis=0)])
        count = min(len(core) // _SAMPLES_A_MODE, _MOST_MODES, int(housekeeping.sum()) // _GENES_A_MODE)
        modes = np.zeros((count + 1, profile.size))
        modes[0] = 1
        if count:
            modes[1:, housekeeping] = main = np.linalg.svd(core, full_matrices=False)[2][:count]
            if not from_atlas and housekeeping.sum() >= 2 * limits.FEWEST_GENES_TO_JUDGE:
                left = np.mean((core - core @ main.T @ main) ** 2, axis=0)
                housekeeping[housekeeping] = left <= np.median(left)
        return cls(
            profile,
            housekeeping,
            modes,
            length,
            _LONE_CORRELATION,
            _LONE_SCATTER,
            ceiling=np.max(tops, axis=0),
        )

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset({_stored(name): (_DIMS.get(name, "gene"), v) for name, v in vars(self).items()})

    @classmethod
    def from_dataset(cls, step1: xr.Dataset) -> QCReference | None:
        """None for a fit that has none."""
        names = [name for name in cls.__annotations__ if _stored(name) in step1]
        values: dict[str, Any] = {name: step1[_stored(name)].values[()] for name in names}
        return cls(**values) if values else None

    def metrics(self, values: Floats) -> pd.DataFrame:
        """A row for each sample."""
        blocks = [self._measure(values[start : start + _BLOCK]) for start in range(0, len(values), _BLOCK)]
        columns = ["correlation", "stretch", "length", "scatter", "foreign"]
        return pd.DataFrame(np.vstack(blocks), columns=columns)

    def limit_ratios(self, values: Floats) -> pd.DataFrame:
        """Samples × reasons: each metric over its limit."""
        found, enough = self.metrics(values), self.housekeeping.sum() >= limits.FEWEST_GENES_TO_JUDGE / 2
        usual = max(self.correlation, 1e-6)
        stretches = np.maximum(np.abs(np.log(limits.LOG_RANGE)), limits.RANGE_SDS * self.range_sd)
        length_limit = np.interp(len(self.modes) - 1, limits.COMPONENTS, limits.LENGTH_BIAS)
        least = float(np.interp(len(self.modes) - 1, limits.COMPONENTS, limits.SCATTER))
        least = least if self.length_effect.any() else limits.SCATTER_WITHOUT_ATLAS
        most_scatter = max(least, limits.TIMES_USUAL_SCATTER * self.scatter)
        widening = np.clip(found["foreign"] / limits.FOREIGN_TISSUE, 1, limits.MOST_WIDENING)
        ratios = {
            SHUFFLED: (usual - found["correlation"])
            / (usual - limits.least_correlation(usual, self.profile.size)),
            OTHER_RANGE: enough
            * np.maximum(-found["stretch"] / stretches[0], found["stretch"] / stretches[1]),
            OTHER_UNIT: enough * found["length"].abs() / (widening * length_limit),
            OTHER_PLATFORM: enough * found["scatter"] / (widening * most_scatter),
        }
        return pd.DataFrame(ratios)

    def reasons(self, values: Floats) -> list[str]:
        """Why each sample cannot be of the cohort's kind, or "" if it can."""
        over = self.limit_ratios(values) > 1
        found = np.where(over.any(axis=1), over.idxmax(axis=1), "")
        return [str(reason) for reason in np.where(is_constant(values), CONSTANT, found)]

    def _measure(self, values: Floats) -> Floats:
        stretch, length, spread, foreign = np.zeros((4, len(values)))
        if self.housekeeping.sum() > len(self.modes):
            usual = max(float(_log_range(self.profile[self.housekeeping])), 1e-6)
            stretch = np.log(np.maximum(_log_range(values[:, self.housekeeping]) / usual, 1e-6))
            residuals = centred_logs(values[:, self.housekeeping]) - centred_logs(
                self.profile[self.housekeeping]
            )
            design = np.vstack([self.modes, self.length_effect])[:, self.housekeeping]
            weights = residuals @ np.linalg.pinv(design)
            plain = residuals @ np.linalg.pinv(design[[0, -1]])
            # A mode can hold part of a change of unit too, so the slope without them keeps some weight.
            length, spread = (2 * weights[:, -1] + plain[:, -1]) / 3, scatter(residuals - weights @ design)
            foreign = self._above_ceiling(values, length) - _TIMES_SCATTER * spread
        return np.column_stack([rank_correlations(values, self.profile), stretch, length, spread, foreign])

    def _above_ceiling(self, values: Floats, length: Floats) -> Floats:
        """The log of how far each sample's oddest genes exceed the cohort's, in the cohort's unit."""
        if self.ceiling is None:
            return np.zeros(len(values))
        levels = floored(values * np.exp(-np.outer(length, self.length_effect)))
        levels /= np.median((levels / floored(self.profile))[:, self.housekeeping], axis=1, keepdims=True)
        # An array's background lifts every silent gene, and an organ only its own.
        silent = self.ceiling <= np.quantile(self.ceiling, _SILENT)
        lift = np.median((levels - self.ceiling)[:, silent], axis=1, keepdims=True).clip(0)
        return np.log(np.quantile(levels / (self.ceiling + _TIMES_LIFT * lift), _TOP_GENES, axis=1))


def _stored(field: str) -> str:
    return f"usual_{_STORED_AS.get(field, field)}"


def _log_range(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.2, 0.95], axis=-1)
    return np.log((high + 1e-300) / np.maximum(low, 1e-6 * high + 1e-300))


def plain_junk(values: Floats, anchors: list[Floats]) -> list[str]:
    """Why each sample is no expression profile: it is constant, or unlike every one of these profiles."""
    unlike = np.full(len(values), bool(anchors) and values.shape[1] >= limits.FEWEST_GENES_TO_JUDGE)
    for anchor in anchors:
        for start in range(0, len(values), _BLOCK):
            rows = start + np.flatnonzero(unlike[start : start + _BLOCK])
            unlike[rows] = rank_correlations(values[rows], anchor) < _unrelated(anchor.size)
    return [str(why) for why in np.select([is_constant(values), unlike], [CONSTANT, SHUFFLED], "")]


def _unrelated(genes: int) -> float:
    """Beyond what chance gives."""
    return max(limits.UNRELATED / 2, 4 / np.sqrt(genes))


def check_tumors(
    data: ModelData, atlas: pd.DataFrame | None, checks: Checklist
) -> tuple[ModelData, QCReference]:
    """A cohort without its junk, and what new tumours will be held against."""
    anchors = [typical(data.panel)] if len(data.panel) else []
    if atlas is not None:
        anchors.append(np.nan_to_num(np.exp(atlas["typical"].to_numpy())))
    if anchors and len(data.tumors) >= _COHORT:
        anchors.append(typical(data.tumors))
    reasons = plain_junk(data.tumors, anchors)
    rest = np.flatnonzero([not why for why in reasons])
    some = spaced(data.tumors if rest.size in (0, len(reasons)) else data.tumors[rest])
    usual = QCReference.of(some, data.panel, atlas)
    if rest.size >= limits.FEWEST_TO_COMPARE:
        reasons = [one or other for one, other in zip(reasons, usual.reasons(data.tumors), strict=True)]
    sound = _passing(data, reasons, checks)
    if sound is data:
        return data, usual
    # Junk has no say even in the depth that the others are brought to.
    sound = replace(sound, scale=depth_scale(sound.tumors.sum(axis=1)))
    return sound, QCReference.of(sound.tumors, sound.panel, atlas)


def check_new_tumors(data: ModelData, usual: QCReference | None, checks: Checklist) -> ModelData:
    """Without the junk, each judged alone. Only a result of `apply` in format 1 has nothing `usual`."""
    if usual is None:
        return _passing(data, plain_junk(data.tumors, [shares(data.panel).mean(axis=0)]), checks)
    return _passing(data, usual.reasons(data.tumors), checks)


def _passing(data: ModelData, reasons: list[str], checks: Checklist) -> ModelData:
    failed = {name: why for name, why in zip(data.samples, reasons, strict=True) if why}
    if not failed:
        checks.passed("sound_samples", "Every sample looks like an expression profile of the same kind.")
        return data
    found = " ".join(
        f"{listing([name for name in failed if failed[name] == why])}: {why}."
        for why in dict.fromkeys(failed.values())
    )
    lead = "These samples fail the checks." if checks.ignored else "These samples get no number."
    if len(failed) == len(reasons):
        lead = "No sample passes the checks."
        found += " Give tumours that were measured and processed alike, or fit each kind by itself."
    kept = checks.withhold(
        Check("sound_samples", False, f"{lead} {found}", list(failed), failed), data.samples
    )
    return data if kept.all() else data.subset(np.flatnonzero(kept))
