"""The paper's extra-prostatic extension study, for any two-class label."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data import find_column, read_sample_table
from isopure_pm.data.names import listing
from isopure_pm.data.samples.labels import Classes, Label, two_classes
from isopure_pm.data.samples.outcomes import account_for
from isopure_pm.errors import InputError
from isopure_pm.prognosis.scaling import Scaling
from isopure_pm.prognosis.trials import MIXTURE
from isopure_pm.progress import Progress, silent
from isopure_pm.stats.classification import corrected_resampled_test
from isopure_pm.stats.penalized.logistic import cross_validate_logistic
from isopure_pm.stats.repeats import run_repeats
from isopure_pm.stats.splits import stratified_folds

logger = logging.getLogger(__name__)
MIXINGS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_SMALLEST_CLASS = 5
_TOLERANCE = 1e-7


@dataclass(frozen=True)
class ClassComparison:
    table: pd.DataFrame
    """By method: held-out accuracy, balanced accuracy and AUC, and the tests against the baseline."""
    baseline: str
    tests: pd.DataFrame
    """A row for each pair of methods."""
    folds: pd.DataFrame
    """A row for each method, round and fold: its accuracy, and the penalties that the inner search chose."""
    predictions: pd.DataFrame
    """A row for each method, round and patient: the held-out probability of the positive class."""
    label: Label

    @property
    def majority_accuracy(self) -> float:
        """What always naming the larger class would score."""
        return float(max(self.label.values.mean(), 1 - self.label.values.mean()))

    @property
    def rounds(self) -> pd.DataFrame:
        """Accuracy, as rounds × methods."""
        return _accuracy_by_round(self.predictions)[self.table.index]


def read_label(
    clinical: Any,
    samples: Iterable[object],
    column: str,
    *,
    positive: Classes = None,
    negative: Classes = None,
) -> tuple[Label, pd.Series]:
    """The classes of `samples`, and the reason for each sample or row left out."""
    ids = pd.Index([str(sample) for sample in samples], name="sample")
    table = read_sample_table(clinical, samples=ids)
    cells = find_column(table, column).loc[ids[ids.isin(table.index)].sort_values()]
    label = two_classes(cells, positive=positive, negative=negative, source=table.attrs["source"])
    return label, account_for(table, ids, dict.fromkeys(label.left_out, "in neither class"))


def check_class_study(label: Label, rounds: int, folds: int) -> None:
    """Refuse, before any long work, a comparison that could not finish."""
    sizes = int(label.values.sum()), int((~label.values).sum())
    if min(sizes) < _SMALLEST_CLASS:
        raise InputError(
            f"Column {label.name!r} has {sizes[0]} samples of {label.positive!r} and {sizes[1]} of "
            f"{label.negative!r}. Nested cross-validation needs {_SMALLEST_CLASS} of each."
        )
    if rounds < 1 or not 3 <= folds <= sum(sizes):
        raise InputError(f"--rounds must be 1 or more, and --folds from 3 to the {sum(sizes)} samples.")


def compare_classes(
    profiles: Mapping[str, pd.DataFrame],
    label: Label,
    *,
    rounds: int = 10,
    folds: int = 10,
    mixings: Sequence[float] = MIXINGS,
    equalize_depth: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> ClassComparison:
    """Nested cross-validation of an elastic-net logistic model on each method's profiles (genes × samples).

    All methods get the same outer and inner folds. The baseline is "unpurified", or else the first.
    """
    check_class_study(label, rounds, folds)
    samples = label.values.index.sort_values()
    y = label.values.loc[samples].to_numpy(dtype=bool)
    features = {name: _features(table, samples, name, equalize_depth) for name, table in profiles.items()}
    keys, tasks = [], []
    for round_ in range(1, rounds + 1):
        rng = np.random.default_rng([seed, round_])
        outer = stratified_folds(~y, folds, rng)
        for fold in range(folds):
            held_out = outer == fold
            inner = stratified_folds(~y[~held_out], folds, rng)
            for method, x in features.items():
                keys.append(({"method": method, "round": round_, "fold": fold + 1}, held_out))
                tasks.append((x, y, held_out, inner, mixings))
    results = run_repeats(_nested_fold, tasks, stage="Nested cross-validation", jobs=jobs, progress=progress)

    patients, chosen = [], []
    for (key, held_out), (probability, choice) in zip(keys, results, strict=True):
        columns = {"sample": samples[held_out], "positive": y[held_out], "probability": probability}
        patients.append(pd.DataFrame(key | columns))
        chosen.append(key | {"accuracy": np.mean((probability > 0.5) == y[held_out])} | choice)
    predictions, by_fold = pd.concat(patients, ignore_index=True), pd.DataFrame(chosen)
    baseline = "unpurified" if "unpurified" in features else next(iter(features))
    tests = _pairwise_tests(by_fold, predictions, list(dict.fromkeys([baseline, *features])), folds)
    against_baseline = tests[tests["against"] == baseline].set_index("method").drop(columns="against")
    table = _summary(predictions, by_fold).join(against_baseline)
    return ClassComparison(table, baseline, tests, by_fold, predictions, label)


def _features(profiles: pd.DataFrame, samples: pd.Index, method: str, equalize_depth: bool) -> Floats:
    profiles = profiles.rename(index=str, columns=str).sort_index()
    if not (lacking := samples.difference(profiles.columns)).empty:
        raise InputError(f"No {method} profile for {listing(lacking)}. Read the label for these samples.")
    # Every fit standardises again on its own training patients.
    scaling = Scaling.of(profiles[samples], log=method != MIXTURE, equalize_depth=equalize_depth)
    return scaling.standardize(profiles[samples]).to_numpy().T


def _nested_fold(
    x: Floats, y: Bools, held_out: Bools, inner: Ints, mixings: Sequence[float]
) -> tuple[Floats, dict[str, float]]:
    """Search both penalties for inner accuracy; among equals, take the model with the fewest genes."""
    known, truth, candidates = x[~held_out], y[~held_out], []
    for mixing in mixings:
        fit = cross_validate_logistic(known, truth, inner, alpha=mixing, tolerance=_TOLERANCE)
        errors = ((fit.held_out > 0) != truth[:, None]).sum(axis=0)
        step = int(errors.argmin())
        genes = int(np.count_nonzero(fit.path.slopes[step]))
        choice = {"mixing": mixing, "penalty": float(fit.path.lambdas[step]), "genes": genes}
        candidates.append((errors[step], genes, fit.path.decision(x[held_out])[:, step], choice))
    *_, log_odds, choice = min(candidates, key=lambda candidate: candidate[:2])
    return expit(log_odds), choice


def _accuracy_by_round(predictions: pd.DataFrame) -> pd.DataFrame:
    right = predictions.assign(right=(predictions["probability"] > 0.5) == predictions["positive"])
    return right.pivot_table("right", "round", "method")


def _summary(predictions: pd.DataFrame, by_fold: pd.DataFrame) -> pd.DataFrame:
    accuracy, rows = _accuracy_by_round(predictions), {}
    for method, own in predictions.groupby("method", sort=False):
        # Within folds, since each fold's model has an intercept of its own.
        areas = [
            roc_auc_score(fold["positive"], fold["probability"])
            for _, fold in own.groupby(["round", "fold"])
            if fold["positive"].nunique() == 2
        ]
        rows[method] = {
            "accuracy": accuracy[method].mean(),
            "sd_between_rounds": accuracy[method].std(),
            "balanced_accuracy": balanced_accuracy_score(own["positive"], own["probability"] > 0.5),
            "auc": np.mean(areas) if areas else np.nan,
            "median_genes": round(by_fold.loc[by_fold["method"] == method, "genes"].median()),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def _pairwise_tests(
    by_fold: pd.DataFrame, predictions: pd.DataFrame, methods: list[str], folds: int
) -> pd.DataFrame:
    in_folds = by_fold.pivot_table("accuracy", ["round", "fold"], "method")
    in_rounds, rows = _accuracy_by_round(predictions), []
    for against, method in combinations(methods, 2):
        differences = (in_folds[method] - in_folds[against]).to_numpy()
        p, lower, upper = corrected_resampled_test(differences, folds)
        # Rounding lets equal differences tie.
        paired = (in_rounds[method] - in_rounds[against]).round(12)
        wilcoxon = float(stats.wilcoxon(paired[paired != 0]).pvalue) if paired.any() else 1.0
        rows.append((method, against, differences.mean(), lower, upper, p, wilcoxon))
    columns = ["method", "against", "difference", "lower", "upper", "corrected_p", "wilcoxon_p"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:], float))
