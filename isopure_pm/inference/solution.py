"""What every solver offers, and the typed solutions that it returns."""

from dataclasses import dataclass, field, fields
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import xarray as xr

from isopure_pm.arrays import Bools, Floats
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress

ABSENT: Any = np.empty(0)
"""A field that a solution lacks, as a reference lacks those of its tumours."""


def variable(*dims: str, optional: bool = False) -> Any:
    """Declare a solution's field by its dims. One with none is a plain number."""
    if optional:
        return field(default_factory=lambda: ABSENT, metadata={"dims": dims})
    return field(metadata={"dims": dims})


@dataclass(frozen=True, kw_only=True)
class Solution:
    """Every variable of a step's PyMC model at its maximum, and the constants that the model is given.

    A field `<name>_held` marks the entries of `<name>` that were fixed, not optimised.
    """

    def to_dataset(self, data: ModelData) -> xr.Dataset:
        """The view that users, declarations (as `given`) and stored files have."""
        host = {"host": data.components.host_dim}
        return xr.Dataset(
            {
                each.name: ([host.get(dim, dim) for dim in each.metadata["dims"]], value)
                for each in fields(self)
                if (value := getattr(self, each.name)) is not ABSENT
            }
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The fields, sharing the dataset's arrays. Its other variables, such as a variant's, are left."""

        def read(name: str, dims: tuple[str, ...]) -> Any:
            if name not in dataset or dataset[name].ndim != len(dims):
                return ABSENT
            return dataset[name].values if dims else dataset[name].item()

        return cls(**{each.name: read(each.name, each.metadata["dims"]) for each in fields(cls)})


@dataclass(frozen=True, kw_only=True)
class Step1(Solution):
    """What every model's step 1 finds. A solver's subclass adds its own."""

    theta: Floats = variable("sample", "component")
    theta_held: Bools = variable("sample", "component")
    m: Floats = variable("gene")
    """The cohort's cancer profile, as shares."""
    compartment_profiles: Floats = variable("compartment", "gene", optional=True)
    """As shares, for a model that fits them. Otherwise the data's own stand."""
    objective: Floats = variable("start", optional=True)
    """The log density, up to a constant, that each start reached."""
    nats_left: Floats = variable("sample", optional=True)
    """For tumours that were solved one by one: what Newton's method still promised when it stopped."""


@dataclass(frozen=True, kw_only=True)
class Step2(Solution):
    """What every model's step 2 finds."""

    theta: Floats = variable("sample", "component")
    c: Floats = variable("sample", "gene")
    """Each tumour's cancer profile, as shares."""
    nats_left: Floats = variable("sample", optional=True)


First = TypeVar("First", bound=Step1)
Second = TypeVar("Second", bound=Step2)


class Solver(Protocol[First, Second]):
    """A model's tuned solver. A module with these names is one, as `isopure_pm.inference.robust` is."""

    step1_type: type[First]
    step2_type: type[Second]

    def solve_step1(
        self, data: ModelData, *, seed: int = ..., restarts: int = ..., progress: Progress = ...
    ) -> First:
        """Purities, compositions and all that the cohort shares."""

    def solve_step2(self, data: ModelData, step1: First, *, progress: Progress = ...) -> Second:
        """Each tumour's cancer profile, at step 1's purities."""

    def apply_step1(self, data: ModelData, step1: First) -> First:
        """Step 1 for new tumours, each by itself. `step1` is a reference's, cut to `data`'s genes."""

    def apply(
        self, data: ModelData, step1: First, step2: Second, *, progress: Progress = ...
    ) -> tuple[First, Second]:
        """Both steps, likewise."""
