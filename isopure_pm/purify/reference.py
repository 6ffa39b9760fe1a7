"""What a fit knows that new tumours are purified against. It holds no tumour's name or expression."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.inference.shortfall import shortfall
from isopure_pm.model.components import GeneCoverage
from isopure_pm.model.data import ModelData
from isopure_pm.purify.ranges import Ranges


@dataclass(frozen=True)
class Reference:
    data: ModelData
    """The panel and any compartments, with no tumours."""
    step1: xr.Dataset
    step2: xr.Dataset
    """The cohort's solution, less every sample × gene array."""
    depths: Floats
    """The smallest, mean and largest total count of the cohort's tumours, as the model saw them."""
    ranges: Ranges | None
    """None for a small cohort, and in a result of `apply` that is older than format 3."""

    @classmethod
    def of(
        cls, data: ModelData, step1: xr.Dataset, step2: xr.Dataset, ranges: Ranges | None = None
    ) -> Reference:
        # Resampled intervals for new tumours need it, and it cannot be measured once the cohort is gone.
        if "landmark_sd" not in step1:
            fitted = data.as_fitted(step1), step1["theta"].values, step1["m"].values
            step1 = step1.assign(shortfall=shortfall(*fitted))
        totals = data.tumors.sum(axis=1) * data.scale
        nobody = replace(data.subset(slice(0)), sample_table=pd.DataFrame(index=data.samples[:0]))
        return cls(
            nobody,
            _anonymous(step1),
            _anonymous(step2),
            np.array([totals.min(), totals.mean(), totals.max()]),
            ranges,
        )

    def positions(self, genes: pd.Index) -> Ints:
        return self.data.genes.get_indexer(genes)

    def shared(self, genes: pd.Index) -> tuple[xr.Dataset, xr.Dataset]:
        """Each step's shared variables, on these genes."""
        present = self.positions(genes)
        first, second = (
            step.drop_dims("sample").isel(gene=present, missing_dims="ignore")
            for step in (self.step1, self.step2)
        )
        return first, second

    def coverage(self, genes: pd.Index) -> GeneCoverage:
        parts = self.data.components
        profiles = parts.stack(self.data.as_fitted(self.step1).host_B, self.step1["m"].values)
        return GeneCoverage(parts, profiles[:, self.positions(genes)].sum(axis=1))

    def on_all_genes(self, theta: Floats, new: ModelData) -> Floats:
        """θ as shares of all the reference's genes, from shares of those that the new tumours have."""
        return self.coverage(new.genes).on_all_genes(theta, new.known_purity)

    def adopt(self, new: ModelData) -> ModelData:
        """New tumours with this panel, each pre-processed without regard to the others."""
        known, coverage = self.data.on_genes(self.positions(new.genes)), self.coverage(new.genes)
        totals = new.tumors.sum(axis=1)
        least, mean, most = self.depths * coverage.covered.mean()
        return replace(
            known,
            tumors=new.tumors,
            genes=new.genes,
            known_cells=new.known_cells,
            sample_table=new.sample_table,
            # A depth like the cohort's own stays, so that the cohort's tumours get their own results back.
            scale=np.where((totals > 0.99 * least) & (totals < 1.01 * most), 1.0, mean / totals),
            known_purity=coverage.purity_on_subset(new.known_purity),
        )


def _anonymous(step: xr.Dataset) -> xr.Dataset:
    profiles = [name for name, values in step.items() if {"sample", "gene"} <= set(values.dims)]
    return step.drop_vars([*profiles, "sample"], errors="ignore")
