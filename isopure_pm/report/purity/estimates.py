"""The fit against the user's own estimates of purity."""

from dataclasses import dataclass

import pandas as pd

from isopure_pm.data.samples.purity import says_rna
from isopure_pm.purify.state import FitState

_FEWEST_FOR_CORRELATION = 4


@dataclass(frozen=True)
class Measure:
    """One of the two purities: its name, and its columns in `purity_table`."""

    name: str
    value: str
    lower: str
    upper: str


RNA = Measure("Purity", "purity", "lower", "upper")
CELLS = Measure("Cell purity", "cell_purity", "cell_lower", "cell_upper")


def measures(fit: FitState) -> list[Measure]:
    """Those that the fit has, with first the one that the user's estimates are of."""
    if CELLS.value not in fit.purity_table:
        return [RNA]
    of_rna = fit.estimates is not None and says_rna(fit.estimates.name)
    return [RNA, CELLS] if of_rna else [CELLS, RNA]


@dataclass(frozen=True)
class EstimateAgreement:
    """A purity against the user's estimates. A figure that these samples cannot give is None."""

    measure: Measure
    samples: int
    mean_difference: float
    mean_absolute_difference: float
    pearson: float | None
    spearman: float | None
    inside: int | None
    """How many of the estimates lie inside their sample's interval."""


def compared(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have an estimate. A purity that was given would only be compared with itself."""
    return table[table["estimate"].notna() & ~table["given"] & ~table["cells_given"]]


def agreement(table: pd.DataFrame, measure: Measure = RNA) -> EstimateAgreement | None:
    rows = compared(table)
    if rows.empty:
        return None
    ours, theirs = rows[measure.value], rows["estimate"]
    correlated = len(rows) >= _FEWEST_FOR_CORRELATION and min(ours.std(), theirs.std()) > 1e-9
    inside = theirs.between(rows[measure.lower], rows[measure.upper]) if measure.lower in rows else None
    return EstimateAgreement(
        measure,
        len(rows),
        float((ours - theirs).mean()),
        float((ours - theirs).abs().mean()),
        float(ours.corr(theirs)) if correlated else None,
        float(ours.rank().corr(theirs.rank())) if correlated else None,
        None if inside is None else int(inside.sum()),
    )
