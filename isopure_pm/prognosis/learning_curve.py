"""Test performance against the number of training patients."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.errors import InputError
from isopure_pm.prognosis.signature import FEWEST_PATIENTS, Settings
from isopure_pm.prognosis.trials import Trial
from isopure_pm.progress import Progress
from isopure_pm.stats.repeats import run_repeats
from isopure_pm.stats.splits import stratified_subset

_SHARES = (0.3, 0.5, 0.7, 0.9)
_FIGURES = ["genes", "hazard_ratio", "c_index"]


def subset_sizes(training: Outcomes, settings: Settings, sizes: Sequence[int] = ()) -> list[int]:
    """The sizes asked for, checked; or else those shares of the cohort that hold enough events."""
    patients = len(training.patients)
    smallest = max(FEWEST_PATIENTS, int(np.ceil(settings.folds / training.event.mean())))
    for size in sizes:
        if not smallest <= size <= patients:
            raise InputError(
                f"--subset-size {size} is outside {smallest} (an event for each fold) to {patients} "
                "(all training patients)."
            )
    return sorted({size for size in sizes or [round(s * patients) for s in _SHARES] if size >= smallest})


def learning_curve(
    trials: dict[str, Trial], subsets: int, sizes: Sequence[int], *, jobs: int | None, progress: Progress
) -> pd.DataFrame:
    """Train every method on the same random subsets, which keep the cohort's share of events."""
    first = next(iter(trials.values()))
    training, labels, tasks = first.training, [], []
    for size in subset_sizes(training, first.settings, sizes):
        for subset in range(subsets):
            rng = np.random.default_rng([first.settings.seed, size, subset])
            chosen = training.subset(training.patients.index[stratified_subset(training.event, size, rng)])
            seed = int(rng.integers(2**32))
            for method, trial in trials.items():
                labels.append((method, size, subset))
                settings = replace(trial.settings, seed=seed, stop_early=True)
                tasks.append((replace(trial, training=chosen, settings=settings),))
    figures = run_repeats(_figures, tasks, stage="Learning curve", jobs=jobs, progress=progress)
    rows = [(*label, *values) for label, values in zip(labels, figures, strict=True)]
    return pd.DataFrame(rows, columns=["method", "size", "subset", *_FIGURES])


def _figures(trial: Trial) -> list[Any]:
    figures = trial.run().figures()
    return [figures[name] for name in _FIGURES]


def summarize_curve(curve: pd.DataFrame) -> pd.DataFrame:
    """By method and size. Medians leave out the empty signatures, which are counted."""
    return curve.groupby(["method", "size"], sort=False, as_index=False).agg(
        subsets=("subset", "size"),
        empty_signatures=("genes", lambda genes: (genes == 0).sum()),
        median_hazard_ratio=("hazard_ratio", "median"),
        median_c_index=("c_index", "median"),
    )
