"""The arrays that the division into cell types is declared on, and that its solver works from.

A *parent* is what step 1 gave a share to: a compartment or, last, all normal tissue. Its *subtypes* divide
it. `isopure_pm.inference.tissue.signature_matrix` makes the `signature`, which is all that a cohort shares.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.model.tissue.markers import FLOOR_CPM
from isopure_pm.model.tissue.other_tissue import other_tissue
from isopure_pm.model.tissue.priors import Priors

LEAKS = ("cancer", "normal")
"""What has a marker beside the subtypes."""


def parent_shares(data: ModelData, theta: Floats) -> Floats:
    """sample × parent."""
    parts = data.components
    normal = theta[:, parts.normals].sum(axis=1) + theta[:, parts.other].sum(axis=1)
    return np.column_stack([theta[:, parts.compartments], normal])


class CellTypeMarkers:
    """On those of the signature's markers that the tumours have."""

    def __init__(self, data: ModelData, step1: Mapping[Any, Any], signature: xr.Dataset) -> None:
        signature = signature.isel(marker=signature.indexes["marker"].isin(data.genes))
        self.data, self.signature = data, signature
        self.priors = priors = Priors.of(step1)
        genes, theta = data.genes.get_indexer(signature["marker"].values), np.asarray(step1["theta"])
        platform = Platform.stored(step1)

        self.parent, self.levels = self["parent_of"], self["subtype_cpm"]
        self.by_parent = np.eye(len(data.compartments) + 1)[self.parent]
        """subtype × parent."""
        self.log_parent = np.log(parent_shares(data, theta) + 1e-9)[:, self.parent]
        self.level_sd = np.r_[[priors.compartment_level_sd] * len(data.compartments), priors.normal_level_sd]
        self.leak_sd = np.array([priors.cancer_leak_sd, priors.normal_leak_sd])
        foreign = (platform.is_array | self["is_rodent"])[:, None]
        self.activity_sd = np.hypot(priors.subtype_activity_sd, foreign * priors.foreign_activity_sd)

        # From here on all is in the atlas's CPM.
        effects = signature[["length_effect", "single_cell_effect"]].to_pandas()
        unit, totals = platform.unit(effects), data.tumors.sum(axis=1, keepdims=True)
        steady = np.exp(platform.steady_level)[:, None]
        floor, background = FLOOR_CPM * steady / unit, self["background_cpm"] * steady / unit
        measured = data.tumors[:, genes] / totals / unit
        self.logged, self.floor = np.log(measured + floor), floor + background
        cancer = data.components.purity(theta)[:, None] * self["cancer_cpm"]
        # At their own markers, normal tissue's subtypes stand for it.
        normal = _normal_tissue(data, step1, genes, unit, background) * ~self["of_normal"]
        self.leaks = np.stack([cancer, normal], axis=1)
        """sample × leak × marker."""

        # A marker says little where a leak or the background is expected to be most of it.
        usual = np.exp(self["logit_mean"])
        usual = np.exp(self.log_parent) * usual / (usual @ self.by_parent)[self.parent]
        expected = usual @ self.levels + self.leaks.sum(axis=1) + self.floor
        unsure = self.leak_sd @ self.leaks + self.floor
        self.sd = np.sqrt(
            self["marker_sd"] ** 2 + (unsure / expected) ** 2 + foreign * priors.foreign_marker_sd**2
        )

    def __getitem__(self, name: str) -> Any:
        return self.signature[name].values


def _normal_tissue(
    data: ModelData, step1: Mapping[Any, Any], genes: Ints, unit: Floats, background: Floats
) -> Floats:
    parts, theta = data.components, np.asarray(step1["theta"])
    normals = theta[:, parts.normals]
    panel = normals @ (data.panel[:, genes] / data.panel.sum(axis=1, keepdims=True)) / unit
    found = np.maximum(panel - normals.sum(axis=1, keepdims=True) * background, 0)
    if parts.has_other:
        found += theta[:, parts.other] * other_tissue(data, step1, np.zeros(unit.shape), genes) / unit
    return found
