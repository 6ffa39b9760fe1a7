"""What the test found, and the views of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from isopure_pm.data.card import card
from isopure_pm.data.names import count
from isopure_pm.errors import InputError
from isopure_pm.qc.verdicts import Screening


@dataclass(frozen=True, eq=False, repr=False)
class DifferentialState:
    """Genes that differ in the cancer cells between groups, or along a number."""

    table: pd.DataFrame
    """By gene, as in differential.tsv, the smallest p first."""
    samples: pd.DataFrame
    """By sample: its group or number, its patient, its composition, and why it was left out, if it was."""
    composition: pd.DataFrame
    """By component, as in group_composition.tsv: whether purity and each cell type follow the label."""
    summary: dict[str, Any]
    """As in summary.json."""
    screening: Screening
    """The checks that the fit or a sample failed."""
    contrasts: Mapping[tuple[str, ...], DifferentialState] = field(default_factory=dict)
    """For several groups, each contrast as a result of its own, by its `groups`. Otherwise empty."""
    gene_ids: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The fit's, so that the page finds a gene by its probes or transcripts."""

    @property
    def groups(self) -> tuple[str, ...]:
        """Of two groups, the one in which “up” is higher and then the other; or all; or none for a number."""
        return tuple(self.summary.get("groups", ()))

    @property
    def significant(self) -> pd.DataFrame:
        """The rows of `table` that are called up or down, or that differ among several groups."""
        return self.table[self.table["call"].isin(["up", "down", "differs"])]

    @property
    def ranking(self) -> pd.Series:
        """The t statistic of each tested gene, highest first, for enrichment tools.

        Genes go by symbol if most have one. Of those that share a name, the most expressed stands for it.
        """
        if self.contrasts:
            first = next(iter(self.contrasts))
            raise InputError(f"Several groups have no one direction. Use `contrasts[{first!r}].ranking`.")
        tested = self.table[self.table["determined"]].sort_values("mean_cpm", ascending=False, kind="stable")
        if tested["symbol"].notna().mean() > 0.5:
            tested = tested.set_axis(
                tested["symbol"].where(tested["symbol"].notna(), tested.index.to_series())
            )
        ranks = tested.loc[~tested.index.duplicated(), "t"].rename_axis("gene")
        return ranks.sort_values(ascending=False, kind="stable")

    def sentences(self) -> list[str]:
        """The finding in words."""
        found = self.summary
        adjusted = f", adjusted for {', '.join(found['covariates'])}" * bool(found["covariates"])
        genes = f"{count(found['up'], 'gene')} up and {found['down']:,} down"
        if self.contrasts:
            genes = f"{count(found['significant'], 'gene')} with a difference"
        return [
            f"{found['label']}: {self._compared()}{adjusted}.",
            f"In the cancer cells, at an FDR of {100 * found['fdr']:g}%: {genes}, of {found['tested']:,} "
            f"tested; {found['undetermined']:,} undetermined.",
            f"On the bulk: {count(found['bulk_significant'], 'gene')}, of which composition explains "
            f"{found['composition_effects']:,}.",
            f"Shares that follow the label: {', '.join(found['changed_components']) or 'none'}.",
        ]

    def _compared(self) -> str:
        found, sizes = self.summary, self.summary.get("groups", {})
        patients = "within " * found["paired"] + count(found["patients"], "patient")
        if not sizes:
            return "a slope for each unit, from {:.4g} to {:.4g} ({})".format(*found["range"], patients)
        if self.contrasts:
            return ", ".join(f"{name} ({size:,})" for name, size in sizes.items()) + f"; {patients}"
        if not found["paired"]:
            patients = "{:,} against {:,} patients".format(*sizes.values())
        elif set(sizes.values()) == {found["patients"]}:
            patients = count(found["patients"], "pair")
        return f"{found['positive']} against {found['negative']} ({patients})"

    def leading_columns(self) -> list[str]:
        """Those of `table` that a short list of genes shows.

        Examples:
            >>> iso.differential(fit, cohort.clinical, "label").leading_columns()[-4:]
            ['log2_fold_change', 'lower', 'upper', 'fdr']
        """
        symbol, bound = self.significant["symbol"].notna().any(), self.significant["is_bound"].any()
        named = [*["symbol"] * bool(symbol), *["group", "against"] * bool(self.contrasts)]
        return [*named, "log2_fold_change", *["is_bound"] * bool(bound), "lower", "upper", "fdr"]

    def __repr__(self) -> str:
        return f"Differential({' '.join([*self.sentences(), *self.screening.sentences()])})"

    def _repr_html_(self) -> str:
        shown = self.significant[[*self.leading_columns(), "bulk_fdr"]]
        sentences = [*self.sentences(), *self.summary["cautions"], *self.screening.sentences()]
        return card("Differential expression", *sentences, table=shown)
