"""Checks in the groups that a model's entry lists."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import xarray as xr

from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks import cohort, solution
from isopure_pm.purify.checks.check import Check
from isopure_pm.purify.checks.distances import PanelView


@dataclass(frozen=True)
class Evidence:
    """What a check may look at."""

    data: ModelData
    view: PanelView
    step1: xr.Dataset
    """With each tumour's `misfit`."""
    step2: xr.Dataset


Suite = Callable[[Evidence], Iterable[Check]]


def cohort_checks(seen: Evidence) -> Iterable[Check]:
    return cohort.check_cohort(seen.data, seen.view)


def count_checks(seen: Evidence) -> Iterator[Check]:
    yield cohort.counts_spread_out(seen.data)


def solution_checks(seen: Evidence) -> Iterator[Check]:
    yield solution.purity_within_bounds(seen.data, seen.step1)
    yield solution.samples_fit(seen.data, seen.step1)


def new_tumor_checks(seen: Evidence) -> Iterator[Check]:
    if len(seen.view.normals):
        toward_cancer = seen.view.beyond_panel(seen.step1["m"].values[seen.view.genes])
        yield cohort.told_from_normals(seen.data, seen.view, toward_cancer)
    yield solution.samples_fit(seen.data, seen.step1)
