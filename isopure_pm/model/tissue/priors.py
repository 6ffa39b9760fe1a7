"""The tissue model's priors and noise levels. A fit keeps its own, so later ones do not change `apply`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Those with no default are fitted by scripts/fit_atlas.py. SDs are of logs or logits, but the score's.

    Examples:
        >>> cohort = iso.simulate(6, 4, 600, infiltrate=True)
        >>> Priors.of(iso.fit(cohort.tumors, cohort.normals).step1).marker_level_sd
        0.2
    """

    # Step 1.
    purity_mean: float = 0.8
    purity_sd: float = 2.3
    host_sd: float = 2.5
    """Of each part's logit within the host."""
    unmarked_mean: float = -1.5
    unmarked_sd: float = 1.0
    """The same for a compartment that has no markers among the genes. Small ones lose theirs first."""
    unknown_mean: float = -3.0
    unknown_mean_no_panel: float = 0.5
    unknown_sd: float = 1.5
    """These three are for the logit of tissue that nothing stands for."""
    no_panel_sd: float = 0.5
    """Added to the error of the cancer's own genes, which unseen normal tissue may have too."""
    mixture_sd: float = 1.2
    panel_tissue_sd: float = 3.0
    """Of each normal's logit within the panel, and of what the normals of one tissue share."""

    normal_quantile: float = 0.15
    marker_quantile: float = 0.47
    """The cancer may express any marker, so each kind is read from its lower ones."""
    marker_scale_per_sd: float = 0.4
    """The scale of the skewed logistic noise, for a gene whose SD is 1."""
    compartment_activity_sd: float = 0.35
    fibroblast_activity_sd: float = 0.7
    """A resting fibroblast has a fraction of the collagen that one in a scar has."""
    organ_activity_sd: float = 0.7
    marker_level_sd: float = 0.2
    """By how much all the atlas's markers may be off on a platform."""
    normal_level_part: float = 0.4
    """The part of that error which the panel has too, as the tissue within tumours is not quite normal."""
    host_gain: float = 1.0
    """What known shares of RNA say that the host's markers are multiplied by."""
    organ_floor: float = 0.01
    """A share of an organ well under this cannot be told from none."""

    log_rna_mean: float
    log_rna_sd: float
    """Of the part of log κ that expression shows."""
    hidden_rna_mean: float = 0.0
    hidden_rna_sd: float
    """Of the part that only DNA shows. Known shares of cells move its mean."""
    known_cells_sd: float = 0.12

    score_intercept: float
    score_weight: float
    """The sum of the sizes of the regression's weights."""
    score_distance: float
    """How far from the training tumours a new cancer type's lie, as a mean squared z."""
    score_missing_sd: float
    """The score's error from lacking half of its genes."""
    score_sd: float = 0.04
    score_bias_sd: float = 0.04
    score_array_sd: float = 0.08
    score_single_cell_sd: float = 0.4
    """Added for arrays and sums of single cells, which the regression never saw."""
    score_dof: float = 5.0
    host_score_mean: float = 0.55
    host_score_sd: float = 0.3
    """What a sample with no cancer scores. The regression never saw one."""
    other_power: float = 1.5
    host_power: float = 8.0
    normal_power: float = 11.0
    """These three shape `host_weight`."""

    # Step 2: what each tumour's sources are expected to give.
    profile_floor_cpm: float = 0.5
    organ_profile_sd: float = 0.7
    """A shipped organ is other people's, from another study."""
    least_infiltrate: float = 0.01
    usual_infiltrate: float = 0.05
    deep_count: float = 2e-8
    """The size of a read, as a share, in a sample that has no zeros to show it."""
    own_normal_mean: float = 0.7
    own_normal_sd: float = 0.3
    """Of the weight of a patient's own normal against the panel's mixture."""
    own_normal_explains: float = 0.75
    """The part of the variance between people that it accounts for, at a weight of 1."""
    widest_programme_shift: float = 4.0
    """A tumour of another subtype has extreme scores, far beyond where the loadings were measured."""

    # Step 2: each gene's levels. A gene that cancers lack, or that is the host's own, has its own values.
    centre_sd: float = 0.8
    centre_sd_of_normal: float = 1.5
    """For a gene of normal tissue that other cancers lack: this one may keep all of it, or none."""
    response_sd: float = 0.15
    normal_gain_sd: float = 0.15
    compartment_cpm_sd: float = 0.8
    interferon_response_mean: float = 0.3
    interferon_response_sd: float = 0.4
    interferon_cpm_sd: float = 0.6
    """The cohort cannot tell a response to lymphocytes from the lymphocytes' own RNA, so these decide."""
    tau_mean: float = 0.5
    tau_sd: float = 0.3
    tau_sd_of_host: float = 0.05
    cancer_keeps_of_host: float = 0.05
    """For the host's own genes the cancer's priors are firm, or it would take the host's surprises."""
    normal_scale: float = 0.35
    compartment_scale: float = 0.35
    compartment_scale_if_lacking: float = 0.8
    host_scale_sd: float = 0.4
    least_host_scale: float = 0.22
    most_host_scale: float = 0.2
    most_host_scale_if_lacking: float = 0.7

    # Cell types.
    subtype_sd: float = 1.3
    user_subtype_sd: float = 2.0
    """Of a subtype's logit within its parent. Nothing is known of how common a user's types are."""
    subtype_activity_sd: float = 0.4
    """A subtype's markers rise and fall together."""
    compartment_level_sd: float = 0.7
    """So do a compartment's. This is wide, since step 1 has used that evidence already."""
    normal_level_sd: float = 0.4
    """Only this level tells a user's epithelium from the rest of normal tissue, which has no markers."""
    cancer_leak_sd: float = 1.0
    normal_leak_sd: float = 0.5
    """Of a leak's level in all markers together, and again in each by itself."""
    foreign_marker_sd: float = 0.7
    foreign_activity_sd: float = 0.5
    """Added on arrays and in rodents, where the markers' levels were not fitted."""
    subtype_dof: float = 8.0

    def host_weight(self, normal: Any, other: Any, host: Any) -> Any:
        """How far the score is the host's own, from shares of RNA as arrays or tensors.

        The regression has seen no other organ, and no host that leaves little cancer.
        """
        foreign = other**self.other_power + normal**self.normal_power
        return foreign + (1 - foreign) * host**self.host_power

    @classmethod
    def names(cls) -> list[str]:
        return [each.name for each in fields(cls)]

    @classmethod
    def of(cls, given: Mapping[Any, Any]) -> Priors:
        """Those that a fit was made with, from its step 1. One that was added since has its default."""
        values = given["priors"]
        names = values["prior"].values.tolist() if isinstance(values, xr.DataArray) else cls.names()
        return cls(**dict(zip(names, np.asarray(values).tolist(), strict=True)))

    def to_array(self) -> Floats:
        return np.array(astuple(self), dtype=float)
