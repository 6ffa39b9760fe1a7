"""What both `fit` and `apply` are told about the tumours."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from isopure_pm.data import read_purity


@dataclass(frozen=True)
class TumorInput:
    """Each as the user gave it, not yet read. `isopure_pm.fit` describes them."""

    tumors: Any
    input_scale: str = "linear"
    purity: Any = None
    purity_column: str | None = None
    estimates: Any = None
    estimates_column: str | None = None
    sample_sheet: Any = None
    ignore_checks: bool = False

    def known_purity(self, samples: pd.Index) -> pd.Series | None:
        return None if self.purity is None else read_purity(self.purity, samples, column=self.purity_column)
