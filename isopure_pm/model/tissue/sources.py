"""What the tissue model expects the cancer and the host to give of each gene, in the atlas's CPM."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats, Ints, evenly_spaced, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_housekeeping_genes
from isopure_pm.model.sources import PURITY_MARGIN, Singles, expect, host_restraint
from isopure_pm.model.tissue.markers import kinds_of
from isopure_pm.model.tissue.other_tissue import other_tissue
from isopure_pm.model.tissue.priors import Priors

INFILTRATE = "lymphoid"
"""The compartment that cancer cells answer."""

_LEVEL_TUMORS = 128


@dataclass(frozen=True)
class GeneLevels:
    """What a cohort shares, as arrays or tensors. The last axis of each is the genes."""

    centre: Singles
    """The median level in the cancers."""
    response: Singles
    """The slope of its log on the log of the lymphoid share."""
    normal_gain: Singles
    """The level in the normal tissue within tumours, over the panel's."""
    compartment_cpm: Singles
    tau: Singles
    normal_sd: Singles
    compartment_sd: Singles
    """The scales of the logs between patients: in the cancer, in normal tissue, and in each compartment."""
    least_host_sd: Singles
    most_host_sd: Singles
    """What is added to the whole host's scale, and what the rest of it stays below."""
    floor_kept: Singles
    """The part of its share of the floor that the cancer keeps."""

    @classmethod
    def of(cls, coefficients: Any, host_constants: Any, compartments: int, xp: Any = np) -> GeneLevels:
        """From gene × coefficient, and gene × the last three fields."""
        logs, at = coefficients.T, Columns(compartments)
        levels = xp.exp(logs)
        return cls(
            *(levels[at.centre], logs[at.response], levels[at.normal_gain], levels[at.compartment_cpm]),
            *(levels[at.tau], levels[at.normal_sd], levels[at.compartment_sd]),
            *np.asarray(host_constants, np.float32).T,
        )

    @classmethod
    def fitted(
        cls, data: ModelData, given: Mapping[Any, Any], genes: Ints | slice = slice(None)
    ) -> GeneLevels:
        """As a solution of step 2 holds them."""
        coefficients, constants = (
            np.asarray(given[name])[genes] for name in ("coefficients", "host_constants")
        )
        return cls.of(coefficients.astype(np.float32, order="F"), constants, len(data.compartments))


class Columns:
    """Where each unknown of `GeneLevels` lies among a gene's coefficients. All but the response are logs."""

    def __init__(self, compartments: int) -> None:
        self.centre, self.response, self.normal_gain = range(3)
        self.compartment_cpm = slice(3, 3 + compartments)
        self.tau, self.normal_sd = 3 + compartments, 4 + compartments
        self.compartment_sd = slice(5 + compartments, 5 + 2 * compartments)
        self.count = self.compartment_sd.stop

    @staticmethod
    def labels(compartments: Iterable[str]) -> list[str]:
        levels, scales = ([f"log_{what}[{name}]" for name in compartments] for what in ("cpm", "sd"))
        return ["log_centre", "response", "log_normal_gain", *levels, "log_tau", "log_normal_sd", *scales]


@dataclass(frozen=True)
class MixedTumors:
    """What is known of some tumours before their genes are split."""

    priors: Priors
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
    def of(cls, data: ModelData, given: Mapping[Any, Any], genes: Ints | slice = slice(None)) -> MixedTumors:
        """`given` has step 1's values for these tumours, and step 2's `theta`, `own_weight` and `unit`."""
        parts, kinds, priors = data.components, kinds_of(data), Priors.of(given)
        theta, activity = np.asarray(given["theta"]), np.exp(np.asarray(given["activity"]))
        unit, values = unit_of(data, given)[:, genes], shares(data.tumors)
        smallest = np.min(values, axis=1, where=values > 0, initial=1, keepdims=True)
        count = np.where(values.all(axis=1, keepdims=True), priors.deep_count, smallest)
        normals = theta[:, parts.normals] * activity[:, kinds.normals].prod(axis=1, keepdims=True)
        amounts = theta[:, parts.compartments] * activity[:, kinds.compartments]
        amounts = amounts * np.asarray(given["marker_gain"])[:, None]
        measured, normal = values[:, genes], normals @ data.panel_shares[:, genes]
        other = np.zeros(normal.shape)
        if parts.has_other:
            other = theta[:, parts.other] * other_tissue(data, given, measured, genes, unit)
        infiltrate = np.zeros((len(theta), 1))
        if INFILTRATE in data.compartments:
            lymphoid = amounts[:, data.compartments == INFILTRATE]
            infiltrate = np.log((lymphoid + priors.least_infiltrate) / priors.usual_infiltrate)
        found = (
            measured / unit,
            count / unit,
            normal / unit,
            other / unit,
            amounts,
            parts.purity(theta)[:, None].clip(PURITY_MARGIN, 1 - PURITY_MARGIN),
            infiltrate,
            1 - priors.own_normal_explains * np.asarray(given["own_weight"])[:, None] ** 2,
        )
        return cls(priors, *(each.astype(np.float32) for each in found))

    def on_genes(self, genes: Ints | slice) -> MixedTumors:
        cut: dict[str, Any] = {
            name: getattr(self, name)[:, genes] for name in ("measured", "count", "normal", "other")
        }
        return replace(self, **cut)


class Expected:
    """The median that each source gives these tumours, as sample × gene, and the `sources` that they make.

    `xp` is NumPy, or PyTensor's `tensor`.
    """

    def __init__(self, tumors: MixedTumors, genes: GeneLevels, xp: Any = np) -> None:
        self.cancer = tumors.purity * genes.centre * xp.exp(tumors.infiltrate * genes.response)
        self.normal = tumors.normal * genes.normal_gain
        self.host = self.normal + tumors.other + weighted_sum(tumors.amounts, genes.compartment_cpm, xp)
        floor, of_floor = tumors.priors.profile_floor_cpm + tumors.count / 2, tumors.purity * genes.floor_kept

        self.normal_variance = tumors.unlike_panel * (genes.normal_sd * self.normal) ** 2
        spread = weighted_sum(tumors.amounts**2, (genes.compartment_sd * genes.compartment_cpm) ** 2, xp)
        variance = self.normal_variance + spread + (tumors.priors.organ_profile_sd * tumors.other) ** 2
        variance = variance / (self.host + (1 - of_floor) * floor) ** 2
        self.restraint = host_restraint(variance, tumors.purity, genes.most_host_sd)
        self.host_variance = self.restraint * variance

        medians = self.cancer, self.host
        variances = genes.tau**2, self.host_variance + genes.least_host_sd**2
        self.sources = expect(tumors.measured, of_floor, medians, variances, tumors.count, floor, xp)


def weighted_sum(weights: Any, rows: Any, xp: Any = np) -> Any:
    """`weights @ rows`. In single precision its rounding would depend on how many tumours come together."""
    if xp is np:
        return (weights.astype(float) @ rows).astype(np.float32)
    return xp.dot(weights, rows)


def unit_of(data: ModelData, given: Mapping[Any, Any]) -> Floats:
    """The share at which 1 CPM shows: in each tumour if housekeeping genes tell, or else in all alike."""
    if not has_housekeeping_genes(data.gene_table):
        return np.asarray(given["unit"])[None]
    return Platform.stored(given).unit(data.gene_table)


def level_tumors(purity: Floats, most: int = _LEVEL_TUMORS) -> Ints:
    """Those that the genes' levels are fitted to: evenly spaced by purity, whatever the input's order."""
    return evenly_spaced(np.argsort(purity, kind="stable"), most)
