"""Surrogate variables: hidden factors that move many genes and are not the label.

Their number comes from parallel analysis (Buja and Eyuboglu 1992), and the variables from the iteratively
re-weighted algorithm of Leek and Storey (2008).
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import fdtrc, ndtri
from scipy.stats import iqr, norm

from isopure_pm.arrays import Floats
from isopure_pm.stats.limma import residuals

PERMUTATIONS = 20
SIGNIFICANCE = 0.1
ROUNDS = 5


def count_surrogates(values: Floats, design: Floats, rng: np.random.Generator) -> int:
    """How many leading residual components explain more than they do with each gene shuffled."""
    n, p = design.shape
    projector = residuals(np.eye(n), design)

    def explained(matrix: Floats) -> Floats:
        variances = np.linalg.eigvalsh(projector @ (matrix.T @ matrix) @ projector)[::-1][: n - p]
        return variances / variances.sum()

    left = values @ projector
    observed = explained(left)
    by_chance = [explained(rng.permuted(left, axis=1, out=left)) >= observed for _ in range(PERMUTATIONS)]
    return int((np.maximum.accumulate(np.mean(by_chance, axis=0)) <= SIGNIFICANCE).sum())


def surrogate_variables(values: Floats, design: Floats, count: int) -> Floats:
    """Samples × `count`. The label is the design's last column."""
    null = design[:, :-1]
    centred = values - values.mean(axis=1, keepdims=True)
    hidden = _components(residuals(centred, design), count)
    for _ in range(ROUNDS):
        with_hidden = np.column_stack([null, hidden])
        follows_label = 1 - _local_fdr(_f_test(centred, np.column_stack([design, hidden]), with_hidden))
        follows_hidden = 1 - _local_fdr(_f_test(centred, with_hidden, null))
        weights = follows_hidden * (1 - follows_label)
        if np.count_nonzero(weights) < count:
            break
        hidden = _components(centred * weights[:, None], count)
    return hidden


def _components(matrix: Floats, count: int) -> Floats:
    return np.linalg.eigh(matrix.T @ matrix)[1][:, ::-1][:, :count]


def _f_test(values: Floats, full: Floats, reduced: Floats) -> Floats:
    total = np.einsum("gi,gi->g", values, values)
    left, left_reduced = (total - ((values @ np.linalg.qr(x)[0]) ** 2).sum(axis=1) for x in (full, reduced))
    tested, df = full.shape[1] - reduced.shape[1], max(len(full) - full.shape[1], 1)
    ratio = np.maximum(left_reduced - left, 0) / np.maximum(left, 1e-12)
    return fdtrc(tested, df, ratio * df / tested)


def _local_fdr(p_values: Floats) -> Floats:
    """π₀ times the null density over a kernel estimate of the actual one, on the probit scale."""
    null_share = min((p_values >= 0.8).mean() / 0.2, 1.0)
    z = ndtri(np.clip(p_values, 1e-8, 1 - 1e-8))
    # One and a half times Silverman's rule of thumb.
    bandwidth = 1.5 * 0.9 * (min(z.std(ddof=1), iqr(z) / 1.34) or z.std() or 1.0) * len(z) ** -0.2
    heights, edges = np.histogram(z, 2048, (z.min() - 3 * bandwidth, z.max() + 3 * bandwidth), density=True)
    smooth = gaussian_filter1d(heights, bandwidth / (edges[1] - edges[0]), mode="constant")
    rates = np.minimum(null_share * norm.pdf(z) / np.interp(z, (edges[1:] + edges[:-1]) / 2, smooth), 1)
    rising = np.empty_like(rates)
    rising[np.argsort(p_values, kind="stable")] = np.sort(rates)
    return rising
