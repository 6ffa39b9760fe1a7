"""An analysis's best model, trained on the whole discovery set and scored once on the validation set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from isopure_pm.discovery.analyses import Analysis
from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.evaluation import problem_text
from isopure_pm.discovery.grid import MAX_SPLITS, Model
from isopure_pm.discovery.interface import checked_scores, plain_state
from isopure_pm.discovery.leaderboard import Leaderboard, best_model
from isopure_pm.discovery.measurements import Measurements
from isopure_pm.discovery.partition import patients_by_class
from isopure_pm.discovery.preprocessing import preprocess
from isopure_pm.discovery.selectors import top_genes
from isopure_pm.discovery.study import Study
from isopure_pm.qc.verdicts import Screening
from isopure_pm.stats.classification import MEASURES, auc_interval, measure

MAX_ATTEMPTS = 20


@dataclass(frozen=True)
class FinalModel:
    index: int
    """Its row of the leaderboard."""
    percentage: int
    """How far the rule had to widen; see `best_model`."""
    signature: Biomarker
    genes: pd.DataFrame


@dataclass(frozen=True)
class AnalysisResult:
    analysis: Analysis
    board: Leaderboard
    final: FinalModel | None
    passed_over: list[str]
    """A note for each better model that could not be trained on the whole discovery set."""

    def why_no_model(self) -> str:
        reasons = self.passed_over[:1] or [f"{reason}." for reason, _ in self.board.failures().most_common(2)]
        return f"No model gave a signature. {' '.join(reasons)} Try smaller sizes or other methods."


class _PredictorError(Exception):
    """The genes were chosen, and the predictor failed."""


def train_best_model(study: Study, analysis: Analysis, board: Leaderboard) -> AnalysisResult:
    """One that cannot be trained on the whole set gives way to the next."""
    candidates, notes = board.models, list[str]()
    while len(candidates) and len(notes) < MAX_ATTEMPTS:
        index, percentage = best_model(candidates)
        model = study.models[index]
        try:
            with threadpool_limits(1):
                signature, genes = _train(study, analysis, model)
        except (MemoryError, OSError):
            raise
        except Exception as error:
            notes.append(
                f"{model.describe()} was best, but on the whole discovery set it {problem_text(error)}."
            )
            at_fault = (
                ["predictor"]
                if isinstance(error, _PredictorError)
                else ["input", "filter", "selector", "balance"]
            )
            candidates = candidates[(candidates[at_fault] != candidates.loc[index, at_fault]).any(axis=1)]
        else:
            genes = genes.assign(stability=pd.Series(board.stability(index), study.discovery.values.index))
            return AnalysisResult(analysis, board, FinalModel(index, percentage, signature, genes), notes)
    return AnalysisResult(analysis, board, None, notes)


def _train(study: Study, analysis: Analysis, model: Model) -> tuple[Biomarker, pd.DataFrame]:
    """The biomarker, and its genes as in signature.tsv."""
    outcome, discovery = analysis.outcome, study.discovery
    seed = (*outcome.seed, MAX_SPLITS)  # that of no split
    data = preprocess(study.job.matrices, outcome, np.ones_like(outcome.labels), model.input, model.filter)
    ranking = data.rank(study.grid.selector_by_name[model.selector], [model.balance], seed)[model.balance]
    best_first = top_genes(ranking, model.balance, model.size)
    rows, training, predictor = (
        np.sort(best_first),
        data.training,
        study.grid.predictor_by_name[model.predictor],
    )
    try:
        state = plain_state(data.fit(predictor, rows, seed))
        checked_scores(predictor, state, training.expression[rows].T)
    except Exception as error:
        raise _PredictorError(error) from error

    names, lengths = discovery.values.index[data.genes], None
    if data.normaliser.tmm is not None:
        background = pd.Series(data.normaliser.tmm.reference, names)
    elif discovery.lengths is not None:
        background, lengths = discovery.values.mean(axis=1), discovery.lengths[names[rows]].tolist()
    else:
        background = pd.Series(1.0, names[rows])
    signature = Biomarker(
        model=model,
        positive=analysis.label.positive,
        negative=analysis.label.negative,
        genes=list(names[rows]),
        background=background,
        normaliser=data.normaliser,
        lengths=lengths,
        predictor=predictor,
        state=state,
        from_counts=discovery.is_counts,
        purified=discovery.purified,
        trained_on=study.trained_on,
        purified_by=study.purified_by,
    )
    values, labels = training.expression[best_first], training.labels
    direction = training.t if ranking.direction is None else ranking.direction
    columns = {
        "rank": np.arange(1, len(rows) + 1),
        "direction": np.where(direction[best_first] > 0, "up", "down"),
        "importance": ranking.importance[best_first],
        "log2_fold_change": values[:, labels].mean(axis=1) - values[:, ~labels].mean(axis=1),
    }
    return signature, pd.DataFrame(columns, names[best_first].rename("gene"))


def validate(
    signature: Biomarker, analysis: Analysis, validation: Measurements, screening: Screening
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Each validation sample's score, and the measures. The AUC's interval counts patients, not samples."""
    matrix = validation.given_rpkm if signature.needs_rpkm_matrix else validation.values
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
    named = {f"validation_{name}": value for name, value in measures.items()}
    return screening.annotate(predictions.rename_axis("sample")), named
