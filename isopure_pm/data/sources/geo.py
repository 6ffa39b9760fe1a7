"""GEO's series matrices and SOFT files: their values, and what they say of their samples."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.data.limits import check_shape
from isopure_pm.data.names import fold, tidy
from isopure_pm.data.tables.cells import Cells, cells_from_columns, cells_from_rows
from isopure_pm.data.tables.delimited import cells_from_lines
from isopure_pm.errors import InputError

METADATA = re.compile(
    r'"?(!(series|sample|platform|dataset|database|subset|annotation)_|\^\w+)', re.IGNORECASE
)
_TABLE_MARK = re.compile(r'"?!(\w+)_table_(begin|end)', re.IGNORECASE)
ACCESSION = re.compile(r"GSM\d+")
_SYMBOL_HEADINGS = ("genesymbol", "symbol", "ilmngene", "identifier")
_NO_VALUES = "GEO keeps those of sequencing studies in the series' supplementary files; use one of them."
_SOFT_FIELD = re.compile(r"([!^]\w+) = ?(.*)")


def is_geo(first_lines: Iterable[str]) -> bool:
    """Whether a file that starts like this is one of GEO's."""
    return any(map(METADATA.match, first_lines))


def is_platform(first_lines: Iterable[str]) -> bool:
    """Whether a file that starts like this describes probes, as GPL570.annot does."""
    entities = (line.lower() for line in first_lines if line.startswith("^"))
    first = next((line for line in entities if not line.startswith("^database")), "")
    return first.startswith(("^annotation", "^platform"))


def value_cells(name: str, lines: Iterator[str], *, copies: float, share_read: Callable[[], float]) -> Cells:
    """Probes or genes × samples, from a series matrix or the SOFT file of a data set, series or sample."""
    sample, platform = "", None
    first: Cells | None = None
    samples: dict[str, pa.Array] = {}
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if line.upper().startswith("^SAMPLE"):
            sample = line.partition("=")[2].strip()
        if not (mark := _TABLE_MARK.match(line)):
            continue
        kind, body = mark[1].lower(), _body(name, mark[1], (line for _, line in numbered), number)
        if kind in ("series_matrix", "dataset"):
            table = cells_from_lines(name, body, copies=copies, share_read=share_read)
            accessions = [j for j, heading in enumerate(table.header or ()) if ACCESSION.fullmatch(heading)]
            if kind == "dataset" and accessions:
                table = _under_symbols(table.with_columns([0, *accessions]), table)
            return replace(table, has_gaps=True)
        if kind == "platform":
            platform = _tab_separated(name, body, copies)
        elif kind == "sample":
            table = _tab_separated(name, body, copies)
            first = first or table
            samples[sample] = _sample_values(table, first, sample)
            check_shape(first.n_rows, len(samples), name=name, copies=copies)
    if first is None:
        raise InputError(f"{name} holds no values. {_NO_VALUES}")
    table = Cells(name, ["ID_REF", *samples], [first.columns[0], *samples.values()], has_gaps=True)
    return _under_symbols(table, platform) if platform else table


def platform_cells(name: str, lines: Iterator[str], *, copies: float) -> Cells:
    """The table that gives each probe's gene."""
    for number, line in enumerate(lines, 1):
        if line.lower().startswith("!platform_table_begin"):
            return _tab_separated(name, _body(name, "platform", lines, number), copies)
    raise InputError(f"{name} holds no table of probes. Download the platform's full table.")


def _body(name: str, kind: str, lines: Iterator[str], above: int) -> Iterator[str]:
    """A table's lines, after as many blank ones as keep each at its number in the file."""
    if kind.lower() in ("series_matrix", "dataset"):
        yield from ["\n"] * above
    filled = 0
    for line in lines:
        if _TABLE_MARK.match(line):
            if filled < 2:
                raise InputError(f"{name}: this {kind.replace('_', ' ')} holds no values. {_NO_VALUES}")
            return
        filled += bool(line.strip())
        yield line
    raise InputError(f"{name} is cut short: it lacks !{kind}_table_end. Download it again.")


def _tab_separated(name: str, lines: Iterator[str], copies: float) -> Cells:
    # SOFT quotes nothing, and its descriptions of probes hold stray quotes.
    rows = (line.rstrip("\r\n").split("\t") for line in lines)
    return cells_from_rows(name, enumerate(rows, 1), copies=copies)


def _sample_values(table: Cells, first: Cells, sample: str) -> pa.Array:
    headings = [heading.upper() for heading in table.header or ()]
    if "VALUE" not in headings:
        raise InputError(f"{table.name}: the table of {sample} has no column VALUE. Use the series matrix.")
    at = pc.index_in(first.columns[0], table.columns[0])
    if 2 * at.null_count > len(at):
        raise InputError(
            f"{table.name}: {sample} has other probes than the first sample, so the series has several "
            "platforms. Use the series matrix of one of them."
        )
    return table.columns[headings.index("VALUE")].take(at).fill_null("")


def _under_symbols(table: Cells, platform: Cells) -> Cells:
    """Name probes by their genes, where the file says which those are. The probes stay as second IDs."""
    headings = [fold(heading) for heading in platform.header or ()]
    at = next((headings.index(heading) for heading in _SYMBOL_HEADINGS if heading in headings), None)
    if at is None:
        return table
    probes, gene_of = table.text(0), dict(zip(platform.text(0), platform.text(at), strict=True))
    genes = [gene_of.get(probe) or probe for probe in probes]
    order = [genes, probes] if id_kind(genes) != "unknown" == id_kind(probes) else [probes, genes]
    ids = cells_from_columns(table.name, {"gene" if side is genes else "probe": side for side in order})
    header = [*(ids.header or ()), *(table.header or ())[1:]]
    return replace(table, header=header, columns=ids.columns + table.columns[1:])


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
