"""What both `fit` and `apply` are told about the tumours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from isopure_pm.data import read_purity
from isopure_pm.purify.spec import ModelSpec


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


def by_measure(
    known: pd.Series | None, spec: ModelSpec, note: Callable[[str], None]
) -> tuple[pd.Series | None, pd.Series | None]:
    """Known purities as shares of RNA and as shares of cells. One of the two is None."""
    if known is None or not spec.counts_cells or known.attrs["of_rna"]:
        return known, None
    note("The known purities are taken for shares of cells. If they are of RNA, say RNA in their heading.")
    return None, known
