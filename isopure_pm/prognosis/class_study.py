"""The paper's extra-prostatic extension study, for any two-class label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.data import find_column, patients_of, read_sample_table
from isopure_pm.data.card import card
from isopure_pm.data.samples.copies import cv_groups
from isopure_pm.data.samples.labels import Classes, Label, two_classes
from isopure_pm.data.samples.outcomes import account_for
from isopure_pm.errors import InputError
from isopure_pm.prognosis.cohorts import MIXTURE, baseline_of, of_samples, screen_methods
from isopure_pm.prognosis.scaling import Scaling
from isopure_pm.progress import Progress, silent
from isopure_pm.qc.provenance import determined
from isopure_pm.qc.verdicts import Screening
from isopure_pm.stats.classification import corrected_resampled_test
from isopure_pm.stats.logistic import LogisticProblem
from isopure_pm.stats.repeats import run_repeats
from isopure_pm.stats.splits import stratified_folds

MIXINGS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_SMALLEST_CLASS = 5
_TOLERANCE = 1e-7
Splits = dict[tuple[int, int], tuple[Bools, Ints]]
"""By round and fold: the held-out samples, and the inner fold of each of the others."""


@dataclass(frozen=True)
class ClassComparison:
    """What `compare_classes` returns; its example shows one."""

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
    screening: Screening
    """What the checks found."""

    @property
    def majority_accuracy(self) -> float:
        """What always naming the larger class would score."""
        return float(max(self.label.values.mean(), 1 - self.label.values.mean()))

    @property
    def rounds(self) -> pd.DataFrame:
        """Accuracy, as rounds × methods."""
        return _accuracy_by_round(self.predictions)[self.table.index]

    def _repr_html_(self) -> str:
        task = f"{self.label.positive} against {self.label.negative}, in {len(self.label.values)} samples."
        figures = self.table[["accuracy", "auc", "difference", "corrected_p"]]
        return card("Classification, by kind of profile", task, *self.screening.sentences(), table=figures)


def read_label(
    clinical: Any,
    samples: Iterable[object],
    column: str,
    *,
    positive: Classes = None,
    negative: Classes = None,
) -> tuple[Label, pd.Series]:
    """Read a two-class label for `compare_classes`.

    Args:
        clinical: a path or a DataFrame, with a row for each sample.
        samples: the profiles' samples.
        column: the column with the classes.
        positive: the value, or values, of the positive class; by default, the one that is no baseline.
        negative: likewise.

    Returns:
        The classes, and the reason for each sample or row left out.

    Examples:
        >>> clinical = pd.DataFrame({"sample": ["a", "b", "c"], "relapse": ["yes", "no", None]})
        >>> label, dropped = read_label(clinical, ["a", "b", "c"], "relapse")
        >>> label.positive, dropped.to_dict()
        ('yes', {'c': 'in neither class'})
    """
    ids = pd.Index([str(sample) for sample in samples], name="sample")
    table = read_sample_table(clinical, samples=ids)
    cells = find_column(table, column).loc[ids[ids.isin(table.index)].sort_values()]
    label = two_classes(cells, positive=positive, negative=negative, source=table.attrs["source"])
    label = replace(label, patient_names=patients_of(label.values.index, table))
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
    ignore_checks: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> ClassComparison:
    """Nested cross-validation of an elastic-net logistic model on each method's profiles.

    All methods get the same outer and inner folds, which never part one patient's samples or copies.

    Args:
        profiles: by method, genes × samples (linear). The baseline is "unpurified", or else the first.
        label: from `read_label`.
        rounds: how often the cross-validation is repeated.
        folds: outer folds, and as many inner ones.
        mixings: the lasso's shares of the penalty to try.
        equalize_depth: remove each sample's overall level before the log.
        ignore_checks: keep the samples that failed a check. The result records it.
        seed: for the folds.
        jobs: processes; by default, one a core.
        progress: told of each stage.

    Returns:
        Each method's held-out accuracy and AUC, and the tests between methods.

    Examples:
        >>> from isopure_pm import simulate
        >>> cohort = simulate(30, 4, 100)
        >>> label, _ = read_label(cohort.clinical, cohort.tumors.columns, "label")
        >>> compare_classes({"bulk": cohort.tumors}, label, rounds=1, folds=3, mixings=[0.9], jobs=1).baseline
        'bulk'
    """
    check_class_study(label, rounds, folds)
    profiles = {method: of_samples(table, label.values.index) for method, table in profiles.items()}
    screening, baseline = screen_methods(profiles, ignore_checks), baseline_of(profiles)
    screening.warn()
    label = replace(label, values=label.values.drop(list(screening.withheld)))
    check_class_study(label, rounds, folds)

    classes = label.values.sort_index().astype(bool)
    groups = cv_groups(profiles[baseline][classes.index], label.patient_names).to_numpy()
    splits = _nested_splits(classes.to_numpy(), groups, rounds, folds, seed)
    features = {
        name: _features(table[classes.index], name, equalize_depth) for name, table in profiles.items()
    }
    predictions, by_fold = _cross_validate(features, classes, splits, mixings, jobs, progress)

    tests = _pairwise_tests(by_fold, predictions, list(dict.fromkeys([baseline, *features])), folds)
    against_baseline = tests[tests["against"] == baseline].set_index("method").drop(columns="against")
    table = screening.annotate(_summary(predictions, by_fold).join(against_baseline), by_sample=False)
    return ClassComparison(table, baseline, tests, by_fold, predictions, label, screening)


def _nested_splits(y: Bools, groups: Ints, rounds: int, folds: int, seed: int) -> Splits:
    patients = [np.unique(groups[members]).size for members in (y, ~y)]
    if min(patients) < _SMALLEST_CLASS or groups.max() + 1 < folds:
        raise InputError(
            f"Counting copies and one patient's samples once, the classes have {patients[0]} and "
            f"{patients[1]} patients. That takes {_SMALLEST_CLASS} of each, and one a fold."
        )
    splits = {}
    for round_ in range(1, rounds + 1):
        rng = np.random.default_rng([seed, round_])
        outer = stratified_folds(~y, folds, rng, groups)
        for fold in range(folds):
            held_out = outer == fold
            splits[round_, fold + 1] = (
                held_out,
                stratified_folds(~y[~held_out], folds, rng, groups[~held_out]),
            )
    return splits


def _cross_validate(
    features: dict[str, Floats],
    classes: pd.Series,
    splits: Splits,
    mixings: Sequence[float],
    jobs: int | None,
    progress: Progress,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `predictions` and the `folds` of a `ClassComparison`."""
    y, runs = classes.to_numpy(), list(product(splits, features))
    tasks = [(features[method], y, *splits[split], mixings) for split, method in runs]
    results = run_repeats(_nested_fold, tasks, stage="Nested cross-validation", jobs=jobs, progress=progress)
    patients, chosen = [], []
    for (split, method), (probability, choice) in zip(runs, results, strict=True):
        key, held_out = {"method": method, "round": split[0], "fold": split[1]}, splits[split][0]
        columns = {"sample": classes.index[held_out], "positive": y[held_out], "probability": probability}
        patients.append(pd.DataFrame(key | columns))
        chosen.append(key | {"accuracy": np.mean((probability > 0.5) == y[held_out])} | choice)
    return pd.concat(patients, ignore_index=True), pd.DataFrame(chosen)


def _features(profiles: pd.DataFrame, method: str, equalize_depth: bool) -> Floats:
    profiles = determined(profiles)
    # Every fit standardises again on its own training patients.
    scaling = Scaling.of(profiles, log=method != MIXTURE, equalize_depth=equalize_depth)
    return scaling.standardize(profiles).to_numpy().T


def _nested_fold(
    x: Floats, y: Bools, held_out: Bools, inner: Ints, mixings: Sequence[float]
) -> tuple[Floats, dict[str, float]]:
    """Search both penalties for inner accuracy; among equals, take the model with the fewest genes."""
    known, truth, candidates = x[~held_out], y[~held_out], []
    for mixing in mixings:
        fit = LogisticProblem(known, truth, mixing, tolerance=_TOLERANCE).cross_validate(inner)
        errors = ((fit.held_out > 0) != truth[:, None]).sum(axis=0)
        step = int(errors.argmin())
        genes = int(np.count_nonzero(fit.path.slopes[step]))
        choice = {"mixing": mixing, "penalty": float(fit.path.penalties[step]), "genes": genes}
        candidates.append((errors[step], genes, fit.path.log_odds(x[held_out])[:, step], choice))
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
