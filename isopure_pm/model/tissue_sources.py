"""What the tissue model expects the cancer and the host to give of each gene, in the atlas's CPM."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats, Ints, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import kinds_of
from isopure_pm.model.other_tissue import other_tissue
from isopure_pm.model.platform import Platform, has_steady_genes
from isopure_pm.model.sources import PURITY_MARGIN, Singles, Sources, expect, host_restraint

FLOOR_CPM = 0.5
INFILTRATE = "lymphoid"
"""The compartment that cancer cells answer."""

_ORGAN_SD = 0.7
"""A shipped organ is other people's, from another study, so its genes are not held to the host's bound."""
_LEAST_INFILTRATE, _USUAL_INFILTRATE = 0.01, 0.05
# The size of a read, as a share, in a sample that has no zeros to show it.
_DEEP_COUNT = 2e-8
# The part of the variance between people that a patient's own normal accounts for, at a weight of 1.
_OWN_NORMAL_EXPLAINS = 0.75


@dataclass(frozen=True)
class GeneLevels:
    """What a cohort shares. `TissueStep2` describes the fields; the last axis of each is the genes."""

    centre: Floats
    response: Floats
    normal_gain: Floats
    compartment_cpm: Floats
    tau: Floats
    normal_sd: Floats
    compartment_sd: Floats

    @classmethod
    def of(cls, given: Mapping[Any, Any]) -> GeneLevels:
        # A fit with no compartments stores no levels for them.
        genes = len(given["centre"])
        found = {each.name: np.asarray(given.get(each.name, [])) for each in fields(cls)}
        return cls(**found | {"compartment_cpm": found["compartment_cpm"].reshape(-1, genes)})

    def singles(self) -> list[Singles]:
        return [values.astype(np.float32) for values in vars(self).values()]


@dataclass(frozen=True)
class Makeup:
    """What is known of some tumours before their genes are split."""

    measured: Singles
    count: Singles
    normal: Singles
    other: Singles
    """These four are sample × gene: the value, one read's size, and the panel's and other tissue's parts."""
    amounts: Singles
    """sample × compartment."""
    purity: Singles
    infiltrate: Singles
    """The log of the lymphoid share over a usual one."""
    unlike_panel: Singles
    """How much of the variance between people's normal tissue is left. These three are columns."""

    @classmethod
    def of(cls, data: ModelData, given: Mapping[Any, Any], genes: Ints | slice = slice(None)) -> Makeup:
        """`given` has step 1's values for these tumours, and step 2's `theta`, `own_weight` and `unit`."""
        parts, kinds = data.components, kinds_of(data)
        theta, activity = np.asarray(given["theta"]), np.exp(np.asarray(given["activity"]))
        unit, values = unit_of(data, given)[:, genes], shares(data.tumors)
        smallest = np.min(values, axis=1, where=values > 0, initial=1, keepdims=True)
        count = np.where(values.all(axis=1, keepdims=True), _DEEP_COUNT, smallest)
        normals = theta[:, parts.normals] * activity[:, kinds.normals].prod(axis=1, keepdims=True)
        amounts = theta[:, parts.compartments] * activity[:, kinds.compartments]
        amounts = amounts * np.asarray(given["marker_gain"])[:, None]
        measured, normal = values[:, genes], normals @ shares(data.panel)[:, genes]
        other = np.zeros(normal.shape)
        if parts.has_other:
            other = theta[:, parts.other] * other_tissue(data, given, measured, genes)
        infiltrate = np.zeros((len(theta), 1))
        if INFILTRATE in data.compartments:
            lymphoid = amounts[:, data.compartments == INFILTRATE]
            infiltrate = np.log((lymphoid + _LEAST_INFILTRATE) / _USUAL_INFILTRATE)
        found = (
            measured / unit,
            count / unit,
            normal / unit,
            other / unit,
            amounts,
            parts.purity(theta)[:, None].clip(PURITY_MARGIN, 1 - PURITY_MARGIN),
            infiltrate,
            1 - _OWN_NORMAL_EXPLAINS * np.asarray(given["own_weight"])[:, None] ** 2,
        )
        return cls(*(each.astype(np.float32) for each in found))

    def part(self, rows: Ints | slice, genes: slice = slice(None)) -> Makeup:
        measured, count, normal, other, *rest = (values[rows] for values in vars(self).values())
        return Makeup(measured[:, genes], count[:, genes], normal[:, genes], other[:, genes], *rest)


class Expected:
    """The median that each source gives these tumours, as sample × gene, and the `sources` that they make."""

    def __init__(self, tumors: Makeup, genes: GeneLevels) -> None:
        centre, response, normal_gain, compartment_cpm, tau, normal_sd, compartment_sd = genes.singles()
        self.cancer = tumors.purity * centre * np.exp(tumors.infiltrate * response)
        self.normal = tumors.normal * normal_gain
        # In single precision, the product's rounding would depend on how many tumours come together.
        self.compartments = (tumors.amounts.astype(float) @ compartment_cpm).astype(np.float32)
        host, floor = self.normal + self.compartments + tumors.other, FLOOR_CPM + tumors.count / 2
        variance = tumors.unlike_panel * (normal_sd * self.normal) ** 2
        variance += (compartment_sd * self.compartments) ** 2
        floored = host + (1 - tumors.purity) * floor
        variance /= floored**2
        self.restraint = host_restraint(variance, tumors.purity)
        self.host_variance = self.restraint * variance
        medians, variances = (
            (self.cancer, host),
            (tau**2, self.host_variance + (_ORGAN_SD * tumors.other / floored) ** 2),
        )
        self.sources = expect(tumors.measured, tumors.purity, medians, variances, tumors.count, floor)


def unit_of(data: ModelData, given: Mapping[Any, Any]) -> Floats:
    """The share at which 1 CPM shows: in each tumour where its steady genes tell, or else in all alike."""
    if not has_steady_genes(data.gene_table):
        return np.asarray(given["unit"])[None]
    return Platform.stored(given).unit(data.gene_table)


def tissue_sources(data: ModelData, given: Mapping[Any, Any]) -> Sources:
    """`given` is both steps' solutions for these tumours, step 2's names winning."""
    return Expected(Makeup.of(data, given), GeneLevels.of(given)).sources
