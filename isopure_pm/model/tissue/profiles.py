"""Each tumour's cancer profile, given the genes' levels, for both the declaration and the solver."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from isopure_pm.model.data import ModelData
from isopure_pm.model.quadrature import Moments, moments
from isopure_pm.model.sources import conserved
from isopure_pm.model.tissue.priors import Priors
from isopure_pm.model.tissue.sources import Expected, GeneLevels, MixedTumors, weighted_sum


class Operations(NamedTuple):
    """On arrays, unless others are given."""

    xp: Any = np
    moments: Callable[..., Moments] = moments
    conserved: Callable[..., Any] = conserved


ON_ARRAYS = Operations()


def estimates(
    data: ModelData,
    given: Mapping[Any, Any],
    levels: GeneLevels,
    on: Operations = ON_ARRAYS,
    scores: Any = None,
) -> dict[str, Any]:
    """`c`, `profile_sd` and any `programme_score`. A tumour's do not depend on the other tumours.

    `scores` are the tumours' `programme_scores`, if they are at hand.
    """
    tumors, found = MixedTumors.of(data, given), {}
    if "programmes" in given:
        if scores is None:
            scores = programme_scores(*evidence_on_cancer(tumors, levels, on), given["programmes"], on.xp)
        found["programme_score"], levels = scores, with_programmes(levels, given, scores, on.xp)

    expected = Expected(tumors, levels, on.xp)
    split = on.moments(*expected.sources.logged(on.xp))
    found["c"] = on.conserved(data.tumors, split.mean, data.components.purity(np.asarray(given["theta"])))
    found["profile_sd"] = _log2_sd(tumors, expected, split, given, on.xp)
    return found


def programme_scores(slope: Any, information: Any, programmes: Any, xp: Any = np) -> Any:
    """One Newton step from 0, under a standard normal prior. The programmes are nearly orthogonal."""
    loadings = np.asarray(programmes).T
    return weighted_sum(slope, loadings, xp) / (weighted_sum(information, loadings**2, xp) + 1)


def with_programmes(levels: GeneLevels, given: Mapping[Any, Any], scores: Any, xp: Any = np) -> GeneLevels:
    """What is expected of the cancers with these scores, sample × programme."""
    shift = weighted_sum(scores, np.asarray(given["programmes"]), xp)
    widest = Priors.of(given).widest_programme_shift
    shift = widest * xp.tanh(shift / widest)
    return replace(
        levels, centre=levels.centre * xp.exp(shift), tau=levels.tau * np.asarray(given["tau_left"])
    )


def evidence_on_cancer(
    tumors: MixedTumors, levels: GeneLevels, on: Operations = ON_ARRAYS
) -> tuple[Any, Any]:
    """The slope of each value's log likelihood in the log of the cancer's level, and its information.

    The slope is bounded, so an outlier neither makes a programme nor moves one.
    """
    expected = Expected(tumors, levels, on.xp)
    sources = expected.sources
    slope = on.moments(*sources.logged(on.xp)).by_cancer * expected.cancer / sources.cancer
    # Where the cancer was expected to be hidden and is not, only the slope shows that the value tells of it.
    return slope, (expected.cancer**2 / sum(sources.noise_variances) + slope**2) / 2


def _log2_sd(
    tumors: MixedTumors, expected: Expected, split: Moments, given: Mapping[Any, Any], xp: Any
) -> Any:
    """From the split, from counting, and from the errors of the cohort's `centre` and of the purity."""
    sources, purity = expected.sources, tumors.purity
    centre_sd, purity_sd = (np.asarray(given[name], np.float32) for name in ("centre_sd", "purity_logit_sd"))
    by_cancer = split.mean_by_cancer * expected.cancer / sources.cancer
    # A higher purity expects more of the cancer and less of the host, and divides the cancer's part by more.
    by_purity = (1 - purity) * (split.mean_by_cancer - 1) - purity * split.mean_by_host
    variance = split.variance + sources.counting_variance(xp.exp(split.mean), xp)
    variance += (centre_sd * by_cancer) ** 2 + (purity_sd[:, None] * by_purity) ** 2
    return xp.sqrt(variance) / np.float32(np.log(2))
