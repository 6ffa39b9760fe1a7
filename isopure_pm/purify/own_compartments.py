"""Compartments that a user's model adds, from its `compartments` or from a longer `component` dim."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import shares
from isopure_pm.data.genes.matching import match_genes
from isopure_pm.data.names import listing
from isopure_pm.errors import InputError
from isopure_pm.inference.solution import ABSENT
from isopure_pm.model.data import Declare, ModelData

_PER_MILLION = 1e6
_LEAST_LEVEL = 1e-3


def on_the_genes(table: Any, data: ModelData, place: str) -> pd.DataFrame:
    """What a user's `compartments` returned, on the data's genes. NaN where it is silent."""
    try:
        table = pd.DataFrame(table).astype(float).rename(columns=str)
    except (TypeError, ValueError) as error:
        raise InputError(f"{place} must return a table of numbers, genes × compartments: {error}") from error
    if table.empty or (table < 0).any(axis=None) or np.isinf(table).any(axis=None):
        raise InputError(f"{place} must return genes × compartments in CPM, finite and not negative.")
    names = pd.Index([*data.components.labels, *table.columns])
    if names.has_duplicates:
        raise InputError(
            f"{place}: there is a component {names[names.duplicated()][0]!r} already. Rename it."
        )
    rows = match_genes(table.index, data.genes)
    found = table[rows >= 0].set_axis(data.genes[rows[rows >= 0]]).reindex(data.genes)
    if not (seen := (found > 0).any()).all():
        raise InputError(
            f"{place}: {listing(found.columns[~seen])} has none of the tumours' genes. Its genes are "
            f"{listing(table.index)}, and theirs {listing(data.genes)}."
        )
    return found


def beside_the_normals(data: ModelData, profiles: pd.DataFrame) -> ModelData:
    """A gene that the table leaves out is taken to be as common in a compartment as in the normals."""
    usual = pd.Series(_PER_MILLION * data.B.mean(axis=0), data.genes)
    return data.with_compartments(profiles.where(profiles.notna(), usual, axis=0))


def as_fitted(data: ModelData, profiles: Any) -> ModelData:
    """The view of a solver that takes compartments as they come."""
    return data if profiles is ABSENT else replace(data, compartment_profiles=np.asarray(profiles))


def as_normals(data: ModelData, profiles: Any) -> ModelData:
    """The view of a solver that knows only normals."""
    if not len(data.compartments):
        return data
    return replace(
        data,
        panel=as_fitted(data, profiles).host_shares,
        normals=pd.Index(data.components.labels[data.components.host]),
        origin_panel=data.panel if data.origin_panel is None else data.origin_panel,
        compartments=data.compartments[:0],
        compartment_profiles=None,
    )


View = Callable[[ModelData, Any], ModelData]


@dataclass(frozen=True)
class SolverOnView:
    """A base's solver, given the compartments as the user's step 1 fitted them."""

    _solver: Any
    _view: View

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._solver, name)
        if name.endswith("_type"):
            return found

        def on_view(data: ModelData, *steps: Any, **options: Any) -> Any:
            profiles = steps[0].compartment_profiles if steps else ABSENT
            return found(self._view(data, profiles), *steps, **options)

        return on_view


def declared_on_view(declare: Declare, view: View, data: ModelData, given: xr.Dataset) -> Any:
    return declare(view(data, given.get("compartment_profiles", ABSENT)), given)


def without_compartments(data: ModelData, given: xr.Dataset) -> tuple[ModelData, xr.Dataset]:
    """As a model that lengthens `component` itself first saw them."""
    parts = data.components
    kept = np.delete(np.arange(len(parts)), parts.compartments)
    given = given.drop_dims(["compartment", "host"], errors="ignore").isel(component=kept)
    given = given.assign(theta=given["theta"].copy(data=shares(given["theta"].values + 1e-300)))
    return data.with_compartments(pd.DataFrame(index=data.genes)), given


def with_undeclared(data: ModelData, labels: list[str]) -> ModelData | None:
    """If the labels are the normals, new ones and the cancer: the data with those, each the mean tumour."""
    parts = data.components
    new = labels[parts.cancer : -1]
    if not new or len(set(labels)) < len(labels):
        return None
    mean = shares(data.tumors).mean(axis=0)
    longer = data.with_compartments(pd.DataFrame(dict.fromkeys(new, mean), data.genes))
    return longer if longer.components.labels == labels else None


def add_fitted_profiles(model: Any, data: ModelData) -> None:
    """Where a model does not say what its compartments express: the least squares of what the rest leaves."""
    import pymc as pm
    import pytensor.tensor as pt

    parts, theta, tumors = data.components, model["theta"], shares(data.tumors)
    own = theta[:, parts.compartments]
    left = tumors - theta[:, parts.normals] @ data.B - theta[:, parts.cancer, None] * model["m"]
    found = pt.linalg.solve(own.T @ own + 1e-9 * np.eye(len(data.compartments)), own.T @ left)
    found = pt.maximum(found, _LEAST_LEVEL * tumors.mean(axis=0))
    with model:
        model.add_coord("compartment", data.coords["compartment"])
        profiles = found / found.sum(axis=1, keepdims=True)
        pm.Deterministic("compartment_profiles", profiles, dims=("compartment", "gene"))
