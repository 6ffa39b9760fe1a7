"""Run a model's two steps, by its tuned solver or the general engine."""

import sys
import threading
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.model.data import KNOWN_PURITY_TOLERANCE, ModelData
from isopure_pm.progress import Progress
from isopure_pm.purify.model import Model

FINISHED = "tuned, then general"


@dataclass(frozen=True)
class Steps:
    model: Model
    progress: Progress
    seed: int = 0
    restarts: int = 1
    general: bool = False
    """Solve a built-in model with the general engine too, from a cold start."""
    finishing: bool = False
    """The general engine finishes step 1 from the tuned solver's answer, which the declaration rejected."""

    @property
    def is_built_in(self) -> bool:
        """Whether a registered model's tuned solver gives the whole answer."""
        return not self.general and self.model.checksum is None

    @property
    def solver_name(self) -> str:
        if self.general or self.model.users_steps:
            return "general"
        return FINISHED if self.finishing else "tuned"

    def import_pymc_meanwhile(self) -> None:
        """Verifying will need it, and the tuned solvers leave the interpreter free most of the time."""
        if self.is_built_in and "pymc" not in sys.modules:
            threading.Thread(target=_import_pymc, name="isopure-pm import").start()

    def first(self, data: ModelData) -> tuple[ModelData, xr.Dataset]:
        """Step 1, and the data with any compartments that a user's step 1 adds to them."""
        found = self.model.solver.solve_step1(
            data, seed=self.seed, restarts=self.restarts, progress=self.progress
        )
        tuned = found.to_dataset(data)
        if self.model.find_compartments and (longer := self.model.find_compartments(data, tuned)):
            return self.first(longer)
        return data, self._refine(1, data, tuned, tuned)

    def second(self, data: ModelData, step1: xr.Dataset) -> xr.Dataset:
        solver = self.model.solver
        found = solver.solve_step2(data, solver.step1_type.from_dataset(step1), progress=self.progress)
        tuned = found.to_dataset(data)
        return self._refine(2, data, tuned, given_for_step2(step1, tuned))

    def for_new_tumors(
        self, data: ModelData, step1: xr.Dataset, step2: xr.Dataset
    ) -> tuple[xr.Dataset, xr.Dataset]:
        """Both steps with everything shared held at `step1` and `step2`, which have no sample dim."""
        solver = self.model.solver
        shared = solver.step1_type.from_dataset(step1), solver.step2_type.from_dataset(step2)

        def tuned(data: ModelData) -> tuple[xr.Dataset, xr.Dataset]:
            first, second = solver.apply(data, *shared, progress=self.progress)
            return step1.assign(first.to_dataset(data)), step2.assign(second.to_dataset(data))

        first, second = tuned(data)
        if not (self.model.users_steps or self.finishing):
            return first, second
        first = self._refine(1, data, first, first, shared_held=True)
        # The base's step 2 again: at the variant's whole step 1 if it can take that, or else at its purities.
        if hasattr(solver, "apply_step2"):
            found = solver.apply_step2(
                data, *shared, solver.step1_type.from_dataset(first), progress=self.progress
            )
            second = step2.assign(found.to_dataset(data))
        else:
            _, second = tuned(data.with_known_purity(data.components.purity(first["theta"].values)))
        return first, self._refine(2, data, second, given_for_step2(first, second), shared_held=True)

    def _refine(
        self, step: int, data: ModelData, tuned: xr.Dataset, given: xr.Dataset, *, shared_held: bool = False
    ) -> xr.Dataset:
        warm = step in self.model.users_steps or (self.finishing and step == 1)
        if not (self.general or warm):
            return tuned
        from isopure_pm.inference.engine import find_map

        start = given if warm else _only_what_is_held(tuned)
        declared = self.model.declare()
        model = declared.of_step(step)(data, given)
        if step == 1 and "cell_purity" not in model.named_vars and not np.isnan(data.known_cells).all():
            raise InputError(
                f"{self.model.name} has no cell_purity, so it cannot use known shares of cells. If they are "
                "shares of RNA, say so in their heading."
            )
        stage = f"Step {step}, general engine"
        found = find_map(
            model, start, shared_held=shared_held, seed=self.seed, progress=self.progress, stage=stage
        )
        purity = data.components.purity(found["theta"].values)
        wanted = data.known_purity if step == 1 else data.components.purity(given["theta"].values)
        if np.any(np.abs(purity - wanted) > KNOWN_PURITY_TOLERANCE):
            raise InputError(
                f"{self.model.name}: step{step} moved purities that are fixed. In step 1, known purities "
                "need `theta` to be a free variable; in step 2, take purity from given['theta']."
            )
        if shared_held:
            # A Deterministic such as m, worked out from the new tumours, must not replace the reference's.
            derived = [each.name for each in model.deterministics if each.name in tuned]
            found = found.drop_vars([name for name in derived if "sample" not in found[name].dims])
        # These describe the tuned solver's answer alone, unless the model declares them.
        found = tuned.drop_vars(["objective", "nats_left", "profile_sd"], errors="ignore").assign(found)
        if step == 1 and declared.with_posterior is not None:
            self.progress("Step 1, posterior", 0, None)
            return declared.with_posterior(model, data, found, shared_held=shared_held)
        return found


def _import_pymc() -> None:
    with suppress(Exception):  # it is raised again where PyMC is needed
        import pymc  # noqa: F401


def given_for_step2(step1: xr.Dataset, step2: xr.Dataset) -> xr.Dataset:
    """Both solutions in one, step 2's names winning. What step 1 held says nothing about step 2."""
    return step1.drop_vars([name for name in step1 if str(name).endswith("_held")]).assign(step2)


def _only_what_is_held(solution: xr.Dataset) -> xr.Dataset:
    held = [str(name) for name in solution if str(name).endswith("_held") and solution[name].any()]
    return solution[held + [name.removesuffix("_held") for name in held]]
