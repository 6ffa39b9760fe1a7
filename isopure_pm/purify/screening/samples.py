"""Set aside the tumours that are junk, under `fit` and under `apply`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, shares
from isopure_pm.data.screening.likeness import SHUFFLED
from isopure_pm.model.data import ModelData, depth_scale
from isopure_pm.purify.checks.levels import UNRELATED, describing_atlas, rank_correlations, spaced, typical
from isopure_pm.purify.reference import Reference
from isopure_pm.purify.screening.findings import Findings
from isopure_pm.purify.screening.yardstick import CONSTANT, Yardstick, is_constant

_FEWEST_TO_COMPARE = 4
_COHORT = 8
"""From this many tumours on, one of them has little say in their median."""
_FEWEST_GENES = 100
_BLOCK = 256


def plain_junk(values: Floats, anchors: list[Floats]) -> list[str]:
    """Why each sample is no expression profile: it is constant, or unlike every one of these profiles."""
    unlike = np.full(len(values), bool(anchors) and values.shape[1] >= _FEWEST_GENES)
    for anchor in anchors:
        for start in range(0, len(values), _BLOCK):
            rows = start + np.flatnonzero(unlike[start : start + _BLOCK])
            unlike[rows] = rank_correlations(values[rows], anchor) < _unrelated(anchor.size)
    return [str(why) for why in np.select([is_constant(values), unlike], [CONSTANT, SHUFFLED], "")]


def _unrelated(genes: int) -> float:
    """Beyond what chance gives."""
    return max(UNRELATED / 2, 4 / np.sqrt(genes))


def sound_tumors(data: ModelData, atlas: pd.DataFrame | None, found: Findings) -> tuple[ModelData, Yardstick]:
    """A cohort without its junk, and what new tumours will be held against."""
    anchors = [typical(data.panel)] if len(data.panel) else []
    if atlas is not None:
        anchors.append(np.nan_to_num(np.exp(atlas["typical"].to_numpy())))
    if anchors and len(data.tumors) >= _COHORT:
        anchors.append(typical(data.tumors))
    reasons = plain_junk(data.tumors, anchors)
    rest = np.flatnonzero([not why for why in reasons])
    some = spaced(data.tumors if rest.size in (0, len(reasons)) else data.tumors[rest])
    yardstick = Yardstick.of(some, data.panel, atlas)
    if rest.size >= _FEWEST_TO_COMPARE:
        reasons = [one or other for one, other in zip(reasons, yardstick.reasons(data.tumors), strict=True)]
    sound = found.set_aside(data, reasons)
    if sound is data:
        return data, yardstick
    # Junk has no say even in the depth that the others are brought to.
    sound = replace(sound, scale=depth_scale(sound.tumors.sum(axis=1)))
    return sound, Yardstick.of(sound.tumors, sound.panel, atlas)


def sound_new_tumors(
    data: ModelData, reference: Reference, cohort: ModelData | None, found: Findings
) -> ModelData:
    """Each is judged alone. `cohort` stands in for the yardstick that the first format of fit.nc lacks."""
    genes = reference.positions(data.genes)
    yardstick = Yardstick.from_dataset(reference.step1, genes)
    if yardstick is None:
        if cohort is None:
            return found.set_aside(data, plain_junk(data.tumors, [shares(data.panel).mean(axis=0)]))
        atlas = describing_atlas(cohort.genes, typical(cohort.tumors))
        yardstick = Yardstick.from_dataset(
            Yardstick.of(cohort.tumors, cohort.panel, atlas).to_dataset(), genes
        )
    assert yardstick is not None
    return found.set_aside(data, yardstick.reasons(data.tumors))
