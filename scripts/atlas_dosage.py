"""A sign of each tumour's share of RNA that owes nothing to markers: how its expression follows its DNA."""

import numpy as np
import pandas as pd
from training_data import References

FEWEST_ARMS = 5
DOUBLED = 0.6
"""In a doubled genome, a copy more or less is this much of the change."""


def dosage_slopes(tumors: pd.DataFrame, references: References) -> pd.Series:
    """The slope of log expression on the arms' copy number. Only the cancer's RNA follows that."""
    dna = references.copy_number.reindex(tumors.columns.str[:15]).set_axis(tumors.columns)
    calls = dna.drop(columns=["purity_ascat", "doublings"])
    aneuploid = calls.abs().sum(axis=1) >= FEWEST_ARMS
    copies = calls.mul(np.where(dna["doublings"] > 0, DOUBLED, 1), axis=0)[aneuploid]

    logs = np.log(tumors.loc[tumors.median(axis=1) > 10, copies.index] + 1)
    # Genes that vary much do so for other reasons.
    logs = logs[logs.var(axis=1) < logs.var(axis=1).median()]
    levels = logs.groupby(references.arms).mean().T.reindex(columns=copies.columns)
    copies = copies.where(levels.notna())

    def centred(table: pd.DataFrame) -> pd.DataFrame:
        table = table.where(copies.notna())
        return table.sub(table.mean(axis=1), axis=0)

    levels, copies = centred(levels), centred(copies)
    # An arm's level with no change of copies, by regression across the tumours.
    per_copy = ((levels - levels.mean()) * copies).sum().sum() / ((copies - copies.mean()) ** 2).sum().sum()
    shifts = levels - (levels - per_copy * copies).mean()
    return ((shifts * copies).sum(axis=1) / (copies**2).sum(axis=1)).dropna()
