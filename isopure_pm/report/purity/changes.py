"""What purification did to the profiles: the numbers behind the report's plots of genes and samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.genes.catalogue import id_kind, symbols
from isopure_pm.purify.state import FitState
from isopure_pm.report.purity.lookup import lookup_data
from isopure_pm.runtime import spill

MAP_GENES = 1000
_DESCRIBED_CELLS, _FEWEST_DESCRIBED = 10_000_000, 100
_BLOCK_CELLS = 500_000
_MILLION = 1e6
# Added before taking logs, as a fraction of the median gene, so that faint genes' noise does not lead.
_FLOOR = 0.1


@dataclass(frozen=True)
class Projection:
    """Samples × two principal components, with each component's share of the variance."""

    normals: Floats
    tumors: Floats
    purified: Floats
    explained: Floats


class Changes:
    """A fit's normals, tumours and purified profiles per million, a block of genes at a time."""

    def __init__(self, fit: FitState) -> None:
        fit = _described(fit.passing())
        self._groups = (fit.data.panel, fit.data.tumors, fit.step2["c"].values)
        self._units = [_MILLION / group.sum(axis=1) for group in self._groups]
        self._fit = fit
        self.purity = fit.purity.to_numpy()
        """Of the tumours that these numbers describe: all, unless the cohort is very large."""
        level = self._units[1] @ fit.data.tumors / len(self.purity)
        self.floor = float(f"{_FLOOR * np.median(level[level > 0]):.1g}")
        self.genes = pd.concat(map(self._describe, self._blocks()), ignore_index=True)
        """By gene: each group's mean, the log2 change, and the SD and r with purity before and after."""
        self.genes.index = fit.data.genes.rename("gene")

    @cached_property
    def names(self) -> pd.Series:
        """By gene: its symbol where its ID is not one."""
        ids = self.genes.index
        if id_kind(ids) not in ("ensembl", "entrez"):
            return ids.to_series()
        names = pd.Series(symbols(ids), ids)
        return names.mask(names.duplicated(keep=False)).fillna(ids.to_series())

    def lookup(self) -> dict[str, Any]:
        """What the page's look-up of a gene shows."""
        return lookup_data(self._fit)

    @property
    def expressed(self) -> pd.DataFrame:
        """The rows of `genes` in the tumours' upper half."""
        return self.genes[self.genes["tumors"] >= self.genes["tumors"].median()]

    def most_changed(self, each_way: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The genes lowered most, and those raised most."""
        change = self.genes["log2_change"]
        return (
            self.genes[change < 0].nsmallest(each_way, "log2_change"),
            self.genes[change > 0].nlargest(each_way, "log2_change"),
        )

    def projection(self) -> Projection:
        """One set of axes for all three groups, from the genes that vary most as measured."""
        chosen = np.argsort(-self.genes["measured_variance"].to_numpy(), kind="stable")[:MAP_GENES]
        groups = [np.log2(group + self.floor) for group in self._per_million(chosen)]
        logged = np.vstack(groups)
        logged -= logged.mean(axis=0)
        scatter = logged.T @ logged
        variances, directions = eigh(scatter, subset_by_index=(len(scatter) - 2, len(scatter) - 1))
        scores = logged @ directions[:, ::-1]
        normals, tumors = len(groups[0]), len(groups[1])
        # A component's sign is arbitrary: put the normals on the left, and below.
        scores *= np.where(scores[:normals].sum(axis=0) > 0, -1, 1)
        explained = np.maximum(variances[::-1], 0) / max(np.trace(scatter), np.finfo(float).tiny)
        return Projection(
            scores[:normals], scores[normals : normals + tumors], scores[normals + tumors :], explained
        )

    def _blocks(self) -> Iterator[slice]:
        width = max(1, _BLOCK_CELLS // max(map(len, self._groups)))
        return (slice(start, start + width) for start in range(0, self._groups[0].shape[1], width))

    def _per_million(self, genes: slice | Ints) -> list[Floats]:
        return [
            group[:, genes] * unit[:, None] for group, unit in zip(self._groups, self._units, strict=True)
        ]

    def _describe(self, genes: slice) -> pd.DataFrame:
        groups = self._per_million(genes)
        normals, tumors, purified = (group.sum(axis=0) / (len(group) or np.nan) for group in groups)
        panel, before, after = (np.log2(group + self.floor) for group in groups)
        return pd.DataFrame(
            {
                "normals": normals,
                "tumors": tumors,
                "purified": purified,
                "log2_change": np.log2((purified + self.floor) / (tumors + self.floor)),
                "measured_variance": np.vstack([panel, before]).var(axis=0),
                "sd_before": before.std(axis=0),
                "sd_after": after.std(axis=0),
                "r_before": self._with_purity(before),
                "r_after": self._with_purity(after),
            }
        )

    def _with_purity(self, logged: Floats) -> Floats:
        """Pearson's r of each gene; zero where the gene or purity is constant."""
        purity = self.purity - self.purity.mean()
        scale = logged.std(axis=0) * purity.std() * len(purity)
        return np.divide(purity @ logged, scale, out=np.zeros_like(scale), where=scale > 1e-9)


def _described(fit: FitState) -> FitState:
    """Of a cohort that is too large for memory, some tumours, spread evenly over the purities."""
    if not spill.is_large(fit.data.tumors.size):
        return fit
    order = np.argsort(fit.purity.to_numpy(), kind="stable")
    most = max(_DESCRIBED_CELLS // len(fit.data.genes), _FEWEST_DESCRIBED)
    rows = np.sort(order[:: -(-order.size // most)])
    step1, step2 = fit.step1.isel(sample=rows), fit.step2.isel(sample=rows)
    return replace(fit, data=fit.data.subset(rows), step1=step1, step2=step2)
