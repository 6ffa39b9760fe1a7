"""Each gene's level in each component, from how it follows their amounts across the cohort.

This maximises the posterior with every value's split integrated out, by Fisher scoring: the slopes are exact,
and the information is that of a model with Gaussian noise.
"""

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.inference.split.posterior import Moments, moments
from isopure_pm.inference.split.profiles import BLOCK_CELLS, map_blocks
from isopure_pm.inference.tissue.gene_priors import CENTRE, COMPARTMENTS, NORMAL_GAIN, RESPONSE, GenePriors
from isopure_pm.model.sources import CANCER_FREEDOM, HOST_FREEDOM, Singles, Sources
from isopure_pm.model.tissue_sources import Expected, GeneLevels, Makeup
from isopure_pm.progress import Progress

# The first rounds only have to get near, so they take fewer tumours.
_ROUNDS = (64,) * 6 + (None,) * 6
_LONGEST_STEP, _LONGEST_SCALE_STEP, _DAMPING = 1.5, 0.5, 0.3
_USUAL_TAU, _USUAL_COMPARTMENT_SD = 0.5, 0.35
_SPREAD_OF_SCALES = np.array([[0.3], [0.5]])
"""How much the logs of τ, and of the host's scale, differ between genes."""
_MOST_TAU = 2.0


def regress(tumors: Makeup, priors: GenePriors, progress: Progress) -> tuple[GeneLevels, Floats]:
    """The levels, and the standard error of the log of `centre`."""
    fit = _Regression(priors)
    for done, most in enumerate(_ROUNDS):
        progress("Step 2, each gene", done, len(_ROUNDS))
        fit.improve(tumors.part(slice(None, None, -(-len(tumors.purity) // most) if most else 1)), done > 0)
    progress("Step 2, each gene", len(_ROUNDS), len(_ROUNDS))
    return fit.levels(slice(None)), np.sqrt(np.linalg.inv(fit.information)[:, CENTRE, CENTRE])


def noise_variances(sources: Sources) -> tuple[Singles, Singles]:
    """Of the Gaussian noise that would tell as little as the cancer's does, and as the host's."""
    return (
        (CANCER_FREEDOM + 3) / (CANCER_FREEDOM + 1) * (sources.cancer * sources.cancer_scale) ** 2,
        (HOST_FREEDOM + 3) / (HOST_FREEDOM + 1) * (sources.host * sources.host_scale) ** 2,
    )


class _Regression:
    def __init__(self, priors: GenePriors) -> None:
        self.priors, (genes, size) = priors, priors.mean.shape
        self.coefficients, self.information = priors.mean.copy(), np.empty((genes, size, size))
        self.last_step, self.stride = np.zeros((genes, size)), np.ones(genes)
        # Rows for the logs of τ and of a factor on the host's scale.
        self.usual_scales = np.log([[_USUAL_TAU], [1.0]])
        self.shifts = np.array([priors.tau_shift, np.zeros(genes)])
        self.scales, self.scale_information = self.usual_scales + self.shifts, np.zeros((2, genes))

    def levels(self, genes: slice) -> GeneLevels:
        found, (tau, host_factor) = self.coefficients[genes].T, np.exp(self.scales[:, genes])
        return GeneLevels(
            centre=np.exp(found[CENTRE]),
            response=found[RESPONSE],
            normal_gain=np.exp(found[NORMAL_GAIN]),
            compartment_cpm=np.exp(found[COMPARTMENTS]),
            tau=tau,
            normal_sd=host_factor * self.priors.normal_sd[genes],
            compartment_sd=host_factor * _USUAL_COMPARTMENT_SD,
        )

    def improve(self, cohort: Makeup, with_scales: bool) -> None:
        def step(genes: slice) -> None:
            tumors, levels = cohort.part(slice(None), genes), self.levels(genes)
            expected = Expected(tumors, levels)
            found, (from_cancer, from_host) = moments(expected.sources), noise_variances(expected.sources)
            precision = 1 / (from_cancer + from_host)
            self.move_levels(genes, *_level_terms(tumors, levels, expected, found, precision))
            if with_scales:
                self.move_scales(genes, expected, found, from_cancer * precision)

        count, genes = cohort.measured.shape
        size = BLOCK_CELLS // max(count, 32)
        map_blocks(step, [slice(start, start + size) for start in range(0, genes, size)])
        if with_scales and count > 1:
            weights = self.scale_information + 1e-12
            self.usual_scales = np.average(self.scales - self.shifts, axis=1, weights=weights, keepdims=True)

    def move_levels(self, genes: slice, slope: Floats, information: Floats) -> None:
        precision, identity = self.priors.sd[genes] ** -2, np.eye(slope.shape[1])
        slope -= precision * (self.coefficients[genes] - self.priors.mean[genes])
        self.information[genes] = information = information + precision[:, :, None] * identity
        step = np.linalg.solve(information + _DAMPING * identity, slope[..., None])[..., 0]
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        overshot = np.sum(slope * self.last_step[genes], axis=1) < 0
        self.stride[genes] = np.minimum(self.stride[genes] * np.where(overshot, 0.6, 1.3), 1)
        self.last_step[genes] = step
        self.coefficients[genes] += step * self.stride[genes, None]

    def move_scales(self, genes: slice, expected: Expected, found: Moments, cancer_part: Singles) -> None:
        """`cancer_part` is the cancer's share of each value's variance."""
        sources, host, count = expected.sources, expected.host_variance, len(cancer_part)
        # How far the log of each value's scale moves with the gene's.
        cancer_lever = np.exp(2 * self.scales[0, genes], dtype=np.float32) / sources.cancer_scale**2
        host_lever = host * expected.restraint / sources.host_scale**2
        slope = np.array([_sums(found.by_cancer_scale, cancer_lever), _sums(found.by_host_scale, host_lever)])
        # The centre was fitted to these same tumours, which hides one tumour's worth of their spread.
        slope[0] += cancer_part.mean(axis=0)
        for row, (freedom, lever) in enumerate(
            [(CANCER_FREEDOM, cancer_part * cancer_lever), (HOST_FREEDOM, (1 - cancer_part) * host_lever)]
        ):
            self.scale_information[row, genes] = 2 * freedom / (freedom + 3) * _sums(lever, lever)
        precision = _SPREAD_OF_SCALES**-2
        slope = (1 - 1 / count) * slope - precision * (
            self.scales[:, genes] - self.usual_scales - self.shifts[:, genes]
        )
        step = slope / (self.scale_information[:, genes] + precision)
        self.scales[:, genes] += step.clip(-_LONGEST_SCALE_STEP, _LONGEST_SCALE_STEP)
        self.scales[0, genes] = np.minimum(self.scales[0, genes], np.log(_MOST_TAU))


def _level_terms(
    tumors: Makeup, levels: GeneLevels, expected: Expected, found: Moments, precision: Singles
) -> tuple[Floats, Floats]:
    """The likelihood's slope in each gene's coefficients, and its information."""
    amounts, profiles = tumors.amounts, levels.compartment_cpm.T
    by_cancer, by_host = found.by_cancer / expected.sources.cancer, found.by_host / expected.sources.host
    # How the expected value moves with the first three coefficients.
    effects = expected.cancer, expected.cancer * tumors.infiltrate, expected.normal
    own = map(_sums, effects, (by_cancer, by_cancer, by_host))
    slope = np.column_stack([*own, by_host.T @ amounts * profiles])

    information = np.empty((*slope.shape, slope.shape[1]))
    for row, effect in enumerate(effects):
        weighted = precision * effect
        for column in range(row + 1):
            information[:, row, column] = information[:, column, row] = _sums(weighted, effects[column])
        information[:, row, COMPARTMENTS] = information[:, COMPARTMENTS, row] = (
            weighted.T @ amounts * profiles
        )
    pairs = np.tensordot(precision, amounts[:, :, None] * amounts[:, None], (0, 0))
    information[:, COMPARTMENTS, COMPARTMENTS] = pairs * profiles[:, :, None] * profiles[:, None]
    return slope, information


def _sums(left: Singles, right: Singles) -> Floats:
    return np.einsum("ng,ng->g", left, right).astype(float)
