"""What a cohort's samples have in common, by which junk is told from a tumour that is merely unusual.

A fit keeps it, and each sample is held against it alone, at a cost that does not grow with the cohort.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data.screening.likeness import OTHER_RANGE, SHUFFLED, least_correlation
from isopure_pm.purify.checks.distances import floored, well_expressed
from isopure_pm.purify.checks.levels import centred_logs, rank_correlations, scatter, spaced, typical

CONSTANT = "nearly the same value for every gene"
OTHER_UNIT = "another unit, as counts are beside TPM"
OTHER_PLATFORM = "even its steady genes differ, as on another platform"

_BLOCK = 256
_FEWEST_GENES = 100
_CORE, _SAMPLES_A_MODE, _MOST_MODES, _GENES_A_MODE = 0.8, 4, 12, 15
# Square roots halve the range of the logs, and squares double it.
_LEAST_RANGE, _MOST_RANGE = 0.65, 1.8
_RANGE_SDS = 4.0
# Counts and TPM lie 0.8 to 1 apart. Decayed RNA mimics that, until the cohort's modes take decay out.
_MODES, _LENGTH_LIMITS = (0, 4, 10), (0.7, 0.45, 0.36)
# Genes that only this cohort found steady are held to the first limit, and the atlas's to the others.
_OWN_SCATTER_LIMIT, _SCATTER_LIMITS, _TIMES_USUAL_SCATTER = 0.5, (1.0, 0.9, 0.62), 2.1
# Another organ or kind of cell moves the steady genes too, but its own genes by far more.
_CEILING, _TOP_GENES, _TIMES_SCATTER = 0.9, 0.995, 2.0
_SILENT, _TIMES_LIFT = 0.1, 3.0
_FOREIGN, _MOST_ALLOWANCE = 0.78, 2.15
_LONE_CORRELATION, _LONE_SCATTER = 0.7, 0.4
_DIMS = {"modes": ("mode", "gene"), "correlation": (), "scatter": (), "range_sd": ()}


@dataclass(frozen=True)
class Yardstick:
    profile: Floats
    """Each gene's median share."""
    steady: Bools
    modes: Floats
    """mode × gene: a constant, then the main ways in which the steady genes vary together."""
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
    def of(cls, tumors: Floats, normals: Floats, atlas: pd.DataFrame | None) -> Yardstick:
        """From medians and the more usual tumours, so that junk among them does not widen the limits."""
        tumors, normals = spaced(tumors), spaced(normals, 40)
        whole = cls._shaped_by(tumors, normals, atlas)
        if len(tumors) == 1:
            return whole
        # A tumour is nearer to what it helped to shape than a new one would be.
        ordered = tumors[np.argsort(tumors.max(axis=1) / tumors.sum(axis=1), kind="stable")]
        halves = ordered[::2], ordered[1::2]
        unseen = [cls._shaped_by(one, normals, atlas).measure(other) for one, other in (halves, halves[::-1])]
        correlation, usual_scatter = pd.concat(unseen)[["correlation", "scatter"]].median()
        range_sd = float(scatter(whole.measure(tumors)["stretch"].to_numpy()))
        return replace(whole, correlation=correlation, scatter=usual_scatter, range_sd=range_sd)

    @classmethod
    def _shaped_by(cls, tumors: Floats, normals: Floats, atlas: pd.DataFrame | None) -> Yardstick:
        profile = typical(tumors)
        steady, length = well_expressed(profile), np.zeros(profile.size)
        from_atlas = atlas is not None and (atlas["steady"] > 0).sum() >= _FEWEST_GENES
        if atlas is not None and from_atlas:
            steady, length = atlas["steady"].to_numpy() > 0, np.nan_to_num(atlas["length_effect"].to_numpy())

        residuals = centred_logs(tumors[:, steady]) - centred_logs(profile[steady])
        order = np.argsort(scatter(residuals), kind="stable")
        core, usual = residuals[order[: int(_CORE * len(tumors))]], order[: round(_CORE * len(tumors))]
        tops = [
            np.quantile(floored(side), _CEILING, axis=0) for side in (tumors[usual], normals) if len(side)
        ]
        if len(normals):
            # About their own mean, since the panel may be in other units.
            panel = centred_logs(normals[:, steady])
            core = np.vstack([core, panel - panel.mean(axis=0)])
        count = min(len(core) // _SAMPLES_A_MODE, _MOST_MODES, int(steady.sum()) // _GENES_A_MODE)
        modes = np.zeros((count + 1, profile.size))
        modes[0] = 1
        if count:
            modes[1:, steady] = main = np.linalg.svd(core, full_matrices=False)[2][:count]
            if not from_atlas and steady.sum() >= 2 * _FEWEST_GENES:
                left = np.mean((core - core @ main.T @ main) ** 2, axis=0)
                steady[steady] = left <= np.median(left)
        return cls(
            profile, steady, modes, length, _LONE_CORRELATION, _LONE_SCATTER, ceiling=np.max(tops, axis=0)
        )

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset({f"usual_{name}": (_DIMS.get(name, "gene"), v) for name, v in vars(self).items()})

    @classmethod
    def from_dataset(cls, step1: xr.Dataset, genes: Ints) -> Yardstick | None:
        """On some of its genes. None for a fit that has none."""
        if "usual_profile" not in step1:
            return None
        names = [f"usual_{name}" for name in cls.__annotations__]
        kept = step1[[name for name in names if name in step1]].isel(gene=genes)
        values: list[Any] = [each.values[()] for each in kept.values()]
        return cls(*values)

    def measure(self, values: Floats) -> pd.DataFrame:
        """A row for each sample."""
        blocks = [self._measure(values[start : start + _BLOCK]) for start in range(0, len(values), _BLOCK)]
        columns = ["correlation", "stretch", "length", "scatter", "foreign"]
        return pd.DataFrame(np.vstack(blocks), columns=columns)

    def strain(self, values: Floats) -> pd.DataFrame:
        """Samples × reasons: how far each figure goes toward its limit, which is 1."""
        found, enough = self.measure(values), self.steady.sum() >= _FEWEST_GENES / 2
        usual = max(self.correlation, 1e-6)
        limits = np.maximum(np.abs(np.log([_LEAST_RANGE, _MOST_RANGE])), _RANGE_SDS * self.range_sd)
        length_limit = np.interp(len(self.modes) - 1, _MODES, _LENGTH_LIMITS)
        least = float(np.interp(len(self.modes) - 1, _MODES, _SCATTER_LIMITS))
        least = least if self.length_effect.any() else _OWN_SCATTER_LIMIT
        most_scatter = max(least, _TIMES_USUAL_SCATTER * self.scatter)
        allowance = np.clip(found["foreign"] / _FOREIGN, 1, _MOST_ALLOWANCE)
        strains = {
            SHUFFLED: (usual - found["correlation"]) / (usual - least_correlation(usual, self.profile.size)),
            OTHER_RANGE: enough * np.maximum(-found["stretch"] / limits[0], found["stretch"] / limits[1]),
            OTHER_UNIT: enough * found["length"].abs() / (allowance * length_limit),
            OTHER_PLATFORM: enough * found["scatter"] / (allowance * most_scatter),
        }
        return pd.DataFrame(strains)

    def reasons(self, values: Floats) -> list[str]:
        """Why each sample cannot be of the cohort's kind, or "" if it can."""
        over = self.strain(values) > 1
        found = np.where(over.any(axis=1), over.idxmax(axis=1), "")
        return [str(reason) for reason in np.where(is_constant(values), CONSTANT, found)]

    def _measure(self, values: Floats) -> Floats:
        stretch, length, spread, foreign = np.zeros((4, len(values)))
        if self.steady.sum() > len(self.modes):
            usual = max(float(_log_range(self.profile[self.steady])), 1e-6)
            stretch = np.log(np.maximum(_log_range(values[:, self.steady]) / usual, 1e-6))
            residuals = centred_logs(values[:, self.steady]) - centred_logs(self.profile[self.steady])
            design = np.vstack([self.modes, self.length_effect])[:, self.steady]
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
        levels /= np.median((levels / floored(self.profile))[:, self.steady], axis=1, keepdims=True)
        # An array's background lifts every silent gene, and an organ only its own.
        silent = self.ceiling <= np.quantile(self.ceiling, _SILENT)
        lift = np.median((levels - self.ceiling)[:, silent], axis=1, keepdims=True).clip(0)
        return np.log(np.quantile(levels / (self.ceiling + _TIMES_LIFT * lift), _TOP_GENES, axis=1))


def is_constant(values: Floats) -> Bools:
    """Whether a sample's highest gene is under half as high again as its lowest."""
    return np.asarray(values.max(axis=1) <= 1.5 * values.min(axis=1))


def _log_range(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.2, 0.95], axis=-1)
    return np.log((high + 1e-300) / np.maximum(low, 1e-6 * high + 1e-300))
