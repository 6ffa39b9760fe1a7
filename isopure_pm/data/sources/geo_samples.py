"""What GEO's series matrices and SOFT files say of their samples."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from isopure_pm.data.names import tidy
from isopure_pm.data.sources.geo import ACCESSION, METADATA
from isopure_pm.data.tables.cells import Cells, cells_from_columns
from isopure_pm.errors import InputError

_SOFT_FIELD = re.compile(r"([!^]\w+) = ?(.*)")


def sample_cells(name: str, lines: Iterator[str]) -> Cells:
    """A row for each sample: its title, source and characteristics, or a data set's subsets."""
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    subset: dict[str, str] = {}
    rows, entity = [], ""
    for line in takewhile(
        lambda line: "_matrix_table_begin" not in line[:30], filter(METADATA.match, map(tidy, lines))
    ):
        if not (field := _SOFT_FIELD.match(line.strip())):
            separator = "\t" if "\t" in line else re.sub(r'[\w"!]', "", line)[:1].strip() or "\t"
            rows.append(next(csv.reader([line], delimiter=separator)))
        elif field[1].upper() == "^SAMPLE":
            entity = field[2].strip()
        elif field[1].lower().startswith("!sample_"):
            _describe(fields[entity], field[1], field[2])
        elif field[1].lower().startswith("!subset_"):
            subset[field[1].lower().removeprefix("!subset_")] = field[2]
            if subset.keys() >= {"description", "sample_id", "type"}:
                for sample in ACCESSION.findall(subset["sample_id"]):
                    fields[sample][subset["type"]] = subset["description"]
                subset = {}
    rows = [row for row in rows if row[0].lower().startswith("!sample_")]
    accessions = next((row[1:] for row in rows if row[0].lower() == "!sample_geo_accession"), [])
    for heading, *cells in rows:
        for sample, cell in zip(accessions, cells, strict=False):
            _describe(fields[sample], heading, cell)
    fields.pop("", None)
    if not fields:
        raise InputError(f"{name} does not describe its samples. Give the series matrix, as GEO wrote it.")
    headings = dict.fromkeys(heading for own in fields.values() for heading in own)
    columns = {heading: [own.get(heading, "") for own in fields.values()] for heading in headings}
    return cells_from_columns(name, {"sample": list(fields)} | columns)


def _describe(sample: dict[str, str], field: str, text: str) -> None:
    """Characteristics go under their own keys: GEO does not keep them in the same row for every sample."""
    heading = field.lower().removeprefix("!sample_").removesuffix("_ch1")
    if heading not in ("title", "source_name", "description", "characteristics") or not text.strip():
        return
    pairs = [(heading, text)]
    if heading == "characteristics" and ":" in text:
        parts = [part for part in text.split(";") if part.strip()]
        parts = parts if all(": " in part for part in parts) else [text]
        # A key may hold colons too, as `status (0:alive): 1` does.
        split = (re.split(r": (?![^(]*\))|:$", part, maxsplit=1) for part in parts)
        pairs = [(part[0], part[1]) if len(part) > 1 else part[0].partition(":")[::2] for part in split]
    for key, value in pairs:
        key = key.strip()
        while key in sample or key == "sample":
            key += " 2"
        sample[key] = value.strip()
