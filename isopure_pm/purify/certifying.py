"""What the declared PyMC model is asked about a solution, and the check that says so."""

from dataclasses import replace

import numpy as np
import xarray as xr

from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks import Check, solution
from isopure_pm.purify.solving import Steps, Verdicts
from isopure_pm.runtime import spill

CERTIFIED_CELLS = 4_000_000
"""Of a cohort on disk, the declaration sees at most about so many values."""


def certify(
    steps: Steps,
    data: ModelData,
    step1: xr.Dataset,
    step2: xr.Dataset,
    *,
    applied: bool,
    confirmed: Verdicts | None = None,
) -> tuple[Verdicts, Check]:
    """Each step's optimality, and the verdict. `apply` of a built-in model asks nothing, to spare PyMC.

    `confirmed` has the steps whose maxima were assessed earlier.
    """
    if lost := list(data.samples[~np.isfinite(step1["theta"].values.sum(1) + step2["c"].values.sum(1))]):
        return {}, Check("converged", False, "The solver gave no finite answer for some tumours.", lost)
    if applied and steps.is_built_in:
        sentence = (
            "These tumours were solved as the reference's were. Only the reference was checked against the "
            "declared PyMC model."
        )
        return {}, Check("converged", True, sentence)
    covers, rows, tumors = "", slice(None), len(data.samples)
    if spill.is_mapped(data.tumors) and data.tumors.size > CERTIFIED_CELLS:
        rows = slice(None, None, -(-data.tumors.size // CERTIFIED_CELLS))
        covers = (
            f" Both steps were checked on {len(range(tumors)[rows]):,} of the {tumors:,} tumours, spread "
            "over the file."
        )
    found = steps.verify(data, step1, step2, shared_held=applied, rows=rows, known=confirmed)
    check = solution.converged(
        all(step["converged"] for step in found.values()), max(step["residual"] for step in found.values())
    )
    return found, replace(check, sentence=check.sentence + covers)
