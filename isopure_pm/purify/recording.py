"""The end of every run: verify the solution, check it, and record how it came about."""

import hashlib
import logging
import platform
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

import pandas as pd
import xarray as xr

from isopure_pm.arrays import Ints
from isopure_pm.data.samples.estimates import read_estimates
from isopure_pm.errors import worded
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import tissue_coords
from isopure_pm.purify.certifying import certify
from isopure_pm.purify.checks import Check
from isopure_pm.purify.checks.check import warn_of_failed
from isopure_pm.purify.inputs import TumorInput
from isopure_pm.purify.reference import Reference
from isopure_pm.purify.screening.findings import Findings
from isopure_pm.purify.solving import Steps, Verdicts
from isopure_pm.purify.state import FitState, Record
from isopure_pm.runtime import spill

logger = logging.getLogger(__name__)

_LIBRARIES = ("isopure-pm", "pymc", "pytensor", "numpy", "scipy", "numba", "pandas", "xarray")


@dataclass
class Run:
    """Gathers what a `Record` needs while a run goes on."""

    settings: dict[str, Any]
    seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    unmatched: pd.DataFrame = field(default_factory=pd.DataFrame)
    estimates: pd.Series | None = None
    confirmed: Verdicts | None = None
    """The optimality of the steps that were checked as they were solved."""
    findings: Findings = field(init=False)

    def screen(self, given: TumorInput) -> None:
        self.settings["ignore_checks"] = given.ignore_checks
        self.findings = Findings(self.note, given.ignore_checks)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - started

    def note(self, *notes: str) -> None:
        for note in map(worded, notes):
            logger.info("%s", note)
            self.notes.append(note)

    def keep_input(self, read: Any, given: TumorInput, known: pd.Series | None) -> None:
        """What reading found out. `read` is a `Cohort` or `NewTumors`."""
        self.estimates = read_estimates(given.estimates, read.tumors.columns, given.estimates_column)
        self.note(*read.notes)
        self.checksums, self.unmatched = read.checksums | _purity_checksum(known), read.unmatched

    def finish(
        self,
        steps: Steps,
        reason: str,
        data: ModelData,
        step1: xr.Dataset,
        step2: xr.Dataset,
        checks: list[Check],
        reference: Reference | None = None,
    ) -> FitState:
        with self.timed("verify"):
            optimality, verdict = certify(
                steps, data, step1, step2, applied=reference is not None, confirmed=self.confirmed
            )
        for check in checks:
            if (rows := self.findings.kept(data, check)) is not None:
                data, step1, step2 = data.subset(rows), step1.isel(sample=rows), on_rows(step2, rows)
        if self.estimates is not None:
            self.estimates = self.estimates.reindex(data.samples.rename(self.estimates.index.name))
        checks = [*self.findings.checks, *checks, verdict]
        warn_of_failed(checks)
        spec = steps.spec
        record = Record(
            model=spec.name,
            base=spec.base or spec.name,
            reason=reason,
            model_checksum=spec.checksum,
            solver=steps.solver_name,
            converged=verdict.passed,
            optimality=optimality,
            checks=checks,
            notes=self.notes,
            settings=self.settings,
            input_checksums=self.checksums,
            versions={"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
            seconds=self.seconds,
            submitted=self.findings.submitted,
        )
        step1, step2 = labelled(step1, data), labelled(step2, data)
        variant = spec if spec.users_steps else None
        return FitState(
            data, step1, step2, record, self.unmatched, reference, variant, estimates=self.estimates
        )

    def divided(
        self, fit: FitState, steps: Steps, prepared: Mapping[str, Any], earlier: xr.Dataset | None = None
    ) -> FitState:
        """With its cell types, if the model has any."""
        if steps.spec.divide is None:
            return fit
        with self.timed("solve"):
            steps.progress("Cell types", 0, None)
            return replace(fit, division=steps.spec.divide(fit, prepared, earlier))


def labelled(step: xr.Dataset, data: ModelData) -> xr.Dataset:
    coords = data.coords | tissue_coords(data)
    return step.assign_coords({dim: labels for dim, labels in coords.items() if dim in step.dims})


def on_rows(step: xr.Dataset, rows: Ints) -> xr.Dataset:
    """`step.isel(sample=rows)`, with what is on disk staying there."""
    large = {name: values for name, values in step.items() if spill.is_mapped(values.values)}
    taken = {name: (values.dims, spill.take_rows(values.values, rows)) for name, values in large.items()}
    return step.drop_vars(list(large)).isel(sample=rows).assign(taken)


def _purity_checksum(known: pd.Series | None) -> dict[str, str]:
    """Of the values as they were read, so that a file, a Series and a dict are treated alike."""
    return (
        {} if known is None else {"purity": hashlib.sha256(known.to_numpy(dtype=float).tobytes()).hexdigest()}
    )
