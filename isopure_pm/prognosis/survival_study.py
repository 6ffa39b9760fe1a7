"""The paper's survival benchmark: one signature for each kind of profile, on identical folds."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.names import listing
from isopure_pm.data.samples.outcomes import Outcomes
from isopure_pm.errors import InputError
from isopure_pm.prognosis.contrasts import gene_overlap, likelihood_ratio, stage_enrichment
from isopure_pm.prognosis.evaluation import Evaluation, evaluate
from isopure_pm.prognosis.learning_curve import learning_curve, subset_sizes
from isopure_pm.prognosis.scoring import SMALLEST_COHORT
from isopure_pm.prognosis.signature import Settings, Signature, check_trainable
from isopure_pm.prognosis.trials import Trial, pair_cohorts
from isopure_pm.progress import Progress, silent
from isopure_pm.stats.repeats import run_repeats

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SurvivalComparison:
    table: pd.DataFrame
    """By method: figures on the first seed, their range over all seeds, and contrasts with the baseline."""
    baseline: str
    signatures: dict[str, Signature]
    evaluations: dict[str, Evaluation]
    repeats: pd.DataFrame
    """A row for each method and seed."""
    likelihood_ratios: pd.DataFrame
    """A row for each ordered pair of methods, in all patients and in each subgroup."""
    reclassified: pd.DataFrame
    """A row for each method and patient whose group differs from the baseline's."""
    enrichment: pd.DataFrame
    learning_curve: pd.DataFrame
    """A row for each method, training size and subset."""
    training: Outcomes
    test: Outcomes
    notes: list[str]


def compare_survival(
    training_profiles: Mapping[str, pd.DataFrame],
    training: Outcomes,
    test_profiles: Mapping[str, pd.DataFrame],
    test: Outcomes,
    *,
    gene_map: Any = None,
    settings: Settings | None = None,
    repeats: int = 5,
    subsets: int = 10,
    sizes: Sequence[int] = (),
    jobs: int | None = None,
    progress: Progress = silent,
) -> SurvivalComparison:
    """Train on one cohort and test on another, for each method's profiles (genes × samples, linear).

    The baseline is the method called "unpurified", or else the first. One called "mixture" holds
    proportions, which are not logged and need no gene map.

    Args:
        repeats: how many seeds, from `settings.seed` up, divide the training patients into folds.
        subsets, sizes: the learning curve's random subsets at each training size; 0 subsets skips it.
    """
    settings = settings or Settings()
    check_study(training, test, settings, repeats=repeats, subsets=subsets, sizes=sizes)
    trials, notes = pair_cohorts(training_profiles, training, test_profiles, test, gene_map, settings)
    baseline = "unpurified" if "unpurified" in trials else next(iter(trials))

    runs = [(method, settings.seed + repeat) for repeat in range(repeats) for method in trials]
    tasks = [(replace(trials[m], settings=replace(trials[m].settings, seed=seed)),) for m, seed in runs]
    results = run_repeats(Trial.run, tasks, stage="Training signatures", jobs=jobs, progress=progress)
    first = dict(zip(trials, results, strict=False))
    signatures = {method: result.signature for method, result in first.items()}
    evaluations = {method: evaluate(result.scores, test) for method, result in first.items()}
    by_seed = pd.DataFrame(
        {"method": method, "seed": seed, **result.figures()}
        for (method, seed), result in zip(runs, results, strict=True)
    )

    groups = {method: evaluation.groups for method, evaluation in evaluations.items()}
    moved = {
        method: groups[method] != groups[baseline]
        for method in trials
        if method != baseline and not (signatures[method].empty or signatures[baseline].empty)
    }
    table = pd.DataFrame(
        [{"genes": len(signatures[m].coefficients), **asdict(evaluations[m].overall)} for m in trials],
        pd.Index(list(trials), name="method"),
    )
    table = table.join(_over_seeds(by_seed)).join(
        _against_baseline(baseline, signatures, groups, moved, test)
    )
    table = table.join(_matched_size(trials, baseline, signatures, jobs, progress))
    counts = ["high_risk", "shared_genes", "same_sign", "reclassified", "matched_genes"]
    return SurvivalComparison(
        table=table[[*table.columns.drop("note"), "note"]].astype(dict.fromkeys(counts, "Int64")),
        baseline=baseline,
        signatures=signatures,
        evaluations=evaluations,
        repeats=by_seed,
        likelihood_ratios=_likelihood_ratios(groups, test),
        reclassified=_reclassified(moved, groups, baseline, test),
        enrichment=_enrichment(moved, test),
        learning_curve=learning_curve(trials, subsets, sizes, jobs=jobs, progress=progress),
        training=training,
        test=test,
        notes=notes + _shared_patients(training, test),
    )


def check_study(
    training: Outcomes,
    test: Outcomes,
    settings: Settings,
    *,
    repeats: int,
    subsets: int,
    sizes: Sequence[int],
) -> None:
    """Refuse, before any long work, a comparison that could not finish."""
    check_trainable(training, settings)
    if len(test.patients) < SMALLEST_COHORT or not test.event.any():
        raise InputError(
            f"The test cohort has {len(test.patients)} patients and {test.event.sum()} events. A comparison "
            f"needs {SMALLEST_COHORT} patients and some events; `signature test` scores fewer."
        )
    if repeats < 1 or subsets < 0:
        raise InputError("--repeats must be 1 or more, and --subsets 0 or more.")
    subset_sizes(training, settings, sizes)


def _shared_patients(training: Outcomes, test: Outcomes) -> list[str]:
    """Cohorts often reuse IDs, so a patient counts as shared only if the outcome is the same too."""
    both = training.patients.index.intersection(test.patients.index)
    ours, theirs = (outcomes.patients.loc[both, ["time", "event"]] for outcomes in (training, test))
    same = both[(ours == theirs).all(axis=1)]
    if same.empty:
        return []
    note = f"{listing(same, 3)} are in both cohorts with the same outcome, which flatters every method."
    logger.warning(note)
    return [note]


def _over_seeds(by_seed: pd.DataFrame) -> pd.DataFrame:
    return by_seed.groupby("method").agg(
        seeds=("seed", "size"),
        empty_signatures=("genes", lambda genes: (genes == 0).sum()),
        median_hazard_ratio=("hazard_ratio", "median"),
        lowest_hazard_ratio=("hazard_ratio", "min"),
        highest_hazard_ratio=("hazard_ratio", "max"),
        median_c_index=("c_index", "median"),
    )


def _against_baseline(
    baseline: str,
    signatures: dict[str, Signature],
    groups: dict[str, pd.Series],
    moved: dict[str, pd.Series],
    test: Outcomes,
) -> pd.DataFrame:
    rows = [
        {
            "adds_to_baseline_p": likelihood_ratio(groups[method], groups[baseline], test)[1],
            "baseline_adds_p": likelihood_ratio(groups[baseline], groups[method], test)[1],
            **gene_overlap(signatures[method], signatures[baseline]),
            "reclassified": moved[method].sum(),
        }
        for method in moved
    ]
    columns = [
        "adds_to_baseline_p",
        "baseline_adds_p",
        "shared_genes",
        "same_sign",
        "overlap_p",
        "reclassified",
    ]
    return pd.DataFrame(rows, list(moved), columns, dtype=float)


def _matched_size(
    trials: dict[str, Trial],
    baseline: str,
    signatures: dict[str, Signature],
    jobs: int | None,
    progress: Progress,
) -> pd.DataFrame:
    """The baseline again, with as many genes as each other method chose."""
    base = trials[baseline]
    methods = [m for m in trials if m != baseline and trials[m].settings.log and not signatures[m].empty]
    tasks = [
        (replace(base, settings=replace(base.settings, penalty=None, size=len(signatures[m].coefficients))),)
        for m in methods
    ]
    results = run_repeats(Trial.run, tasks, stage="Matching sizes", jobs=jobs, progress=progress)
    columns = ["genes", "hazard_ratio", "wald_p", "c_index"]
    figures = pd.DataFrame([result.figures() for result in results], methods, columns)
    return figures.astype(float).add_prefix("matched_")


def _likelihood_ratios(groups: dict[str, pd.Series], test: Outcomes) -> pd.DataFrame:
    cohorts = {"all": test} | {name: test.subset(members) for name, members in test.subgroups.items()}
    rows = [
        (name, added, held, *likelihood_ratio(groups[added], groups[held], outcomes))
        for name, outcomes in cohorts.items()
        for added, held in permutations(groups, 2)
    ]
    table = pd.DataFrame(rows, columns=["patients", "added", "held", "chi_square", "p"])
    return table.astype({"chi_square": np.float64, "p": np.float64})


def _reclassified(
    moved: dict[str, pd.Series], groups: dict[str, pd.Series], baseline: str, test: Outcomes
) -> pd.DataFrame:
    rows = [
        (method, sample, groups[baseline][sample], groups[method][sample])
        for method, differs in moved.items()
        for sample in differs.index[differs]
    ]
    table = pd.DataFrame(rows, columns=["method", "sample", "baseline_group", "risk_group"])
    return table.join(test.patients, on="sample")


def _enrichment(moved: dict[str, pd.Series], test: Outcomes) -> pd.DataFrame:
    if not (moved and test.has_stage):
        return pd.DataFrame(columns=["method", "stage", "patients", "reclassified"])
    return pd.concat({m: stage_enrichment(moved[m], test) for m in moved}, names=["method"]).reset_index()
