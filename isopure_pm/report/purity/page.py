"""A cohort's report.html, as one self-contained page."""

import re
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm import report
from isopure_pm.data.names import count
from isopure_pm.data.samples.patients import patients_of
from isopure_pm.purify.registry import base_of
from isopure_pm.purify.state import FitState
from isopure_pm.report.names import with_names
from isopure_pm.report.page import render
from isopure_pm.report.purity.changes import FEWEST_FOR_CORRELATION, MAP_GENES, Changes
from isopure_pm.report.purity.checks import all_checks, topic_of
from isopure_pm.report.purity.composition import Compartments, cell_type_summary
from isopure_pm.report.purity.intervals import error_sources, level_name, sureness
from isopure_pm.report.purity.methods import in_training, methods_paragraph, named_lineage, settings
from isopure_pm.report.purity.plots import agreement, compared, measures
from isopure_pm.report.purity.samples import (
    MOST_DRAWN,
    MOST_LISTED,
    listed_samples,
    normal_weights,
    reference_purities,
    sample_table,
)
from isopure_pm.report.purity.stages import purity_by_stage

_LISTED_EACH_WAY = 50
# A mean over fewer patients all but gives their values away, and the page is sent on.
_FEWEST_PATIENTS = 10
# The page is sent on, so it names files without the folders that they were in.
_FOLDERS = re.compile(r"(?<![^\s(])(?:[A-Za-z]:)?[/\\]+(?:[^/\\:]*[^/\\:\s][/\\])+")


def purity_page(fit: FitState) -> str:
    """The report on a result of `fit` or `apply`, as HTML that needs no other file and no network."""
    withheld, fit = len(fit.withheld), fit.passing()
    samples, changes = sample_table(fit), Changes(fit)
    if _patients(fit, fit.data.normals) < _FEWEST_PATIENTS:
        changes.genes["normals"] = np.nan
    listed, compartments = listed_samples(samples), Compartments.of(fit)
    checks = [(topic_of(check), check) for check in all_checks(fit)]
    return render(
        "purity.html",
        fit=fit,
        count=count,
        plots=report,
        shrinkage=base_of(fit).words.shrinkage,
        failed=[(topic, check) for topic, check in checks if not check.passed],
        passed=[(topic, check) for topic, check in checks if check.passed],
        samples=samples,
        withheld=withheld,
        listed=listed,
        most_listed=MOST_LISTED,
        crowded=len(samples) > MOST_DRAWN,
        reference=reference_purities(fit),
        level=level_name(fit.uncertainty) if fit.uncertainty else None,
        sureness=sureness(fit),
        split="common_share" in samples and samples["common_share"].notna().any(),
        sources=error_sources(fit),
        has_stages=bool(purity_by_stage(fit)),
        agreements=[found for measure in measures(fit) if (found := agreement(samples, measure))],
        in_training=in_training(fit, compared(samples).index),
        normals=_normals(fit),
        compartments=compartments,
        listed_compartments=compartments.by_sample(listed.index),
        cell_types=cell_type_summary(fit),
        lineage=named_lineage(fit),
        origins=_origins(fit),
        changes=changes,
        map_genes=min(MAP_GENES, len(changes.genes)),
        dependence=_dependence(fit, changes),
        changed=_changed_genes(changes) if _patients(fit, samples.index) >= _FEWEST_PATIENTS else None,
        fewest_patients=_FEWEST_PATIENTS,
        chains=_chains(samples),
        optimality=_optimality(fit),
        notes=[_FOLDERS.sub("", note) for note in fit.record.notes],
        methods=methods_paragraph(fit),
        settings=settings(fit),
    )


def _normals(fit: FitState) -> pd.DataFrame:
    weights = normal_weights(fit).rename_axis("Normal").reset_index()
    headings = {"Normal": "Normal", "place": "No.", "mean": "Mean share", "largest": "Largest share"}
    return weights[list(headings)].rename(columns=headings).round(3)


def _origins(fit: FitState) -> pd.DataFrame | None:
    if fit.data.origin_panel is None or "omega" not in fit.step1:
        return None
    omega = fit.omega
    table = pd.DataFrame(
        {"Candidate": omega.index, "No.": range(1, len(omega) + 1), "Weight": omega.to_numpy()}
    )
    return table.sort_values("Weight", ascending=False, kind="stable").round(3)


def _dependence(fit: FitState, changes: Changes) -> dict[str, Any] | None:
    """The median well-expressed gene, before and after."""
    if len(fit.purity) < FEWEST_FOR_CORRELATION:
        return None
    return changes.expressed[["r_before", "r_after", "sd_before", "sd_after"]].abs().median().to_dict()


def _patients(fit: FitState, samples: pd.Index) -> int:
    return patients_of(samples, fit.data.sample_table).nunique()


def _changed_genes(changes: Changes) -> pd.DataFrame:
    genes = pd.concat(changes.most_changed(_LISTED_EACH_WAY))
    headings = {
        "log2_change": "log2 change",
        "normals": "Normals",
        "tumors": "As measured",
        "purified": "Purified",
    }
    table = genes[list(headings)].rename(columns=headings).dropna(axis=1).round(3)
    table.insert(0, "No.", changes.genes.index.get_indexer(genes.index) + 1)
    return with_names(table, changes.names)


def _chains(samples: pd.DataFrame) -> pd.DataFrame | None:
    """NUTS's diagnostics for each purity that it drew, the worst first."""
    if "r_hat" not in samples or samples["given"].all():
        return None
    table = samples[~samples["given"]].sort_values("r_hat", ascending=False, kind="stable")[:MOST_LISTED]
    return pd.DataFrame(
        {
            "R-hat": table["r_hat"],
            "Bulk ESS": table["ess_bulk"].round().astype(int),
            "Divergences": table["divergences"],
        }
    ).rename_axis("Sample")


def _optimality(fit: FitState) -> pd.DataFrame:
    steps = {"step1": "1: purity", "step2": "2: cancer profiles"}
    return pd.DataFrame(
        {
            "Step": steps[step],
            "Log density": found["logp"],
            "Left to gain (nats)": found["residual"],
            "Converged": "yes" if found["converged"] else "no",
        }
        for step, found in fit.record.optimality.items()
    )
