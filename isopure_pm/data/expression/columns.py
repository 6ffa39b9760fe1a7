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
    "unstranded|raw_counts?|expected_counts?|est_counts|num_reads|read_counts?|counts?|reads",
    "normali[sz]ed_counts?|norm_counts?|tpm_unstranded|tpm|scaled_estimate|cpm",
    "fpkm_unstranded|fpkm|rpkm",
    "fpkm_uq_unstranded|fpkm_uq|median_length_normalized",
    "avg_signal|signal|intensity|value|expression|expr|abundance",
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
        if not ranked:
            continue
        chosen = columns[ranked[0][1]]
        others = [name for name in columns if name != ranked[0][1] and columns[name].keys() == chosen.keys()]
        if others and all(header.count(header[j]) == 1 for j in chosen.values()):
            dropped = {j for name in others for j in columns[name].values()}
            for sample, j in chosen.items():
                header[j] = sample
            note = f"{cells.name}: used each sample's {ranked[0][1]!r}, and not its {listing(others)}."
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
    found = [j for j in odd if names_statistic(names[j])] if len(usual) > 1 else []
    if len(values) < _FEWEST_GENES or len(columns) < 4:
        return found
    some = values[:: 1 + len(values) // 1000].copy("K")
    if len(usual) > 2:
        found += _summaries(some, usual, [j for j in odd if j not in found])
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
