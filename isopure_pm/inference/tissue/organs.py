"""Fill each tumour's slots with the organs that it shows most of."""

from typing import Any

import numpy as np

from isopure_pm.arrays import Bools
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import SLOTS
from isopure_pm.model.organs import organ_levels, read_organs
from isopure_pm.model.platform import Platform

_IN_PANEL, _PANEL_QUANTILE, _FEWEST_CLAIMED = 0.2, 0.95, 3
_LEAST_READING, _LEAST_NAMED = 0.03, 0.1
_OF_COMPARTMENTS = ("lymph node",)
"""It is named, but its cells are the compartments', which would count them twice."""
_BLOCK = 64


def organs_sought(data: ModelData) -> Bools:
    """Those that neither the panel nor a user's own compartment stands for."""
    table, sought = data.gene_table, np.ones(len(data.organs), bool)
    if table is None or not data.organs:
        return sought
    # The atlas's own compartments share no marker with an organ.
    claimed = table["tissue_marker_organ"][table["marker_sd"] > 0].value_counts()
    sought[claimed.index[claimed >= _FEWEST_CLAIMED].astype(int)] = False
    if len(data.panel):
        shown = read_organs(data.panel, table, Platform.of(data.panel, table)).share
        sought &= np.quantile(shown, _PANEL_QUANTILE, axis=0) < _IN_PANEL
    return sought


def read_slots(data: ModelData, platform: Platform, sought: Bools) -> dict[str, Any]:
    """The fields of `TissueStep1` about organs. An empty slot, as the last always is, reads 0."""
    table, count = data.gene_table, len(data.tumors)
    shape = count, len(SLOTS) * bool(data.organs)
    organ, named = np.zeros(shape, int), np.full(count, -1)
    reading, sd, gain = np.zeros(shape), np.ones(shape), np.zeros(shape)
    if data.organs:
        found, rows = read_organs(data.tumors, table, platform), np.arange(count)[:, None]
        clear = found.share * (found.clear & sought)
        named = np.where(clear.max(axis=1) >= _LEAST_NAMED, clear.argmax(axis=1), -1)

        share = found.share * (
            sought & (found.share >= _LEAST_READING) & ~np.isin(data.organs, _OF_COMPARTMENTS)
        )
        organ[:, :-1] = best = np.argsort(-share, axis=1, kind="stable")[:, : len(SLOTS) - 1]
        reading[:, :-1], sd[:, :-1] = (
            share[rows, best],
            np.where(share[rows, best] > 0, found.sd[rows, best], 1),
        )
        levels, blocks = (
            organ_levels(table),
            (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)),
        )
        sizes = np.vstack([platform.subset(block).unit(table) @ levels.T for block in blocks])
        gain = (reading > 0) / sizes[rows, organ]
    return {
        "organ": organ,
        "organ_reading": reading,
        "organ_sd": sd,
        "organ_gain": gain,
        "organ_named": named,
    }
