"""What the declared PyMC model is asked about a solution, and the check that says so."""

from dataclasses import replace

import numpy as np
import xarray as xr

from isopure_pm.model.data import ModelData
from isopure_pm.purify.checks import Check, solution
from isopure_pm.purify.solving import Steps
from isopure_pm.runtime import spill

CERTIFIED_CELLS = 4_000_000
"""Where each tumour is solved by itself, step 2's declaration sees at most about so many values."""


def certify(
    steps: Steps,
    data: ModelData,
    step1: xr.Dataset,
    step2: xr.Dataset,
    *,
    applied: bool,
    confirmed: dict[str, float] | None = None,
) -> tuple[dict[str, dict[str, float]], Check]:
    """Each step's optimality, and the verdict. `apply` of a built-in model asks nothing, to spare PyMC.

    `confirmed` is step 1's, if that is known.
    """
    if lost := list(data.samples[~np.isfinite(step1["theta"].values.sum(1) + step2["c"].values.sum(1))]):
        return {}, Check("converged", False, "The solver gave no finite answer for some tumours.", lost)
    if applied and steps.is_built_in:
        sentence = (
            "These tumours were solved as the reference's were. Only the reference was checked against the "
            "declared PyMC model."
        )
        return {}, Check("converged", True, sentence)
    covers, tumors = "", len(data.samples)
    rows = everyone, _ = slice(None), slice(None)
    if steps.spec.separable and steps.is_built_in and data.tumors.size > CERTIFIED_CELLS:
        some, large = slice(None, None, -(-data.tumors.size // CERTIFIED_CELLS)), spill.is_mapped(data.tumors)
        rows = some if large else everyone, some
        covers = (
            f" {'Both steps were' if large else 'Step 2 was'} checked on {len(range(tumors)[some]):,} of the "
            f"{tumors:,} tumours, spread over the file."
        )
    found = {"step1": confirmed} if confirmed else {}
    found |= steps.verify(
        data, step1, step2, shared_held=applied, rows=(None if confirmed else rows[0], rows[1])
    )
    check = solution.converged(
        all(step["converged"] for step in found.values()), max(step["residual"] for step in found.values())
    )
    return found, replace(check, sentence=check.sentence + covers)
