"""The genes that a tumour's cancer cells over- or under-express, against a reference's ranges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.data.atlas.levels import shipped_levels
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.data.genes.drug_targets import MARKERS_IF_LOW, TARGETS_IF_HIGH
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.model.platform import has_housekeeping_genes
from isopure_pm.purify.gene_tables import Attribution
from isopure_pm.purify.ranges import PERCENTILES, Ranges, gene_facts, percentile_of, profile_unit
from isopure_pm.runtime import spill

FOLD = 4
_SDS = 1.645  # to the end of a 90% interval
_FENCE = 1.5  # Tukey's, in interquartile ranges
# The higher of the two levels must reach this.
_LEAST_CPM, _LEAST_LISTED_CPM = 20.0, 5.0
_MOSTLY_CANCER, _HARDLY_CANCER = 0.5, 0.1
# A gene is the microenvironment's if its cells have this many times more than pure cancers do; or the second
# number, where under a tenth of those express it.
_HOST_EXCESS, _HOST_EXCESS_IF_RARE, _RARE = 10.0, 3.0, 0.1
_STROMAL_ORGANS = ("spleen", "lymph_node", "fat", "smooth_muscle", "muscle", "nerve")
# A rare gene with this excess in any organ could be from normal tissue. The testis's are cancer antigens.
_ORGAN_EXCESS = 100.0
_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Outliers:
    """A fit's cancer profiles beside a reference."""

    profiles: Attribution
    ranges: Ranges | None
    own_genes: Sequence[str] | None
    """The user's list. Its genes get a row whatever their level; the default list's, only as outliers."""

    @property
    def listed_names(self) -> Sequence[str]:
        return (*TARGETS_IF_HIGH, *MARKERS_IF_LOW) if self.own_genes is None else self.own_genes

    @cached_property
    def listed(self) -> Ints:
        """Where each of `listed_names` is among the fit's genes, or -1."""
        if self.own_genes is not None:
            return match_genes(self.own_genes, self.profiles.data.genes)
        # By symbol, which is also a mouse gene's orthologue.
        places = {symbol: at for at, symbol in enumerate(self._facts["symbol"])}
        return np.array([places.get(symbol, -1) for symbol in self.listed_names])

    def table(self, row: int | None = None) -> pd.DataFrame:
        """As in outliers.tsv, for the tumour in this row or for all."""
        return pd.concat(self.tables(row), ignore_index=True)

    def tables(self, row: int | None = None) -> Iterator[pd.DataFrame]:
        """The same, a few tumours at a time."""
        tumors, genes = self.profiles.data.tumors.shape
        rows = np.arange(tumors) if row is None else np.array([row])
        return (self._of_tumors(rows[block]) for block in spill.blocks(len(rows), genes, _BLOCK_CELLS))

    def _of_tumors(self, rows: Ints) -> pd.DataFrame:
        data, step1 = self.profiles.data, self.profiles.step1
        profiles = self.profiles.step2["c"].values[rows]
        unit = np.broadcast_to(profile_unit(profiles, self._facts), profiles.shape)
        cpm, (low, high) = profiles / unit, self._limits
        asked = (self._place_in_list < np.inf) & (self.own_genes is not None)
        tumor, gene = np.nonzero((cpm > high) | (cpm < low) | asked)
        cpm, unit, low, high, row = cpm[tumor, gene], unit[tumor, gene], low[gene], high[gene], rows[tumor]

        spread = np.full(gene.size, np.nan)
        if self.profiles.conserves:
            spread = 2 ** (_SDS * self.profiles.step2["profile_sd"].values[row, gene].astype(float))
        doubt = np.nan_to_num(spread, nan=1)
        from_cancer = self.profiles.of_tumors(rows).cancer_share(slice(None))[tumor, gene]
        seen = step1["cancer_seen"].values[row] if "cancer_seen" in step1 else np.ones(gene.size, bool)
        verdicts = {
            "over": seen & (cpm / doubt > high) & (from_cancer > _MOSTLY_CANCER),
            "under": seen & (cpm * doubt < low),
            "usual": seen & (low <= cpm) & (cpm <= high) & (from_cancer >= _HARDLY_CANCER),
        }
        median = self._ranges[gene, PERCENTILES.index(50)]
        to_input = unit * data.tumors[rows].sum(axis=1)[tumor]
        level, place = cpm * to_input, self._place_in_list[gene]
        table = pd.DataFrame(
            {
                "sample": data.samples[row],
                "gene": data.genes[gene],
                "symbol": self._symbols[gene],
                "level": level,
                "lower": level / spread,
                "upper": level * spread,
                "reference_median": median * to_input,
                "percentile": percentile_of(cpm, self._ranges[gene]).round(1),
                "call": np.select(list(verdicts.values()), list(verdicts), "unclear"),
                "from_cancer": from_cancer,
                "listed": place < np.inf,
            }
        )
        # By the interval's near end. A constant keeps a change between two faint levels from ranking high.
        least = np.clip(median, cpm / doubt, cpm * doubt)
        change = np.abs(np.log((least + _LEAST_LISTED_CPM) / (median + _LEAST_LISTED_CPM)))
        order = np.lexsort((-change, place, tumor))
        return table.iloc[order[(verdicts["over"] | verdicts["under"] | asked[gene])[order]]]

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        """The CPM below and above which each gene stands out. NaN for a gene that has no reference."""
        at = dict(zip(PERCENTILES, self._ranges.T, strict=True))
        reach = ((at[75] + 1) / (at[25] + 1)) ** _FENCE
        low = np.minimum.reduce([at[50] / FOLD, at[5], (at[25] + 1) / reach - 1]) * (at[50] >= _LEAST_CPM)
        high = np.maximum.reduce([at[50] * FOLD, at[95], (at[75] + 1) * reach - 1]).clip(_LEAST_CPM)
        low, high = np.where(self._is_cancers_own, [low, high], np.nan)

        # Listed genes are few, so they need less evidence. A deletion may be too common for any percentile.
        found = self.listed >= 0
        rising, falling = (
            self.listed[found & ~pd.Index(self.listed_names).isin([] if self.own_genes else others)]
            for others in (MARKERS_IF_LOW, TARGETS_IF_HIGH)
        )
        low[falling] = (at[50] / FOLD * (at[50] >= _LEAST_LISTED_CPM))[falling]
        high[rising] = np.maximum(at[50] * FOLD, at[90]).clip(_LEAST_LISTED_CPM)[rising]
        return low, high

    @property
    def _is_cancers_own(self) -> Bools:
        """Other cells' genes vary so much that what purifying leaves of them would stand out."""
        facts, modelled = self._facts, self.profiles.data.compartments
        if not has_housekeeping_genes(facts):
            return np.ones(len(facts), bool)
        known = shipped_levels().reindex(facts["symbol"]).set_axis(facts.index)
        cells = np.fmax(known[list(COMPARTMENTS)], facts[list(COMPARTMENTS)])
        # A compartment that left the model is the cancer's lineage.
        lineage = cells.columns.difference(modelled) if len(modelled) else []
        pure = 1 + known["pure"].fillna(0) + cells[lineage].sum(axis=1)
        in_cells = cells.drop(columns=lineage).max(axis=1) / pure
        in_stroma = facts[[f"organ_{name}" for name in _STROMAL_ORGANS]].max(axis=1) / pure
        in_organs = facts.filter(regex="^organ_(?!testis)").max(axis=1) / pure
        rare = ~(known["pure_often"] >= _RARE)
        of_others = np.fmax(in_cells, in_stroma) > _HOST_EXCESS
        of_others |= rare & ((in_cells > _HOST_EXCESS_IF_RARE) | (in_organs > _ORGAN_EXCESS))
        # A gene that we know nothing of could be anybody's, as immunoglobulins' segments are.
        return np.asarray(facts["symbol"].notna() & ~of_others)

    @cached_property
    def _place_in_list(self) -> Floats:
        """Infinite for a gene that is not listed. The default list has no order."""
        place, found = np.full(len(self.profiles.data.genes), np.inf), self.listed >= 0
        place[self.listed[found]] = np.flatnonzero(found) * (self.own_genes is not None)
        return place

    @cached_property
    def _ranges(self) -> Floats:
        table = pd.DataFrame(columns=PERCENTILES) if self.ranges is None else self.ranges.genes
        return table.reindex(self.profiles.data.genes).to_numpy(float)

    @cached_property
    def _facts(self) -> pd.DataFrame:
        return gene_facts(self.profiles.data)

    @cached_property
    def _symbols(self) -> pd.Index:
        return symbols(self.profiles.data.genes)
