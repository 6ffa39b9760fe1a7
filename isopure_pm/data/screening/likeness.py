"""What a cohort's samples have in common, by which junk is told from an unusual tumour."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats

SHUFFLED = "unlike the typical profile, as if its genes were shuffled"
OTHER_RANGE = "another range of values, as logs, roots or a failed assay have"
OTHER_UNIT = "values in another unit, or of a far different depth"
_MOST_GENES = 2000
_FEWEST_GENES = 100
_LEAST_STRUCTURE = 0.5
"""Where samples correlate less with their typical profile, as on two-colour arrays, it tells nothing."""
_CORRELATION_SHARE = 0.27
_LEAST_RANGE, _MOST_RANGE = 0.6, 1.6
"""Square roots halve the range of the logs."""
_DEPTH_MARGIN = 8.0


@dataclass(frozen=True)
class Likeness:
    """Medians throughout, so that junk in the cohort itself does not widen the limits."""

    typical: pd.Series
    """The median profile, on an even selection of its expressed genes."""
    correlation: float = 0.0
    """The median sample's Spearman correlation with it."""
    log_range: float = 0.0
    """The median sample's range of log values, over the typical profile's."""
    depth_limit: float = 0.0
    """The largest accepted factor between a sample's values and the typical ones."""

    @classmethod
    def of(cls, profiles: pd.DataFrame) -> "Likeness":
        """Measure a cohort (genes × samples, linear)."""
        values = profiles.to_numpy(dtype=float)
        totals = values.sum(axis=0)
        values, totals = values[:, totals > 0], totals[totals > 0]
        if not values.size:
            return cls(pd.Series(dtype=float))
        typical = pd.Series(np.median(values / totals, axis=1) * np.median(totals), profiles.index)
        typical = typical[(typical > 0) & ~typical.index.duplicated(keep=False)].sort_index()
        likeness = cls(typical.iloc[:: len(typical) // _MOST_GENES + 1])
        if (figures := likeness._measure(profiles)) is None:
            return likeness
        correlation, log_range, depth = np.nan_to_num(np.median(figures, axis=1), posinf=0).tolist()
        # Three median deviations are about two standard deviations.
        limit = _DEPTH_MARGIN * float(np.exp(3 * depth))
        return replace(likeness, correlation=correlation, log_range=log_range, depth_limit=limit)

    def strangers(self, profiles: pd.DataFrame) -> dict[str, str]:
        """The reason, for each sample that cannot be of this cohort's kind. Each is judged on its own."""
        if (figures := self._measure(profiles)) is None:
            return {}
        correlation, log_range, depth = figures
        structured = self.correlation >= _LEAST_STRUCTURE
        findings = {
            SHUFFLED: structured & (correlation < least_correlation(self.correlation, len(self.typical))),
            OTHER_RANGE: (structured and self.log_range > 0)
            & ((log_range < _LEAST_RANGE * self.log_range) | (log_range > _MOST_RANGE * self.log_range)),
            OTHER_UNIT: np.exp(depth) > self.depth_limit,
        }
        reasons = np.select(list(findings.values()), list(findings), "")
        return {str(sample): str(why) for sample, why in zip(profiles.columns, reasons, strict=True) if why}

    def _measure(self, profiles: pd.DataFrame) -> Floats | None:
        """(correlation, range, |log depth|) × samples; None if too few genes are shared."""
        rows = np.flatnonzero(profiles.index.isin(self.typical.index))
        if rows.size < _FEWEST_GENES or not profiles.shape[1]:
            return None
        values = np.nan_to_num(profiles.to_numpy(dtype=float)[rows]).clip(min=0)
        typical = self.typical[profiles.index[rows]].to_numpy()[:, None]
        ranks = pd.DataFrame(np.hstack([typical, values])).rank().to_numpy() - (rows.size + 1) / 2
        ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
        upper = typical[:, 0] >= np.median(typical)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_range = _log_range(values[upper]) / _log_range(typical[upper])
            depth = np.abs(np.log(np.median(values[upper] / typical[upper], axis=0)))
        return np.array([ranks[:, 0] @ ranks[:, 1:], np.where(np.isnan(log_range), np.inf, log_range), depth])


def least_correlation(usual: float, genes: int) -> float:
    """Far below the noisiest real sample's rank correlation, yet beyond what shuffling leaves by chance."""
    return float(np.clip(4 / np.sqrt(genes), _CORRELATION_SHARE * usual, usual / 2))


def _log_range(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.5, 0.98], axis=0)
    return np.log(high / low)
