"""From mixtures and a sample table to a result."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data import read_sample_table
from isopure_pm.differential import composition
from isopure_pm.differential.design import Design, DifferentialSettings, read_design
from isopure_pm.differential.gene_tests import LEVEL
from isopure_pm.differential.mixtures import Mixtures
from isopure_pm.differential.result import DifferentialState
from isopure_pm.differential.table import gene_tables
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent
from isopure_pm.qc.verdicts import OVERRIDE, Screening

logger = logging.getLogger(__name__)


def analyse(
    mixtures: Mixtures,
    sheet: Any,
    settings: DifferentialSettings,
    screening: Screening,
    *,
    cell_types: pd.DataFrame | None = None,
    origin: dict[str, Any] | None = None,
    cautions: tuple[str, ...] = (),
    progress: Progress = silent,
) -> DifferentialState:
    """`cell_types` has more shares to test. `origin` and `cautions` are for the summary."""
    design = _design(mixtures.samples, sheet, settings, screening)
    for note in design.notes:
        logger.info("%s", note)
    screening.warn()
    for caution in cautions:
        logger.warning("%s", caution)

    comparison, weights = design.comparison, design.weights[mixtures.samples].to_numpy()
    is_counts = all(np.array_equal(row, np.rint(row)) for row in mixtures.tumors)
    genes = gene_tables(mixtures.averaged(weights), comparison, settings, is_counts, progress)
    shares = pd.concat([mixtures.fractions, cell_types], axis=1)
    compared = pd.DataFrame(weights @ shares.to_numpy(), columns=shares.columns)
    samples = design.samples.join(shares.rename(columns={name: f"{name} share" for name in design.samples}))
    shared = {
        "paired": comparison.differences is not None,
        "covariates": design.covariates,
        "fdr": settings.fdr,
        "interval_level": LEVEL,
        "left_out": design.samples["left_out"].dropna().to_dict(),
        **(origin or {}),
        "hidden_factors": genes.hidden_factors,
        "notes": design.notes,
        "cautions": list(cautions),
        **screening.summary(),
    }

    def state(
        table: pd.DataFrame,
        by_component: pd.DataFrame,
        groups: tuple[str, ...],
        *contrasts: DifferentialState,
    ) -> DifferentialState:
        summary = _compared(design, groups) | _counts(table, by_component, settings.fdr) | shared
        if contrasts:
            keys = ("positive", "negative", "tested", "up", "down")
            summary["contrasts"] = [{key: each.summary[key] for key in keys} for each in contrasts]
        table = screening.annotate(table, by_sample=False)
        return DifferentialState(
            table, samples, by_component, summary, screening, {each.groups: each for each in contrasts}
        )

    contrasts = [
        state(table, composition.contrast_table(compared, comparison, contrast), contrast.groups or ())
        for table, contrast in zip(genes.contrasts, comparison.contrasts, strict=True)
    ]
    if len(contrasts) == 1:
        return contrasts[0]
    overall = composition.overall_table(compared, comparison, design.label)
    return state(genes.overall, overall, tuple(design.label.cat.categories), *contrasts)


def _design(fitted: pd.Index, sheet: Any, settings: DifferentialSettings, screening: Screening) -> Design:
    samples = fitted.append(pd.Index(list(screening.withheld), dtype=object)).unique()
    try:
        return read_design(read_sample_table(sheet, samples=samples), samples, settings, screening.withheld)
    except InputError as error:
        if "Too few" in str(error) and fitted.isin(list(screening.withheld)).any():
            raise InputError(f"{error} Some failed a check. {OVERRIDE}") from None
        raise


def _compared(design: Design, groups: tuple[str, ...]) -> dict[str, Any]:
    """`groups` are a contrast's two, the positive first; or all of several; or none, for a number."""
    label, patients = design.label, design.weights.index
    found: dict[str, Any] = {"label": str(label.name)}
    if not groups:
        span = [float(label.min()), float(label.max())]
        return found | {"label_kind": "number", "patients": patients.nunique(), "range": span}
    sizes = {name: int((label == name).sum()) for name in groups}
    found |= {
        "label_kind": "two groups" if len(groups) == 2 else "several groups",
        "patients": patients[label.isin(groups)].nunique(),
        "groups": sizes,
    }
    if len(groups) == 2:
        found |= {"positive": groups[0], "negative": groups[1]}
        found |= {"positive_patients": sizes[groups[0]], "negative_patients": sizes[groups[1]]}
    return found


def _counts(table: pd.DataFrame, by_component: pd.DataFrame, fdr: float) -> dict[str, Any]:
    calls = ("up", "down", "undetermined", "not expressed")
    return {
        "tested": int(table["determined"].sum()),
        "significant": int((table["fdr"] <= fdr).sum()),
        **{call.replace(" ", "_"): int((table["call"] == call).sum()) for call in calls},
        "bulk_significant": int((table["bulk_fdr"] <= fdr).sum()),
        "composition_effects": int(table["composition_effect"].sum()),
        "changed_components": list(by_component.index[by_component["fdr"] <= fdr]),
    }
