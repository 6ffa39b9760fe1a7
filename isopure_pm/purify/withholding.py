"""Samples that get no number: left out of the solution, and put back into its tables as blanks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from isopure_pm.purify.checks import Check


def failed_samples(checks: Sequence[Check]) -> dict[str, str]:
    """A sample keeps its first reason."""
    found: dict[str, str] = {}
    for check in checks:
        found |= {name: why for name, why in check.reasons.items() if name not in found}
    return found


def with_blanks(table: pd.DataFrame, submitted: Sequence[str], axis: int) -> pd.DataFrame:
    """`table` with every sample along `axis`, in the order that they came in."""
    if not submitted:
        return table
    return table.reindex(pd.Index(submitted, name=table.axes[axis].name), axis=axis)


def with_verdicts(table: pd.DataFrame, checks: Sequence[Check], *, ignored: bool) -> pd.DataFrame:
    """Add the columns `reason`, `failed_checks` and `checks_ignored`, where they apply."""
    if reasons := failed_samples(checks):
        table = table.assign(reason=[reasons.get(sample, "") for sample in table.index])
    if failed := [check for check in checks if not check.passed]:
        # One that names no tumour is about them all.
        named = [check.samples if check.samples and check.of_tumors else table.index for check in failed]
        bears = np.column_stack([table.index.isin(samples) for samples in named])
        names = np.array([check.name for check in failed])
        table = table.assign(failed_checks=[", ".join(names[row]) for row in bears])
    return table.assign(checks_ignored=True) if ignored else table
