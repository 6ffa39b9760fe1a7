"""How near a model's answer is to the truth."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from isopure_pm.benchmarking.known import KnownCohort, read_known

_EXPRESSED_CPM = 5
_LEVEL = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """What a model says of a cohort, as the tables of its result folder.

    Args:
        purity_table: by tumour, `purity` and any of `lower`, `upper` and the `cell_` columns.
        composition: tumours × components.
        cancer_profiles: genes × tumours, in any linear unit.
        cancer_profiles_sd: the SD of their log2.

    Examples:
        >>> Answer.of(fit).cancer_profiles.shape
        (200, 12)
    """

    purity_table: pd.DataFrame
    composition: pd.DataFrame = field(default_factory=pd.DataFrame)
    cancer_profiles: pd.DataFrame | None = None
    cancer_profiles_sd: pd.DataFrame | None = None

    @classmethod
    def of(cls, fit: Any) -> "Answer":
        """A `Fit`'s."""
        sd = getattr(fit, "cancer_profiles_sd", None)
        return cls(fit.purity_table, fit.composition, fit.cancer_profiles, sd)


def score(known: KnownCohort, answer: Answer) -> dict[str, float]:
    """Every figure that a cohort's known answers allow.

    Args:
        known: the cohort.
        answer: a model's, or any other method's.

    Returns:
        The figures by name, as in scores.tsv.

    Examples:
        >>> known = KnownCohort("mine", cohort.tumors, cohort.normals, cohort.purity)
        >>> score(known, Answer.of(fit))["mae"] < 0.1
        True
    """
    table = scored_purities(known, answer)
    scores = purity_scores(table, known.purity)
    if known.from_dna and "cell_purity" in table:
        scores |= purity_scores(table, known.purity, "cell_")
    for name in known.compartments.columns.intersection(answer.composition.columns):
        scores[f"{name}_r"] = _correlation(answer.composition[name], known.compartments[name])
    if (true_cpm := known.cancer_profiles) is not None and answer.cancer_profiles is not None:
        scores |= profile_scores(answer.cancer_profiles, true_cpm, answer.cancer_profiles_sd)
        scores |= {
            f"unpurified_{name}": value for name, value in profile_scores(known.tumors, true_cpm).items()
        }
    return scores


def score_folder(data: str | PathLike[str], result: str | PathLike[str]) -> dict[str, float]:
    """`score`, from files.

    Args:
        data: a data set's folder.
        result: what `isopure-pm fit` wrote for it.

    Returns:
        The figures by name.

    Examples:
        >>> cohort.tumors.to_csv("tumors.csv")
        >>> cohort.purity.to_csv("truth.csv")
        >>> fit.save("purified", report=False)
        >>> score_folder(".", "purified")["r"] > 0.9
        True
    """
    known = read_known(data)

    def table(name: str) -> Any:
        path = Path(result, f"{name}.tsv")
        if name.startswith("cancer") and (known.cancer_profiles is None or not path.exists()):
            return None
        return pd.read_csv(path, sep="\t", index_col=0, converters={0: str}).rename(index=str)

    return score(
        known, Answer(*map(table, ("purity", "composition", "cancer_profiles", "cancer_profiles_sd")))
    )


def purity_scores(table: pd.DataFrame, truth: pd.Series, prefix: str = "") -> dict[str, float]:
    """The error of purities, and the coverage of their intervals.

    Args:
        table: by tumour, `purity` and perhaps `lower` and `upper`.
        truth: by tumour.
        prefix: "cell_" scores the columns that start so, and starts the figures' names so.

    Returns:
        `mae`, `error_rms`, `bias`, `r`, and with intervals `coverage` and `width`. One missing purity makes
        the first two NaN, so that no model gains by withholding hard tumours.

    Examples:
        >>> purity_scores(pd.DataFrame({"purity": [0.5, 0.5]}), pd.Series([0.25, 1.0]))["mae"]
        0.375
    """
    table = table.reindex(truth.index)
    estimate, lower, upper = (table.get(prefix + name) for name in ("purity", "lower", "upper"))
    error = estimate - truth
    scores = {
        "mae": np.mean(np.abs(error.to_numpy())),
        "error_rms": np.sqrt(np.mean(error.to_numpy() ** 2)),
        "bias": error.mean(),
        "r": _correlation(estimate, truth),
    }
    if lower is not None and lower.notna().any():
        scores |= {"coverage": ((lower <= truth) & (truth <= upper)).mean(), "width": (upper - lower).mean()}
    return {prefix + name: float(value) for name, value in scores.items()}


def profile_scores(
    profiles: pd.DataFrame, true_cpm: pd.DataFrame, sd: pd.DataFrame | None = None
) -> dict[str, float]:
    """The error of cancer profiles, on the scale of log2(CPM + 1).

    Args:
        profiles: genes × tumours, in any linear unit. A gene that is missing counts as 0.
        true_cpm: genes × tumours.
        sd: the SD of each profile's log2.

    Returns:
        `rmse`; and as medians over the genes above 5 CPM, `gene_r`, the correlation across tumours, and
        `spread`, the SD across tumours over the true one. With `sd`, `profile_coverage`: the share of true
        values above 5 CPM in their 90% interval.

    Examples:
        >>> true_cpm = 1e6 * cohort.cancer_profiles / cohort.cancer_profiles.sum()
        >>> round(profile_scores(cohort.cancer_profiles, true_cpm)["gene_r"], 6)
        1.0
    """
    found, true = log_cpm(profiles, true_cpm), np.log2(true_cpm + 1)
    expressed = true_cpm.mean(axis=1) > _EXPRESSED_CPM
    found_sd, true_sd = (table[expressed].std(axis=1) for table in (found, true))
    centred = [table[expressed].sub(table[expressed].mean(axis=1), axis=0) for table in (found, true)]
    covariance = (centred[0] * centred[1]).sum(axis=1) / (found.count(axis=1)[expressed] - 1)
    scores = {
        "rmse": np.sqrt(np.mean((found - true).to_numpy() ** 2)),
        # A gene that a model holds constant says nothing of the tumours.
        "gene_r": (covariance / (found_sd * true_sd)).where(found_sd * true_sd > 1e-12, 0).median(),
        "spread": (found_sd / true_sd).median(),
    }
    if sd is not None and sd.notna().any(axis=None):
        within = (found - true).abs() <= ndtri(0.5 + _LEVEL / 2) * sd.reindex_like(true)
        scores["profile_coverage"] = within.to_numpy()[true_cpm.to_numpy() > _EXPRESSED_CPM].mean()
    return {name: float(value) for name, value in scores.items()}


def log_cpm(profiles: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """log2(CPM + 1), on another table's genes and tumours."""
    profiles = profiles.reindex(index=like.index, fill_value=0).reindex(columns=like.columns)
    return np.log2(1 + 1e6 * profiles / profiles.sum())


def scored_purities(known: KnownCohort, answer: Answer) -> pd.DataFrame:
    """The answer's rows that have a truth. A blend's purity is relative to its undiluted tumour's."""
    table = answer.purity_table.reindex(known.purity.index)
    if known.undiluted is None:
        return table
    whole = answer.purity_table["purity"].reindex(known.undiluted[table.index]).to_numpy()
    return (table["purity"] / np.maximum(whole, 0.01)).to_frame()


def _correlation(first: pd.Series, second: pd.Series) -> float:
    both = pd.concat([first, second], axis=1).dropna()
    return float(both.corr().iloc[0, 1])
