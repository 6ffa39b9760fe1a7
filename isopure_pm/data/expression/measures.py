"""Keep one value a sample, from a table that has several: counts beside TPM, or a signal beside its P."""

import re
from collections import defaultdict
from pathlib import Path

from isopure_pm.data.names import listing
from isopure_pm.data.sources.quantifiers import COUNT_COLUMNS, sample_name
from isopure_pm.data.tables.cells import Cells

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
