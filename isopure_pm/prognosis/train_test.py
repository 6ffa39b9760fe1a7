"""One method's signature, trained on one cohort and tested on another: over seeds, sizes and subsets."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.errors import InputError
from isopure_pm.prognosis.cohorts import MIXTURE
from isopure_pm.prognosis.evaluation import performance
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.prognosis.scaling import Scaling, is_share
from isopure_pm.prognosis.scoring import Scores, score_standardized
from isopure_pm.prognosis.signature import FEWEST_PATIENTS, Settings, Signature, fit_signature
from isopure_pm.progress import Progress
from isopure_pm.qc.provenance import determined, model_of
from isopure_pm.stats.repeats import run_repeats
from isopure_pm.stats.splits import stratified_subset

logger = logging.getLogger(__name__)
_SUBSET_SHARES = (0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class TrainTest:
    """One method's training and test cohorts."""

    training_profiles: pd.DataFrame
    training: Outcomes
    groups: pd.Series
    """The training samples' cross-validation groups."""
    test_z: pd.DataFrame
    """The test cohort, centred and scaled on itself."""
    test: Outcomes
    settings: Settings

    def with_settings(self, **changes: Any) -> "TrainTest":
        return replace(self, settings=replace(self.settings, **changes))

    def run(self) -> tuple[Signature, Scores, dict[str, Any]]:
        signature = fit_signature(self.training_profiles, self.training, self.groups, self.settings)
        scores = score_standardized(signature, self.test_z, "self")
        return (
            signature,
            scores,
            {"genes": len(signature.coefficients), **asdict(performance(scores, self.test))},
        )

    def figures(self) -> dict[str, Any]:
        return self.run()[2]


def pair_cohorts(
    training_profiles: Mapping[str, pd.DataFrame],
    training: Outcomes,
    groups: pd.Series,
    test_profiles: Mapping[str, pd.DataFrame],
    test: Outcomes,
    gene_map: Any,
    settings: Settings,
) -> tuple[dict[str, TrainTest], list[str]]:
    """Each method's cohorts, on the rows that both cohorts measure, and notes on what they share."""
    pairs, notes = {}, []
    for method in training_profiles:
        ours, theirs = (p[method].rename(index=str, columns=str) for p in (training_profiles, test_profiles))
        proportions = method == MIXTURE or is_share(ours.index).all()
        theirs = translate(theirs, link_genes(ours.index, theirs.index, None if proportions else gene_map))
        if not proportions:
            shared, own_genes = ((~is_share(table.index)).sum() for table in (theirs, ours))
            notes.append(f"The cohorts share {shared:,} of the training cohort's {own_genes:,} genes.")
        elif len(theirs) < len(ours):
            notes.append(
                "The cohorts have different normal panels, so purity is their only shared proportion."
            )
        own = replace(settings, log=False) if proportions else settings
        z = Scaling.of(theirs, log=own.log, equalize_depth=own.equalize_depth).standardize(theirs)
        if z.empty:
            raise InputError(f"The test cohort's {method} profiles are all alike. Leave that method out.")
        # Only genes that vary in the test cohort: any other would take weight and give nothing.
        # The training fit alone says which are determined.
        ours = determined(ours.loc[z.index])
        if len(ours) < len(z):
            notes.append(
                f"Of those, {len(z) - len(ours):,} are undetermined under {model_of(ours)}, and left out."
            )
        pairs[method] = TrainTest(ours, training, groups, z, test, own)
    notes = list(dict.fromkeys(notes))
    for note in notes:
        logger.info(note)
    return pairs, notes


def over_seeds(
    pairs: dict[str, TrainTest], seeds: range, *, jobs: int | None, progress: Progress
) -> tuple[dict[str, tuple[Signature, Scores]], pd.DataFrame]:
    """Each method's signature and scores under the first seed, and its figures under every seed."""
    runs = [(method, seed) for seed in seeds for method in pairs]
    tasks = [(pairs[method].with_settings(seed=seed),) for method, seed in runs]
    results = run_repeats(TrainTest.run, tasks, stage="Training signatures", jobs=jobs, progress=progress)
    rows = [
        {"method": method, "seed": seed, **result[2]}
        for (method, seed), result in zip(runs, results, strict=True)
    ]
    return {method: result[:2] for method, result in zip(pairs, results, strict=False)}, pd.DataFrame(rows)


def summarize_seeds(by_seed: pd.DataFrame) -> pd.DataFrame:
    return by_seed.groupby("method").agg(
        seeds=("seed", "size"),
        empty_signatures=("genes", lambda genes: (genes == 0).sum()),
        median_hazard_ratio=("hazard_ratio", "median"),
        lowest_hazard_ratio=("hazard_ratio", "min"),
        highest_hazard_ratio=("hazard_ratio", "max"),
        median_c_index=("c_index", "median"),
    )


def matched_sizes(
    baseline: TrainTest, others: dict[str, Signature], *, jobs: int | None, progress: Progress
) -> pd.DataFrame:
    """The baseline again, with as many genes as each other method chose."""
    sizes = {
        name: len(each.coefficients) for name, each in others.items() if each.settings.log and not each.empty
    }
    tasks = [(baseline.with_settings(penalty=None, size=size),) for size in sizes.values()]
    figures = run_repeats(TrainTest.figures, tasks, stage="Matching sizes", jobs=jobs, progress=progress)
    columns = ["genes", "hazard_ratio", "wald_p", "c_index"]
    return pd.DataFrame(figures, list(sizes), columns).astype(float).add_prefix("matched_")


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
    return sorted(
        {size for size in sizes or [round(s * patients) for s in _SUBSET_SHARES] if size >= smallest}
    )


def learning_curve(
    pairs: dict[str, TrainTest], subsets: int, sizes: Sequence[int], *, jobs: int | None, progress: Progress
) -> pd.DataFrame:
    """Train every method on the same random subsets, which keep the cohort's share of events."""
    first = next(iter(pairs.values()))
    training, labels, tasks = first.training, [], []
    for size in subset_sizes(training, first.settings, sizes):
        for subset in range(subsets):
            rng = np.random.default_rng([first.settings.seed, size, subset])
            chosen = training.subset(training.patients.index[stratified_subset(training.event, size, rng)])
            seed = int(rng.integers(2**32))
            for method, pair in pairs.items():
                labels.append({"method": method, "size": size, "subset": subset})
                tasks.append((replace(pair, training=chosen).with_settings(seed=seed, stop_early=True),))
    figures = run_repeats(TrainTest.figures, tasks, stage="Learning curve", jobs=jobs, progress=progress)
    rows = [label | each for label, each in zip(labels, figures, strict=True)]
    return pd.DataFrame(rows, columns=["method", "size", "subset", "genes", "hazard_ratio", "c_index"])


def summarize_curve(curve: pd.DataFrame) -> pd.DataFrame:
    """By method and size. Medians leave out the empty signatures, which are counted."""
    return curve.groupby(["method", "size"], sort=False, as_index=False).agg(
        subsets=("subset", "size"),
        empty_signatures=("genes", lambda genes: (genes == 0).sum()),
        median_hazard_ratio=("hazard_ratio", "median"),
        median_c_index=("c_index", "median"),
    )
