"""What a run returns, and the files that it becomes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from isopure_pm.discovery import storage
from isopure_pm.discovery.measurements import Purification
from isopure_pm.discovery.signature import Signature
from isopure_pm.storage.staging import staged_folder
from isopure_pm.storage.tables import write_json, write_table

PURIFICATION_FOLDER = "purification"
_TABLES = {
    "models.tsv": "models",
    "signature.tsv": "genes",
    "stability.tsv": "stability",
    "validation.tsv": "validation",
    "controls.tsv": "controls",
    "unscored.tsv": "unscored",
    "sides.tsv": "sides",
}
FILES = (*_TABLES, "summary.json", storage.FILE)


@dataclass(frozen=True, repr=False)
class Discovery:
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
    signature: Signature
    purification: Purification | None

    @property
    def validation_auc(self) -> float:
        return self.summary["validation_auc"]

    def predict(self, expression: Any, **options: Any) -> pd.DataFrame:
        """Score new samples, purifying them first if the run purified. See `Signature.predict`."""
        return self.signature.predict(expression, purification=self.purification, **options)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        with staged_folder(folder, overwrite=overwrite) as stage:
            self.write_files(stage)

    def write_files(self, folder: Path) -> None:
        for name, attribute in _TABLES.items():
            table = getattr(self, attribute)
            write_table(table, folder / name, index=table.index.name is not None)
        write_json(self.summary, folder / "summary.json")
        storage.save_signature(self.signature, folder)
        if save := getattr(self.purification, "save", None):
            save(folder / PURIFICATION_FOLDER)

    def __repr__(self) -> str:
        return f"<Discovery: {len(self.genes)} genes, validation AUC {self.validation_auc:.3f}>"
