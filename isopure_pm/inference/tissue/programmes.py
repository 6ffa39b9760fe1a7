"""The cohort's cancer programmes: directions in which its genes' log levels move together."""

import numpy as np
from scipy.linalg import eigh

from isopure_pm.model.sources import Singles

MOST_TUMORS = 500
_MOST_PROGRAMMES, _TUMORS_EACH, _FEWEST_TUMORS = 64, 3, 12
_LEAST_LEFT = 0.1


def programme_count(tumors: int) -> int:
    """Few do worse than none, so there are many."""
    return min(tumors // _TUMORS_EACH, _MOST_PROGRAMMES) if tumors >= _FEWEST_TUMORS else 0


def find_programmes(slope: Singles, information: Singles, tau: Singles) -> tuple[Singles, Singles]:
    """The loadings, programme × gene, and the part of each gene's `tau` that they leave in a new tumour.

    The first two arguments are `evidence_on_cancer`'s.
    """
    tumors, count = len(slope), programme_count(len(slope))
    weight = information.mean(axis=0) + np.float32(1e-12)
    # A gene counts as far as its variation is the cancer's, so that the host's programmes are not learnt.
    residuals = slope * (np.minimum(weight * tau**2, 1) / np.sqrt(weight))
    scores = eigh((residuals @ residuals.T).astype(float), subset_by_index=(tumors - count, tumors - 1))[1]
    along = scores.T[::-1].astype(np.float32) @ slope
    # A gene's variance is, beforehand, shared evenly among the programmes.
    loadings = tumors**0.5 * along / (tumors * weight + count / tau**2)
    # Profiles are shares, so no programme can raise all genes.
    loadings -= (loadings @ weight / weight.sum())[:, None]
    explained = np.sum(along**2, axis=0) / (np.einsum("ng,ng->g", slope, slope) + np.float32(1e-12))
    return loadings, np.sqrt(np.clip((1 - explained) * (tumors + count) / (tumors - count), _LEAST_LEFT, 1))
