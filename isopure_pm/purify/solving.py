"""Run a model's two steps, by its tuned solver or the general engine, and verify the answer."""

import gc
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.model.components import OF_CELLS
from isopure_pm.model.data import KNOWN_PURITY_TOLERANCE, Declare, ModelData
from isopure_pm.progress import Progress
from isopure_pm.purify.spec import ModelSpec

# Below this, what a collection would free is not worth its time.
_CELLS_WORTH_COLLECTING = 4_000_000
_CHECKED_GENES, _CHECKED_TUMORS = 500, 8
FINISHED = "tuned, then general"

Verdicts = dict[str, dict[str, float]]
"""By step, as run.json holds them."""


@dataclass(frozen=True)
class Steps:
    spec: ModelSpec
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
        return not self.general and self.spec.checksum is None

    @property
    def declares_gene_levels(self) -> bool:
        """Whether step 2's unknowns are all the genes' own. Its declaration then takes `genes` too."""
        return self.spec.separable and 2 not in self.spec.users_steps

    @property
    def solver_name(self) -> str:
        if self.general or self.spec.users_steps:
            return "general"
        return FINISHED if self.finishing else "tuned"

    def import_pymc_meanwhile(self) -> None:
        """`verify` will need it, and the tuned solvers leave the interpreter free most of the time."""
        if self.is_built_in and "pymc" not in sys.modules:
            _ = self.spec.solver.step1_type  # two threads should not both be in the middle of its imports
            threading.Thread(target=_import_pymc, name="isopure-pm import").start()

    def first(self, data: ModelData) -> xr.Dataset:
        found = self.spec.solver.solve_step1(
            data, seed=self.seed, restarts=self.restarts, progress=self.progress
        )
        tuned = found.to_dataset(data)
        return self._refine(1, data, tuned, tuned)

    def second(self, data: ModelData, step1: xr.Dataset) -> xr.Dataset:
        solver = self.spec.solver
        found = solver.solve_step2(data, solver.step1_type.from_dataset(step1), progress=self.progress)
        tuned = found.to_dataset(data)
        return self._refine(2, data, tuned, given_for_step2(step1, tuned))

    def for_new_tumors(
        self, data: ModelData, step1: xr.Dataset, step2: xr.Dataset
    ) -> tuple[xr.Dataset, xr.Dataset]:
        """Both steps with everything shared held at `step1` and `step2`, which have no sample dim."""
        solver = self.spec.solver
        shared = solver.step1_type.from_dataset(step1), solver.step2_type.from_dataset(step2)

        def tuned(data: ModelData) -> tuple[xr.Dataset, xr.Dataset]:
            first, second = solver.apply(data, *shared, progress=self.progress)
            return step1.assign(first.to_dataset(data)), step2.assign(second.to_dataset(data))

        first, second = tuned(data)
        if not (self.spec.users_steps or self.finishing):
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

    def confirm(self, data: ModelData, step1: xr.Dataset) -> Verdicts | None:
        """Step 1's optimality, if the declared model has the solver's maximum, density and purities.

        The gradient alone would miss a change that only widens or narrows the posterior.
        """
        self.progress("Checking against the PyMC model", 0, 2)
        from isopure_pm.inference.density import Density
        from isopure_pm.inference.optimality import assess

        density = Density(self.spec.step1(data, step1))
        if any(name not in step1 for name in density.domains):
            return None
        found = assess(density, step1)
        declared = density.deterministics({name: step1[name].values for name in density.domains})
        same = [
            np.allclose(declared.get(name, np.nan), step1[name], atol=1e-6) for name in ("theta", *OF_CELLS)
        ]
        same.append(np.allclose(found.logp, step1["log_density"].sum(), rtol=1e-8, atol=1e-4))
        return {"step1": found.summary} if found.converged and all(same) else None

    def verify(
        self,
        whole: ModelData,
        step1: xr.Dataset,
        step2: xr.Dataset,
        *,
        shared_held: bool = False,
        rows: slice = slice(None),
        known: Verdicts | None = None,
    ) -> Verdicts:
        """Each step's logp, optimality residual and verdict under the declared PyMC model, on any `rows`.

        The maxima that are `known` are not assessed again.
        """
        self.progress("Checking against the PyMC model", 0, 2)
        from isopure_pm.inference.density import ChunkedDensity, Density
        from isopure_pm.inference.optimality import assess

        results, data = dict(known or {}), whole.subset(rows)
        for step, solution in ((1, step1), (2, given_for_step2(step1, step2))):
            given, declare = solution.isel(sample=rows), self.spec.declaration(step)
            if step == 2 and self.declares_gene_levels:
                held = {"logp": 0.0, "residual": 0.0, "converged": True}
                levels = results.get("step2") or (held if shared_held else self.assess_levels(data, given))
                same = _has_declared_profiles(declare, data, given)
                results["step2"] = levels | {"converged": levels["converged"] and same}
            if f"step{step}" in results:
                continue
            density = (
                Density(declare(data, given), per_sample_only=shared_held)
                if step in self.spec.users_steps
                else ChunkedDensity(declare, data, given, per_sample_only=shared_held)
            )
            results[f"step{step}"] = assess(density, given, shared_held=shared_held).summary
            del density
            if data.tumors.size > _CELLS_WORTH_COLLECTING:
                gc.collect()  # PyTensor's graphs are cycles, and hold several copies of the input
        self.progress("Checking against the PyMC model", 2, 2)
        return results

    def assess_levels(self, data: ModelData, given: xr.Dataset) -> dict[str, float]:
        """The optimality of step 2's gene levels, on genes spread over the file."""
        from isopure_pm.inference.density import Density
        from isopure_pm.inference.optimality import assess

        genes = slice(None, None, -(-len(data.genes) // _CHECKED_GENES))
        declare: Callable[..., Any] = self.spec.step2
        return assess(Density(declare(data, given, genes)), given.isel(gene=genes), each_gene=True).summary

    def _refine(
        self, step: int, data: ModelData, tuned: xr.Dataset, given: xr.Dataset, *, shared_held: bool = False
    ) -> xr.Dataset:
        warm = step in self.spec.users_steps or (self.finishing and step == 1)
        if not (self.general or warm):
            return tuned
        from isopure_pm.inference.engine import find_map

        start = given if warm else _only_what_is_held(tuned)
        model = self.spec.declaration(step)(data, given)
        if step == 1 and "cell_purity" not in model.named_vars and not np.isnan(data.known_cells).all():
            raise InputError(
                f"{self.spec.name} has no cell_purity, so it cannot use known shares of cells. If they are "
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
                f"{self.spec.name}: step{step} moved purities that are fixed. In step 1, known purities "
                "need `theta` to be a free variable; in step 2, take purity from given['theta']."
            )
        if shared_held:
            # A Deterministic such as m, worked out from the new tumours, must not replace the reference's.
            derived = [each.name for each in model.deterministics if each.name in tuned]
            found = found.drop_vars([name for name in derived if "sample" not in found[name].dims])
        # These two describe the tuned solver's answer alone, unless the model declares them.
        found = tuned.drop_vars(["objective", "profile_sd"], errors="ignore").assign(found)
        if step == 1 and self.spec.with_posterior is not None:
            self.progress("Step 1, posterior", 0, None)
            return self.spec.with_posterior(model, data, found, shared_held=shared_held)
        return found


def _has_declared_profiles(declare: Declare, data: ModelData, given: xr.Dataset) -> bool:
    """Whether the declaration gives the same profiles and SDs, for a few tumours spread over the file."""
    from isopure_pm.inference.density import Density

    rows = slice(None, None, -(-len(data.samples) // _CHECKED_TUMORS))
    some = given.isel(sample=rows)
    density = Density(declare(data.subset(rows), some), per_sample_only=True)
    declared = density.deterministics({name: some[name].values for name in density.domains})
    return all(np.allclose(declared[name], some[name], rtol=1e-2, atol=1e-9) for name in ("c", "profile_sd"))


def _import_pymc() -> None:
    with suppress(Exception):  # it is raised again where PyMC is needed
        import pymc  # noqa: F401


def given_for_step2(step1: xr.Dataset, step2: xr.Dataset) -> xr.Dataset:
    """Both solutions in one, step 2's names winning. What step 1 held says nothing about step 2."""
    return step1.drop_vars([name for name in step1 if str(name).endswith("_held")]).assign(step2)


def _only_what_is_held(solution: xr.Dataset) -> xr.Dataset:
    held = [str(name) for name in solution if str(name).endswith("_held") and solution[name].any()]
    return solution[held + [name.removesuffix("_held") for name in held]]
