"""Every constant of the tissue model's step 1. A fit keeps its own, so later ones do not change `apply`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Those with no default are fitted by scripts/fit_atlas.py. SDs are of logs or logits, but the score's.

    Examples:
        >>> cohort = iso.simulate(6, 4, 600, infiltrate=True)
        >>> Priors.of(iso.fit(cohort.tumors, cohort.normals).step1).marker_level_sd
        0.2
    """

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
    """The cancer may express any landmark, so each kind is read from its lower ones."""
    compartment_activity_sd: float = 0.35
    fibroblast_activity_sd: float = 0.7
    """A resting fibroblast has a fraction of the collagen that one in a scar has."""
    organ_activity_sd: float = 0.7
    marker_level_sd: float = 0.2
    """By how much all the atlas's markers may be off on a platform."""
    normal_level_part: float = 0.4
    """The part of that error which the panel has too, as the tissue within tumours is not quite normal."""
    host_gain: float = 1.0
    """What known shares of RNA say that the host's landmarks are multiplied by."""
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
    score_freedom: float = 5.0
    host_score_mean: float = 0.55
    host_score_sd: float = 0.3
    """What a sample with no cancer scores. The regression never saw one."""
    other_power: float = 1.5
    host_power: float = 8.0
    normal_power: float = 11.0
    """These three shape `host_weight`."""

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
        """Those that a fit was made with, from its step 1."""
        return cls(**dict(zip(cls.names(), np.asarray(given["priors"]).tolist(), strict=True)))

    def to_array(self) -> Floats:
        return np.array(astuple(self), dtype=float)
