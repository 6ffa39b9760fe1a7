"""One entry says all that the package knows of a model, built in or a user's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.solution import Solver
from isopure_pm.model.data import Declare, ModelData, Preparation
from isopure_pm.purify.own_compartments import View, beside_the_normals
from isopure_pm.qc.solution import Suite, new_tumor_checks

ProfileDraws = Callable[[ModelData, xr.Dataset, xr.Dataset, np.random.Generator], Floats]
GeneScores = Callable[[ModelData, xr.Dataset, xr.Dataset, Ints], Floats]
"""Both take one tumour, its `given`, and its draws along the dim "sample"; both give draw × gene."""


@dataclass(frozen=True)
class SamplingTarget:
    """What NUTS samples for a model, and Laplace's method approximates."""

    declaration: Declaration
    words: str
    """The target and what it holds fixed, for the methods paragraph."""
    draw_profiles: ProfileDraws | None = None
    """For a target that integrates the cancer profiles out. Without it they are sampled from step 2."""
    profile_words: str = ""
    held_words: str = ""
    """What `declaration` holds at the fit, where it takes that from `given`."""
    with_cohort: Declaration | None = None
    """The same with what the tumours share unknown too. None if that is `declaration` itself."""
    cohort_words: str = ""
    other_genes: GeneScores | None = None
    """For an `x` that lacks some genes: their log probability, by step 2."""

    def chosen(self, cohort: bool) -> Declaration:
        return self.with_cohort or self.declaration if cohort else self.declaration


@dataclass(frozen=True)
class Words:
    """What the report says of a model."""

    method: str
    """The model, for the methods paragraph."""
    shrinkage: str
    """How step 2 draws profiles together."""
    on_counts: bool = False
    """It rounds the tumours to counts."""
    origins_in_prior: bool = False
    """Tissues of origin take part in the fit, and are not just compared with it afterwards."""


@dataclass(frozen=True)
class Declarations:
    """All of a model that needs PyMC."""

    step1: Declare
    step2: Declare
    target: SamplingTarget
    gene_levels: Callable[[ModelData, xr.Dataset, slice], Any] | None = None
    """For a step 2 whose unknowns are all the genes' own: its density on some genes."""
    with_posterior: Callable[..., xr.Dataset] | None = None
    """For a solver whose step 1 holds its posterior: the same, after the general engine."""

    def of_step(self, step: int) -> Declare:
        return self.step1 if step == 1 else self.step2


def as_read(data: ModelData, preparation: Preparation) -> ModelData:
    return data


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model's declarations, solver, checks and words. docs/development.md adds one."""

    name: str
    declare: Callable[[], Declarations]
    solver: Solver
    """It gives the answer or, for a step that a user declared, the warm start."""
    words: Words
    checks: tuple[Suite, ...]
    applied_checks: tuple[Suite, ...] = (new_tumor_checks,)
    prepare: Callable[[ModelData, Preparation], ModelData] = as_read
    """Runs before `fit` and `apply` solve. This is where a model attaches its compartments."""
    add_compartments: Callable[[ModelData, pd.DataFrame], ModelData] = beside_the_normals
    """Attaches those of a variant, from genes × compartments in CPM."""
    view: View | None = None
    """The data as the solver and `step2` must see a variant's compartments, given their fitted profiles."""
    needs_normals: bool = True
    mends: bool = True
    """Tumours and junk in the panel are left out. If not, they are refused: the model is run as given."""
    counts_cells: bool = False
    """It tells a share of cells from one of RNA, so known purities are of cells unless they say RNA."""
    restates: tuple[str, ...] = ()
    """The sampled model's unknowns that follow from θ or that step 1 has; see `sampling/restating.py`."""
    divide: Callable[[ModelData, xr.Dataset, Floats, Preparation, xr.Dataset | None], xr.Dataset] | None = (
        None
    )
    """A fit's `division` into cell types, from step 1, its composition and any reference's division."""
    separable: bool = False
    """Given what a core of the cohort settles, each tumour is a problem of its own. So `fit` may solve the
    rest as `apply` does, and the declaration can confirm the solver on a few."""

    base: str | None = None
    """For a user's model, the registered one that it varies."""
    checksum: str | None = None
    """For a user's model, the SHA-256 of its source."""
    users_steps: tuple[int, ...] = ()
    """The steps that a user declared, which the general engine solves."""
    find_compartments: Callable[[ModelData, xr.Dataset], ModelData | None] | None = None
    """From the warm start: the data with the components that a user's step 1 adds, if it adds any."""

    @property
    def target(self) -> SamplingTarget:
        return self.declare().target
