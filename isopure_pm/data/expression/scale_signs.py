"""What the values of a genes × samples table show of the scale that they are on."""

import re

import numpy as np
import pandas as pd

from isopure_pm.arrays import Bools, Floats
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.genes.catalogue import id_kind, symbols
from isopure_pm.data.transforms import SCALES, log_scale

# 2**40 is beyond any count or intensity.
LARGEST_LOG = 40.0
# A linear profile's top gene is tens to thousands of times its mean; a logged one's, a few times.
LOG_TAIL = 15.0
# On arrays and in RNA-seq alike, and however many low genes were filtered out, the 99th percentile of the
# expressed genes lies 3 to 5.5 doublings above the 75th. A root or another base multiplies this span.
_LEAST_SPAN, _MOST_SPAN = 2.6, 5.7
_GENES_FOR_SPAN = 500
_GENES_FOR_AGREEMENT = 200
_UNLIKE_TISSUE = 0.25
_LOWEST_VALUES = 12
# So many counts of under 2**7 must repeat.
_LOW_VALUES, _FEW_READS = 300, 7
_COUNTS_BIAS = 0.35
_RIBOSOMAL = re.compile(r"RP[LS]\d+A?")


def some_samples(values: Floats) -> Floats:
    """Up to 12 samples from all along the table, which is enough to judge its scale."""
    return values[:, :: 1 + (values.shape[1] - 1) // 12]


def proven_scale(values: Floats) -> str | None:
    """The scale that gives whole counts, or a million a sample, when it is undone."""
    some = some_samples(values)
    distinct = np.unique(some[np.isfinite(some)])
    # Counts stay counts where a few cells are imputed, or means.
    if not len(distinct) or whole(some).all() or (distinct[:30] % 1 == 0).mean() > 0.7:
        return None
    plus_one = bool(some.min() == 0)
    with np.errstate(over="ignore"):
        for name, transform in SCALES.items():
            if (transform.base and bool(transform.added) != plus_one) or (
                not transform.base and distinct[0] < 0
            ):
                continue
            low = transform.undo(distinct[:30])
            low = low[low < 300]
            counts = np.round(low)
            if len(low) >= 12 and np.diff(counts).all() and (abs(low - counts) < 0.1).mean() > 0.9:
                return name
            if np.allclose(transform.undo(some).sum(axis=0), 1e6, rtol=2e-3):
                return name
    return None


def likely_log(values: Floats, genes: pd.Index) -> str | None:
    """The scale of logarithms that spread too little to be in base 2."""
    some = some_samples(values)
    lowest, top = some.min(), np.median(some.max(axis=0))
    if top > 15 or len(values) < 100 or _are_invented(genes):
        return None
    plus_one = bool(lowest == 0)
    span = _upper_span(np.where(some == 0, np.nan, some) if plus_one else some)
    if span < 1.7 and top < 7.5:
        return log_scale(10, plus_one=plus_one)
    # A scanner's ceiling is e**11.1. Some arrays reach little in base 2 as well, but they have a floor.
    as_array = (span < 3.05 and top < 11.3) or (lowest > 1.5 and top < 9.5)
    as_reads = lowest < 0.7 and (span < 2.85 or (plus_one and span < 3.4 and top < 10))
    if len(values) >= _GENES_FOR_SPAN and (as_array or as_reads):
        return log_scale(np.e, plus_one=plus_one)
    return None


def look_like_roots(values: Floats, genes: pd.Index) -> bool:
    """Whether non-negative values are as small, and reach as little, as square roots of expression."""
    some = some_samples(values)
    small = np.median(some.max(axis=0)) < 3000
    return bool(small and _linear_span(some) < _LEAST_SPAN and not _are_invented(genes))


def reach_too_far(linear: Floats) -> bool:
    """Whether these values spread further than expression does, as when too much was undone."""
    some = some_samples(linear)
    return bool(np.median(some.max(axis=0)) > 2e7 or _linear_span(some) > _MOST_SPAN)


def _linear_span(some: Floats) -> float:
    if np.median((some > 0).sum(axis=0)) < _GENES_FOR_SPAN:
        return np.nan
    return _upper_span(np.log2(np.where(some > 0, some, np.nan)))


def _upper_span(logs: Floats) -> float:
    expressed = (column[np.isfinite(column)] for column in logs.T)
    reaches = [np.ptp(np.quantile(column, [0.75, 0.99])) for column in expressed if len(column)]
    return float(np.median(reaches)) if reaches else np.nan


def _are_invented(genes: pd.Index) -> bool:
    """Whether the IDs only count, as gene1, gene2... do. Such values need not spread as a tissue's do."""
    found = [re.fullmatch(r"\D*(\d{1,9})", str(gene)) for gene in genes[:: 1 + len(genes) // 200]]
    return all(match and int(match[1]) <= 2 * len(genes) for match in found)


def are_rounded_logs(values: Floats) -> bool:
    """Whether small whole numbers vary less than counts must, and lack their long tail."""
    some = some_samples(values)
    if len(some) < 100 or some.max() > LARGEST_LOG or not whole(some).all():
        return False
    length = np.median(tail(np.maximum(some, 0)))
    expressed = some[some.mean(axis=1) > 0.5]
    if length >= LOG_TAIL or 5 * len(expressed) < len(some) or np.ptp(expressed.mean(axis=1)) == 0:
        return False
    if some.shape[1] < 3:
        return bool(length < 6 and some.max() < 25)
    return bool(expressed.var(axis=1, ddof=1).sum() < 0.6 * expressed.mean(axis=1).sum())


def logged_samples(values: Floats) -> Bools:
    """Samples whose values are small, fractional and without the long tail of linear expression."""
    highest = values.max(axis=0)
    logged = (highest > 1.5) & (highest <= LARGEST_LOG) & (values.min(axis=0) < highest)
    small = values[:, logged]
    logged[logged] = (tail(small) < LOG_TAIL) & ~whole(small) & ~are_shares(small)
    return logged


def tail(values: Floats) -> Floats:
    """Each sample's largest value over the mean of its positive ones, for a table of up to 8,000 genes.

    Longer tables add mostly genes that are barely expressed, which lengthens the tail on either scale.
    """
    positive = values > 0
    total = values.sum(axis=0, where=positive)
    ratio = values.max(axis=0) * positive.sum(axis=0) / np.where(total > 0, total, 1)
    return ratio / max(1, np.sqrt(len(values) / 8000))


def whole(values: Floats) -> Bools:
    return np.asarray((values == np.round(values)).all(axis=0))


def are_shares(values: Floats) -> Bools:
    """Whether the samples are fractions or percentages; one sample's sum can be 100 by chance."""
    totals = values.sum(axis=0)
    return np.full(len(totals), any(np.allclose(totals, total, rtol=2e-3) for total in (1, 100)))


def are_centred(values: Floats, genes: pd.Index) -> bool:
    """Whether each gene's level was taken off: its own, or that of a larger cohort or a reference."""
    some = values[:: max(1, len(values) // 2000)]
    some = some[np.isfinite(some).all(axis=1)]
    if some.size == 0 or not 0.25 < (some < 0).mean() < 0.8:
        return False
    if np.isfinite(values).all() and np.allclose([values.mean(axis=0), values.std(axis=0) - 1], 0, atol=0.02):
        return True
    levels = np.median(some, axis=1)
    level, spread = np.median(np.abs(levels)), np.median(some.std(axis=1))
    if values.shape[1] >= 3 and level < 0.7 * spread:
        return True
    if _agreement_with_tissue(values, genes) < _UNLIKE_TISSUE:
        return True
    # In any tissue, ribosomal proteins are among the highest genes.
    ribosomal = [bool(_RIBOSOMAL.fullmatch(str(symbol))) for symbol in symbols(genes)]
    if sum(ribosomal) >= 10:
        return bool(np.median(some_samples(values)[ribosomal]) < np.quantile(levels, 0.75))
    low, centre, high = np.quantile(levels, [0.05, 0.5, 0.95])
    return bool(
        values.shape[1] >= 3 and abs(centre) < 0.35 and level < min(1.2, 2 * spread) and high < -1.3 * low
    )


def are_ratios(values: Floats, genes: pd.Index) -> bool:
    """Whether these are unlogged ratios to a reference: around 1, and as often half of it as twice."""
    some = some_samples(values)
    if len(some) < 100 or some.min() < 0 or (some == 0).mean() > 0.01 or whole(some).all():
        return False
    logs = np.log2(np.where(some > 0, some, 1))
    low, centre, high = np.quantile(logs, [0.02, 0.5, 0.98])
    if abs(centre) > 0.6 or not 0.5 * (centre - low) < high - centre < 2 * (centre - low):
        return False
    agreement = _agreement_with_tissue(logs, genes)
    return bool(agreement < _UNLIKE_TISSUE if np.isfinite(agreement) else np.median(logs, axis=1).std() < 1.2)


def _agreement_with_tissue(values: Floats, genes: pd.Index) -> float:
    """The rank correlation of the genes' levels with those usual in tumours; NaN if too few are known."""
    names = symbols(genes)
    if names.nunique() < _GENES_FOR_AGREEMENT:
        return np.nan
    usual = shipped_atlas().genes["typical"].reindex(names).to_numpy()
    pairs = pd.DataFrame({"usual": usual, "level": np.median(some_samples(values), axis=1)})
    return float(pairs.corr("spearman").iloc[0, 1])


def stabilised_zero(logs: Floats) -> float | None:
    """If these are DESeq2's variance-stabilised counts, 2 to the power of what a count of 0 becomes.

    With that as z, a normalised count is (y − z)² / y, where y is 2 to the power of the value. It shows
    itself in a sample's lowest values, which are then evenly spaced, as they are not under z = 0.
    """
    some = some_samples(logs)
    lowest = [np.exp2(np.unique(sample[np.isfinite(sample)])[:_LOWEST_VALUES]) for sample in some.T]
    if len(some) < 100 or min(map(len, lowest)) < _LOWEST_VALUES:
        return None
    y, floor = np.array(lowest), float(np.exp2(logs.min()))

    def off_counts(zero: float) -> float:
        counts = (y - zero) ** 2 / y
        steps = np.diff(counts)
        units = steps / np.quantile(steps, 0.25, axis=1, keepdims=True)
        return float(np.median(np.abs(units - np.maximum(units.round(), 1)).mean(axis=1)))

    # Zeros are the same in every sample. Without any, z lies somewhere below the lowest value.
    has_zeros = (logs.min(axis=0) == logs.min()).sum() > 1
    zero = floor if has_zeros else min(floor * np.linspace(1, 0.1, 181), key=off_counts)
    return float(zero) if max(off_counts(zero), 0.004) < min(0.02, off_counts(0) / 4) else None


def look_stabilised(logs: Floats, genes: pd.Index) -> bool:
    """Whether these are counts after a variance-stabilising transformation that cannot be undone."""
    some = some_samples(logs)
    if len(some) < 100 or not np.isfinite(some.min()):
        return False
    # The steps from 0 reads to 1, 2, 3 and 4 shrink as those of a square root do.
    steps = [np.diff(np.exp2(np.unique(sample)[:5])) for sample in some.T]
    shrinking = [own[1:] / own[:-1] for own in steps if len(own) == 4]
    as_roots = [(own > (0.38, 0.7, 0.7)).all() and (own < (0.9, 1, 1.05)).all() for own in shrinking]
    if sum(as_roots) > 0.7 * len(steps) and (some == some.min()).sum() >= 10:
        return True
    if some.shape[1] < 3:
        return False
    if _are_smoothed_counts(some, genes):
        return True
    # After rlog, genes with a few reads vary less than counts must. Arrays have no genes below 0.
    level = some.mean(axis=1)
    few_reads = some[(level > 0.5) & (level < 2)]
    if len(few_reads) < 10 or (level > 7).mean() < 0.4 or np.median(few_reads.std(axis=1, ddof=1)) > 0.4:
        return False
    return bool((level < -0.5).sum() >= 10 or id_kind(genes[:: 1 + len(genes) // 200]).endswith("ensembl"))


def _are_smoothed_counts(some: Floats, genes: pd.Index) -> bool:
    """Whether these stand for read counts, yet each gene was transformed in its own way.

    A sample's low counts repeat, and still do once they are normalised and logged. This is the only sign of
    an rlog without its silent genes, and of a vst of tximport's counts.
    """
    level, floor = some.mean(axis=1), some.min()
    has_floor = (some.min(axis=0) == floor).sum() > 1
    # Plain logs show their zeros, or their silent genes once a batch's effect is taken off.
    if (has_floor and floor <= 0) or (level < 1).mean() > 0.05:
        return False
    lowest = (np.sort(sample[sample > floor])[:_LOW_VALUES] for sample in some.T)
    if np.median([len(np.unique(own[own < _FEW_READS])) for own in lowest]) < 0.8 * _LOW_VALUES:
        return False
    # Nor do arrays or corrected CPM repeat. Only counts both pass a million and favour long genes.
    bias = np.median(shipped_atlas().length_bias(some * np.log(2), genes))
    if not (np.median(np.exp2(some).sum(axis=0)) > 2e6 and bias > _COUNTS_BIAS):
        return False
    # Arrays of whole transcripts can too, but they compress the genes' levels, or quieten the low ones.
    usual = shipped_atlas().genes["typical"].reindex(symbols(genes)).to_numpy() / np.log(2)
    slope = np.polyfit(usual[usual > 3], level[usual > 3], 1)[0]
    tenths = [np.median(part) for part in np.array_split(some.std(axis=1)[np.argsort(level)], 10)]
    return bool(slope > 0.75 and (has_floor or np.mean(tenths[1:3]) > 0.75 * np.mean(tenths[5:])))


def pseudocount(logs: Floats) -> float:
    """What was added before taking base-2 logarithms, if the zeros show it. UCSC Xena adds 1 or 0.001."""
    lowest = logs.min()
    for added in (1.0, 0.001):
        if abs(lowest - np.log2(added)) <= 0.005 * (added < 1) and (logs == lowest).sum() >= 3:
            return float(2.0**lowest)
    return 0.0
