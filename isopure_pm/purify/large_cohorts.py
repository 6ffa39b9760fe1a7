"""A cohort too large for memory: a core of its tumours gives what all share, and the rest is `apply`."""

from dataclasses import replace

import numpy as np

from isopure_pm.arrays import evenly_spaced
from isopure_pm.model.data import OF_EACH_TUMOR, ModelData, depth_scale
from isopure_pm.purify.checks import Check
from isopure_pm.purify.checks.distances import PanelView
from isopure_pm.purify.checks.suites import Evidence
from isopure_pm.purify.chunks import Solved, Workplace, solve_tumors
from isopure_pm.purify.recording import Run
from isopure_pm.purify.screening.lineage import sound_lineage
from isopure_pm.purify.screening.yardstick import Yardstick
from isopure_pm.purify.solving import Steps, given_for_step2
from isopure_pm.purify.spec import Preparation

CORE_TUMORS, CORE_CELLS = 200, 10_000_000
"""The core has at least this many tumours, and more while they stay within so many values."""
_OF_EACH = ("sound_samples", "cancer_lineage")
"""The core's screenings that are done again on every tumour."""


def core_of(data: ModelData) -> ModelData:
    """Evenly over the order of a number that each tumour has, so that the file's order plays no part.

    Known purities set the scale for all, so those tumours get up to half of the places.
    """
    size = min(max(CORE_TUMORS, CORE_CELLS // len(data.genes)), len(data.tumors))
    order = data.own_order()
    known = evenly_spaced(order[data.is_aided[order]], size // 2)
    return data.subset(np.sort([*known, *evenly_spaced(order[~np.isin(order, known)], size - known.size)]))


def shared_by_all(seen: Evidence) -> Solved:
    return seen.step1.drop_dims("sample"), seen.step2.drop_dims("sample")


def extended(
    core: Evidence,
    checks: list[Check],
    whole: ModelData,
    steps: Steps,
    run: Run,
    preparation: Preparation,
    place: Workplace,
) -> tuple[Evidence, list[Check]]:
    """From the core's fit and checks to the whole cohort's. Each tumour is screened and solved by itself."""
    run.note(
        f"What the {len(whole.samples):,} tumours share was estimated from {len(core.data.samples):,} of "
        "them, and each was then solved by itself."
    )
    with run.timed("verify"):
        # Only the core knows which tumours gave the genes' levels.
        run.confirmed = {"step2": steps.assess_levels(core.data, given_for_step2(core.step1, core.step2))}
    with run.timed("check"):
        steps.progress("Checking each tumour", 0, None)
        data = replace(core.data, **{name: getattr(whole, name) for name in OF_EACH_TUMOR})
        yardstick = Yardstick.from_dataset(core.step1, np.arange(len(data.genes)))
        assert yardstick is not None
        found = run.findings
        found.checks, found.submitted = [each for each in found.checks if each.name not in _OF_EACH], []
        data = found.set_aside(data, yardstick.reasons(data.tumors))
        data = replace(data, scale=depth_scale(data.tumors.sum(axis=1)))
        data = steps.spec.prepare(data, replace(preparation, reference=core.data.subset(slice(0))))
        data = sound_lineage(data, found)
    with run.timed("solve"):
        step1, step2 = solve_tumors(steps, data, shared_by_all(core), place)
    with run.timed("check"):
        steps.progress("Checking the result", 0, None)
        seen = Evidence(data, PanelView(data, step1["checked"].values), step1, step2)
        checks = [*checks, *(check for suite in steps.spec.applied_checks for check in suite(seen))]
    return seen, list({check.name: check for check in checks}.values())
