"""From a cohort's tumours and normals, or its saved fits, to each method's profiles."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import isopure_pm
from isopure_pm.data import load_cohort, read_expression
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.prognosis.subtraction import clarke
from isopure_pm.prognosis.trials import MIXTURE
from isopure_pm.progress import Progress, silent

if TYPE_CHECKING:
    from isopure_pm.api.fit import Fit

logger = logging.getLogger(__name__)
METHODS = ("unpurified", "isopure", "robust", "evenprior", MIXTURE, "clarke")
_CANCER = "cancer"


@dataclass
class StudyCohort:
    """One cohort and whatever is already known of it; a model is fitted when first needed, and kept."""

    tumors: pd.DataFrame
    normals: pd.DataFrame | None = None
    fits: dict[str, Fit] = field(default_factory=dict)
    given: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Profiles from elsewhere, by the name of their method."""

    @property
    def methods(self) -> list[str]:
        """All that can be had from this cohort."""
        built_in = METHODS if self.normals is not None else METHODS[:1]
        return list(dict.fromkeys([*built_in, *self.fits, *self.given]))

    def profiles(
        self, methods: Iterable[str] | None = None, *, seed: int = 0, progress: Progress = silent
    ) -> dict[str, pd.DataFrame]:
        """By method: genes × samples (linear) or, for "mixture", step 1's proportions × samples."""
        return {method: self._profiles(method, seed, progress) for method in choose_methods([self], methods)}

    def _profiles(self, method: str, seed: int, progress: Progress) -> pd.DataFrame:
        if method in self.given:
            return self.given[method]
        if method == "unpurified":
            return self.tumors
        if method == "clarke":
            return clarke(self.tumors, self.normals).cancer_profiles
        model = "isopure" if method == MIXTURE else method
        if model not in self.fits:
            logger.info("Fitting the %s model to %d tumours.", model, self.tumors.shape[1])
            self.fits[model] = isopure_pm.fit(
                self.tumors, self.normals, model=model, seed=seed, progress=progress
            )
        if method != MIXTURE:
            return self.fits[model].cancer_profiles
        shares = self.fits[model].step1_composition.T
        return shares.set_axis([*(f"normal {name}" for name in shares.index[:-1]), _CANCER])


def open_cohort(
    tumors: Any = None,
    normals: Any = None,
    *,
    fits: Sequence[Fit | str | Path] = (),
    profiles: Mapping[str, Any] | None = None,
    input_scale: str = "linear",
) -> StudyCohort:
    """Read a cohort from its tumours and normals, or from fits of it, which hold both.

    `profiles` adds purified profiles from elsewhere, on the same `input_scale`, each under a method's name.
    """
    if bool(fits) == (tumors is not None) or (fits and normals is not None):
        raise InputError("Give each cohort either as tumours and normals or as saved fits, which hold both.")
    if fits:
        cohort = _from_fits([isopure_pm.load(f) if isinstance(f, str | PathLike) else f for f in fits])
    elif normals is None:
        cohort = StudyCohort(read_expression(tumors, input_scale=input_scale))
    else:
        read = load_cohort(tumors, normals, input_scale=input_scale)
        for note in read.notes:
            logger.info("%s", note)
        cohort = StudyCohort(read.tumors, read.normals)
    for name, source in (profiles or {}).items():
        if name in (*METHODS, *cohort.fits):
            raise InputError(f"{name!r} already names a method. Give these profiles another name.")
        table = read_expression(source, input_scale=input_scale, samples=cohort.tumors.columns)
        if not (lacking := cohort.tumors.columns.difference(table.columns)).empty:
            raise InputError(f"The {name} profiles lack {listing(lacking)}. Every method needs every tumour.")
        cohort.given[name] = table[cohort.tumors.columns]
    return cohort


def choose_methods(cohorts: Sequence[StudyCohort], wanted: Iterable[str] | None = None) -> list[str]:
    """The methods asked for, checked; or else all that the cohorts offer. Unpurified always comes first."""
    everywhere = [m for m in cohorts[0].methods if all(m in cohort.methods for cohort in cohorts)]
    spellings = {method.casefold(): method for method in everywhere}
    asked = list(wanted or dict.fromkeys(m for cohort in cohorts for m in cohort.methods))
    for method in asked:
        if method.casefold() not in spellings:
            remedy = (
                "It needs normals for every cohort" if method in METHODS else "Every cohort must offer it"
            )
            raise InputError(f"No method {method!r} here. {remedy}; --method can be {', '.join(everywhere)}.")
    return list(dict.fromkeys(["unpurified", *(spellings[method.casefold()] for method in asked)]))


def paired_profiles(
    training: StudyCohort,
    test: StudyCohort,
    methods: Iterable[str] | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """Each method's profiles of two cohorts, each purified on its own."""
    chosen = choose_methods([training, test], methods)
    ours, theirs = (cohort.profiles(chosen, seed=seed, progress=progress) for cohort in (training, test))
    # Two panels may use the same names, such as N1, for different people.
    if MIXTURE in chosen and not _same_values(training.normals, test.normals):
        theirs[MIXTURE] = theirs[MIXTURE].loc[[_CANCER]]
    return ours, theirs


def _from_fits(fits: list[Fit]) -> StudyCohort:
    cohort = StudyCohort(fits[0].tumors, fits[0].normals)
    for fit in fits:
        name = fit.model
        if name in cohort.fits:
            raise InputError(f"Two fits of one cohort are of the {name} model. Give one fit for each model.")
        if not _same_values(fit.tumors, cohort.tumors):
            raise InputError(f"The {name} fit is of other tumours than the first. Give fits of one cohort.")
        cohort.fits[name] = fit
    return cohort


def _same_values(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """The same samples, with the same shares of the genes that both have."""
    genes = first.index.intersection(second.index)
    if genes.empty or set(first.columns) != set(second.columns):
        return False
    first, second = first.loc[genes], second.loc[genes, first.columns]
    return bool(np.allclose(first / first.sum(), second / second.sum(), rtol=1e-3, atol=1e-6))
