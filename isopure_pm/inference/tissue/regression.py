"""Each gene's level in each component, from how it follows their amounts across the cohort.

This maximises `isopure_pm.model.tissue.step2_model.gene_levels` by Fisher scoring, each gene until it stops
gaining. The slopes are exact, and the information is that of a model with Gaussian noise.
"""

from typing import NamedTuple

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.inference.tissue.gene_priors import GenePriors
from isopure_pm.model.quadrature import Moments, moments
from isopure_pm.model.sources import CANCER_DOF, HOST_DOF, Singles
from isopure_pm.model.tissue.sources import Columns, Expected, GeneLevels, MixedTumors
from isopure_pm.progress import Progress
from isopure_pm.runtime.threads import map_blocks

_MOST_ROUNDS, _SMALL_GAIN = 60, 0.003
_LONGEST_STEP, _LONGER, _SHORTER = 1.5, 1.5, 0.4


class _Terms(NamedTuple):
    """Each gene's log posterior, up to a constant, with its slope and information in the coefficients."""

    height: Floats
    slope: Floats
    information: Floats


def regress(tumors: MixedTumors, priors: GenePriors, progress: Progress) -> tuple[Floats, Floats]:
    """gene × coefficient at the mode, and the standard error of the log of `centre`."""
    found, count = priors.mean.copy(), len(priors.mean)
    genes, stride = np.arange(count), np.ones(count)
    best = _posterior(tumors, priors, genes, found)
    for _ in range(_MOST_ROUNDS):
        step = np.linalg.solve(best.information[genes], best.slope[genes, :, None])[..., 0]
        gaining = stride[genes] * np.sum(step * best.slope[genes], axis=1) / 2 > _SMALL_GAIN
        genes, step = genes[gaining], step[gaining]
        progress("Step 2, each gene", count - genes.size, count)
        if not genes.size:
            break
        step *= (stride[genes] / np.maximum(np.abs(step).max(axis=1) / _LONGEST_STEP, 1))[:, None]
        trial = _posterior(tumors, priors, genes, found[genes] + step)
        better = trial.height > best.height[genes]
        found[genes[better]] += step[better]
        for kept, tried in zip(best, trial, strict=True):
            kept[genes[better]] = tried[better]
        stride[genes] = np.minimum(stride[genes] * np.where(better, _LONGER, _SHORTER), 1)
    progress("Step 2, each gene", count, count)
    return found, np.sqrt(np.linalg.inv(best.information)[:, 0, 0])


def _posterior(tumors: MixedTumors, priors: GenePriors, genes: Ints, coefficients: Floats) -> _Terms:
    precision, off = priors.sd[genes] ** -2, coefficients - priors.mean[genes]
    information = precision[:, :, None] * np.eye(off.shape[1])
    terms = _Terms(-np.sum(precision * off**2, axis=1) / 2, -precision * off, information)

    def add_likelihood(block: slice) -> None:
        some, at = tumors.on_genes(genes[block]), Columns(tumors.amounts.shape[1])
        logs, bounds = coefficients[block].astype(np.float32, order="F"), priors.host_constants[genes[block]]
        levels = GeneLevels.of(logs, bounds, some.amounts.shape[1])
        expected = Expected(some, levels)
        found = moments(*expected.sources.logged())
        terms.height[block] += found.log_density.sum(axis=0, dtype=float)
        terms.slope[block] += _slope(some, levels, expected, found).T
        of_levels, of_scales = _information(some, levels, expected)
        terms.information[block, : at.tau, : at.tau] += of_levels
        terms.information[block, at.tau :, at.tau :] += of_scales

    map_blocks(add_likelihood, genes.size, max(len(tumors.purity), 32))
    return terms


def _slope(tumors: MixedTumors, levels: GeneLevels, expected: Expected, found: Moments) -> Singles:
    """coefficient × gene: the chain rule through `Expected`."""
    sources = expected.sources
    # In the squares of the two scales, doubled.
    by_tau, by_host_scale = (
        found.by_cancer_scale / sources.cancer_scale**2,
        found.by_host_scale / sources.host_scale**2,
    )

    def counting(median: Singles, floored: Singles) -> Singles:
        per_unit = tumors.count / floored**2
        return (per_unit * median < 1) * per_unit * (0.5 - median / floored)

    by_cancer = found.by_cancer / sources.cancer + by_tau * counting(expected.cancer, sources.cancer)
    by_cancer *= expected.cancer
    by_host = (found.by_host - by_host_scale * expected.host_variance * expected.restraint) / sources.host
    by_host += by_host_scale * counting(expected.host, sources.host)
    by_spread = by_host_scale * (expected.restraint / sources.host) ** 2

    normal_sd = np.sum(by_spread * expected.normal_variance, axis=0)
    compartment_sd = tumors.amounts.T**2 @ by_spread * (levels.compartment_sd * levels.compartment_cpm) ** 2
    return np.vstack(
        [
            by_cancer.sum(axis=0),
            tumors.infiltrate.T @ by_cancer,
            np.sum(by_host * expected.normal, axis=0) + normal_sd,
            tumors.amounts.T @ by_host * levels.compartment_cpm + compartment_sd,
            by_tau.sum(axis=0) * levels.tau**2,
            normal_sd,
            compartment_sd,
        ]
    )


def _information(tumors: MixedTumors, levels: GeneLevels, expected: Expected) -> tuple[Singles, Singles]:
    """gene × coefficient × coefficient, for the levels and for the scales. Each says little of the other."""
    sources = expected.sources
    from_cancer, from_host = sources.noise_variances
    weight = 1 / np.sqrt(from_cancer + from_host)
    cancer, cancer_part = weight * expected.cancer, from_cancer * weight**2
    own = cancer, cancer * tumors.infiltrate, weight * expected.normal
    of_levels = _products(own, weight, tumors.amounts, levels.compartment_cpm)

    cancer_root, host_root = ((2 * nu / (nu + 3)) ** 0.5 for nu in (CANCER_DOF, HOST_DOF))
    weight = host_root * (1 - cancer_part) * (expected.restraint / (sources.host * sources.host_scale)) ** 2
    tau = cancer_root * cancer_part * (levels.tau / sources.cancer_scale) ** 2
    spreads = (levels.compartment_sd * levels.compartment_cpm) ** 2
    return of_levels, _products((tau, weight * expected.normal_variance), weight, tumors.amounts**2, spreads)


def _products(own: tuple[Singles, ...], weight: Singles, amounts: Singles, sizes: Singles) -> Singles:
    """Sums over the tumours of the products of the `own` effects and of the compartments'."""
    effects = np.empty((len(own) + len(sizes), *weight.shape[::-1]), np.float32)
    for row, effect in enumerate(own):
        effects[row] = effect.T
    np.multiply(sizes[:, :, None] * amounts.T[:, None], weight.T.copy(), out=effects[len(own) :])
    return effects.transpose(1, 0, 2) @ effects.transpose(1, 2, 0)
