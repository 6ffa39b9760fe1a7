"""Where each measured value comes from, and how far to trust its purified level."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.other_tissue import other_tissue

_BLOCK_CELLS = 500_000
# A value tells of the cancer if this much of it is the cancer's, and it is known within a factor of two.
_TELLING_SHARE, _TELLING_SD = 0.1, 1.0
_TELLING_TUMORS = 0.1
_LEAST_HOST = 1e-6
_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Attribution:
    """Arrays are sample × gene, as shares of each tumour's total."""

    data: ModelData
    step1: xr.Dataset
    step2: xr.Dataset

    @property
    def conserves(self) -> bool:
        """Whether step 2 split the measured values. If not, it fitted a mixture that only comes near them."""
        return "profile_sd" in self.step2

    def parts(self, genes: Ints | slice) -> tuple[Floats, Floats]:
        """What the cancer gives of these genes, and what all else does."""
        cancer = self._purity * self.step2["c"].values[:, genes]
        if not self.conserves:
            return cancer, self._mixed_host(genes)
        return cancer, np.maximum(self.data.tumors[:, genes] / self._totals - cancer, 0)

    def host_profiles(self) -> Floats:
        """Each tumour's host, as shares of itself."""
        host = np.empty(self.data.tumors.shape)
        # In a pure tumour nothing is left over to show what the host would be like.
        seen = 1 - self._purity > _LEAST_HOST
        for genes in self.blocks():
            own = self.parts(genes)[1] / np.maximum(1 - self._purity, _LEAST_HOST)
            host[:, genes] = (
                own if seen.all() else np.where(seen, own, self._weights @ self._profiles[:, genes])
            )
        return host

    def from_cancer(self) -> Floats:
        found = np.empty(self.data.tumors.shape)
        for genes in self.blocks():
            found[:, genes] = self.cancer_share(genes)
        return found

    def cancer_share(self, genes: Ints | slice) -> Floats:
        """Of a value of 0, it is the share that the cohort would lead one to expect."""
        cancer, host = self.parts(genes)
        if (silent := cancer + host == 0).any():
            cancer = np.where(silent, self._purity * (self.step1["m"].values[genes] + _TINY), cancer)
            host = np.where(silent, self._mixed_host(genes) + (1 - self._purity) * _TINY, host)
        return cancer / (cancer + host)

    def host_by_kind(self, genes: Ints | slice) -> pd.DataFrame:
        """gene × kind of host: the mean tumour's host, divided as the model expects."""
        parts, theta = self.data.components, self.step2["theta"].values
        panel, cells = self._profiles[parts.normals, genes], self._profiles[parts.compartments, genes]
        if "compartment_cpm" in self.step2:
            cells = self.step2["compartment_cpm"].values[:, genes] * self.step2["unit"].values[genes]
            panel = panel * self.step2["normal_gain"].values[genes]
        normal, amounts = theta[:, parts.normals] @ panel, theta[:, parts.compartments]
        other = np.zeros(normal.shape)
        if parts.has_other:
            measured = self.data.tumors[:, genes] / self._totals
            other = theta[:, parts.other] * other_tissue(self.data, self.step1, measured, genes)
        ratio = self.parts(genes)[1] / (normal + amounts @ cells + other + _TINY) / len(theta)
        table = pd.DataFrame(ratio.T @ amounts * cells.T, columns=self.data.compartments)
        if len(panel):
            table.insert(0, "normal tissue", np.sum(ratio * normal, axis=0), allow_duplicates=True)
        if parts.has_other:
            table.insert(table.shape[1], "other tissue", np.sum(ratio * other, axis=0), allow_duplicates=True)
        return table

    def gene_table(self) -> pd.DataFrame:
        """As in genes.tsv."""
        median, telling = np.empty((2, len(self.data.genes)))
        for genes in self.blocks():
            share = self.cancer_share(genes)
            tells = (share >= _TELLING_SHARE) & (self.data.tumors[:, genes] > 0)
            if self.conserves:
                tells &= self.step2["profile_sd"].values[:, genes] <= _TELLING_SD
            median[genes], telling[genes] = np.median(share, axis=0), tells.mean(axis=0)
        columns = {
            "symbol": symbols(self.data.genes),
            "from_cancer": median,
            "determined": telling >= _TELLING_TUMORS,
        }
        return pd.DataFrame(columns, self.data.genes.rename("gene"))

    def within(self, genes: slice) -> Attribution:
        """On these genes alone, copied into memory, but still as shares of the whole tumours."""
        step2 = self.step2.drop_vars("split", errors="ignore").isel(gene=genes).copy(deep=True)
        part = Attribution(self.data.on_genes(genes), self.step1.isel(gene=genes), step2)
        vars(part).update(_totals=self._totals, _profiles=self._profiles[:, genes])
        return part

    def of_tumors(self, rows: Ints) -> Attribution:
        step2 = self.step2.drop_vars("split", errors="ignore").isel(sample=rows)
        part = Attribution(self.data.subset(rows), self.step1.isel(sample=rows), step2)
        vars(part).update(_profiles=self._profiles)
        return part

    def blocks(self) -> Iterator[slice]:
        tumors, genes = self.data.tumors.shape
        width = max(_BLOCK_CELLS // tumors, 1)
        return (slice(start, start + width) for start in range(0, genes, width))

    def _mixed_host(self, genes: Ints | slice) -> Floats:
        return (1 - self._purity) * (self._weights @ self._profiles[:, genes])

    @cached_property
    def _purity(self) -> Floats:
        return self.data.components.purity(self.step2["theta"].values)[:, None]

    @cached_property
    def _totals(self) -> Floats:
        return self.data.tumors.sum(axis=1, keepdims=True)

    @cached_property
    def _weights(self) -> Floats:
        return shares(np.maximum(self.step2["theta"].values[:, self.data.components.host], _TINY))

    @cached_property
    def _profiles(self) -> Floats:
        return self.data.as_fitted(self.step1).host_shares
