"""The constants that step 1 takes from the data: the floor, each gene's noise, and the anchor's strength."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.robust.likelihood import DOF, Constants
from isopure_pm.inference.robust.tumors import LoggedTumors, Singles, chunks
from isopure_pm.model.components import Components

_FLOOR_SHARE = 0.1
"""The floor, as a share of the mean level of an expressed gene."""
_FLOOR_COUNTS = 3.0
"""The floor is at least this many counts."""
_QUIET_GENES = 0.05
_EVENNESS = 0.005
"""The precision of the prior on the normal mixture, for each normal and each expressed gene."""
_ANCHOR_SHARE = 0.0005
"""The share of the expressed genes that may contradict the anchor even where there is no noise."""
_CHANCE_PART = 0.75
"""Below 1 because a gene that contradicts the anchor has had its σ inflated by that very misfit."""
_MOST_SPREAD = 5.0
"""Beyond this, an unusual normal sample starts to pass for a tumour."""

_FIRST_SIGMA, _LEAST_SIGMA = 0.5, 0.005
# Each gene's variance is shrunk toward the common one as if by this many more tumours.
_POOLING = 4
# One tumour leaves no residual, so a plausible variance enters the common one with a tenth of a tumour.
_FALLBACK_VARIANCE, _FALLBACK_TUMORS = 0.04, 0.1
_T_INFORMATION = (DOF + 1) / (DOF + 3)


def expressed(level: Floats, floor: float) -> Floats:
    """How much each gene counts, from 0 where it is silent to 1 where it is far above the floor."""
    return level / (level + floor)


def expression_floor(level: Floats) -> float:
    floor = _FLOOR_SHARE / level.size
    for _ in range(50):
        floor = _FLOOR_SHARE / float(expressed(level, floor).sum())
    return floor


def choose_floor(tumors: Floats, panel: Floats) -> tuple[Floats, float]:
    """Each gene's mean share, and the share added before taking logarithms.

    Neither the input's unit nor silent genes affect the floor. For shallow counts it rises to a few counts,
    whose size shows in the variance of the quietest genes.
    """
    groups = [_share_moments(group) for group in (tumors, panel)]
    level = (groups[0][0] + groups[1][0]) / 2
    floor = expression_floor(level)
    one_count = max(
        quietest(variance / (mean + 1e-300), expressed(mean, floor) ** 2) for mean, variance in groups
    )
    return level, max(floor, _FLOOR_COUNTS * one_count)


def _share_moments(profiles: Floats) -> tuple[Floats, Floats]:
    values = shares(profiles)
    mean = values.mean(axis=0)
    values -= mean
    return mean, np.einsum("ng,ng->g", values, values) / max(len(values) - 1, 1)


def quietest(dispersion: Floats, weights: Floats) -> float:
    """A low quantile of the genes' variance ÷ mean: a bound on what counting adds to it."""
    order = np.argsort(dispersion)
    rank = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return float(np.interp(_QUIET_GENES, rank, dispersion[order]))


def common_level(variances: Floats, weights: Floats) -> float:
    return float(np.exp(np.average(np.log(variances), weights=weights + 1e-300)))


@dataclass(frozen=True)
class Noise:
    """Kept gene by gene, so that new tumours can be solved on some of the genes."""

    level: Floats
    """Each gene's mean share over tumours and panel."""
    floor: float
    sigma: Floats
    """Each gene's noise in an average tumour of the cohort."""
    sigma0: Floats
    """Each gene's noise in a sample with no cancer."""
    spread: float
    anchor: Floats
    """Each gene's part of the anchor's strength."""

    def constants(self, components: Components) -> Constants:
        normals = len(components.normal_names)
        evenness = _EVENNESS * normals * expressed(self.level, self.floor).sum()
        return Constants(
            self.floor,
            DOF * self.sigma0**2,
            self.spread,
            float(self.anchor.sum()),
            float(evenness),
            components.cancer,
        )


def first_noise(cohort: LoggedTumors, level: Floats) -> Noise:
    sigma = np.full(level.size, _FIRST_SIGMA)
    return Noise(level, cohort.floor, sigma, sigma, 0.0, _least_anchor(cohort, level, sigma))


def measure_noise(cohort: LoggedTumors, m: Floats, amounts: Floats, noise: Noise, fit_spread: bool) -> Noise:
    """New constants from the residuals of a fit."""
    tumors, genes = cohort.logged.shape
    squares, share_squares = np.empty((2, tumors, genes), np.float32)
    normal_share, parts = np.zeros(genes), cohort.components
    for rows in chunks(tumors, genes):
        cancer, normal = amounts[rows, parts.cancer, None] * m, amounts[rows, parts.normals] @ cohort.panel
        predicted = cancer + normal + cohort.floor
        squares[rows] = (cohort.logged[rows] - np.log(predicted)) ** 2 * tumors / max(tumors - 1, 1)
        share_squares[rows] = (cancer / predicted) ** 2
        normal_share += np.sum(normal / predicted, axis=0) / tumors
    cancer_square = share_squares.mean(axis=0, dtype=float)
    weights = expressed(noise.level, cohort.floor) ** 2
    variance, spread = _fit_variance(squares, share_squares, weights, noise.spread, fit_spread)
    # Genes are pooled at the noise that they have in this cohort, not at what they would have with no cancer.
    typical = 1 + spread * cancer_square
    sigma = np.sqrt(_pooled(variance * typical, weights, tumors))

    # By chance, a gene's mean over the panel differs from its mean in the patients' normal tissue. Where that
    # error exceeds what the cancer contributes, m_g ≥ 0 pushes purity up. The anchor pushes back by the
    # expected amount: slope of the loss × expected excess, summed over genes.
    error = sigma * np.sqrt(1 / tumors + 1 / len(cohort.panel))
    margin = np.sqrt(cancer_square) / error
    excess = error * (np.exp(-(margin**2) / 2) / np.sqrt(2 * np.pi) - margin * ndtr(-margin))
    chance = _T_INFORMATION / sigma**2 * excess * normal_share
    anchor = _CHANCE_PART * chance + _least_anchor(cohort, noise.level, sigma)
    return Noise(noise.level, cohort.floor, sigma, sigma / np.sqrt(typical), spread, anchor)


def _least_anchor(cohort: LoggedTumors, level: Floats, sigma: Floats) -> Floats:
    """Known purities set the scale themselves; then this only breaks ties."""
    share = _ANCHOR_SHARE / (len(cohort.odds) if np.any(cohort.odds > 0) else 1)
    return share * expressed(level, cohort.floor) / sigma


def _fit_variance(
    squares: Singles, share_squares: Singles, weights: Floats, spread: float, free: bool
) -> tuple[Floats, float]:
    """Each gene's variance by EM and, if `free`, the spread by Fisher scoring on log(1 + spread)."""
    tumors, genes = squares.shape
    mean_square = share_squares.mean(axis=0, dtype=float)
    variance = (squares.mean(axis=0, dtype=float) + _LEAST_SIGMA**2) / (1 + spread * mean_square)
    for done in range(12 if free else 5):
        sums = np.zeros((4, genes))
        for rows in chunks(tumors, genes):
            shape = 1 + spread * share_squares[rows]
            ratio = (DOF + 1) * squares[rows] / (DOF * variance * shape + squares[rows])
            sums[0] += ratio.sum(axis=0)
            if free:
                lever = (1 + spread) * share_squares[rows] / shape
                sums[1:] += lever.sum(axis=0), (lever * lever).sum(axis=0), (lever * ratio).sum(axis=0)
        ratio, lever, lever_square, product = sums / tumors
        variance = variance * ratio + _LEAST_SIGMA**2
        if free and done >= 2:
            score = weights @ (product - lever * ratio)
            information = weights @ (lever_square - lever**2 + 1e-6) * DOF / (DOF + 3)
            before = spread
            spread = float(
                np.clip((1 + spread) * np.exp(np.clip(score / information, -1, 1)) - 1, 0, _MOST_SPREAD)
            )
            variance *= (1 + before * mean_square) / (1 + spread * mean_square)
    return variance, spread


def _pooled(variance: Floats, weights: Floats, tumors: int) -> Floats:
    common = (tumors - 1) * common_level(variance, weights) + _FALLBACK_TUMORS * _FALLBACK_VARIANCE / tumors
    common /= tumors - 1 + _FALLBACK_TUMORS / tumors
    return ((tumors - 1) * variance + _POOLING * common) / (tumors - 1 + _POOLING)
