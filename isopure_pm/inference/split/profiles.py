"""From what is expected of each value's sources to cancer profiles that add up to the measured tumours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from isopure_pm.arrays import Floats, shares
from isopure_pm.inference.solution import Step2, variable
from isopure_pm.inference.split.posterior import Moments, modes, moments
from isopure_pm.inference.threads import map_tumors
from isopure_pm.model.data import ModelData
from isopure_pm.model.sources import Singles, Sources
from isopure_pm.progress import Progress, silent

BLOCK_CELLS = 150_000
"""Arrays of this size stay in the processor's cache."""

_BLOCKS_PER_REPORT = 16
_EDGE, _WIDEST_SHIFT = 1e-9, 60.0
_LEAST_LEVER, _MOST_ABUNDANCE, _TRACE_PURITY = 0.3, 3.0, 0.01
_MOST_COUNTING_VARIANCE = 2.0


@dataclass(frozen=True, kw_only=True)
class SplitStep2(Step2):
    """`c` is from the posterior mean of the log of the cancer's share of each value."""

    split: Floats = variable("sample", "gene")
    """The posterior mode of log(the cancer's part / the host's), which the declaration checks."""
    profile_sd: Floats = variable("sample", "gene")
    """The SD of log2 c."""
    centre: Floats = variable("gene")
    """Each gene's median level in the cancers."""
    centre_sd: Floats = variable("gene")
    """The standard error of its log."""
    tau: Floats = variable("gene")
    """The scale of its log between patients."""
    normal_sd: Floats = variable("gene")
    """How far a patient's normal tissue lies from the best mixture of the panel, on the log scale."""


def split_tumors(
    data: ModelData,
    theta: Floats,
    sources_of: Callable[[slice], Sources],
    centre_sd: Floats,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`theta`, `c`, `split` and `profile_sd`. A tumour's values do not depend on the others."""
    (tumors, genes), purity = data.tumors.shape, data.components.purity(theta)
    c, split, sd = (np.empty((tumors, genes), kind) for kind in (float, np.float32, np.float32))
    size = max(BLOCK_CELLS // genes, 1)

    def solve(rows: slice) -> None:
        sources = sources_of(rows)
        found = moments(sources)
        odds = 1 / np.expm1(np.maximum(-found.mean, _EDGE), dtype=float)
        split[rows] = modes(sources, np.log(odds))
        sd[rows] = _log2_sd(sources, found, centre_sd.astype(np.float32))
        for row, own in enumerate(odds, rows.start):
            c[row] = at_purity(shares(data.tumors[row]), own, purity[row])

    blocks = [slice(start, min(start + size, tumors)) for start in range(0, tumors, size)]
    for start in range(0, len(blocks), _BLOCKS_PER_REPORT):
        progress("Step 2, each tumour", blocks[start].start, tumors)
        map_blocks(solve, blocks[start : start + _BLOCKS_PER_REPORT])
    progress("Step 2, each tumour", tumors, tumors)
    return {"theta": theta, "c": c, "split": split, "profile_sd": sd}


def map_blocks(work: Callable[[slice], object], blocks: list[slice]) -> None:
    map_tumors(lambda some: [work(block) for block in blocks[some]], len(blocks))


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


def _log2_sd(sources: Sources, found: Moments, centre_sd: Singles) -> Singles:
    """From the split, from counting, and from the cohort's `centre`, as far as the value leans on that."""
    share = np.exp(found.mean)
    counting = np.minimum(sources.count / (share * sources.total), _MOST_COUNTING_VARIANCE)
    leaning = np.minimum((1 - share) * (sources.cancer + sources.host) / sources.host, 1)
    return np.sqrt(found.variance + counting + (centre_sd * leaning) ** 2) / np.float32(np.log(2))
