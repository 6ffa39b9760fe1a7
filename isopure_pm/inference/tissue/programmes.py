"""The cohort's cancer programmes: directions in which its genes' log levels move together."""

import numpy as np
from scipy.linalg import eigh

from isopure_pm.model.sources import Singles

MOST_TUMORS = 500
_MOST_PROGRAMMES, _TUMORS_EACH = 40, 6


def programme_count(tumors: int) -> int:
    return min(tumors // _TUMORS_EACH, _MOST_PROGRAMMES)


def find_programmes(slope: Singles, information: Singles, tau: Singles) -> Singles:
    """programme × gene, for scores with an SD of 1. The first two are `evidence_on_cancer`'s."""
    tumors, count = len(slope), programme_count(len(slope))
    weight = information.mean(axis=0) + np.float32(1e-12)
    # A gene counts as far as its variation is the cancer's, so that the host's programmes are not learnt.
    residuals = slope * (np.minimum(weight * tau**2, 1) / np.sqrt(weight))
    scores = eigh((residuals @ residuals.T).astype(float), subset_by_index=(tumors - count, tumors - 1))[1]
    # A gene's variance is, beforehand, shared evenly among the programmes.
    loadings = tumors**0.5 * scores.T[::-1].astype(np.float32) @ slope / (tumors * weight + count / tau**2)
    # Profiles are shares, so no programme can raise all genes.
    return loadings - (loadings @ weight / weight.sum())[:, None]
