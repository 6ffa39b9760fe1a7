"""What a run found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from isopure_pm.data.card import card
from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.measurements import Purification
from isopure_pm.qc.verdicts import Screening


@dataclass(frozen=True, repr=False)
class DiscoveryState:
    """The data of a `Discovery`. Storage and reports take this."""

    models: pd.DataFrame
    """A row for each model, by test AUC; `best` marks the one that the rule chose."""
    genes: pd.DataFrame
    """The final signature's genes, best first."""
    stability: pd.DataFrame
    """Every gene that the best model chose in any split, and in what share of them."""
    validation: pd.DataFrame
    controls: pd.DataFrame
    """A row for the label itself, then one for each control."""
    control_aucs: list[pd.Series]
    """For each row of `controls`, every model's test AUC."""
    unscored: pd.DataFrame
    sides: pd.DataFrame
    summary: dict[str, Any]
    signature: Biomarker
    purification: Purification | None
    screening: Screening
    """What the checks found."""

    @property
    def validation_auc(self) -> float:
        """The figure to report."""
        return self.summary["validation_auc"]

    def __repr__(self) -> str:
        return f"<Discovery: {len(self.genes)} genes, validation AUC {self.validation_auc:.3f}>"

    def _repr_html_(self) -> str:
        finding = (
            "{positive} against {negative}: validation AUC {validation_auc:.3f} (95% interval "
            "{validation_auc_lower:.2f} to {validation_auc_upper:.2f}, {validation_samples} samples)."
        ).format(**self.summary)
        shuffled = "The labels were shuffled." * self.summary["shuffled"]
        return card("Biomarker discovery", finding, shuffled, *self.screening.sentences(), table=self.genes)
