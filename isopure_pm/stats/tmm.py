"""Library sizes by the trimmed mean of M-values (Robinson and Oshlack 2010)."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from isopure_pm.arrays import Bools, Floats

RATIO_TRIM = 0.3
ABUNDANCE_TRIM = 0.05


@dataclass(frozen=True)
class Tmm:
    """What training teaches: the reference sample, and the divisor that makes its factors multiply to 1."""

    reference: Floats
    divisor: float

    def library_sizes(self, counts: Floats) -> Floats:
        """Each sample's effective size, from that sample alone. Rows of NaN are genes not measured."""
        measured = ~np.isnan(counts[:, 0])
        reference, counts = self.reference[measured], counts[measured]
        coverage = reference.sum() / self.reference.sum()
        return counts.sum(axis=0) * _factors(counts, reference) / self.divisor / coverage


def learn_tmm(counts: Floats) -> tuple[Tmm, Floats]:
    """Return the normaliser and the training samples' effective library sizes."""
    totals = counts.sum(axis=0)
    quartiles = np.quantile(counts[counts.any(axis=1)], 0.75, axis=0) / totals
    if np.median(quartiles) > 0:
        reference = counts[:, np.argmin(np.abs(quartiles - quartiles.mean()))]
    else:
        reference = counts[:, np.argmax((counts > 0).sum(axis=0))]
    factors = _factors(counts, reference)
    divisor = float(np.exp(np.log(factors).mean()))
    return Tmm(reference.copy(), divisor), totals * factors / divisor


def _factors(counts: Floats, reference: Floats) -> Floats:
    return np.array([_factor(sample, reference) for sample in np.ascontiguousarray(counts.T)])


def _factor(sample: Floats, reference: Floats) -> float:
    total, reference_total = sample.sum(), reference.sum()
    both = (sample > 0) & (reference > 0)
    if both.sum() < 2:
        return 1.0
    sample, reference = sample[both], reference[both]
    share, reference_share = sample / total, reference / reference_total
    ratio = np.log2(share / reference_share)
    abundance = (np.log2(share) + np.log2(reference_share)) / 2
    kept = _middle(ratio, RATIO_TRIM) & _middle(abundance, ABUNDANCE_TRIM)
    if not kept.any():
        return float(2 ** np.median(ratio))
    variance = (1 - share) / sample + (1 - reference_share) / reference
    return float(2 ** np.average(ratio[kept], weights=1 / variance[kept]))


def _middle(values: Floats, trim: float) -> Bools:
    cut, ranks = int(len(values) * trim), rankdata(values)
    return (ranks >= cut + 1) & (ranks <= len(values) - cut)
