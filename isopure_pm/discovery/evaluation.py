"""Every model of a grid on one training and test split: the unit of work that a worker does."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numba.core.event import install_timer
from threadpoolctl import threadpool_limits

from isopure_pm.arrays import Floats, Ints
from isopure_pm.discovery.analyses import Outcome
from isopure_pm.discovery.grid import Grid, Model
from isopure_pm.discovery.interface import Predictor, Ranking, Unsupported, checked_scores
from isopure_pm.discovery.preprocessing import Matrices, Preprocessed, preprocess
from isopure_pm.discovery.selectors import top_genes
from isopure_pm.stats.classification import MEASURES, auc, measure

COLUMNS = ("train_auc", "test_auc", *MEASURES[1:])


@dataclass(frozen=True)
class Job:
    """All that a worker needs. In `models`, those that share a gene set are neighbours."""

    matrices: Matrices
    outcomes: list[Outcome]
    grid: Grid
    models: list[Model]


@dataclass(frozen=True)
class SplitResult:
    metrics: Floats
    """Models × `COLUMNS`; NaN throughout for a model that was not scored."""
    problems: list[str]
    """For each model, "" or why it was not scored."""
    genes: Ints
    set_sizes: Ints
    """The gene sets, end to end, and their sizes."""
    seconds: dict[str, float]
    """CPU time by stage, and the `wall` time of the whole; both leave compilation out."""


def problem_text(error: Exception) -> str:
    if isinstance(error, Unsupported):
        return f"left out: {error}"
    return f"failed: {error}" if type(error) is ValueError else f"failed: {type(error).__name__}: {error}"


def evaluate_split(job: Job, analysis: int, split: int) -> SplitResult:
    # One thread, so that sums are taken in the same order on every worker.
    with threadpool_limits(1):
        return _Split(job, job.outcomes[analysis], split).run()


class _Split:
    def __init__(self, job: Job, outcome: Outcome, split: int) -> None:
        self.job, self.outcome, self.seed = job, outcome, (*outcome.seed, split)
        self.test = outcome.test_samples(split)
        self.predictors = job.grid.predictor_by_name
        self.metrics: dict[Model, tuple[float, ...]] = {}
        self.problems: dict[Model, str] = {}
        self.gene_sets: dict[tuple, Ints] = {}
        self.fitted: dict[tuple, tuple[float, ...]] = {}
        self.seconds: dict[str, float] = defaultdict(float)
        self.compiling = 0.0

    def run(self) -> SplitResult:
        start, models = time.perf_counter(), self.job.models
        for (input_name, percentage), sharing in groupby(models, lambda model: (model.input, model.filter)):
            group = list(sharing)
            with self._recording(group):
                with self._timed("filter and normalise"):
                    data = preprocess(self.job.matrices, self.outcome, ~self.test, input_name, percentage)
                for _, ranked_alike in groupby(group, lambda model: model.selector):
                    self._select(data, list(ranked_alike))
        unscored, no_genes = (np.nan,) * len(COLUMNS), np.empty(0, dtype=np.int64)
        sets = [self.gene_sets.get(model.gene_set, no_genes) for model in models[:: len(self.predictors)]]
        return SplitResult(
            np.array([self.metrics.get(model, unscored) for model in models]),
            [self.problems.get(model, "") for model in models],
            np.concatenate(sets),
            np.array([len(genes) for genes in sets]),
            {**self.seconds, "wall": time.perf_counter() - start - self.compiling},
        )

    def _select(self, data: Preprocessed, models: list[Model]) -> None:
        with self._recording(models):
            selector = self.job.grid.selector_by_name[models[0].selector]
            with self._timed(f"selector {selector.name}"):
                rankings = data.rank(selector, [model.balance for model in models], self.seed)
            for _, sharing in groupby(models, lambda model: model.gene_set):
                group = list(sharing)
                self._predict(data, rankings[group[0].balance], group)

    def _predict(self, data: Preprocessed, ranking: Ranking, models: list[Model]) -> None:
        with self._recording(models):
            first = models[0]
            rows = np.sort(top_genes(ranking, first.balance, first.size))
            genes = self.gene_sets[first.gene_set] = data.genes[rows]
            # TMM is learnt after the filter, so the same genes have other values under another filter.
            values = first.input, len(data.genes) if data.normaliser.tmm else None, genes.tobytes()
            for model in models:
                with self._recording([model]):
                    key = (*values, model.predictor)
                    if key not in self.fitted:
                        with self._timed(f"predictor {model.predictor}"):
                            self.fitted[key] = self._fit(data, rows, self.predictors[model.predictor])
                    self.metrics[model] = self.fitted[key]

    def _fit(self, data: Preprocessed, rows: Ints, predictor: Predictor) -> tuple[float, ...]:
        training, state = data.training, data.fit(predictor, rows, self.seed)
        on_training, on_test = (
            checked_scores(predictor, state, expression[rows].T)
            for expression in (training.expression, data.test_expression)
        )
        return auc(on_training, training.labels), *measure(on_test, self.outcome.labels[self.test])

    @contextmanager
    def _recording(self, models: list[Model]) -> Iterator[None]:
        """Record an error against these models, unless it is the machine's and would not happen again."""
        try:
            yield
        except (MemoryError, OSError):
            raise
        except Exception as error:
            self.problems.update(dict.fromkeys(models, problem_text(error)))

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.thread_time()
        compiled: list[float] = []
        with install_timer("numba:compiler_lock", compiled.append):
            yield
        self.compiling += sum(compiled)
        self.seconds[stage] += max(time.thread_time() - start - sum(compiled), 0.0)
