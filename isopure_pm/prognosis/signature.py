"""Train a survival signature: an elastic-net Cox model on standardised profiles, and its threshold."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.card import card
from isopure_pm.data.genes.catalogue import id_kind, symbols
from isopure_pm.data.samples.copies import cv_groups
from isopure_pm.data.samples.outcomes import Outcomes, count_reasons
from isopure_pm.errors import InputError
from isopure_pm.prognosis.cohorts import leave_out, of_samples
from isopure_pm.prognosis.scaling import Scaling, is_share
from isopure_pm.prognosis.training_patients import TrainingPatients
from isopure_pm.progress import Progress, silent
from isopure_pm.qc.profiles import TrainingRecord, describe_kind, screen_cohort
from isopure_pm.qc.provenance import determined, with_undetermined
from isopure_pm.qc.verdicts import Screening
from isopure_pm.stats.coxnet import CoxProblem
from isopure_pm.stats.splits import stratified_folds

logger = logging.getLogger(__name__)
FEWEST_PATIENTS = 10
_FEWEST_FOLDS = 3
_SHORT_PATH = 45
_RISING = 10


@dataclass(frozen=True)
class Settings:
    """How a signature is trained. The defaults are the paper's, but for `equalize_depth`.

    Examples:
        >>> Settings(size=20).mixing
        0.1
    """

    mixing: float = 0.1
    """The lasso's share of the penalty."""
    folds: int = 5
    fold_repeats: int = 1
    """Average the cross-validation curve over this many divisions into folds."""
    seed: int = 0
    penalty: float | None = None
    """Use this penalty, without cross-validation."""
    size: int | None = None
    """Use the penalty that keeps this many genes, without cross-validation."""
    log: bool = True
    equalize_depth: bool = True
    stop_early: bool = False
    """Skip the costly small penalties when the cross-validation curve has clearly turned up before them."""

    def __post_init__(self) -> None:
        if not 0 < self.mixing <= 1:
            raise InputError(f"--mixing is {self.mixing}; it must be above 0 and at most 1.")
        if self.folds < _FEWEST_FOLDS or self.fold_repeats < 1:
            raise InputError("Cross-validation needs 3 or more --folds and 1 or more --fold-repeats.")
        if self.penalty is not None and self.size is not None:
            raise InputError("--penalty and --size each fix the penalty. Give one of them.")
        if any(value is not None and not 0 < value < np.inf for value in (self.penalty, self.size)):
            raise InputError("--penalty and --size must be finite and above 0.")


@dataclass(frozen=True)
class Signature:
    """A risk score, Σ coefficient × z; patients above `threshold` are at high risk.

    `train_signature` makes one, and `load_signature` reads one.
    """

    coefficients: pd.Series
    """Log hazard ratio per standard deviation, by gene, strongest first. It may be empty."""
    threshold: float
    penalty: float
    scaling: Scaling
    settings: Settings
    n_patients: int
    n_events: int
    curve: pd.DataFrame | None = None
    """The cross-validation curve: `penalty`, `genes`, `deviance` and `standard_error`."""
    trained_on: TrainingRecord | None = None
    """The kind of profile and the model. A file of format version 1 has no such record."""
    training_patients: TrainingPatients | None = None
    """By which a test recognises them, and leaves them out."""
    screening: Screening = field(default_factory=Screening)
    """What the checks found among the training samples. signature.json does not hold it."""
    undetermined: int = 0
    """How many genes were left out because the fit had not determined them. It is not saved either."""

    @property
    def empty(self) -> bool:
        """Whether no gene has a coefficient."""
        return self.coefficients.empty

    def table(self) -> pd.DataFrame:
        """By gene: `symbol`, `coefficient`, `hazard_ratio_per_sd`, and its logs' `centre` and `spread`."""
        genes = self.scaling.genes.loc[self.coefficients.index, ["centre", "spread"]]
        effects = {"coefficient": self.coefficients, "hazard_ratio_per_sd": np.exp(self.coefficients)}
        # Only all the training genes together show whether numbers are Entrez IDs.
        ids = self.scaling.genes.index
        symbol = pd.Series(symbols(ids), ids, dtype=object).loc[genes.index]
        return pd.DataFrame({"symbol": symbol, **effects}).join(genes).rename_axis("gene")

    def labels(self) -> pd.Series:
        """By gene, for reading: its symbol where its ID is not one."""
        ids = self.coefficients.index.to_series()
        if id_kind(self.scaling.genes.index).endswith("symbol"):
            return ids
        symbol = self.table()["symbol"]
        return symbol.where(symbol.notna(), ids)

    def _repr_html_(self) -> str:
        kind = "" if self.trained_on is None else f", on {describe_kind(self.trained_on.model)}"
        origin = (
            f"{len(self.coefficients)} genes, from {self.n_patients} patients with {self.n_events} events"
        )
        return card("Survival signature", f"{origin}{kind}.", *self.screening.sentences(), table=self.table())


def train_signature(
    profiles: pd.DataFrame | Any,
    outcomes: Outcomes,
    settings: Settings | None = None,
    *,
    ignore_checks: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Signature:
    """Fit a signature to the patients of `outcomes`. One patient's samples, and copies, share a fold.

    Args:
        profiles: a fit, for its cancer profiles of the genes that it determined; or genes × samples, on the
            linear scale. A fit's `cancer_profiles` bring its checks along.
        outcomes: from `read_outcomes`.
        settings: by default, the paper's.
        ignore_checks: train on samples that failed a check too. The signature records it.
        jobs: processes for the folds; by default, one a core.
        progress: told of each stage.

    Returns:
        The signature, which is empty if no set of genes predicted survival better than none.

    Examples:
        >>> from isopure_pm import prognosis, simulate
        >>> cohort = simulate(60, 4, 200, signal=1.5)
        >>> outcomes = prognosis.read_outcomes(cohort.clinical, cohort.tumors.columns)
        >>> len(train_signature(cohort.tumors, outcomes, Settings(size=10)).coefficients)
        10
    """
    settings = settings or Settings()
    check_trainable(outcomes, settings)
    given = profiles if isinstance(profiles, pd.DataFrame) else with_undetermined(profiles)
    profiles = determined(given)
    screening = screen_cohort(of_samples(profiles, outcomes.patients.index), ignore=ignore_checks)
    screening.warn()
    outcomes = leave_out(outcomes, screening.withheld)
    check_trainable(outcomes, settings)
    profiles = of_samples(profiles, outcomes.patients.index)
    groups = cv_groups(profiles, outcomes.patient_names)
    signature = fit_signature(profiles, outcomes, groups, settings, jobs=jobs, progress=progress)
    signature = replace(signature, undetermined=len(given) - len(profiles))
    return with_record(signature, profiles, outcomes, groups, screening)


def with_record(
    signature: Signature, profiles: pd.DataFrame, outcomes: Outcomes, groups: pd.Series, screening: Screening
) -> Signature:
    """A signature that knows what, and whom, it was trained on."""
    genes = of_samples(profiles.loc[~is_share(profiles.index)], outcomes.patients.index)
    record = TrainingRecord.of(genes, screening)
    training_patients = TrainingPatients.of(genes, outcomes, record.qc_reference.typical, groups)
    return replace(signature, trained_on=record, training_patients=training_patients, screening=screening)


def fit_signature(
    profiles: pd.DataFrame,
    outcomes: Outcomes,
    groups: pd.Series,
    settings: Settings,
    *,
    jobs: int | None = 1,
    progress: Progress = silent,
) -> Signature:
    """Folds depend on the seed, the outcomes and the CV `groups` alone, so every method gets the same."""
    profiles = of_samples(profiles, outcomes.patients.index)
    scaling = Scaling.of(profiles, log=settings.log, equalize_depth=settings.equalize_depth)
    z = scaling.standardize(profiles)
    if z.empty:
        raise InputError("No gene differs between the training patients. Check the profiles.")

    problem = CoxProblem(z.to_numpy().T, outcomes.time, outcomes.event, settings.mixing)
    penalty, beta, curve = _choose_penalty(
        problem, groups[profiles.columns].to_numpy(), settings, jobs, progress
    )
    coefficients = pd.Series(beta, z.index.rename("gene"), name="coefficient")[beta != 0]
    return Signature(
        coefficients=coefficients.sort_values(key=np.abs, ascending=False, kind="stable"),
        threshold=float(np.median(problem.x @ beta)),
        penalty=penalty,
        scaling=scaling,
        settings=settings,
        n_patients=len(outcomes.patients),
        n_events=int(outcomes.event.sum()),
        curve=curve,
    )


def check_trainable(outcomes: Outcomes, settings: Settings) -> None:
    patients, events = len(outcomes.patients), int(outcomes.event.sum())
    if patients < FEWEST_PATIENTS or events < settings.folds:
        left_out = f" (left out: {count_reasons(outcomes.dropped)})" if len(outcomes.dropped) else ""
        raise InputError(
            f"Training has {patients} patients and {events} events{left_out}. It needs {FEWEST_PATIENTS} "
            f"patients and an event for each of the {settings.folds} folds. Check the event column."
        )
    if np.ptp(outcomes.time) == 0:
        raise InputError("Every training patient has the same time. Check the time column.")


def _choose_penalty(
    problem: CoxProblem, groups: Ints, settings: Settings, jobs: int | None, progress: Progress
) -> tuple[float, Floats, pd.DataFrame | None]:
    if settings.size is not None:
        return *problem.of_size(settings.size), None
    if settings.penalty is not None:
        beta = problem.at_penalty(settings.penalty)
        if beta is None:
            raise InputError(f"The Cox model diverges at --penalty {settings.penalty:g}. Give a larger one.")
        return settings.penalty, beta, None

    progress("Following the penalty path", 0, None)
    penalties = problem.penalty_grid()
    rng = np.random.default_rng(settings.seed)
    with_event = np.unique(groups[problem.event])
    if with_event.size < _FEWEST_FOLDS:
        raise InputError(
            f"The samples with an event are of only {with_event.size} patients, or are copies. "
            f"Cross-validation needs {_FEWEST_FOLDS}."
        )
    censored, n_folds = ~np.isin(groups, with_event), min(settings.folds, with_event.size)
    folds = [stratified_folds(censored, n_folds, rng, groups) for _ in range(settings.fold_repeats)]
    for length in (_SHORT_PATH, penalties.size) if settings.stop_early else (penalties.size,):
        path = problem.path(penalties[:length])
        result = problem.cross_validate(
            penalties[: path.shape[1]], np.array(folds), jobs=jobs, progress=progress
        )
        reached = result.penalties.size
        if not reached:
            raise InputError("The Cox model diverges in a fold at every penalty. Fix one with --size.")
        if result.best < length - _RISING and (np.diff(result.deviance[-_RISING:]) > 0).all():
            break
    if result.best == reached - 1 < penalties.size - 1:
        logger.warning("The best penalty is the smallest that every fold could solve (number %d).", reached)
    curve = pd.DataFrame(
        {
            "penalty": result.penalties,
            "genes": np.count_nonzero(path[:, :reached], axis=0),
            "deviance": result.deviance,
            "standard_error": result.standard_error,
        }
    )
    return float(penalties[result.best]), path[:, result.best], curve
