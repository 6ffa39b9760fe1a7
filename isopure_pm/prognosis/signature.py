"""Train a survival signature: an elastic-net Cox model on standardised profiles, and its threshold."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.names import listing
from isopure_pm.data.samples.outcomes import Outcomes, count_reasons
from isopure_pm.errors import InputError
from isopure_pm.prognosis.scaling import Scaling
from isopure_pm.progress import Progress, silent
from isopure_pm.stats.coxnet import CoxProblem
from isopure_pm.stats.splits import stratified_folds

logger = logging.getLogger(__name__)
FEWEST_PATIENTS = 10
_SHORT_PATH = 45
_RISING = 10


@dataclass(frozen=True)
class Settings:
    """How a signature is trained. The defaults are the paper's, but for `equalize_depth`."""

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
        if self.folds < 3 or self.fold_repeats < 1:
            raise InputError("Cross-validation needs 3 or more --folds and 1 or more --fold-repeats.")
        if self.penalty is not None and self.size is not None:
            raise InputError("--penalty and --size each fix the penalty. Give one of them.")
        if any(value is not None and not 0 < value < np.inf for value in (self.penalty, self.size)):
            raise InputError("--penalty and --size must be finite and above 0.")


@dataclass(frozen=True)
class Signature:
    """A risk score, Σ coefficient × z; patients above `threshold` are at high risk."""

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

    @property
    def empty(self) -> bool:
        return self.coefficients.empty

    def table(self) -> pd.DataFrame:
        genes = self.scaling.genes.loc[self.coefficients.index, ["centre", "spread"]]
        effects = {"coefficient": self.coefficients, "hazard_ratio_per_sd": np.exp(self.coefficients)}
        return pd.DataFrame(effects).join(genes).rename_axis("gene")


def train_signature(
    profiles: pd.DataFrame,
    outcomes: Outcomes,
    settings: Settings | None = None,
    *,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Signature:
    """Fit a signature to the patients of `outcomes`; `profiles` is genes × samples, on the linear scale.

    The folds depend on the seed and the outcomes alone, so every kind of profile gets the same ones.
    """
    settings = settings or Settings()
    check_trainable(outcomes, settings)
    profiles = profiles.rename(index=str, columns=str)
    if not (lacking := outcomes.patients.index.difference(profiles.columns)).empty:
        raise InputError(f"No profile for {listing(lacking)}. Read the outcomes for these profiles' samples.")
    profiles = profiles[outcomes.patients.index].sort_index()
    scaling = Scaling.of(profiles, log=settings.log, equalize_depth=settings.equalize_depth)
    z = scaling.standardize(profiles)
    if z.empty:
        raise InputError("No gene differs between the training patients. Check the profiles.")

    problem = CoxProblem(z.to_numpy().T, outcomes.time, outcomes.event, settings.mixing)
    penalty, beta, curve = _choose(problem, settings, jobs, progress)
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


def _choose(
    problem: CoxProblem, settings: Settings, jobs: int | None, progress: Progress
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
    folds = [stratified_folds(~problem.event, settings.folds, rng) for _ in range(settings.fold_repeats)]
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
