"""NanoString nCounter: nSolver's exports and the instrument's RCC files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from isopure_pm.data.names import count, fold
from isopure_pm.data.sources.quantifiers import sample_name
from isopure_pm.data.tables.cells import Cells
from isopure_pm.errors import InputError

_CLASS_HEADINGS = ("codeclass", "classname", "probeclass")
_NAME_HEADINGS = ("name", "probename", "genename")
_CONTROL_CLASS = re.compile(r"positive|negative|spike|ligation|binding|purification", re.IGNORECASE)
_GENE_CLASS = re.compile(r"(endogenous|housekeeping|control|reference|invariant)\d*s?", re.IGNORECASE)
_PLEXSET_CLASS = re.compile(r"[a-z]+([1-8])s", re.IGNORECASE)
_CONTROL_PROBE = re.compile(r"(POS|NEG)_[A-H]( ?\([\d.]+\))?")


def is_rcc(first_lines: Iterable[str]) -> bool:
    """Whether a file that starts like this is an RCC file."""
    return any(line.lstrip('"').startswith(("<Header>", "<Code_Summary>")) for line in first_lines)


def rcc_counts(lines: Iterable[str]) -> Iterator[str]:
    """An RCC file with all but its table of counts blanked."""
    inside = False
    for line in lines:
        is_tag = line.lstrip('"').startswith("<")
        inside = "<Code_Summary>" in line if is_tag else inside
        yield line if inside and not is_tag else "\n"


def is_control_probe(gene: str) -> bool:
    """Whether this is a probe such as POS_A(128), which measures what the kit adds and not the sample."""
    return _CONTROL_PROBE.fullmatch(gene) is not None


def without_controls(cells: Cells) -> Cells:
    """The table without its column of code classes, and with only the probes that measure a gene's RNA."""
    headings = [fold(heading) for heading in cells.header or ()]
    at = next((j for j, heading in enumerate(headings) if heading in _CLASS_HEADINGS), None)
    if at is None:
        return cells
    classes = cells.text(at)
    if any(kind.lower().startswith("endogenous") for kind in classes):
        genes = [i for i, kind in enumerate(classes) if _GENE_CLASS.fullmatch(kind)]
    else:
        genes = [i for i, kind in enumerate(classes) if not _CONTROL_CLASS.match(kind)]
    if "analytetype" in headings:
        analytes = cells.text(headings.index("analytetype"))
        genes = [i for i in genes if not re.search("protein|snv|cnv|dna", analytes[i], re.IGNORECASE)]
    note = f"dropped {count(cells.n_rows - len(genes), 'probe')} of controls, variants or proteins."
    # Probes are known by name, wherever that column stands.
    columns = sorted({*range(len(headings))} - {at}, key=lambda j: (headings[j] not in _NAME_HEADINGS, j))
    cells = cells.with_rows(genes).with_columns(columns).with_note(note)
    sets = [found[1] if (found := _PLEXSET_CLASS.fullmatch(classes[i])) else "" for i in genes]
    if len(set(sets) - {""}) > 1:
        return _by_probe_set(cells, sets)
    own = sample_name(Path(cells.name))
    return replace(cells, header=[own if heading == "Count" else heading for heading in cells.header or ()])


def _by_probe_set(cells: Cells, sets: list[str]) -> Cells:
    """A PlexSet lane holds up to eight samples: those of the classes Endogenous1s to 8s are sets A to H."""
    rows = {own: [i for i, each in enumerate(sets) if each == own] for own in sorted(set(sets))}
    parts = {own: cells.with_rows(sorted(each, key=cells.text(0).__getitem__)) for own, each in rows.items()}
    first = next(iter(parts.values()))
    if fold((cells.header or [""])[-1]) != "count" or any(
        part.text(0) != first.text(0) for part in parts.values()
    ):
        raise InputError(
            f"{cells.name} is of a PlexSet run, with several samples in a lane, and they cannot be told "
            "apart. Give the instrument's RCC files, or export a column for each sample from nSolver."
        )
    lane = sample_name(Path(cells.name))
    header = ["Probe Name", *(f"{lane}_{'ABCDEFGH'[int(own) - 1]}" for own in parts)]
    columns = [first.columns[0], *(part.columns[-1] for part in parts.values())]
    return replace(first, header=header, columns=columns).with_note(
        f"a PlexSet lane of {len(parts)} samples."
    )
