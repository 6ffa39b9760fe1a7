"""Fill each tumour's slots with the organs that it shows most of."""

import numpy as np

from isopure_pm.arrays import Bools, Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import SLOTS
from isopure_pm.model.organs import organ_levels, read_organs
from isopure_pm.model.platform import Platform

_IN_PANEL, _PANEL_QUANTILE = 0.2, 0.95
_LEAST_READING = 0.01
_BLOCK = 64


def organs_beyond_panel(data: ModelData) -> Bools:
    """The normals stand for their own organ better than the atlas does."""
    if not len(data.panel) or not data.organs:
        return np.ones(len(data.organs), bool)
    shown = read_organs(data.panel, data.gene_table, Platform.of(data.panel, data.gene_table)).share
    return np.quantile(shown, _PANEL_QUANTILE, axis=0) < _IN_PANEL


def read_slots(data: ModelData, platform: Platform, sought: Bools) -> dict[str, Floats]:
    """The fields of `TissueStep1` about organs. An empty slot, as the last always is, reads 0."""
    table, count = data.gene_table, len(data.tumors)
    shape = count, len(SLOTS) * bool(data.organs)
    organ, clear = np.zeros(shape, int), np.zeros(shape, bool)
    reading, sd, gain, marker_gain = np.zeros(shape), np.ones(shape), np.zeros(shape), np.ones(count)
    if table is not None and data.organs:
        found, rows = read_organs(data.tumors, table, platform), np.arange(count)[:, None]
        share = found.share * (sought & (found.share >= _LEAST_READING))
        organ[:, :-1] = best = np.argsort(-share, axis=1, kind="stable")[:, : len(SLOTS) - 1]
        reading[:, :-1], sd[:, :-1], clear[:, :-1] = share[rows, best], found.sd[rows, best], found.clear[rows, best]

        levels = np.vstack([organ_levels(table), np.nan_to_num(np.exp(table["typical"].to_numpy()))])
        blocks = (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))
        sizes = np.vstack([platform.subset(block).unit(table) @ levels.T for block in blocks])
        gain = (reading > 0) / sizes[rows, organ]
        # An organ with a few huge genes has less of the steady genes than a tumour has, and lowers the unit.
        held = reading / np.maximum(reading.sum(axis=1, keepdims=True), 1)
        marker_gain = 1 / (1 + np.sum(held * (gain * sizes[:, -1:] - 1), axis=1))
    names = ("organ", "organ_reading", "organ_sd", "organ_clear", "organ_gain", "marker_gain")
    return dict(zip(names, (organ, reading, sd, clear, gain, marker_gain), strict=True))
