"""One run of `fit` or `apply`: its model, and what it gathers for the record on its way."""

from __future__ import annotations

import logging
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import pandas as pd
import xarray as xr

from isopure_pm.errors import InputError, worded
from isopure_pm.inference.tissue.lineage import meant_by
from isopure_pm.model.data import ModelData, Preparation
from isopure_pm.model.tissue.markers import tissue_coords
from isopure_pm.progress import Progress
from isopure_pm.purify.model import Model, as_read
from isopure_pm.purify.registry import AUTO, find_model, model_of
from isopure_pm.purify.settings import Settings
from isopure_pm.purify.solving import FINISHED, Steps
from isopure_pm.purify.state import FitState, Record
from isopure_pm.qc.samples import QCReference
from isopure_pm.qc.verdicts import Checklist

logger = logging.getLogger(__name__)

_LIBRARIES = ("isopure-pm", "pymc", "pytensor", "numpy", "scipy", "numba", "pandas", "xarray")


class Run:
    """With a `saved` fit it is an `apply`, and takes that fit's model and seed."""

    def __init__(self, settings: Settings, saved: FitState | None, progress: Progress) -> None:
        self.settings, self.saved = settings, saved
        self.recorded: dict[str, Any]
        """The settings that run.json holds."""
        if saved is None:
            model = _suitable_model(settings)
            logger.info("Model: %s.", model.name)
            self.steps = Steps(
                model, progress, settings.seed, settings.restarts, settings.solver == "general"
            )
            self.recorded = {"model": model.name, "seed": settings.seed, "restarts": settings.restarts}
            if settings.cancer_lineage is not None:
                self.recorded["cancer_lineage"] = settings.cancer_lineage
        else:
            self.recorded, finishing = (
                saved.record.settings | {"applied": True},
                saved.record.solver == FINISHED,
            )
            self.steps = Steps(
                model_of(saved, settings.model), progress, self.recorded["seed"], finishing=finishing
            )
        self.recorded |= {"input_scale": settings.input_scale, "ignore_checks": settings.ignore_checks}

        self.preparation = Preparation(
            self.note, cancer_lineage=settings.cancer_lineage, mends=not settings.ignore_checks
        )
        self.checks = Checklist(settings.ignore_checks)
        self.notes: list[str] = []
        self.seconds: dict[str, float] = {}
        self.optimality: dict[str, dict[str, float]] = {}
        self.qc_reference: QCReference
        # These are filled in as the input is read.
        self.checksums: dict[str, str] = {}
        self.unmatched = pd.DataFrame()
        self.gene_ids = pd.DataFrame()
        self.submitted: list[str] = []
        self.estimates: pd.Series | None = None
        self.listed_genes: tuple[str, ...] | None = None

    @property
    def works_in_chunks(self) -> bool:
        """Whether the tumours need not all be in memory at once."""
        return self.steps.is_built_in and (self.saved is not None or self.steps.model.separable)

    @contextmanager
    def timed(self, stage: str, shown: str = "") -> Iterator[None]:
        if shown:
            self.steps.progress(shown, 0, None)
        started = time.perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - started

    def note(self, *notes: str) -> None:
        """Tell the user, and keep the sentence in the record."""
        for note in map(worded, notes):
            logger.info("%s", note)
            self.notes.append(note)

    def record(self, data: ModelData) -> Record:
        """So far. `data` has the tumours that are left."""
        model, verdict = self.steps.model, self.checks.by_name.get("converged")
        return Record(
            model=model.name,
            base=model.base or model.name,
            reason=f"Model: {model.name}{', applied from a saved fit' if self.saved else ''}.",
            model_checksum=model.checksum,
            solver=self.steps.solver_name,
            converged=verdict is not None and verdict.passed,
            optimality=self.optimality,
            checks=list(self.checks.by_name.values()),
            notes=self.notes,
            settings=self.recorded,
            input_checksums=self.checksums,
            versions={"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
            seconds=self.seconds,
            submitted=self.submitted if len(data.samples) < len(self.submitted) else [],
        )

    def result(self, data: ModelData, step1: xr.Dataset, step2: xr.Dataset) -> FitState:
        coords = data.coords | tissue_coords(data)
        step1, step2 = (
            step.assign_coords({dim: labels for dim, labels in coords.items() if dim in step.dims})
            for step in (step1, step2)
        )
        estimates, model = self.estimates, self.steps.model
        return FitState(
            data,
            step1,
            step2,
            self.record(data),
            self.unmatched,
            gene_ids=self.gene_ids,
            listed_genes=self.listed_genes,
            applied_to=self.saved.reference if self.saved else None,
            variant=model if model.users_steps else None,
            estimates=None
            if estimates is None
            else estimates.reindex(data.samples.rename(estimates.index.name)),
        )


def _suitable_model(settings: Settings) -> Model:
    """This finds a mistake in the settings before any file is read."""
    model = find_model(AUTO if settings.model is None else settings.model)
    if settings.no_normals and model.needs_normals:
        raise InputError(f"The model {model.name} needs normals. Give some, or leave --model out.")
    for flag, value in {
        "--cell-types": settings.cell_types,
        "--cancer-lineage": settings.cancer_lineage,
    }.items():
        if value is not None and model.prepare is as_read:
            raise InputError(
                f"The model {model.name} has no compartments, so it cannot use {flag}. Leave that out, or "
                "use --model tissue."
            )
    if settings.cell_types is None and settings.cancer_lineage is not None:
        meant_by(settings.cancer_lineage)
    return model
