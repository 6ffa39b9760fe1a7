"""The arrays of the tissue model's step 1, which reads each component from the genes that only it has."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.model.components import Components
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform

FLOOR_CPM = 0.3
"""Added before taking logs, so that counting noise in silent genes is no evidence."""
LEFTOVER = 0.01
"""m keeps at least this part of each gene."""
EDGE = 1e-9
"""How far inside 0 and 1 a known purity is kept."""

_SCALE_PER_SD = 0.4
_EVENNESS = 10.0
"""The panel's prior weight, in genes, toward an even mixture."""


def kinds_of(data: ModelData) -> Components:
    """The components with the whole panel as one, "normal"."""
    return Components(("normal",) * bool(len(data.normals)), tuple(data.compartments))


def kind_of_each(data: ModelData) -> Ints:
    """Each component's place among the kinds."""
    kinds = kinds_of(data)
    return np.concatenate([np.zeros(len(data.normals), int), np.arange(kinds.compartments.start, len(kinds))])


def by_kind(data: ModelData, theta: Floats) -> Floats:
    """θ with the normals summed."""
    return theta @ np.eye(len(kinds_of(data)))[kind_of_each(data)]


def panel_error(data: ModelData) -> float:
    """The log SD by which each gene of a panel from another study may be off; 0 for any other panel."""
    table = data.gene_table
    return float(table["panel_sd"].iloc[0]) if table is not None and "panel_sd" in table else 0.0


class Landmarks:
    """`given` has the constants of `isopure_pm.inference.tissue.TissueStep1`, as a dataset or a mapping."""

    def __init__(self, data: ModelData, given: Mapping[Any, Any]) -> None:
        def constant(name: str) -> Floats:
            return np.asarray(given[name], dtype=float)

        self.data, self.kinds, self.kind_of = data, kinds_of(data), kind_of_each(data)
        self.genes = genes = np.flatnonzero(constant("landmark_sd") > 0)
        self.platform = Platform(*(constant(name) for name in Platform.__annotations__))
        self.known_purity = data.known_purity.clip(EDGE, 1 - EDGE)
        self.host_gain = float(constant("host_gain"))
        background, panel = constant("probe_background")[genes], shares(data.panel)[:, genes]
        self.panel = self.host_gain * np.maximum(panel - background, panel / 10)
        self.cancer_level, self.cancer_cpm = constant("cancer_level")[genes], constant("cancer_cpm")[genes]

        floor = FLOOR_CPM * np.exp(self.platform.steady_level)[:, None]
        self.logged = np.log(data.tumors[:, genes] / data.tumors.sum(axis=1, keepdims=True) + floor)
        self.floor = floor + background
        """sample × landmark: what is expected beside every component's part."""
        sd, self.quantile = constant("landmark_sd")[genes], constant("landmark_quantile")[genes]
        self.scale = _SCALE_PER_SD * sd
        # Where that quantile of plain noise lies, so that a gene which the cancer lacks pulls neither way.
        self.location = ndtri(self.quantile) * np.hypot(sd, 1.7 * self.scale)

        self.concentration = constant("concentration")
        self.mixture_concentration = 1 + _EVENNESS / max(len(self.panel), 1)
        self.activity_sd, self.activity_freedom = constant("activity_sd"), constant("activity_freedom")

    @cached_property
    def markers(self) -> Floats:
        """compartment × landmark, in CPM. The atlas's cells stand for a tumour's only at markers."""
        profiles, table = self.data.compartment_profiles, self.data.gene_table
        if profiles is None or table is None:
            return np.empty((0, self.genes.size))
        return profiles[:, self.genes] * (table["marker_sd"].to_numpy()[self.genes] > 0)

    def without_panel(self, rows: slice = slice(None)) -> Floats:
        """sample × (compartments, cancer) × landmark: the share that each would show if it were pure."""
        unit = self.platform.subset(rows).unit(self.data.gene_table, self.genes)
        profiles = self.kinds.stack(self.host_gain * self.markers, self.cancer_cpm) * unit[:, None]
        profiles[:, len(self.markers)] += self.cancer_level
        return profiles

    def profiles(self, rows: slice) -> Floats:
        """sample × component × landmark."""
        others = self.without_panel(rows)
        panel = np.broadcast_to(self.panel, (len(others), *self.panel.shape))
        return np.concatenate([panel, others], axis=1)
