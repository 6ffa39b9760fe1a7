"""From a cohort's tumours and normals, or its saved fits, to each method's profiles."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import isopure_pm
from isopure_pm.api.profiles import profiles_or_source
from isopure_pm.data import load_cohort, read_expression
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.model.components import CANCER
from isopure_pm.prognosis.cohorts import MIXTURE
from isopure_pm.prognosis.scaling import SHARE
from isopure_pm.prognosis.subtraction import clarke
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.built_in import ISOPURE
from isopure_pm.purify.registry import MODELS
from isopure_pm.qc.provenance import read_profiles, stamped_like, with_undetermined

if TYPE_CHECKING:
    from isopure_pm.api.fit import Fit

__all__ = ["StudyCohort", "open_cohort", "paired_profiles"]

logger = logging.getLogger(__name__)
ALONE, BESIDE = "-compartments", "+compartments"
"""After a model's name: its compartments as the features, or as features beside its cancer profiles."""


def built_in_methods() -> list[str]:
    return ["unpurified", *MODELS, MIXTURE, "clarke"]


@dataclass
class StudyCohort:
    """What `open_cohort` returns: one cohort, with each model fitted when it is first needed, and kept."""

    tumors: pd.DataFrame
    normals: pd.DataFrame | None = None
    fits: dict[str, Fit] = field(default_factory=dict)
    given: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Profiles from elsewhere, by the name of their method."""
    ignore_checks: bool = False

    @property
    def methods(self) -> list[str]:
        """All that can be had from this cohort. A model's compartments show once it is fitted."""
        built_in = built_in_methods() if self.normals is not None else ["unpurified"]
        divided = [name for name, fit in self.fits.items() if fit.data.components.compartment_names]
        features = [name + suffix for name in divided for suffix in (ALONE, BESIDE)]
        return list(dict.fromkeys([*built_in, *self.fits, *features, *self.given]))

    def profiles(
        self, methods: Iterable[str] | None = None, *, seed: int = 0, progress: Progress = silent
    ) -> dict[str, pd.DataFrame]:
        """By method: genes × samples (linear), or proportions × samples; by default, for all `methods`."""
        return _profiles_of([self], methods, seed, progress)[0]

    def _fit(self, model: str, seed: int, progress: Progress) -> Fit:
        if model not in self.fits:
            logger.info("Fitting the %s model to %d tumours.", model, self.tumors.shape[1])
            self.fits[model] = isopure_pm.fit(
                self.tumors,
                self.normals,
                model=model,
                seed=seed,
                ignore_checks=self.ignore_checks,
                progress=progress,
            )
        return self.fits[model]

    def _profiles(self, method: str, seed: int, progress: Progress) -> pd.DataFrame:
        if method in self.given:
            return self.given[method]
        if method == "unpurified":
            return self.tumors
        if method == "clarke":
            # A saved fit has no values for the samples that it withheld.
            found = clarke(self.tumors.dropna(axis=1), self.normals).cancer_profiles
            return found.reindex(columns=self.tumors.columns)
        model = ISOPURE.name if method == MIXTURE else _model_in(method)
        fit = self._fit(model, seed, progress)
        profiles, parts = with_undetermined(fit), fit.data.components
        if method == model:
            return profiles
        if method == MIXTURE:
            normals = fit.step1_composition.iloc[:, parts.normals].add_prefix("normal ")
            return stamped_like(normals.assign(**{CANCER: fit.purity}).T, profiles)
        if not parts.compartment_names:
            raise InputError(f"No method {method!r} here: the {model} model has no compartments.")
        compartments = fit.composition.iloc[:, parts.compartments].set_axis(parts.compartment_names, axis=1)
        shares = compartments.assign(**{CANCER: fit.purity}).add_prefix(SHARE).T
        return stamped_like(shares if method.endswith(ALONE) else pd.concat([profiles, shares]), profiles)


def _model_in(method: str) -> str:
    return method.removesuffix(ALONE).removesuffix(BESIDE)


def _profiles_of(
    cohorts: Sequence[StudyCohort], methods: Iterable[str] | None, seed: int, progress: Progress
) -> list[dict[str, pd.DataFrame]]:
    wanted = list(methods or ())
    chosen = choose_methods(cohorts, wanted)
    if not wanted:
        for cohort, model in product(cohorts, [method for method in chosen if method in MODELS]):
            cohort._fit(model, seed, progress)
        chosen = choose_methods(cohorts)
    return [{method: cohort._profiles(method, seed, progress) for method in chosen} for cohort in cohorts]


def open_cohort(
    tumors: Any = None,
    normals: Any = None,
    *,
    fits: Sequence[Fit | str | Path] = (),
    profiles: Mapping[str, Any] | None = None,
    input_scale: str = "linear",
    ignore_checks: bool = False,
) -> StudyCohort:
    """Read a cohort from its tumours and normals, or from fits of it, which hold both.

    Args:
        tumors: genes × samples, as a table or a path.
        normals: likewise. Without them, no model can be fitted.
        fits: in place of both, fits or their folders, one for each model.
        profiles: purified profiles from elsewhere, each under a method's name.
        input_scale: how the values of all those tables are stored.
        ignore_checks: as for `fit`, for the models that are still to be fitted.

    Returns:
        The cohort, whose `profiles()` gives each method's.

    Examples:
        >>> open_cohort(isopure_pm.simulate(10, 4, 200).tumors).methods
        ['unpurified']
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
    cohort.ignore_checks = ignore_checks
    for name, source in (profiles or {}).items():
        if name in (*built_in_methods(), *cohort.methods):
            raise InputError(f"{name!r} already names a method. Give these profiles another name.")
        table = read_profiles(
            profiles_or_source(source, for_training=True),
            input_scale=input_scale,
            samples=cohort.tumors.columns,
        )
        if not (lacking := cohort.tumors.columns.difference(table.columns)).empty:
            raise InputError(f"The {name} profiles lack {listing(lacking)}. Every method needs every tumour.")
        cohort.given[name] = table[cohort.tumors.columns]
    return cohort


def choose_methods(cohorts: Sequence[StudyCohort], wanted: Iterable[str] | None = None) -> list[str]:
    """The methods asked for, checked; or else all that the cohorts offer. Unpurified always comes first."""
    everywhere = [m for m in cohorts[0].methods if all(m in cohort.methods for cohort in cohorts)]
    models = [m for m in everywhere if m in MODELS or all(m in cohort.fits for cohort in cohorts)]
    possible = [*everywhere, *(model + suffix for model in models for suffix in (ALONE, BESIDE))]
    spellings = {method.casefold(): method for method in possible}
    asked = list(wanted or dict.fromkeys(m for cohort in cohorts for m in cohort.methods))
    for method in asked:
        if method.casefold() not in spellings:
            remedy = (
                "It needs normals for every cohort"
                if _model_in(method) in built_in_methods()
                else "Every cohort must offer it"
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
    """Each method's profiles of two cohorts, each purified on its own.

    Args:
        training: from `open_cohort`.
        test: likewise.
        methods: such as "robust" or "clarke"; by default, all. "unpurified" is always among them.
        seed: for the fits that are still to be made.
        progress: told of each stage.

    Returns:
        The two cohorts' profiles by method, as `compare_survival` takes them.

    Examples:
        >>> cohort = isopure_pm.simulate(20, 4, 200)
        >>> parts = cohort.tumors.iloc[:, :10], cohort.tumors.iloc[:, 10:]
        >>> list(paired_profiles(*(open_cohort(part, cohort.normals) for part in parts), ["clarke"])[0])
        ['unpurified', 'clarke']
    """
    ours, theirs = _profiles_of([training, test], methods, seed, progress)
    # Two panels may use the same names, such as N1, for different people.
    if MIXTURE in ours and not _same_values(training.normals, test.normals):
        theirs[MIXTURE] = theirs[MIXTURE].loc[[CANCER]]
    return ours, theirs


def _from_fits(fits: list[Fit]) -> StudyCohort:
    cohort = StudyCohort(fits[0].tumors, next((fit.normals for fit in fits if not fit.normals.empty), None))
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
    return bool(np.allclose(first / first.sum(), second / second.sum(), rtol=1e-3, atol=1e-6, equal_nan=True))
