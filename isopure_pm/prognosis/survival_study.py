"""The paper's survival benchmark: one signature for each kind of profile, on identical folds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.card import card
from isopure_pm.data.samples.copies import cv_groups
from isopure_pm.data.samples.outcomes import Outcomes, count_reasons
from isopure_pm.errors import InputError
from isopure_pm.prognosis.contrasts import c_index_gain, gene_overlap, likelihood_ratio, stage_enrichment
from isopure_pm.prognosis.evaluation import Evaluation, evaluate
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.prognosis.learning_curve import learning_curve, subset_sizes
from isopure_pm.prognosis.leaving_out import leave_out
from isopure_pm.prognosis.methods import MIXTURE, baseline_of, passing, screen_methods
from isopure_pm.prognosis.roster import Roster
from isopure_pm.prognosis.scoring import SMALLEST_COHORT
from isopure_pm.prognosis.signature import Settings, Signature, check_trainable, of_patients, with_record
from isopure_pm.prognosis.trials import Trial, pair_cohorts
from isopure_pm.progress import Progress, silent
from isopure_pm.qc.profiles import ProfileQCReference
from isopure_pm.qc.verdicts import Screening
from isopure_pm.stats.repeats import run_repeats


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
    ours = screen_methods({m: of_patients(p, training) for m, p in training_profiles.items()}, ignore_checks)
    training = leave_out(training, ours.withheld)
    check_trainable(training, settings)
    bulk = of_patients(training_profiles[baseline], training)
    kin = cv_groups(bulk, training.patient_names)
    roster = Roster.of(bulk, training, ProfileQCReference.of(bulk).typical, kin)
    seen = _trained_on(
        roster, bulk.index, test_profiles[baseline], test, None if baseline == MIXTURE else gene_map
    )
    theirs = screen_methods(test_profiles, ignore_checks).with_failed(seen)
    test = leave_out(test, theirs.withheld)
    check_study(training, test, settings, repeats=repeats, subsets=subsets, sizes=sizes)
    screening = _of_both(ours, theirs)
    screening.warn()
    trials, notes = pair_cohorts(
        training_profiles, training, kin, passing(test_profiles, theirs), test, gene_map, settings
    )

    runs = [(method, settings.seed + repeat) for repeat in range(repeats) for method in trials]
    tasks = [(replace(trials[m], settings=replace(trials[m].settings, seed=seed)),) for m, seed in runs]
    results = run_repeats(Trial.run, tasks, stage="Training signatures", jobs=jobs, progress=progress)
    first = dict(zip(trials, results, strict=False))
    signatures = {
        method: with_record(result.signature, trials[method].training_profiles, training, kin, ours)
        for method, result in first.items()
    }
    evaluations = {
        method: evaluate(replace(result.scores, screening=theirs), test) for method, result in first.items()
    }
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
        _against_baseline(baseline, signatures, evaluations, moved, test)
    )
    table = table.join(_matched_size(trials, baseline, signatures, jobs, progress))
    counts = ["high_risk", "shared_genes", "same_sign", "reclassified", "matched_genes"]
    table = table[[*table.columns.drop("note"), "note"]].astype(dict.fromkeys(counts, "Int64"))
    return SurvivalComparison(
        table=screening.annotate(table, by_sample=False),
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
    roster: Roster, genes: pd.Index, profiles: pd.DataFrame, test: Outcomes, gene_map: Any
) -> dict[str, str]:
    profiles = of_patients(profiles, test)
    return roster.copies(
        translate(profiles, link_genes(genes, profiles.index, gene_map))
    ) | roster.same_patients(test)


def _of_both(training: Screening, test: Screening) -> Screening:
    both = Screening(ignored=training.ignored)
    for cohort, found in (("training ", training), ("test ", test)):
        both = both.joined(
            replace(found, failed={cohort + s: why for s, why in found.failed.items()}), cohort
        )
    return both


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
    evaluations: dict[str, Evaluation],
    moved: dict[str, pd.Series],
    test: Outcomes,
) -> pd.DataFrame:
    groups = {method: each.groups for method, each in evaluations.items()}
    risks = {method: each.scores.table["risk_score"] for method, each in evaluations.items()}
    rows = [
        {
            "adds_to_baseline_p": likelihood_ratio(groups[method], groups[baseline], test)[1],
            "baseline_adds_p": likelihood_ratio(groups[baseline], groups[method], test)[1],
            **gene_overlap(signatures[method], signatures[baseline]),
            "reclassified": moved[method].sum(),
            **c_index_gain(risks[method], risks[baseline], test),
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
        "c_index_gain",
        "gain_lower",
        "gain_upper",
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
