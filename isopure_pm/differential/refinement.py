"""Each sample's composition, corrected by all the genes.

A fit's estimates rest on a few hundred genes and are a little off. Where the label goes with composition it
predicts those errors, and every gene that tells the cancer from the host would seem to follow the label. But
such an error moves all those genes together, each by as much as it tells them apart, and so can be seen.
"""

from dataclasses import replace

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.differential.gene_model import GeneFits, Genes, Samples, Terms, first_guess, improve

_ROUNDS = 4
_HUBER = 1.5
# How far one round may be expected to move an amount: a share of it, and a little more.
_RELATIVE_SD, _LEAST_SD = 0.3, 0.01
_MOST_LOST = 0.7


def refine(genes: Genes, samples: Samples) -> Samples:
    """The amounts and the typical noise that these genes give. The amounts hold each sample's scale too."""
    fits = first_guess(genes, samples)
    for turn in range(_ROUNDS):
        # The levels come from the model with the label, or real changes would pass for a kind of host.
        fits = improve(fits, 2 if turn else 4, with_effect=True)
        noise = tuple(np.median(fits.noise, axis=0))
        fits = replace(fits, samples=replace(_corrected(fits), noise=noise))
    return _anchored(fits.samples, samples)


def _corrected(fits: GeneFits) -> Samples:
    """A robust regression across genes for each sample, which takes most genes not to follow the label."""
    samples, terms = fits.samples, Terms(fits.without_effect())
    amounts = np.column_stack([samples.host, samples.purity])
    host = terms.host_slopes(fits.host_levels, np.ones_like(samples.host))
    slopes = np.concatenate([host, (terms.cancer_levels * terms.slope)[:, None]], axis=1)
    slopes = np.ascontiguousarray(slopes.transpose(2, 1, 0))
    sd = np.sqrt(terms.variances() + (terms.cancer * fits.effect[:, None].astype(np.float32)) ** 2).T
    prior = np.eye(amounts.shape[1]) / (_RELATIVE_SD * amounts + _LEAST_SD)[:, None] ** 2
    residuals = left = terms.residuals.T
    for _ in range(2):
        weighted = slopes * (1 / (sd**2 * np.maximum(np.abs(left) / (_HUBER * sd), 1)))[:, None]
        move: Floats = np.linalg.solve(
            weighted @ slopes.transpose(0, 2, 1) + prior, weighted @ residuals[:, :, None]
        )[:, :, 0]
        left = residuals - (move.astype(np.float32)[:, None] @ slopes)[:, 0]
    amounts = amounts + np.maximum(move, -_MOST_LOST * amounts)
    kinds = samples.host.shape[1]
    return replace(samples, host=amounts[:, :kinds], purity=amounts[:, kinds])


def _anchored(corrected: Samples, estimated: Samples) -> Samples:
    """The genes fix the amounts only up to a linear map. Go halfway to the one nearest to the fit's amounts.

    Left alone, their spread keeps the fit's noise, and the cancer seems to hold some of the host's genes. All
    the way, it would be right only if the corrected amounts had no error of their own.
    """
    found, given = (np.column_stack([samples.host, samples.purity]) for samples in (corrected, estimated))
    scale = found.sum(axis=1, keepdims=True)
    amounts = (found + np.maximum(found @ np.linalg.lstsq(found / scale, given)[0], 0)) / 2
    kinds = corrected.host.shape[1]
    return replace(corrected, host=amounts[:, :kinds], purity=amounts[:, kinds])
