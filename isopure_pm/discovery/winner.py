"""The winning model, trained again on the whole discovery set and scored once on the validation set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from isopure_pm.discovery.analyses import Analysis
from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.evaluation import Job, checked_scores, problem_text
from isopure_pm.discovery.grid import MAX_SPLITS, Model
from isopure_pm.discovery.interface import plain_state
from isopure_pm.discovery.leaderboard import Leaderboard, best_model
from isopure_pm.discovery.measurements import Measurements
from isopure_pm.discovery.preparation import prepare
from isopure_pm.discovery.selection import rank_genes, top_genes
from isopure_pm.discovery.splits import patients_by_class
from isopure_pm.qc.verdicts import Screening
from isopure_pm.stats.classification import MEASURES, auc_interval, measure
from isopure_pm.stats.splits import stream

MAX_ATTEMPTS = 20


@dataclass(frozen=True)
class Winner:
    index: int
    percentage: int
    """How wide the rule's two tops had to be."""
    signature: Biomarker
    genes: pd.DataFrame


def train_winner(
    job: Job, analysis: Analysis, board: Leaderboard, discovery: Measurements
) -> tuple[Winner | None, list[str]]:
    """A winner that cannot be trained on the whole set gives way to the next; the notes say which did."""
    candidates, notes = board.models, list[str]()
    while len(candidates) and len(notes) < MAX_ATTEMPTS:
        index, percentage = best_model(candidates)
        model = job.models[index]
        try:
            with threadpool_limits(1):
                signature, genes = _train(job, analysis, model, discovery)
        except (MemoryError, OSError):
            raise
        except Exception as error:
            notes.append(f"{describe(model)} won, but on the whole discovery set it {problem_text(error)}.")
            shares_genes = (candidates[["input", "filter", "selector", "balance"]] == list(model[:4])).all(
                axis=1
            )
            blamed = (
                candidates["predictor"] == model.predictor
                if isinstance(error, _PredictorError)
                else shares_genes
            )
            candidates = candidates[~blamed]
        else:
            stability = pd.Series(board.stability(index), discovery.values.index)
            return Winner(index, percentage, signature, genes.assign(stability=stability)), notes
    return None, notes


class _PredictorError(Exception):
    """The genes were chosen, and the predictor failed."""


def describe(model: Model) -> str:
    return (
        f"{model.selector} on {model.input} ({model.filter}% filter), size {model.size}, {model.balance}, "
        f"with {model.predictor}"
    )


def _train(
    job: Job, analysis: Analysis, model: Model, discovery: Measurements
) -> tuple[Biomarker, pd.DataFrame]:
    outcome, names = analysis.outcome, discovery.values.index
    seed = (*outcome.seed, MAX_SPLITS)
    prepared = prepare(job.study, outcome, np.ones_like(outcome.labels), model.input, model.filter)
    selector, predictor = (
        job.grid.selector_by_name[model.selector],
        job.grid.predictor_by_name[model.predictor],
    )
    ranking = rank_genes(prepared, selector, [model.balance], seed)[model.balance]
    best_first = top_genes(ranking, model.balance, model.size)
    rows, training = np.sort(best_first), prepared.training
    try:
        rng = stream(*seed, "predictor", predictor.name)
        state = plain_state(
            predictor.fit(training.expression[rows].T, training.labels, training.patients, rng)
        )
        checked_scores(predictor, state, training.expression[rows].T)
    except Exception as error:
        raise _PredictorError(error) from error

    genes, tmm, lengths = names[prepared.genes[rows]], prepared.normaliser.tmm, None
    if tmm is not None:
        background = pd.Series(tmm.reference, names[prepared.genes])
    elif discovery.lengths is not None:
        background, lengths = discovery.values.mean(axis=1), discovery.lengths[genes].tolist()
    else:
        background = pd.Series(1.0, genes)
    signature = Biomarker(
        model=model,
        positive=analysis.label.positive,
        negative=analysis.label.negative,
        genes=list(genes),
        background=background,
        normaliser=prepared.normaliser,
        lengths=lengths,
        predictor=predictor,
        state=state,
        from_counts=discovery.is_counts,
        purified=discovery.purified,
    )
    expression = training.expression[best_first]
    direction = training.t if ranking.direction is None else ranking.direction
    table = pd.DataFrame(
        {
            "rank": np.arange(1, len(rows) + 1),
            "direction": np.where(direction[best_first] > 0, "up", "down"),
            "importance": ranking.importance[best_first],
            "log2_fold_change": expression[:, training.labels].mean(1)
            - expression[:, ~training.labels].mean(1),
        },
        names[prepared.genes[best_first]].rename("gene"),
    )
    return signature, table


def validate(
    signature: Biomarker, analysis: Analysis, held_out: Measurements, screening: Screening
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Each validation sample's score, and the measures. The AUC's interval counts patients, not samples."""
    matrix = held_out.given_rpkm if signature.needs_rpkm_matrix else held_out.values
    assert matrix is not None
    screening.require_any(matrix.columns)
    truth = analysis.validation
    predictions = signature.classify(screening.passing(matrix), "The validation set").reindex(truth.index)
    predictions.insert(0, "label", np.where(truth["label"], signature.positive, signature.negative))
    scored = predictions["score"].notna()
    labels, patients = truth.loc[scored, "label"].to_numpy(bool), truth.loc[scored, "patient"].to_numpy()
    measures = dict(zip(MEASURES, measure(predictions.loc[scored, "score"].to_numpy(), labels), strict=True))
    lower, upper = auc_interval(measures["auc"], *patients_by_class(labels, patients))
    measures = {"auc": measures["auc"], "auc_lower": lower, "auc_upper": upper} | measures
    return screening.annotate(predictions.rename_axis("sample")), {
        f"validation_{name}": value for name, value in measures.items()
    }
