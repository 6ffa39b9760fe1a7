"""Reference ranges: percentiles of each gene's level in a cohort's cancer cells, and of its cell types.

The shipped ones are of tumours of the TCGA Research Network, as scripts/fit_ranges.py sums them up.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, evenly_spaced
from isopure_pm.data import atlas
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_housekeeping_genes

PERCENTILES = (0, 1, 5, 10, 25, 50, 75, 90, 95, 99, 100)
FEWEST_TUMORS = 10
RANGES_FILE = Path(atlas.__file__).with_name("ranges.tsv.gz")
_MOST_VALUES = 12_000_000


@dataclass(frozen=True)
class Ranges:
    """Tables with a column for each of `PERCENTILES`. No row is any one tumour's."""

    genes: pd.DataFrame
    """In the atlas's CPM, which `profile_unit` takes a tumour's profile to."""
    shares: pd.DataFrame
    """Of the RNA, for `cancer` and each cell type; and `cell_purity`."""
    tumors: int | None = None
    """The size of the user's cohort. None for the shipped ranges."""

    @classmethod
    def of_cohort(cls, data: ModelData, profiles: Floats, shares: pd.DataFrame) -> Ranges | None:
        """`profiles` and `shares` have a row for each tumour. None if those are too few."""
        if len(profiles) < FEWEST_TUMORS:
            return None
        some = profiles[np.sort(evenly_spaced(data.own_order(), _MOST_VALUES // len(data.genes)))]
        some /= profile_unit(some, gene_facts(data))
        return cls(percentiles(pd.DataFrame(some, columns=data.genes)), percentiles(shares), len(profiles))

    @classmethod
    def shipped_for(cls, data: ModelData) -> Ranges | None:
        """On these genes. None for arrays and mice, in which every gene would differ for that reason."""
        facts = gene_facts(data)
        if not has_housekeeping_genes(facts) or id_kind(data.genes[::20]).startswith("mouse"):
            return None
        if Platform.of(data.tumors[:FEWEST_TUMORS], facts).typical().is_array[0]:
            return None
        shipped = shipped_ranges()
        return cls(shipped.genes.reindex(facts["symbol"]).set_axis(data.genes), shipped.shares)

    def to_dataset(self) -> xr.Dataset:
        tables = {
            "levels": (("gene", "percentile"), self.genes.to_numpy()),
            "shares": (("share", "percentile"), self.shares.to_numpy()),
        }
        labels = {"gene": list(self.genes.index), "share": list(self.shares.index)}
        return xr.Dataset(tables | {"tumors": self.tumors}, labels | {"percentile": list(PERCENTILES)})

    @classmethod
    def from_dataset(cls, stored: xr.Dataset) -> Ranges:
        return cls(
            pd.DataFrame(stored["levels"].to_pandas()),
            pd.DataFrame(stored["shares"].to_pandas()),
            int(stored["tumors"]),
        )


@cache
def shipped_ranges() -> Ranges:
    """By symbol."""
    table = pd.read_csv(RANGES_FILE, sep="\t", index_col=["kind", "name"]).rename(columns=int)
    return Ranges(table.loc["gene"], table.loc["share"])


def gene_facts(data: ModelData) -> pd.DataFrame:
    """The atlas's row for each gene, with its `symbol`. It is empty for a gene that the atlas lacks."""
    genes = atlas.shipped_atlas().genes
    with_symbols = atlas.Atlas(genes.assign(symbol=genes.index), {})
    return with_symbols.on_genes(data.genes, data.tumors[:FEWEST_TUMORS].mean(axis=0))


def profile_unit(profiles: Floats, facts: pd.DataFrame) -> Floats:
    """tumour × gene: the share of a cancer's profile that 1 CPM of the atlas would be.

    It is read from the profile's housekeeping genes. So neither depth, nor a few huge genes, nor the loss of
    long transcripts in decayed RNA sets a tumour apart, and counts can be compared with TPM.
    """
    return Platform.of(profiles, facts).unit(facts)


def percentiles(table: pd.DataFrame) -> pd.DataFrame:
    """Of each column's values that are there. Sorting is several times faster than `np.nanpercentile`."""
    ordered = np.sort(np.ascontiguousarray(table.to_numpy().T, np.float32))
    places = np.outer(np.isfinite(ordered).sum(axis=1) - 1, PERCENTILES) / 100
    below, above = (np.take_along_axis(ordered, end(places).astype(int), 1) for end in (np.floor, np.ceil))
    return pd.DataFrame(below + places % 1 * (above - below), table.columns, PERCENTILES)


def percentile_of(values: Floats, ranges: Floats) -> Floats:
    """Of each value in its row of `ranges`. Of equal percentiles, as of a silent gene, it is the middle."""
    marks, rows = np.array(PERCENTILES, float), np.arange(len(values))

    def after(count: np.ndarray) -> Floats:
        low, high = np.maximum(count - 1, 0), np.minimum(count, marks.size - 1)
        start, step = ranges[rows, low], ranges[rows, high] - ranges[rows, low]
        part = np.divide(values - start, step, out=np.zeros(len(values)), where=step > 0)
        return marks[low] + part * (marks[high] - marks[low])

    ends = (after(compare(ranges, values[:, None]).sum(axis=1)) for compare in (np.less, np.less_equal))
    return np.where(np.isnan(ranges[:, 0]), np.nan, sum(ends) / 2)
