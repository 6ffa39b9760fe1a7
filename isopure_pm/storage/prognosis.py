"""The files of `signature` and `compare`. A signature is one readable JSON file."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.prognosis.class_study import ClassComparison
from isopure_pm.prognosis.cohorts import leave_out
from isopure_pm.prognosis.evaluation import Evaluation, kaplan_meier
from isopure_pm.prognosis.pathology import Agreement
from isopure_pm.prognosis.scaling import Scaling
from isopure_pm.prognosis.scoring import Scores, training_scores
from isopure_pm.prognosis.signature import Settings, Signature
from isopure_pm.prognosis.survival_study import SurvivalComparison
from isopure_pm.prognosis.training_patients import TrainingPatients
from isopure_pm.qc.profiles import TrainingRecord
from isopure_pm.storage.file_set import FILE_NAME, Envelope, Files, with_checks, write_files

MARKS_FILE = "training_marks.json"
NAMES = {
    "train": (
        FILE_NAME,
        "signature.tsv",
        "cross_validation.tsv",
        "risk_scores.tsv",
        "dropped.tsv",
        "checks.tsv",
        MARKS_FILE,
    ),
    "survival": (
        *("comparison.tsv", "repeats.tsv", "subgroups.tsv", "risk_scores.tsv", "signatures.tsv"),
        *("likelihood_ratios.tsv", "reclassified.tsv", "stage_enrichment.tsv", "learning_curve.tsv"),
        *("dropped.tsv", "checks.tsv"),
    ),
    "class": ("comparison.tsv", "tests.tsv", "folds.tsv", "predictions.tsv", "dropped.tsv", "checks.tsv"),
}
"""The tables of each long command, so that a clash with a user's file is found before the work."""
_ENVELOPE = Envelope("isopure-pm signature", "signature train")
_MARKS = Envelope("isopure-pm training marks", "signature train")
_SCALING_COLUMNS = ["typical", "centre", "spread"]
_CURVE_COLUMNS = ["penalty", "genes", "deviance", "standard_error"]


def save_signature(signature: Signature, folder: str | Path, *, overwrite: bool = False) -> None:
    """Write a folder that `load_signature` and `isopure-pm signature test` read.

    Args:
        signature: from `train_signature`.
        folder: where to. Its signature.json holds nothing about any one patient.
        overwrite: replace an earlier result there.

    Examples:
        >>> import tempfile
        >>> from isopure_pm import prognosis, simulate
        >>> cohort = simulate(60, 4, 200, signal=1.5)
        >>> outcomes = prognosis.read_outcomes(cohort.clinical, cohort.tumors.columns)
        >>> signature = prognosis.train_signature(cohort.tumors, outcomes, prognosis.Settings(size=10))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save_signature(signature, folder)
        ...     (Path(folder) / "signature.json").exists()
        True
    """
    write_files(signature_files(signature), folder, overwrite=overwrite)


def signature_files(signature: Signature) -> Files:
    genes = signature.screening.annotate(signature.table(), by_sample=False)
    files: Files = {FILE_NAME: signature_record(signature), "signature.tsv": genes}
    if signature.training_patients is not None:
        files[MARKS_FILE] = marks_record(signature.training_patients)
    return files if signature.curve is None else files | {"cross_validation.tsv": signature.curve}


def training_files(signature: Signature, profiles: pd.DataFrame, outcomes: Outcomes) -> Files:
    scores = training_scores(signature, profiles[outcomes.patients.index])
    summary = {"patients": signature.n_patients, "events": signature.n_events, "penalty": signature.penalty}
    dropped = leave_out(outcomes, signature.screening.withheld).dropped
    return signature_files(signature) | score_files(signature, scores, summary, dropped)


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
        "scored": len(scores.table) - len(scores.screening.withheld),
    }
    files: Files = {"risk_scores.tsv": scores.table}
    if dropped is not None:
        summary["dropped"], files["dropped.tsv"] = _counts(dropped), dropped.to_frame()
    return with_checks(files, summary, scores.screening)


def evaluation_files(signature: Signature, evaluation: Evaluation) -> Files:
    outcomes = evaluation.outcomes
    figures = asdict(evaluation.overall) | {
        "stage_adjusted": outcomes.has_stage,
        "adjusted_for": evaluation.adjusted_for,
        "subgroups": _records(evaluation.subgroups),
    }
    tables = {
        "subgroups.tsv": evaluation.subgroups,
        "cox.tsv": evaluation.terms,
        "kaplan_meier.tsv": kaplan_meier(evaluation.groups, outcomes),
    }
    marked = {name: evaluation.scores.screening.annotate(t, by_sample=False) for name, t in tables.items()}
    return score_files(signature, evaluation.scores, figures, outcomes.dropped) | marked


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
    files: Files = {
        "comparison.tsv": study.table,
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
    return with_checks(files, summary, study.screening)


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
    files: Files = {
        "comparison.tsv": study.table,
        "tests.tsv": study.tests,
        "folds.tsv": study.folds,
        "predictions.tsv": study.predictions,
        "dropped.tsv": dropped.to_frame(),
    }
    return with_checks(files, summary, study.screening)


def agreement_files(agreement: Agreement) -> Files:
    summary = {
        "limit": agreement.limit,
        "of_cells": agreement.of_cells,
        "status": _counts(agreement.samples["status"]),
    }
    return {
        "agreement.tsv": agreement.table,
        "samples.tsv": agreement.samples,
        "summary.json": summary | {"sets": _records(agreement.table)},
    }


def _counts(reasons: pd.Series) -> dict[str, int]:
    return {str(reason): int(count) for reason, count in reasons.value_counts().items()}


def _records(table: pd.DataFrame) -> dict[str, Any]:
    return {str(name): row for name, row in table.to_dict("index").items()}


def signature_record(signature: Signature) -> dict[str, Any]:
    """All that scoring needs, and nothing about any one patient."""
    scaling, curve = signature.scaling, signature.curve
    content = {
        "n_patients": signature.n_patients,
        "n_events": signature.n_events,
        "settings": asdict(signature.settings),
        "penalty": signature.penalty,
        "threshold": signature.threshold,
        "coefficients": signature.coefficients.to_dict(),
        "trained_on": None if signature.trained_on is None else signature.trained_on.to_record(),
        "curve": None if curve is None else curve.to_dict("list"),
        "scaling": {
            "log": scaling.log,
            "equalize_depth": scaling.equalize_depth,
            "floor": scaling.floor,
            "distance_limit": scaling.distance_limit,
            "depth_limit": scaling.depth_limit,
            "genes": scaling.genes.to_dict("index"),
        },
    }
    return _ENVELOPE.wrap(content)


def load_signature(path: str | Path) -> Signature:
    """Read a saved survival signature.

    Args:
        path: a folder that `save_signature` or `signature train` wrote, or its signature.json.

    Returns:
        The signature; with the marks of its training patients, if they lie beside it.

    Examples:
        >>> import tempfile
        >>> from isopure_pm import prognosis, simulate
        >>> cohort = simulate(60, 4, 200, signal=1.5)
        >>> outcomes = prognosis.read_outcomes(cohort.clinical, cohort.tumors.columns)
        >>> signature = prognosis.train_signature(cohort.tumors, outcomes, prognosis.Settings(size=10))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     prognosis.save_signature(signature, folder)
        ...     load_signature(folder).n_patients
        60
    """
    signature = _ENVELOPE.open(path, _from_record)
    marks = (Path(path) if Path(path).is_dir() else Path(path).parent) / MARKS_FILE
    return (
        replace(signature, training_patients=_MARKS.open(marks, _training_patients))
        if marks.is_file()
        else signature
    )


def marks_record(known: TrainingPatients) -> dict[str, Any]:
    sketches = sorted(row.tobytes().hex() for row in np.packbits(known.fingerprints, axis=1))
    marks = {"patients": sorted(known.patients), "sketches": sketches}
    return _MARKS.wrap(marks | {"typical": known.typical.to_dict(), "limit": known.limit})


def _training_patients(record: dict[str, Any], path: Path) -> TrainingPatients:
    typical = pd.Series(record["typical"], dtype=float)
    packed = np.array([list(bytes.fromhex(sketch)) for sketch in record["sketches"]], dtype=np.uint8)
    sketches = np.unpackbits(packed, axis=1)[:, : len(typical)].astype(bool)
    return TrainingPatients(frozenset(record["patients"]), typical, sketches, float(record["limit"]))


def _from_record(record: dict[str, Any], path: Path) -> Signature:
    stored = record["scaling"]
    genes = pd.DataFrame.from_dict(stored["genes"], orient="index", dtype=float)[_SCALING_COLUMNS]
    coefficients = pd.Series(record["coefficients"], dtype=float, name="coefficient").rename_axis("gene")
    limits = [float(stored[name]) for name in ("floor", "distance_limit", "depth_limit")]
    threshold, penalty = float(record["threshold"]), float(record["penalty"])
    if not np.isfinite([threshold, penalty, *limits, *coefficients, *genes.to_numpy().ravel()]).all():
        raise ValueError("a number is missing or infinite")
    if not (genes["spread"].reindex(coefficients.index) > 0).all():
        raise ValueError("a gene has a coefficient but no scaling")
    if not (isinstance(stored["log"], bool) and isinstance(stored["equalize_depth"], bool)):
        raise ValueError("log and equalize_depth must be true or false")
    return Signature(
        coefficients=coefficients,
        threshold=threshold,
        penalty=penalty,
        scaling=Scaling(genes.rename_axis("gene"), stored["log"], stored["equalize_depth"], *limits),
        settings=Settings(**record["settings"]),
        n_patients=int(record["n_patients"]),
        n_events=int(record["n_events"]),
        curve=None if record["curve"] is None else pd.DataFrame(record["curve"])[_CURVE_COLUMNS],
        trained_on=TrainingRecord.from_record(record["trained_on"]) if record.get("trained_on") else None,
    )
