"""Cancer profiles whose parts of a tumour add up to its purity."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from isopure_pm.arrays import Floats, shares

_EDGE, _WIDEST_SHIFT = 1e-9, 60.0
_LEAST_LEVER, _MOST_ABUNDANCE, _TRACE_PURITY = 0.3, 3.0, 0.01


def conserved(tumors: Floats, log_share: Floats, purity: Floats) -> Floats:
    """sample × gene, as shares, from the log of the cancer's share of each value."""
    rows = zip(shares(tumors), cancer_odds(log_share), purity, strict=True)
    return np.array([at_purity(*row) for row in rows])


def cancer_odds(log_share: Floats) -> Floats:
    return 1 / np.expm1(np.maximum(-log_share, _EDGE), dtype=float)


def at_purity(tumor: Floats, odds: Floats, purity: float) -> Floats:
    """The cancer's profile, once the genes' log odds have moved together until its parts sum to `purity`.

    An error in the sum is mostly the abundant genes', so those move furthest.
    """
    wanted = logit(np.clip(purity, _EDGE, 1 - _EDGE))
    cancer = tumor * odds / (1 + odds)
    abundance = shares(cancer) * np.count_nonzero(tumor)
    lever = _LEAST_LEVER + np.sqrt(np.minimum(abundance, _MOST_ABUNDANCE))
    # A longer way, or the way to a purity of 0, is gone by all genes alike, or it would distort the profile.
    limit = min(purity / _TRACE_PURITY, 1)

    def parts(shift: float) -> tuple[Floats, Floats]:
        levered = min(max(shift, -limit), limit)
        moved = odds * np.exp(levered * lever + shift - levered)
        host = tumor / (1 + moved)
        return host * moved, host

    def excess(shift: float) -> float:
        cancer, host = parts(shift)
        return float(np.log(cancer.sum() / host.sum()) - wanted)

    reach = 1.0 if excess(-1) < 0 < excess(1) else _WIDEST_SHIFT
    # brentq keeps its function in a reference cycle, which would hold every tumour's arrays until a sweep.
    shift = brentq(_call, -reach, reach, args=(excess,), xtol=1e-10)
    return shares(parts(shift)[0])


def _call(value: float, function: Callable[[float], float]) -> float:
    return function(value)
