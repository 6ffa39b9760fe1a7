"""Purity against pathologists' estimates of cellularity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from isopure_pm.data.card import card
from isopure_pm.errors import InputError

_FEWEST_SAMPLES = 4


@dataclass(frozen=True)
class Agreement:
    """What `pathologist_agreement` returns; its example shows one."""

    samples: pd.DataFrame
    """By sample: `purity`, each reading, their mean as `pathologists`, and the `status`."""
    table: pd.DataFrame
    """Correlations and differences, for all samples with a reading and for those that the rule keeps."""
    limit: float
    """The difference between two pathologists beyond which a sample is dropped; NaN with one pathologist."""
    of_cells: bool = False
    """Whether the purities are shares of cells, as the readings are, and not of RNA."""

    def _repr_html_(self) -> str:
        return card("Purity against pathologists", table=self.table)


def pathologist_agreement(purity: pd.Series, readings: pd.DataFrame, *, of_cells: bool = False) -> Agreement:
    """Compare purity with one or two columns of readings.

    With two, the paper's rule applies: it keeps the samples that both have read, and on which they differ
    by no more than one standard deviation of their differences.

    Args:
        purity: fractions, by sample.
        readings: fractions, with a column for each pathologist.
        of_cells: whether `purity` is a fit's `cell_purity`. It changes only the page's words.

    Returns:
        Correlations and differences, and each sample's status.

    Examples:
        >>> purity = pd.Series([0.2, 0.4, 0.6, 0.8])
        >>> readings = pd.DataFrame({"reader": [0.3, 0.6, 0.5, 0.9]})
        >>> pathologist_agreement(purity, readings).table["spearman"].round(2).to_dict()
        {'all read': 0.8}
    """
    if readings.shape[1] not in (1, 2) or readings.columns.has_duplicates:
        raise InputError("Name one or two different --pathologist columns.")
    readings = readings.reindex(purity.index).astype(float)
    if (outside := readings.lt(0) | readings.gt(1)).any(axis=None):
        sample = outside.any(axis=1).idxmax()
        raise InputError(f"A reading of sample {sample} is outside 0 to 1. Give fractions, not percentages.")
    status = pd.Series("used", purity.index)
    limit = np.nan
    if readings.shape[1] == 2:
        differences = readings.iloc[:, 0] - readings.iloc[:, 1]
        limit = float(differences.std())
        status[differences.abs() > limit + 1e-12] = "pathologists disagree"
        status[differences.isna()] = "one reading only"
    status[readings.isna().all(axis=1)] = "no reading"
    status[purity.isna()] = "no purity"

    samples = readings.set_axis([f"reading_{n + 1}" for n in range(readings.shape[1])], axis=1)
    samples = samples.assign(pathologists=readings.mean(axis=1), status=status).rename_axis("sample")
    samples.insert(0, "purity", purity)
    sets = {"all read": samples.dropna(subset=["purity", "pathologists"])}
    if len(sets["all read"]) < _FEWEST_SAMPLES:
        raise InputError(
            f"Only {len(sets['all read'])} samples have both a purity and a pathologist's reading; "
            f"{_FEWEST_SAMPLES} are needed. Check that the two tables use the same sample IDs."
        )
    if readings.shape[1] == 2:
        sets = {"pathologists agree": samples[status == "used"]} | sets
    rows = [_figures(chosen["purity"], chosen["pathologists"]) for chosen in sets.values()]
    return Agreement(samples, pd.DataFrame(rows, pd.Index(list(sets), name="set")), limit, of_cells)


def _figures(purity: pd.Series, readings: pd.Series) -> dict[str, float]:
    figures: dict[str, float] = {"samples": len(purity)}
    defined = len(purity) >= _FEWEST_SAMPLES and min(np.ptp(purity), np.ptp(readings)) > 1e-12
    for name, test in (("spearman", stats.spearmanr), ("pearson", stats.pearsonr)):
        figures[name], figures[f"{name}_p"] = test(purity, readings) if defined else (np.nan, np.nan)
    difference = purity - readings
    return figures | {
        "mean_difference": difference.mean(),
        "mean_absolute_difference": difference.abs().mean(),
    }
