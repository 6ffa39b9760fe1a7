"""The user's own estimates of purity. The report compares with them; no fit ever sees them."""

from typing import Any

import pandas as pd

from isopure_pm.data.samples.purity import read_purity
from isopure_pm.errors import InputError


def read_estimates(source: Any, samples: pd.Index, column: str | None) -> pd.Series | None:
    """A fraction for each sample, NaN where there is none, under the name of its column."""
    if source is None:
        if column is not None:
            raise InputError("--estimates-column names a column of --estimates. Give that file too.")
        return None
    estimates = read_purity(source, samples, column=column, option="--estimates-column")
    return estimates.rename(estimates.attrs["column"])
