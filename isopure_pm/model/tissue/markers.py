"""The arrays that the tissue model's step 1 is declared on, and that its solver works from.

A *kind* is the whole panel, a compartment, other tissue or the cancer. Other tissue has four *slots*: the
three organs that a tumour shows most of, and tissue that nothing stands for. The host's *members* are its
kinds, with the slots in the place of other tissue.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit, ndtri

from isopure_pm.arrays import Floats, Ints
from isopure_pm.model.components import Components
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.model.tissue.priors import Priors

FLOOR_CPM = 0.3
"""Added before taking logs, so that counting noise in silent genes is no evidence."""
SLOTS = ("organ_1", "organ_2", "organ_3", "unknown")

_EDGE, _CELLS_EDGE = 1e-9, 0.01
"""How far inside 0 and 1 a known share of RNA is kept, and one of cells."""
_EMPTY = -30.0
"""Added to the logit of a slot that has no organ."""


def kinds_of(data: ModelData) -> Components:
    """The components with the whole panel as one, "normal"."""
    return Components(("normal",) * bool(len(data.normals)), tuple(data.compartments), bool(data.organs))


def kind_of_each(data: ModelData) -> Ints:
    """Each component's place among the kinds."""
    kinds = kinds_of(data)
    return np.concatenate([np.zeros(len(data.normals), int), np.arange(kinds.compartments.start, len(kinds))])


def by_kind(data: ModelData, theta: Floats) -> Floats:
    """θ with the normals summed."""
    return theta @ np.eye(len(kinds_of(data)))[kind_of_each(data)]


def tissue_coords(data: ModelData) -> dict[str, list[str]]:
    """The dims that the tissue model adds to the data's, but for `landmark`."""
    kinds = kinds_of(data)
    labels, slots = kinds.labels, list(SLOTS) * kinds.has_other
    members = labels[: kinds.other.start] + slots
    return {"kind": labels, "host_kind": labels[kinds.host], "member": members, "slot": slots}


def shown_shares(data: ModelData, step1: Mapping[Any, Any]) -> tuple[Floats, Floats]:
    """The normals' and the compartments' shares as their markers show them, whatever purities were given.

    θ would put a sarcoma's collagens down to a few very active fibroblasts.
    """
    gain, theta, shown = (
        Priors.of(step1).host_gain,
        np.asarray(step1["theta"]),
        np.asarray(step1["log_shown"]),
    )
    return gain * theta[:, data.components.normals], gain * np.exp(shown[:, kinds_of(data).compartments])


def panel_error(data: ModelData) -> float:
    """The log SD by which each gene of a panel from another study may be off; 0 for any other panel."""
    table = data.gene_table
    return float(table["panel_sd"].iloc[0]) if table is not None and "panel_sd" in table else 0.0


class MarkerGenes:
    """`given` has the constants of `isopure_pm.inference.tissue.TissueStep1`, as a dataset or a mapping."""

    def __init__(self, data: ModelData, given: Mapping[Any, Any]) -> None:
        self.data, self.given, self.priors = data, given, Priors.of(given)
        self.kinds, self.kind_of = kinds_of(data), kind_of_each(data)
        self.genes = genes = np.flatnonzero(self["landmark_sd"] > 0)
        self.platform = Platform.stored(given)
        self.known_logit = logit(data.known_purity.clip(_EDGE, 1 - _EDGE))
        self.known_cells_logit = logit(data.known_cells.clip(_CELLS_EDGE, 1 - _CELLS_EDGE))
        background, panel = self["probe_background"][genes], data.panel_shares[:, genes]
        self.panel = self.priors.host_gain * np.maximum(panel - background, panel / 10)

        floor = FLOOR_CPM * np.exp(self.platform.steady_level)[:, None]
        self.logged = np.log(data.tumors[:, genes] / data.tumors.sum(axis=1, keepdims=True) + floor)
        self.floor = floor + background
        """sample × marker: what is expected beside every component's part."""
        sd, self.quantile = self["landmark_sd"][genes], self["landmark_quantile"][genes]
        self.scale = self.priors.marker_scale_per_sd * sd
        # Where that quantile of plain noise lies, so that a gene which the cancer lacks pulls neither way.
        self.location = ndtri(self.quantile) * np.hypot(sd, 1.7 * self.scale)

        first = self.kinds.other.start
        self.slots = slice(first, first + len(SLOTS) * self.kinds.has_other)
        """Their places among the members."""
        self.kind_of_member = np.minimum(np.arange(self.slots.stop), first)
        self.by_kind = np.eye(self.kinds.cancer)[self.kind_of_member]
        """member × kind of host."""
        self.level_part = np.zeros(self.kinds.cancer)
        """How far each kind of host follows the markers' systematic error."""
        self.level_part[self.kinds.normals] = self.priors.normal_level_part
        self.level_part[self.kinds.compartments] = 1
        self.has_score, self.has_cancer_genes = (
            bool(np.isfinite(self[name]).all()) for name in ("score", "cancer_genes")
        )

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self.given[name], dtype=float)

    @cached_property
    def compartment_cpm(self) -> Floats:
        """compartment × marker, in CPM. The atlas's cells stand for a tumour's only at markers."""
        profiles, table = self.data.compartment_profiles, self.data.gene_table
        if profiles is None or table is None:
            return np.empty((0, self.genes.size))
        return profiles[:, self.genes] * (table["marker_sd"].to_numpy()[self.genes] > 0)

    @cached_property
    def host_prior(self) -> tuple[Floats, Floats]:
        """The mean and SD of each member's logit."""
        priors, data = self.priors, self.data
        mean, sd = np.zeros(self.slots.stop), np.full(self.slots.stop, priors.host_sd)
        if data.gene_table is not None:
            marked = np.isin(np.arange(len(data.compartments)), data.gene_table["marker_of"])
            mean[self.kinds.compartments] = np.where(marked, 0, priors.unmarked_mean)
            sd[self.kinds.compartments] = np.where(marked, priors.host_sd, priors.unmarked_sd)
        if self.kinds.has_other:
            mean[-1] = priors.unknown_mean if len(data.panel) else priors.unknown_mean_no_panel
            sd[-1] = priors.unknown_sd
        return mean, sd

    @cached_property
    def emptied(self) -> Floats:
        """sample × member: what is added to the logits."""
        added = np.zeros((len(self.logged), self.slots.stop))
        added[:, self.slots][:, :-1] = _EMPTY * (self["organ_reading"][:, :-1] == 0)
        return added

    def without_panel(self, rows: slice = slice(None)) -> Floats:
        """sample × (compartments, slots) × marker: the share that each would show if pure.

        The cancer has no level here. If it had, a tumour that lacks one marker would seem to lack cancer.
        """
        table = self.data.gene_table
        unit = self.platform.subset(rows).unit(table, self.genes)[:, None]
        profiles = [
            self.priors.host_gain * self.compartment_cpm * self["marker_gain"][rows, None, None] * unit
        ]
        if self.kinds.has_other:
            # Like the cancer, an organ may have any of normal tissue's markers, at no level that is known.
            organs = self.data.organ_cpm[:, self.genes] * self.compartment_cpm.any(axis=0)
            organs = organs[np.asarray(self.given["organ"])[rows]]
            profiles.append(organs * self["organ_gain"][rows, :, None] * unit)
        return np.concatenate(profiles, axis=1)
