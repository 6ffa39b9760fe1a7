"""What a run found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.measurements import Purification


@dataclass(frozen=True, repr=False)
class DiscoveryState:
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

    @property
    def validation_auc(self) -> float:
        return self.summary["validation_auc"]

    def predict(self, expression: Any, **options: Any) -> pd.DataFrame:
        """Score new samples, purifying them first if the run purified. See `Biomarker.predict`."""
        return self.signature.predict(expression, purification=self.purification, **options)

    def __repr__(self) -> str:
        return f"<Discovery: {len(self.genes)} genes, validation AUC {self.validation_auc:.3f}>"
