"""Risk scores and groups for new patients. No outcome ever reaches this module."""

import logging
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError, worded
from isopure_pm.prognosis.gene_map import link_genes, translate
from isopure_pm.prognosis.scaling import FEWEST_GENES_FOR_DEPTH, Scaling
from isopure_pm.prognosis.signature import Signature

logger = logging.getLogger(__name__)
SMALLEST_COHORT = 20
"""The median of 20 is still off by 0.28 SD, which already moves one patient in eleven across a threshold."""
_MOST_WEIGHT_MISSING = 0.5
_ROUNDING = 1e-10
CentreOn = Literal["auto", "self", "training"]


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame
    """By sample: `risk_score`, and `risk_group` (high or low). Both are missing for an empty signature."""
    centred_on: str
    """self, training or reference."""
    missing_genes: list[str]
    """Genes of the signature that are absent or constant here, and count as average."""


def score_patients(
    signature: Signature,
    profiles: pd.DataFrame,
    *,
    reference: pd.DataFrame | None = None,
    centre_on: CentreOn = "auto",
    gene_map: Any = None,
) -> Scores:
    """Score every sample of `profiles` (genes × samples, linear).

    A cohort of 20 or more is centred and scaled on itself, as in the paper. Fewer patients take the
    training set's scaling, and any number take that of `reference`, a cohort from their own platform.
    """
    profiles = profiles.rename(index=str, columns=str)
    genes = signature.scaling.genes.index
    profiles = translate(profiles, link_genes(genes, profiles.index, gene_map))
    centred_on = _basis(centre_on, profiles.shape[1], reference)
    if reference is not None:
        reference = reference.rename(index=str, columns=str)
        reference = translate(reference, link_genes(genes, reference.index, gene_map))
        shared = profiles.index.intersection(reference.index)
        profiles, reference = profiles.loc[shared], reference.loc[shared]

    scaling = signature.scaling
    if centred_on != "training":
        cohort = profiles if reference is None else reference
        scaling = Scaling.of(cohort, log=scaling.log, equalize_depth=scaling.equalize_depth)
    if centred_on == "self" and np.allclose(scaling.genes, signature.scaling.genes.loc[scaling.genes.index]):
        logger.warning("These are the training patients, on whom any signature looks better than it is.")
    if centred_on != "self":
        scaling.check_platform(profiles, f"the {centred_on} cohort")
    if signature.scaling.equalize_depth and len(profiles) < FEWEST_GENES_FOR_DEPTH:
        logger.warning("%d genes are too few to equalise depth; values are taken as they are.", len(profiles))

    return score_standardized(signature, scaling.standardize(profiles), centred_on)


def training_scores(signature: Signature, profiles: pd.DataFrame) -> Scores:
    """The scores of the training patients themselves, whose median is the threshold."""
    return score_standardized(signature, signature.scaling.standardize(profiles), "training")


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
    if centre_on == "auto":
        return "self" if n_samples >= SMALLEST_COHORT else "training"
    return centre_on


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
