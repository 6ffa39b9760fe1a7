"""Average the splits into a row for each model, and choose the best."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from isopure_pm.arrays import Floats
from isopure_pm.discovery.evaluation import COLUMNS, SplitResult
from isopure_pm.discovery.grid import Model
from isopure_pm.stats.classification import consistency

# A model that is often not scored would be judged on its easy splits alone.
MIN_SCORED_SHARE = 0.9


@dataclass(frozen=True)
class Leaderboard:
    models: pd.DataFrame
    """A row for each model scored at least once, indexed by its place in the job's list."""
    problems: Counter[tuple[Model, str]]
    chosen: csr_array
    """Gene sets × genes: in how many splits each was chosen."""
    set_splits: Floats
    set_of_model: np.ndarray
    seconds: Mapping[str, float]

    def failures(self) -> Counter[str]:
        """How many fits were not scored, by selector and cause."""
        reasons: Counter[str] = Counter()
        for (model, text), count in self.problems.items():
            reasons[f"{model.selector}, {text}"] += count
        return reasons

    def stability(self, model: int) -> Floats:
        """The share of splits in which a model chose each gene."""
        gene_set = self.set_of_model[model]
        return self.chosen[[gene_set]].toarray()[0] / self.set_splits[gene_set]


def average_splits(models: list[Model], results: Iterable[SplitResult], n_genes: int) -> Leaderboard:
    """Holds one split at a time. Give them in order: sums of floats depend on it."""
    set_of_model = pd.factorize(pd.Series([model.gene_set for model in models]))[0]
    sums, counts = np.zeros((2, len(models), len(COLUMNS)))
    squares, set_splits = np.zeros(len(models)), np.zeros(set_of_model[-1] + 1)
    chosen = csr_array((len(set_splits), n_genes), dtype=np.int32)
    problems: Counter[tuple[Model, str]] = Counter()
    seconds: Counter[str] = Counter()
    for result in results:
        sums += np.nan_to_num(result.metrics)
        counts += ~np.isnan(result.metrics)
        squares += np.nan_to_num(result.metrics[:, COLUMNS.index("test_auc")]) ** 2
        starts = np.concatenate([[0], np.cumsum(result.set_sizes)])
        chosen += csr_array((np.ones(len(result.genes), np.int32), result.genes, starts), shape=chosen.shape)
        set_splits += result.set_sizes > 0
        problems.update(pair for pair in zip(models, result.problems, strict=True) if pair[1])
        seconds.update(result.seconds)
    means = pd.DataFrame(sums, columns=COLUMNS) / np.where(counts > 0, counts, np.nan)
    scored, total = counts[:, 0], chosen.sum(axis=1)
    variance = (squares - scored * means["test_auc"] ** 2) / np.where(scored > 1, scored - 1, np.nan)
    table = pd.DataFrame(models).assign(
        test_auc=means["test_auc"],
        overfitting=means["train_auc"] - means["test_auc"],
        consistency=consistency(np.diff(chosen.indptr), total, set_splits)[set_of_model],
        test_auc_sd=np.sqrt(variance.clip(lower=0)),
        **means.drop(columns="test_auc"),
        mean_genes=(total / np.maximum(set_splits, 1))[set_of_model],
        splits_scored=scored.astype(int),
    )
    # Rounding keeps the last bit of a sum from deciding between models that tie.
    return Leaderboard(table[scored > 0].round(9), problems, chosen, set_splits, set_of_model, seconds)


def best_model(models: pd.DataFrame) -> tuple[int, int]:
    """The best test AUC among the tenth that overfit least and the tenth that are most consistent.

    Ties at a tenth's edge are inside it. Where the two do not meet, both widen by a tenth until they do.
    Returns the model's index and the percentage used.
    """
    eligible = models[models["splits_scored"] >= MIN_SCORED_SHARE * models["splits_scored"].max()]
    worse_rank = (
        np.maximum(
            eligible["overfitting"].rank(method="min"),
            eligible["consistency"].rank(method="min", ascending=False, na_option="bottom"),
        )
        - 1
    )
    percentage = 10 * (int(10 * worse_rank.min()) // len(eligible) + 1)
    finalists = eligible[100 * worse_rank < percentage * len(eligible)]
    return int(ranked(finalists).index[0]), percentage


def ranked(models: pd.DataFrame) -> pd.DataFrame:
    """By test AUC. Ties go to the model nearest the size asked for, then by consistency, MCC and size."""
    keys = ["test_auc", "filled", "consistency", "mcc", "size"]
    ordered = models.assign(filled=models["mean_genes"] / models["size"]).sort_values(
        keys, ascending=[False, False, False, False, True], kind="stable"
    )
    return ordered.drop(columns="filled")


def unscored_table(
    left_out: Mapping[Model, str], problems: Mapping[tuple[Model, str], int], splits: int
) -> pd.DataFrame:
    """A row for each model and reason, with the number of splits that it cost."""
    rows = [(*model, "left out", splits, reason) for model, reason in left_out.items()]
    for (model, text), count in problems.items():
        status, reason = text.split(": ", 1)
        rows.append((*model, status, count, reason))
    return pd.DataFrame(rows, columns=[*Model._fields, "status", "splits", "reason"])
