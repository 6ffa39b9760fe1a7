"""Which columns of numbers are samples: not annotation, nor a summary, nor a sample in a second unit."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.names import listing
from isopure_pm.data.sources.quantifiers import COUNT_COLUMNS, sample_name
from isopure_pm.data.sources.tcga import barcode
from isopure_pm.data.tables.cells import Cells
from isopure_pm.data.tables.header import names_statistic

# Best first. `_` stands for any punctuation, or none.
_EXPRESSION = (
    "unstranded|raw_counts?|expected_counts?|est_counts|num_reads|read_counts?|counts?|reads|raw",
    "normali[sz]ed_counts?|norm_counts?|tpm_unstranded|tpm|scaled_estimate|cpm",
    "fpkm_unstranded|fpkm|rpkm",
    "fpkm_uq_unstranded|fpkm_uq|median_length_normalized",
    "avg_signal|signal|intensity|value|expression|expr|abundance",
    "normali[sz]ed|tmm|vst|vsd|rlog|log2?_(cpm|tpm|fpkm|rpkm|counts?)|log2|z_scores?",
)
_OTHER = (
    "stranded_(first|second)|transcript_id|detection(_p_?val(ue)?)?|p_val(ue)?|abs_call|call|bead_std(err|ev)"
    "|avg_nbeads|narrays|array_stdev|(min|max)_signal|coverage|cov|(effective_)?length|conf_(lo|hi)|status"
)
_GAP = "[ ._:|-]"
_KINDS = [
    re.compile(kind.replace("_?", "_").replace("_", f"{_GAP}?"), re.I) for kind in (*_EXPRESSION, _OTHER)
]
_MEASURE = "|".join(kind.pattern for kind in _KINDS)
_ANY = re.compile(_MEASURE, re.I)
_AFTER = re.compile(rf"(?P<sample>.+?){_GAP}+\(?(?P<measure>{_MEASURE})\)?", re.I)
_FEWEST_GENES = 50
_MOST_UNITS = 5
_SUMMARIES = (np.sum, np.mean, np.median, np.max, np.min, lambda x, axis: np.std(x, axis, ddof=1))


def measure_rank(heading: str) -> int | None:
    """0 for a heading that means counts, more for other units, None if it means no unit of expression."""
    return next((rank for rank, kind in enumerate(_KINDS[:-1]) if kind.fullmatch(heading)), None)


def with_one_measure(cells: Cells, numeric: list[int]) -> tuple[list[int], list[str], list[str]]:
    """Those of the `numeric` columns that hold the best measure, headings that name samples, and notes."""
    header = list(cells.header or ())
    alone = [j for j in numeric if any(kind.fullmatch(header[j]) for kind in _KINDS)]
    known = [j for j in numeric if header[j] in COUNT_COLUMNS and COUNT_COLUMNS[header[j]] in header]
    units = sorted(
        (j for j in alone if measure_rank(header[j]) is not None), key=lambda j: measure_rank(header[j]) or 0
    )
    if known or (len(alone) > 1 and units and len(numeric) < 2 * len(alone)):
        best = (known or units)[0]
        note = f"{cells.name}: used the column {header[best]!r}."
        header[best] = sample_name(Path(cells.name))
        return [best], header, [note]
    for split in (_measure_first, _measure_last):
        columns: dict[str, dict[str, int]] = defaultdict(dict)
        for j, heading in enumerate(header):
            if parts := split(heading):
                columns[parts[0].casefold()].setdefault(parts[1], j)
        ranked = sorted((rank, name) for name in columns if (rank := measure_rank(name)) is not None)
        # Columns under the samples' bare names go before all but counts.
        bare = {header[j]: j for j in numeric if not split(header[j])}
        if samples := next((own.keys() for own in columns.values() if own.keys() <= bare.keys()), None):
            columns[""] = {sample: bare[sample] for sample in samples}
            ranked.insert(sum(rank == 0 for rank, _ in ranked), (1, ""))
        if not ranked:
            continue
        chosen = columns[ranked[0][1]]
        others = [name for name in columns if name != ranked[0][1] and columns[name].keys() == chosen.keys()]
        if others and all(header.count(header[j]) == 1 for j in chosen.values()):
            dropped = {j for name in others for j in columns[name].values()}
            for sample, j in chosen.items():
                header[j] = sample
            used = repr(ranked[0][1]) if ranked[0][1] else "own column"
            unused = listing(name for name in others if name) or "other column"
            note = f"{cells.name}: used each sample's {used}, and not its {unused}."
            return [j for j in numeric if j not in dropped], header, [note]
    return numeric, header, []


def _measure_first(heading: str) -> tuple[str, str] | None:
    """The longest measure that starts the heading, and the rest."""
    for gap in reversed(list(re.finditer(f"{_GAP}+", heading[:40]))):
        if gap.end() < len(heading) and _ANY.fullmatch(heading[: gap.start()]):
            return heading[: gap.start()], heading[gap.end() :]
    return None


def _measure_last(heading: str) -> tuple[str, str] | None:
    match = _AFTER.fullmatch(heading)
    return (match["measure"], match["sample"]) if match else None


def annotation_columns(values: Floats, names: list[str], columns: list[int]) -> list[int]:
    """Those of the `columns` that summarise the samples, or describe the genes.

    A column that is unlike the samples, but named like one or spread like one, stays: it is a bad sample,
    which the checks of a fit report by name.
    """
    stems = {j: _stem(names[j]) for j in columns}
    uses = Counter(stems.values())
    odd = [j for j in columns if uses[stems[j]] == 1]
    usual = [j for j in columns if uses[stems[j]] > 1]
    # `SD_1` and `SD_2` may be a patient's, but not `mean_1` and `mean_2`.
    found = [j for j in columns if names_statistic(names[j], plainly=j in usual or len(usual) < 2)]
    found = found if len(columns) - len(found) > 1 else []
    odd, usual = ([j for j in each if j not in found] for each in (odd, usual))
    if len(values) < _FEWEST_GENES or len(columns) < 4:
        return found
    some = values[:: 1 + len(values) // 1000].copy("K")
    if len(usual) > 2:
        found += _summaries(some, usual, odd)
    rare = [j for j in columns if j not in found and uses[stems[j]] <= min(6, len(columns) / 3)]
    found += _group_means(some, [j for j in columns if j not in found], rare[:4] + rare[4:][-12:])
    peers = usual if len(usual) > 2 else columns
    panel = some[:, peers[:: 1 + len(peers) // 30]]
    some, panel = some[np.isfinite(panel).all(axis=1)], panel[np.isfinite(panel).all(axis=1)]
    if len(some) < _FEWEST_GENES:
        return found
    level = np.median(_ranks(panel), axis=1)
    if (agreement := np.median(_agreement(panel, level))) < 0.6:
        return found
    spread = np.median([_spread(column) for column in panel.T])
    leading = True
    for j in (j for j in columns if j not in found):
        column = some[:, j]
        is_suspect = (j in odd or (leading and are_ids(column))) and np.isfinite(column).all()
        if is_suspect and _agreement(column[:, None], level)[0] < 0.6 * agreement:
            unlike = np.ptp(column) > 0 and not 0.6 < _spread(column) / spread < 1.7
            if unlike or are_ids(column) or (leading and len(usual) > 2):
                found.append(j)
                continue
        leading = False
    return found


def rescaled_copies(values: Floats, names: list[str], columns: list[int]) -> tuple[list[int], dict[int, str]]:
    """The columns that are a sample again, as `norm.T1` is beside `T1`; and the names of those that stay.

    Only the values tell: `P1_norm` may also be the normal tissue of patient P1.
    """
    by_stem: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
    for j in columns:
        halves = [
            (names[j][: gap.start()], names[j][gap.end() :]) for gap in re.finditer(r"[\W_]+", names[j])
        ]
        for stem, affix in [(names[j], ""), *halves, *(pair[::-1] for pair in halves)]:
            by_stem[stem.casefold()][j] = stem, affix
    some = values[:: 1 + len(values) // 1000]
    # For each pair of affixes: the copies, and the columns that they are of with those columns' stems.
    found: dict[tuple[str, str], dict[int, tuple[int, str]]] = defaultdict(dict)
    for own in by_stem.values() if len(values) >= _FEWEST_GENES else ():
        if not 1 < len(own) <= _MOST_UNITS:
            continue
        # Whole counts go first, and then a bare name.
        first, *rest = sorted(own, key=lambda j: (_last_digit(some[:, j]) < 1, bool(own[j][1]), j))
        for j in rest:
            affixes = _stem(own[first][1]), _stem(own[j][1])
            if affixes[0] != affixes[1] and _in_the_same_order(some[:, [first, j]]):
                found[own[first][1].casefold(), own[j][1].casefold()][j] = first, own[first][0]
    copies: dict[int, tuple[int, str]] = {}
    for affixes, pairs in found.items():
        # A sample that is there twice by mistake stays, for the checks of a fit to report.
        rescaled = sum(
            not np.array_equal(some[:, j], some[:, first], True) for j, (first, _) in pairs.items()
        )
        if rescaled >= (1 if "" in affixes or len(columns) == 2 else 2):
            copies |= pairs
    return sorted(copies), dict(sorted(copies.values(), key=lambda pair: len(pair[1])))


def _in_the_same_order(pair: Floats) -> bool:
    """Whether one column is the other after scaling, a logarithm or the like, and rounding."""
    first, second = pair[np.isfinite(pair).all(axis=1)].T
    in_order = (np.diff(second[np.lexsort((second, first))]) >= 0).all()
    return bool(in_order and min(len(set(first)), len(set(second))) >= 20)


def _last_digit(column: Floats) -> float:
    """What the values are rounded to, if that is a hundredth or more."""
    column = column[np.isfinite(column)]
    return next((10.0**-digits for digits in range(3) if (column == column.round(digits)).all()), 0.0)


def _group_means(some: Floats, columns: list[int], suspects: list[int]) -> list[int]:
    """The suspects that are, but for rounding, a mean or a sum of other columns, each of any depth."""
    some = some[np.isfinite(some[:, columns]).all(axis=1)] if suspects else some[:0]
    if len(some) < max(_FEWEST_GENES, 3 * len(columns)):
        return []
    size = np.abs(some[:, columns]).mean(axis=1)
    if not (high := (size >= np.median(size)) & (size > 0)).sum() > len(columns):
        return []
    some, size = some[high], size[high]
    scaled = some[:, columns] / size[:, None]
    # What least squares on all other columns leaves of each; only where that is little is a search needed.
    left = np.diag(np.linalg.inv(scaled.T @ scaled + 1e-8 * np.eye(len(columns)))) ** -0.5 / np.sqrt(
        len(some)
    )
    groups: dict[int, set[int]] = {}
    for j in (j for j in reversed(suspects) if left[columns.index(j)] < 0.02):
        from scipy.optimize import nnls

        others = np.array([other for other in columns if other != j and other not in groups])
        weights = nnls(some[:, others] / size[:, None], some[:, j] / size, maxiter=30 * len(columns))[0]
        digit = _last_digit(some[:, j])
        exact = np.abs(some[:, others] @ weights - some[:, j]) <= 1e-3 * size + digit
        if exact.all() and np.median(size) > 10 * digit and 0 < weights.max() < 0.9 * weights.sum():
            groups[j] = set(others[weights > weights.max() / 10])
    # A blend of two samples, as in a series of dilutions, is a sample. Means of pairs have no pair in common.
    pairs = [members for members in groups.values() if len(members) < 3]
    are_means = len(groups) > 1 and len(set().union(*pairs)) == 2 * len(pairs)
    return [j for j, members in groups.items() if len(members) > 2 or are_means]


def are_ids(column: Floats) -> bool:
    """Whether these could be Entrez IDs or positions: positive whole numbers that hardly repeat."""
    some = column[np.isfinite(column)]
    return bool(
        len(some) and (some > 0).all() and (some % 1 == 0).all() and len(set(some)) > 0.98 * len(some)
    )


def _stem(name: str) -> str:
    return "a barcode" if barcode(name) else re.sub(r"\d+", "0", name.casefold())


def _summaries(some: Floats, samples: list[int], suspects: list[int]) -> list[int]:
    if not suspects:
        return []
    with np.errstate(invalid="ignore"):
        summaries = [summary(some[:, samples], axis=1) for summary in _SUMMARIES]
    # Where the samples are copies of one, their mean is a sample too.
    summaries = [s for s in summaries if not np.allclose(s, some[:, samples[0]], 1e-3, equal_nan=True)]
    return [j for j in suspects if any(np.allclose(some[:, j], s, 1e-3, 0.006, True) for s in summaries)]


def _ranks(values: Floats) -> Floats:
    return pd.DataFrame(values).rank().to_numpy()


def _agreement(values: Floats, level: Floats) -> Floats:
    """Each column's rank correlation with the genes' levels; 0 for a constant."""
    ranks, level = _ranks(values), level - level.mean()
    ranks = ranks - ranks.mean(axis=0)
    return level @ ranks / np.maximum(np.linalg.norm(level) * np.linalg.norm(ranks, axis=0), 1e-9)


def _spread(column: Floats) -> float:
    sizes = np.abs(column[column != 0])
    return float(np.log(sizes).std()) + 1e-9 if len(sizes) else 1e-9
