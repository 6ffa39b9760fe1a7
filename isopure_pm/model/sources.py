"""What step 2 expects of each value's two sources, the cancer and all else, and profiles that add up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import logit

from isopure_pm.arrays import Floats, shares

Singles: TypeAlias = NDArray[Any]
"""In single precision, which halves the time."""

# The cancer's tails are far the heavier, so what nothing else can explain is the cancer's.
CANCER_DOF, HOST_DOF = 3, 31
LEAST_SCALE = 0.1
_FAINT_PURITY, _MOST_COUNTING_VARIANCE = 0.1, 2.0
PURITY_MARGIN = 1e-3
"""Each source is expected to give at least this share of a tumour."""

_EDGE, _WIDEST_SHIFT = 1e-9, 60.0
_LEAST_LEVER, _MOST_ABUNDANCE, _TRACE_PURITY = 0.3, 3.0, 0.01


@dataclass(frozen=True)
class Sources:
    """Arrays of sample × gene, in any one unit. `total` is the sum of two Student-t variables' exponentials.

    A small floor is part of `total`, and is shared between `cancer` and `host`.
    """

    total: Singles
    """What was measured."""
    cancer: Singles
    host: Singles
    """The median of what each gives."""
    cancer_scale: Singles
    host_scale: Singles
    """The scale of its log."""
    count: Singles
    """The size of one read."""

    @property
    def noise_variances(self) -> tuple[Singles, Singles]:
        """Of the Gaussian noise that would tell as little as the cancer's does, and as the host's."""
        return (
            (CANCER_DOF + 3) / (CANCER_DOF + 1) * (self.cancer * self.cancer_scale) ** 2,
            (HOST_DOF + 3) / (HOST_DOF + 1) * (self.host * self.host_scale) ** 2,
        )

    def counting_variance(self, share: Singles, xp: Any = np) -> Singles:
        """Of the log of the cancer's part, if that is this share of the value."""
        return xp.minimum(self.count / (share * self.total), _MOST_COUNTING_VARIANCE)

    def logged(self, xp: Any = np) -> tuple[Singles, Singles, Singles, Singles]:
        """log(total / cancer), log(total / host) and the two scales: all that the split depends on."""
        over_cancer, over_host = xp.log(self.total / self.cancer), xp.log(self.total / self.host)
        return over_cancer, over_host, self.cancer_scale, self.host_scale


def host_restraint(host_variance: Singles, purity: Singles, most_scale: Any) -> Singles:
    """The factor that keeps the host's variance below the square of `most_scale`.

    Unbounded, the host would take outliers and genes with two states, by seeming to vary without limit. The
    bound lifts where there is hardly any cancer to take them instead.
    """
    return 1 / (1 + host_variance / (most_scale**2 * (1 + (_FAINT_PURITY / purity) ** 2)))


def expect(
    measured: Singles,
    of_floor: Singles,
    medians: tuple[Singles, Singles],
    variances: tuple[Singles, Singles],
    count: Singles,
    floor: Singles,
    xp: Any = np,
) -> Sources:
    """Add the floor and counting noise to the cancer's and the host's `medians` and log-scale `variances`.

    Reads from the two are counted independently, so each has the noise of its own number. `of_floor` is the
    cancer's share of the floor. `xp` is NumPy, or PyTensor's `tensor`.
    """
    cancer, host = medians[0] + of_floor * floor, medians[1] + (1 - of_floor) * floor
    cancer_scale, host_scale = (
        xp.sqrt(variance + LEAST_SCALE**2 + xp.minimum(count * median / floored**2, 1))
        for variance, median, floored in zip(variances, medians, (cancer, host), strict=True)
    )
    return Sources(measured + floor, cancer, host, cancer_scale, host_scale, count)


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
