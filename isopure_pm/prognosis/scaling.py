"""Log, median-centre and scale profiles, and flag the samples that a scaling does not suit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.qc.verdicts import OTHER_DEPTH

FEWEST_GENES_FOR_DEPTH = 200
"""With fewer genes, a shift of them all may be biology, so it is left alone."""
SHARE = "share of "
"""Rows named like this are proportions of a tumour, not genes: neither logged nor divided by depth."""
_FLOOR_SHARE = 1e-3
_CONSTANT = 1e-9
_LEAST_DISTANCE_LIMIT = 1.5
_DEPTH_MARGIN = 8.0


@dataclass(frozen=True)
class Scaling:
    """z = (log2(max(value / depth, floor)) − centre) / spread, as measured on one cohort."""

    genes: pd.DataFrame
    """By gene: its `typical` value on the linear scale, and the `centre` and `spread` of its logs."""
    log: bool
    equalize_depth: bool
    floor: float
    distance_limit: float
    """The median |z| beyond which a sample is taken to be from another platform."""
    depth_limit: float
    """Likewise for the factor by which its depth differs from the typical one."""

    @classmethod
    def of(cls, profiles: pd.DataFrame, *, log: bool = True, equalize_depth: bool = True) -> "Scaling":
        """Measure a cohort (genes × samples, linear)."""
        values = _checked_values(profiles, log)
        typical, depths, floor = np.median(values, axis=1), np.ones(values.shape[1]), 0.0
        is_gene = ~is_share(profiles.index)
        log, genes = log and bool(is_gene.any()), values[is_gene]
        equalize_depth = equalize_depth and log and len(genes) >= FEWEST_GENES_FOR_DEPTH
        if equalize_depth:
            totals = np.maximum(genes.sum(axis=0), np.finfo(float).tiny)
            typical[is_gene] = np.median(genes / totals, axis=1) * np.median(totals)
            depths = _depths(genes, typical[is_gene], profiles.columns)
        if log:
            genes = genes / depths
            least = genes.min(where=genes > 0, initial=genes.max() or 1.0)
            floor = float(max(_FLOOR_SHARE * typical[is_gene].mean(), least / 2))
            values = _logged(values, is_gene, depths, floor)
        centre, spread = np.median(values, axis=1), values.std(axis=1)
        spread[spread < _CONSTANT] = 0
        distances = _distances(_standardized(values, centre, spread))
        return cls(
            genes=pd.DataFrame({"typical": typical, "centre": centre, "spread": spread}, profiles.index),
            log=log,
            equalize_depth=equalize_depth,
            floor=floor,
            distance_limit=max(_LEAST_DISTANCE_LIMIT, 2 * float(np.quantile(distances, 0.95))),
            depth_limit=_DEPTH_MARGIN * float(max(depths.max(), 1 / depths.min())),
        )

    def standardize(self, profiles: pd.DataFrame) -> pd.DataFrame:
        """z for any of this scaling's genes, without those that did not vary."""
        return self._measure(profiles)[0]

    def outliers(self, profiles: pd.DataFrame) -> dict[str, str]:
        """The reason, for each sample whose values cannot have come from the same process as the cohort's."""
        if profiles.empty:
            return {}
        z, depths = self._measure(profiles)
        far, deep = (
            _distances(z.to_numpy()) > self.distance_limit,
            np.maximum(depths, 1 / depths) > self.depth_limit,
        )
        reasons = dict.fromkeys(profiles.columns[deep], OTHER_DEPTH)
        return reasons | dict.fromkeys(profiles.columns[far], "most genes lie far from the cohort's values")

    def _measure(self, profiles: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
        typical, centre, spread = self.genes.loc[profiles.index].to_numpy().T
        values, depths = _checked_values(profiles, self.log), np.ones(profiles.shape[1])
        is_gene = ~is_share(profiles.index)
        if self.equalize_depth and is_gene.sum() >= FEWEST_GENES_FOR_DEPTH:
            depths = _depths(values[is_gene], typical[is_gene], profiles.columns)
        if self.log:
            values = _logged(values, is_gene, depths, self.floor)
        z = _standardized(values, centre, spread)
        return pd.DataFrame(z, profiles.index[spread > 0], profiles.columns), depths


def is_share(rows: pd.Index) -> Bools:
    return np.asarray(rows.astype(str).str.startswith(SHARE), dtype=bool)


def _logged(values: Floats, is_gene: Bools, depths: Floats, floor: float) -> Floats:
    return np.where(is_gene[:, None], np.log2(np.maximum(values / depths, floor)), values)


def _checked_values(profiles: pd.DataFrame, log: bool) -> Floats:
    values = profiles.to_numpy(dtype=float)
    if not values.size:
        raise InputError("The profiles are empty. Give a table with genes in rows and samples in columns.")
    for names, kind in ((profiles.index, "genes"), (profiles.columns, "samples")):
        if names.has_duplicates:
            repeated = listing(names[names.duplicated()].unique())
            raise InputError(f"The profiles repeat the {kind} {repeated}. Keep one of each.")
    unusable = ~np.isfinite(values) | (log & (values < 0))
    if unusable.any():
        row, column = np.argwhere(unusable)[0]
        raise InputError(
            f"Gene {profiles.index[row]} of sample {profiles.columns[column]} is {values[row, column]}. "
            "Profiles must be complete and on the linear scale; isopure_pm.data.read_expression unlogs them."
        )
    return values


def _depths(values: Floats, typical: Floats, samples: pd.Index) -> Floats:
    """Each sample's median ratio to the typical profile, over the better expressed half of the genes."""
    if not typical.any():
        return np.ones(values.shape[1])
    expressed = typical >= np.median(typical[typical > 0])
    depths = np.median(values[expressed] / typical[expressed, None], axis=0)
    if not depths.all():
        raise InputError(
            f"Most well-expressed genes are 0 in {listing(samples[depths == 0])}. Remove failed samples."
        )
    return depths


def _standardized(values: Floats, centre: Floats, spread: Floats) -> Floats:
    varies = spread > 0
    return (values[varies] - centre[varies, None]) / spread[varies, None]


def _distances(z: Floats) -> Floats:
    return np.median(np.abs(z), axis=0) if len(z) else np.zeros(z.shape[1])
