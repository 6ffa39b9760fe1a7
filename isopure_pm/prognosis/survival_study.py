"""The paper's survival benchmark: one signature for each kind of profile, on identical folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from isopure_pm.data.card import card
from isopure_pm.data.samples.copies import cv_groups
from isopure_pm.data.samples.outcomes import Outcomes, count_reasons
from isopure_pm.errors import InputError
from isopure_pm.prognosis.cohorts import MIXTURE, baseline_of, leave_out, of_samples, screen_methods
from isopure_pm.prognosis.contrasts import against_baseline, pairwise_likelihood_ratios
from isopure_pm.prognosis.evaluation import Evaluation, evaluate
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.prognosis.scoring import SMALLEST_COHORT
from isopure_pm.prognosis.signature import Settings, Signature, check_trainable, with_record
from isopure_pm.prognosis.train_test import (
    learning_curve,
    matched_sizes,
    over_seeds,
    pair_cohorts,
    subset_sizes,
    summarize_seeds,
)
from isopure_pm.prognosis.training_patients import TrainingPatients
from isopure_pm.progress import Progress, silent
from isopure_pm.qc.profiles import ProfileQCReference
from isopure_pm.qc.verdicts import Screening


@dataclass(frozen=True)
class SurvivalComparison:
    """What `compare_survival` returns; its example shows one."""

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
    screening: Screening
    """What the checks found in both cohorts. Its samples' names start with "training" or "test"."""

    def _repr_html_(self) -> str:
        figures = self.table[["genes", "hazard_ratio", "lower", "upper", "c_index", "adds_to_baseline_p"]]
        cohorts = f"Trained on {len(self.training.patients)} patients; tested on {len(self.test.patients)}."
        return card("Survival, by kind of profile", cohorts, *self.screening.sentences(), table=figures)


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
    ignore_checks: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> SurvivalComparison:
    """Train on one cohort and test on another, which is centred on itself, for each method's profiles.

    Args:
        training_profiles: by method, genes × samples (linear), as from `baselines.paired_profiles`. The
            baseline is the method called "unpurified", or else the first. One called "mixture", and rows
            named "share of ...", hold proportions, which are not logged and need no gene map.
        training: those patients' outcomes.
        test_profiles: the same methods' profiles of the test cohort.
        test: its outcomes. Training patients, and copies of their samples, are left out.
        gene_map: a table that pairs the two cohorts' gene IDs, such as probes.
        settings: how each signature is trained.
        repeats: how many seeds, from `settings.seed` up, divide the training patients into folds.
        subsets: the learning curve's random subsets at each size; 0 skips it.
        sizes: its numbers of training patients.
        ignore_checks: keep the samples that failed a check. The result records it.
        jobs: processes; by default, one a core.
        progress: told of each stage.

    Returns:
        Each method's signature and figures, and its contrasts with the baseline.

    Examples:
        >>> from isopure_pm import prognosis, simulate
        >>> cohort = simulate(80, 4, 200, signal=1.5)
        >>> parts = cohort.tumors.iloc[:, :50], cohort.tumors.iloc[:, 50:]
        >>> training, test = (prognosis.read_outcomes(cohort.clinical, part) for part in parts)
        >>> ours, theirs = ({"unpurified": part} for part in parts)
        >>> options = {"settings": Settings(size=10), "repeats": 1, "subsets": 0, "jobs": 1}
        >>> compare_survival(ours, training, theirs, test, **options).table["genes"].to_dict()
        {'unpurified': 10}
    """
    settings = settings or Settings()
    check_study(training, test, settings, repeats=repeats, subsets=subsets, sizes=sizes)
    if not training_profiles or set(training_profiles) != set(test_profiles):
        raise InputError(
            f"Training has the methods {list(training_profiles)}, and the test cohort {list(test_profiles)}. "
            "Give both the same ones."
        )
    baseline = baseline_of(training_profiles)

    # Quality control, in which a test patient who was trained on fails too.
    ours = screen_methods(
        {m: of_samples(p, training.patients.index) for m, p in training_profiles.items()}, ignore_checks
    )
    training = leave_out(training, ours.withheld)
    check_trainable(training, settings)
    bulk = of_samples(training_profiles[baseline], training.patients.index)
    groups = cv_groups(bulk, training.patient_names)
    seen = _trained_on(
        bulk, training, groups, test_profiles[baseline], test, None if baseline == MIXTURE else gene_map
    )
    theirs = screen_methods(test_profiles, ignore_checks).with_failed(seen)
    test = leave_out(test, theirs.withheld)
    check_study(training, test, settings, repeats=repeats, subsets=subsets, sizes=sizes)
    screening = _checks_of_both(ours, theirs)
    screening.warn()

    passing = {m: theirs.passing(p.rename(index=str, columns=str)) for m, p in test_profiles.items()}
    pairs, notes = pair_cohorts(training_profiles, training, groups, passing, test, gene_map, settings)
    first, by_seed = over_seeds(
        pairs, range(settings.seed, settings.seed + repeats), jobs=jobs, progress=progress
    )
    signatures, evaluations = {}, {}
    for method, (signature, scores) in first.items():
        signatures[method] = with_record(signature, pairs[method].training_profiles, training, groups, ours)
        evaluations[method] = evaluate(replace(scores, screening=theirs), test)

    contrasts, reclassified, enrichment = against_baseline(baseline, signatures, evaluations)
    others = {method: each for method, each in signatures.items() if method != baseline}
    matched = matched_sizes(pairs[baseline], others, jobs=jobs, progress=progress)
    table = _comparison_table(by_seed[: len(pairs)], summarize_seeds(by_seed), contrasts, matched)
    return SurvivalComparison(
        table=screening.annotate(table, by_sample=False),
        baseline=baseline,
        signatures=signatures,
        evaluations=evaluations,
        repeats=by_seed,
        likelihood_ratios=pairwise_likelihood_ratios(evaluations, test),
        reclassified=reclassified,
        enrichment=enrichment,
        learning_curve=learning_curve(pairs, subsets, sizes, jobs=jobs, progress=progress),
        training=training,
        test=test,
        notes=notes,
        screening=screening,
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
        left_out = f" (left out: {count_reasons(test.dropped)})" if len(test.dropped) else ""
        raise InputError(
            f"The test cohort has {len(test.patients)} patients and {test.event.sum()} events{left_out}. "
            f"A comparison needs {SMALLEST_COHORT} patients and some events; `signature test` scores fewer."
        )
    if repeats < 1 or subsets < 0:
        raise InputError("--repeats must be 1 or more, and --subsets 0 or more.")
    subset_sizes(training, settings, sizes)


def _trained_on(
    bulk: pd.DataFrame,
    training: Outcomes,
    groups: pd.Series,
    profiles: pd.DataFrame,
    test: Outcomes,
    gene_map: Any,
) -> dict[str, str]:
    """The reason, for each test sample that is of a training patient or a copy of a training sample."""
    known = TrainingPatients.of(bulk, training, ProfileQCReference.of(bulk).typical, groups)
    profiles = of_samples(profiles, test.patients.index)
    profiles = translate(profiles, link_genes(bulk.index, profiles.index, gene_map))
    return known.copies(profiles) | known.same_patients(test)


def _checks_of_both(training: Screening, test: Screening) -> Screening:
    both = Screening(ignored=training.ignored)
    for cohort, found in (("training ", training), ("test ", test)):
        failed = {cohort + sample: why for sample, why in found.failed.items()}
        both = both.joined(replace(found, failed=failed), cohort)
    return both


def _comparison_table(first_seed: pd.DataFrame, *more: pd.DataFrame) -> pd.DataFrame:
    table = first_seed.set_index("method").drop(columns="seed")
    for columns in more:
        table = table.join(columns)
    counts = ["high_risk", "shared_genes", "same_sign", "reclassified", "matched_genes"]
    return table[[*table.columns.drop("note"), "note"]].astype(dict.fromkeys(counts, "Int64"))
