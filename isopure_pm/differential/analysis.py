"""From mixtures and a sample table to a result."""

import logging
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu, wilcoxon

from isopure_pm.data import read_sample_table
from isopure_pm.data.screening.findings import OVERRIDE, Screening
from isopure_pm.differential.design import Design, Question, read_design
from isopure_pm.differential.gene_tests import LEVEL
from isopure_pm.differential.mixtures import Mixtures
from isopure_pm.differential.result import DifferentialState
from isopure_pm.differential.table import gene_table
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent

logger = logging.getLogger(__name__)


def analyse(
    mixtures: Mixtures,
    sheet: Any,
    question: Question,
    screening: Screening,
    *,
    fdr: float = 0.05,
    origin: dict[str, Any] | None = None,
    progress: Progress = silent,
) -> DifferentialState:
    """`origin` says in the summary where the mixtures come from."""
    if not 0 < fdr < 1:
        raise InputError(f"--fdr is {fdr:g}. Give a fraction between 0 and 1, such as 0.05.")
    samples = mixtures.samples.append(pd.Index(list(screening.withheld), dtype=object)).unique()
    sheet = read_sample_table(sheet, samples=samples)
    try:
        design = read_design(sheet, samples, question, screening.withheld)
    except InputError as error:
        if "Too few" in str(error) and mixtures.samples.isin(list(screening.withheld)).any():
            raise InputError(f"{error} Some failed a check. {OVERRIDE}") from None
        raise
    for note in design.notes:
        logger.info("%s", note)
    screening.warn()

    compared = mixtures.averaged(design.weights[mixtures.samples].to_numpy(), design.weights.index)
    is_counts = all(np.array_equal(row, np.rint(row)) for row in mixtures.tumors)
    table, factors = gene_table(compared, design.groups, is_counts=is_counts, fdr=fdr, progress=progress)
    cautions = _cautions(mixtures)
    for caution in cautions:
        logger.warning("%s", caution)
    summary = (
        _summary(design, table, fdr)
        | (origin or {})
        | {"hidden_factors": factors, "notes": design.notes, "cautions": cautions}
    )
    return DifferentialState(
        screening.annotate(table, by_sample=False),
        design.samples.join(_amounts(mixtures), rsuffix=" share"),
        _composition(compared, design),
        summary | screening.summary(),
        screening,
    )


def _amounts(mixtures: Mixtures) -> pd.DataFrame:
    return pd.concat(
        [pd.Series(mixtures.purity, mixtures.samples, name="purity"), mixtures.host_amounts], axis=1
    )


def _composition(compared: Mixtures, design: Design) -> pd.DataFrame:
    amounts, positive = _amounts(compared), design.groups.positive > 0
    test = mannwhitneyu if design.groups.pairs is None else wilcoxon
    rows = [
        (name, shares[positive].mean(), shares[~positive].mean(), _p_value(test, shares.to_numpy(), positive))
        for name, shares in amounts.items()
    ]
    return pd.DataFrame(rows, columns=["component", "positive", "negative", "p"]).set_index("component")


def _p_value(test: Any, shares: Any, positive: Any) -> float:
    same = np.array_equal(shares[positive], shares[~positive]) or np.ptp(shares) == 0
    return 1.0 if same else float(test(shares[positive], shares[~positive]).pvalue)


def _cautions(mixtures: Mixtures) -> list[str]:
    if mixtures.compartments:
        return []
    return [
        "This fit has no immune or stromal compartments, so whatever the normals lack counts as cancer. "
        "A gene of the infiltrate can then pass for a change in the cancer cells."
    ]


def _summary(design: Design, table: pd.DataFrame, fdr: float) -> dict[str, Any]:
    calls, label = table["call"].value_counts(), design.label
    return {
        "label": label.name,
        "positive": label.positive,
        "negative": label.negative,
        "positive_patients": int(design.groups.positive.sum()),
        "negative_patients": int((1 - design.groups.positive).sum()),
        "paired": design.groups.pairs is not None,
        "covariates": design.covariates,
        "fdr": fdr,
        "interval_level": LEVEL,
        "tested": int(table["determined"].sum()),
        **{
            call.replace(" ", "_"): int(calls.get(call, 0))
            for call in ("up", "down", "undetermined", "not expressed")
        },
        "bulk_significant": int((table["bulk_fdr"] <= fdr).sum()),
        "composition_effects": int(table["composition_effect"].sum()),
        "left_out": design.samples["left_out"].dropna().to_dict(),
    }
