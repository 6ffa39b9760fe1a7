"""What the test found, and the views of it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from isopure_pm.data.card import card
from isopure_pm.data.names import count
from isopure_pm.data.screening.findings import Screening


@dataclass(frozen=True, eq=False, repr=False)
class DifferentialState:
    """Genes that differ in the cancer cells between two groups."""

    table: pd.DataFrame
    """By gene, as in differential.tsv, the smallest p first."""
    samples: pd.DataFrame
    """By sample: its group, its patient, its composition, and why it was left out, if it was."""
    composition: pd.DataFrame
    """By component: its mean share in each group, and the p value of their difference."""
    summary: dict[str, Any]
    """As in summary.json."""
    screening: Screening
    """The checks that the fit or a sample failed."""

    @property
    def significant(self) -> pd.DataFrame:
        """The rows of `table` that are called up or down."""
        return self.table[self.table["call"].isin(["up", "down"])]

    @property
    def ranking(self) -> pd.Series:
        """The t statistic of each tested gene, highest first, for enrichment tools.

        Genes go by symbol if most have one. Of those that share a name, the most expressed stands for it.
        """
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
        sizes = (
            count(found["positive_patients"], "pair")
            if found["paired"]
            else f"{found['positive_patients']:,} against {found['negative_patients']:,} patients"
        )
        adjusted = f", adjusted for {', '.join(found['covariates'])}" * bool(found["covariates"])
        return [
            f"{found['label']}: {found['positive']} against {found['negative']} ({sizes}){adjusted}.",
            f"In the cancer cells, at an FDR of {100 * found['fdr']:g}%: {count(found['up'], 'gene')} up and "
            f"{found['down']:,} down, of {found['tested']:,} tested; {found['undetermined']:,} undetermined.",
            f"On the bulk: {count(found['bulk_significant'], 'gene')}, of which composition explains "
            f"{found['composition_effects']:,}.",
        ]

    def __repr__(self) -> str:
        return f"Differential({' '.join([*self.sentences(), *self.screening.sentences()])})"

    def _repr_html_(self) -> str:
        shown = self.significant[["symbol", "log2_fold_change", "lower", "upper", "fdr", "bulk_fdr"]]
        sentences = [*self.sentences(), *self.summary["cautions"], *self.screening.sentences()]
        return card("Differential expression", *sentences, table=shown.dropna(axis=1, how="all"))
