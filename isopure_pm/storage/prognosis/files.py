"""The files that each result is written as."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.prognosis.class_study import ClassComparison
from isopure_pm.prognosis.evaluation import Evaluation, kaplan_meier
from isopure_pm.prognosis.pathology import Agreement
from isopure_pm.prognosis.scoring import Scores, training_scores
from isopure_pm.prognosis.signature import Signature
from isopure_pm.prognosis.survival_study import SurvivalComparison
from isopure_pm.storage.envelope import FILE_NAME
from isopure_pm.storage.file_set import Files, write_files
from isopure_pm.storage.prognosis.signature import signature_record

NAMES = {
    "train": (FILE_NAME, "signature.tsv", "cross_validation.tsv", "risk_scores.tsv", "dropped.tsv"),
    "survival": (
        *("comparison.tsv", "repeats.tsv", "subgroups.tsv", "risk_scores.tsv", "signatures.tsv"),
        *("likelihood_ratios.tsv", "reclassified.tsv", "stage_enrichment.tsv", "learning_curve.tsv"),
        "dropped.tsv",
    ),
    "class": ("comparison.tsv", "tests.tsv", "folds.tsv", "predictions.tsv", "dropped.tsv"),
}
"""The tables of each long command, so that a clash with a user's file is found before the work."""


def save_signature(signature: Signature, folder: str | Path, *, overwrite: bool = False) -> None:
    """Write a folder that `load_signature` and `isopure-pm signature test` read."""
    write_files(signature_files(signature), folder, overwrite=overwrite)


def signature_files(signature: Signature) -> Files:
    files: Files = {FILE_NAME: signature_record(signature), "signature.tsv": signature.table()}
    return files if signature.curve is None else files | {"cross_validation.tsv": signature.curve}


def training_files(signature: Signature, profiles: pd.DataFrame, outcomes: Outcomes) -> Files:
    scores = training_scores(signature, profiles[outcomes.patients.index])
    summary = {"patients": signature.n_patients, "events": signature.n_events, "penalty": signature.penalty}
    return signature_files(signature) | score_files(signature, scores, summary, outcomes.dropped)


def score_files(
    signature: Signature,
    scores: Scores,
    figures: dict[str, Any] | None = None,
    dropped: pd.Series | None = None,
) -> Files:
    summary = (figures or {}) | {
        "genes": len(signature.coefficients),
        "missing_genes": scores.missing_genes,
        "threshold": signature.threshold,
        "centred_on": scores.centred_on,
        "scored": len(scores.table),
    }
    if dropped is None:
        return {"risk_scores.tsv": scores.table, "summary.json": summary}
    summary = summary | {"dropped": _counts(dropped)}
    return {"risk_scores.tsv": scores.table, "dropped.tsv": dropped.to_frame(), "summary.json": summary}


def evaluation_files(signature: Signature, evaluation: Evaluation) -> Files:
    outcomes = evaluation.outcomes
    figures = asdict(evaluation.overall) | {
        "stage_adjusted": outcomes.has_stage,
        "subgroups": _records(evaluation.subgroups),
    }
    return score_files(signature, evaluation.scores, figures, outcomes.dropped) | {
        "subgroups.tsv": evaluation.subgroups,
        "kaplan_meier.tsv": kaplan_meier(evaluation.groups, outcomes),
    }


def survival_files(study: SurvivalComparison) -> Files:
    def stacked(tables: dict[str, pd.DataFrame], name: str = "method") -> pd.DataFrame:
        filled = {key: table for key, table in tables.items() if len(table)} or tables
        return pd.concat(filled, names=[name]).reset_index()

    cohorts = {"training": study.training, "test": study.test}
    summary = {
        "baseline": study.baseline,
        "stage_adjusted": study.test.has_stage,
        "settings": asdict(study.signatures[study.baseline].settings),
        "methods": _records(study.table),
        "dropped": {name: _counts(outcomes.dropped) for name, outcomes in cohorts.items()},
        "notes": study.notes,
    }
    return {
        "comparison.tsv": study.table,
        "summary.json": summary,
        "repeats.tsv": study.repeats,
        "subgroups.tsv": stacked({m: e.subgroups for m, e in study.evaluations.items()}),
        "risk_scores.tsv": stacked({m: e.scores.table for m, e in study.evaluations.items()}),
        "signatures.tsv": stacked({m: s.table() for m, s in study.signatures.items()}),
        "likelihood_ratios.tsv": study.likelihood_ratios,
        "reclassified.tsv": study.reclassified,
        "stage_enrichment.tsv": study.enrichment,
        "learning_curve.tsv": study.learning_curve,
        "dropped.tsv": stacked({name: o.dropped.to_frame() for name, o in cohorts.items()}, "cohort"),
    }


def class_files(study: ClassComparison, dropped: pd.Series) -> Files:
    summary = {
        "baseline": study.baseline,
        "positive": study.label.positive,
        "negative": study.label.negative,
        "patients": len(study.label.values),
        "majority_accuracy": study.majority_accuracy,
        "methods": _records(study.table),
        "dropped": _counts(dropped),
    }
    return {
        "comparison.tsv": study.table,
        "summary.json": summary,
        "tests.tsv": study.tests,
        "folds.tsv": study.folds,
        "predictions.tsv": study.predictions,
        "dropped.tsv": dropped.to_frame(),
    }


def agreement_files(agreement: Agreement) -> Files:
    summary = {"limit": agreement.limit, "status": _counts(agreement.samples["status"])}
    return {
        "agreement.tsv": agreement.table,
        "samples.tsv": agreement.samples,
        "summary.json": summary | {"sets": _records(agreement.table)},
    }


def _counts(reasons: pd.Series) -> dict[str, int]:
    return {str(reason): int(count) for reason, count in reasons.value_counts().items()}


def _records(table: pd.DataFrame) -> dict[str, Any]:
    return {str(name): row for name, row in table.to_dict("index").items()}
