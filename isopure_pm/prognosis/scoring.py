"""Risk scores and groups for new patients. No outcome ever reaches this module."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools
from isopure_pm.data.card import card
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError, worded
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.prognosis.scaling import FEWEST_GENES_FOR_DEPTH, Scaling
from isopure_pm.prognosis.signature import Signature
from isopure_pm.prognosis.training_patients import TrainingPatients
from isopure_pm.qc.profiles import ProfileQCReference
from isopure_pm.qc.provenance import carried_checks
from isopure_pm.qc.verdicts import OVERRIDE, Screening

logger = logging.getLogger(__name__)
SMALLEST_COHORT = 20
"""The median of 20 is still off by 0.28 SD, which already moves one patient in eleven across a threshold."""
_MOST_WEIGHT_MISSING = 0.5
_ROUNDING = 1e-10
CentreOn = Literal["auto", "self", "training"]


@dataclass(frozen=True)
class Scores:
    """What `score_patients` returns; its example shows one."""

    table: pd.DataFrame
    """By sample: `risk_score`, and `risk_group` (high or low). Both are missing for an empty signature, and
    for a sample that failed a check, which has a `reason`."""
    centred_on: str
    """self, training or reference."""
    missing_genes: list[str]
    """Genes of the signature that are absent or constant here, and count as average."""
    screening: Screening = field(default_factory=Screening)
    """What the checks found."""
    copies: dict[str, str] = field(default_factory=dict)
    """The samples that the signature was trained on, under any name."""
    training_patients: TrainingPatients | None = None

    def _repr_html_(self) -> str:
        basis = f"{len(self.table):,} samples; centred on: {self.centred_on}."
        return card("Risk scores", basis, *self.screening.sentences(), table=self.table)


def score_patients(
    signature: Signature,
    profiles: pd.DataFrame,
    *,
    reference: pd.DataFrame | None = None,
    centre_on: CentreOn = "auto",
    gene_map: Any = None,
    ignore_checks: bool = False,
) -> Scores:
    """Give each sample a risk score and a group. By default, neither depends on the other samples.

    Args:
        signature: from `train_signature` or `load_signature`.
        profiles: genes × samples, linear, and of the kind that the signature was trained on.
        reference: centre and scale on this cohort, from the patients' own platform.
        centre_on: "self" centres and scales a cohort of 20 or more on itself, as in the paper. Otherwise
            it takes the scaling of `reference`, or else of the training set.
        gene_map: a table that pairs the training IDs with these, such as probes.
        ignore_checks: score samples that failed a check, and another kind of profile. The result records it.

    Returns:
        The scores. A sample that failed a check has none, and a reason.

    Examples:
        >>> from isopure_pm import prognosis, simulate
        >>> cohort = simulate(60, 4, 200, signal=1.5)
        >>> outcomes = prognosis.read_outcomes(cohort.clinical, cohort.tumors.columns)
        >>> signature = prognosis.train_signature(cohort.tumors, outcomes, prognosis.Settings(size=10))
        >>> list(score_patients(signature, simulate(70, 4, 200, signal=1.5).tumors.iloc[:, -1:]).table)
        ['risk_score', 'risk_group']
    """
    centred_on = _basis(centre_on, profiles.shape[1], reference)
    profiles, screening = _admit(signature, profiles, gene_map, ignore_checks)
    scaling, record = signature.scaling, signature.trained_on
    qc_reference = None if record is None else record.qc_reference
    if centred_on != "training":
        cohort, found = profiles, screening
        if reference is not None:
            cohort, found = _admit(signature, reference, gene_map, ignore_checks)
            shared = profiles.index.intersection(cohort.index)
            profiles, cohort = profiles.loc[shared], cohort.loc[shared]
            screening = screening.joined(Screening(doubts=found.doubts), "reference ")
        scaling, qc_reference = _scaling_of(signature, found.passing(cohort), ignore_checks)
    if signature.scaling.equalize_depth and len(profiles) < FEWEST_GENES_FOR_DEPTH:
        logger.warning("%d genes are too few to equalise depth; values are taken as they are.", len(profiles))

    outliers = {} if qc_reference is None else qc_reference.reasons(screening.passing(profiles))
    outliers = scaling.outliers(screening.with_failed(outliers).passing(profiles)) | outliers
    screening = screening.with_failed(outliers)
    passing = screening.passing(profiles)
    if passing.empty and outliers:
        raise InputError(
            f"{listing(outliers)} cannot be scaled by the {centred_on} cohort: "
            f"{next(iter(outliers.values()))}. That shows another platform, other units, or profiles that "
            "were purified in another way. Give --reference a cohort that was measured and processed in the "
            f"same way as these samples, or centre {SMALLEST_COHORT} or more on themselves with "
            "--centre-on self."
        )
    screening.require_any(profiles.columns)
    screening.warn()

    copies = {} if signature.training_patients is None else signature.training_patients.copies(passing)
    if len(copies) == passing.shape[1]:
        logger.warning("These are the training patients, on whom any signature looks better than it is.")
    scores = score_standardized(signature, scaling.standardize(passing), centred_on)
    table = screening.annotate(scores.table.reindex(profiles.columns.rename("sample")))
    return replace(
        scores, table=table, screening=screening, copies=copies, training_patients=signature.training_patients
    )


def _admit(
    signature: Signature, profiles: pd.DataFrame, gene_map: Any, ignore: bool
) -> tuple[pd.DataFrame, Screening]:
    """Profiles on the signature's genes, and the checks that they bring."""
    profiles, record = profiles.rename(index=str, columns=str), signature.trained_on
    if profiles.columns.has_duplicates:
        repeated = listing(profiles.columns[profiles.columns.duplicated()].unique())
        raise InputError(f"The profiles repeat the samples {repeated}. Keep one of each.")
    screening = (
        carried_checks(profiles, ignore=ignore) if record is None else record.admit(profiles, ignore=ignore)
    )
    return translate(profiles, link_genes(signature.scaling.genes.index, profiles.index, gene_map)), screening


def _scaling_of(
    signature: Signature, cohort: pd.DataFrame, ignore: bool
) -> tuple[Scaling, ProfileQCReference]:
    """A cohort's own scaling, from its samples that pass the checks."""
    qc_reference = ProfileQCReference.of(cohort)
    if signature.trained_on is not None:
        # If every sample has failed, failed ones would be typical, so training sets the bar.
        expected = max(qc_reference.correlation, signature.trained_on.qc_reference.correlation)
        qc_reference = replace(qc_reference, correlation=expected)
    cohort = Screening(qc_reference.reasons(cohort), ignored=ignore).passing(cohort)
    if cohort.shape[1] < SMALLEST_COHORT:
        raise InputError(
            f"Only {cohort.shape[1]} samples of the cohort to centre on pass the checks; that takes "
            f"{SMALLEST_COHORT}. {OVERRIDE}"
        )
    own = signature.scaling
    return Scaling.of(cohort, log=own.log, equalize_depth=own.equalize_depth), qc_reference


def training_scores(signature: Signature, profiles: pd.DataFrame) -> Scores:
    """The scores of the training patients themselves, whose median is the threshold."""
    screening, profiles = signature.screening, profiles.loc[signature.scaling.genes.index]
    scores = score_standardized(
        signature, signature.scaling.standardize(screening.passing(profiles)), "training"
    )
    table = screening.annotate(scores.table.reindex(profiles.columns.rename("sample")))
    return replace(scores, table=table, screening=screening)


def score_standardized(signature: Signature, z: pd.DataFrame, centred_on: str) -> Scores:
    usable = signature.coefficients.index.isin(z.index)
    _check_coverage(signature.coefficients, usable)
    weights = signature.coefficients[usable]
    risk = np.full(z.shape[1], np.nan) if signature.empty else weights.to_numpy() @ z.loc[weights.index]
    table = pd.DataFrame({"risk_score": risk}, z.columns.rename("sample"))
    groups = np.where(table["risk_score"] > signature.threshold + _ROUNDING, "high", "low")
    table["risk_group"] = None if signature.empty else groups
    return Scores(table, centred_on, list(signature.coefficients.index[~usable]))


def _basis(centre_on: str, n_samples: int, reference: pd.DataFrame | None) -> str:
    if centre_on not in ("auto", "self", "training"):
        raise InputError(f"--centre-on is {centre_on!r}; it takes auto, self or training.")
    if reference is not None:
        if centre_on != "auto":
            raise InputError("--reference and --centre-on each choose the scaling. Give one of them.")
        if reference.shape[1] < SMALLEST_COHORT:
            raise InputError(
                f"The --reference cohort has {reference.shape[1]} samples. Give {SMALLEST_COHORT} or more."
            )
        return "reference"
    if centre_on == "self" and n_samples < SMALLEST_COHORT:
        raise InputError(
            f"{n_samples} samples are too few to centre on themselves; that takes {SMALLEST_COHORT}. "
            "Score them against the training set's scaling or a --reference cohort."
        )
    return "training" if centre_on == "auto" else centre_on


def _check_coverage(coefficients: pd.Series, usable: Bools) -> None:
    if usable.all():
        return
    share = coefficients[~usable].abs().sum() / coefficients.abs().sum()
    problem = (
        f"{(~usable).sum()} of the signature's {usable.size} genes, with {share:.0%} of its weight, are "
        f"absent or constant in these profiles ({listing(coefficients.index[~usable], 3)})"
    )
    remedy = "Train with --genes-of to use only the genes that both cohorts have."
    if share > _MOST_WEIGHT_MISSING:
        raise InputError(f"{problem}. {remedy}")
    logger.warning("%s and count as average. %s", problem, worded(remedy))
