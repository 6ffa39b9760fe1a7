"""GEO's series matrices and SOFT files: their values, and what they say of their samples."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from isopure_pm.data.limits import check_shape
from isopure_pm.data.names import fold, tidy
from isopure_pm.data.tables.cells import Cells, cells_from_columns, cells_from_rows
from isopure_pm.data.tables.delimited import UNDECODED, cells_from_lines
from isopure_pm.data.vocabulary import is_missing
from isopure_pm.errors import InputError

METADATA = re.compile(
    r'"?(!(series|sample|platform|dataset|database|subset|annotation)_|\^\w+)', re.IGNORECASE
)
_TABLE_MARK = re.compile(r'"?!(\w+)_table_(begin|end)', re.IGNORECASE)
ACCESSION = re.compile(r"GSM\d+")
_PLATFORM = re.compile(r'"?(?:!\w+_platform(?:_id)?|\^platform)\W+(GPL\d+)', re.IGNORECASE)
_NO_VALUES = "GEO keeps those of sequencing studies in the series' supplementary files; use one of them."
_GENE_HEADING = re.compile(
    r"(gene)?symbol|ilmngene|identifier|geneassignment|(entrez)?gene(id)?|ensembl(id)?"
)
_KEYED = re.compile(r"[^\W\d].*?:( |$)")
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
    sample, accession, platform = "", "", None
    first: Cells | None = None
    samples: dict[str, pa.Array] = {}
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if line.upper().startswith("^SAMPLE"):
            sample = line.partition("=")[2].strip()
        if named := _PLATFORM.match(line):
            accession = named[1]
        if not (mark := _TABLE_MARK.match(line)):
            continue
        kind, body = mark[1].lower(), _body(name, mark[1], (line for _, line in numbered), number)
        if kind in ("series_matrix", "dataset"):
            table = cells_from_lines(name, body, copies=copies, share_read=share_read)
            accessions = [j for j, heading in enumerate(table.header or ()) if ACCESSION.fullmatch(heading)]
            if kind == "dataset" and accessions:
                table = _with_genes(table.with_columns([0, *accessions]), table)
            return replace(table, has_gaps=True, platform=accession)
        if kind == "platform":
            platform = _tab_separated(name, body, copies)
        elif kind == "sample":
            table = _tab_separated(name, body, copies)
            first = first or table
            samples[sample] = _sample_values(table, first, sample)
            check_shape(first.n_rows, len(samples), name=name, copies=copies)
    if first is None:
        raise InputError(f"{name} holds no values. {_NO_VALUES}")
    table = Cells(
        name, ["ID_REF", *samples], [first.columns[0], *samples.values()], has_gaps=True, platform=accession
    )
    return _with_genes(table, platform) if platform else table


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
    rows = (_readable(line).rstrip("\r\n").split("\t") for line in _unbroken(lines))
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


def _with_genes(table: Cells, platform: Cells) -> Cells:
    """Put the platform's columns of genes beside the probes."""
    at = pc.index_in(table.columns[0], platform.columns[0])
    genes = {
        heading: column.take(at).fill_null("")
        for heading, column in list(zip(platform.header or (), platform.columns, strict=False))[1:]
        if _GENE_HEADING.fullmatch(fold(heading))
    }
    return replace(table, header=[*(table.header or ()), *genes], columns=[*table.columns, *genes.values()])


def _readable(line: str) -> str:
    """Submitters' descriptions come in any encoding, and no number depends on their µ."""
    return line if line.isascii() else UNDECODED.sub("\ufffd", line)


def _unbroken(lines: Iterable[str], *, in_quotes: bool = False) -> Iterator[str]:
    """Join what a line break inside a cell has parted: a lone carriage return, or any break `in_quotes`."""
    whole, feeds = "", False
    for line in lines:
        feeds |= line.endswith("\n")
        is_open = (feeds and whole.endswith("\r")) or (in_quotes and _has_open_quote(whole))
        if whole and is_open and not METADATA.match(line):
            whole = whole.rstrip("\r\n") + " " + line
            continue
        if whole:
            yield whole
        whole = line
    yield whole


def _has_open_quote(line: str) -> bool:
    """Only a series matrix quotes its descriptions."""
    return line.startswith("!") and '\t"' in line and line.count('"') % 2 == 1


def sample_cells(name: str, lines: Iterator[str]) -> Cells:
    """A row for each sample: its title, source and characteristics, or a data set's subsets."""
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    subset: dict[str, str] = {}
    rows, entity = [], ""
    for line in map(tidy, map(_readable, filter(METADATA.match, _unbroken(lines, in_quotes=True)))):
        if "_matrix_table_begin" in line[:30]:
            break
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
    for heading in [heading for heading in columns if heading.endswith(" ch2")]:
        # On a two-colour array, either channel may hold the reference, which is the same throughout.
        key = heading.removesuffix(" ch2")
        if key in columns and len(set(columns[key])) == 1 < len(set(columns[heading])):
            columns[f"{key} ch1"] = columns.pop(key)
        if key not in columns and key != "sample":
            columns[key] = columns.pop(heading)
    return cells_from_columns(name, {"sample": list(fields)} | columns)


def without_keys(header: list[str], columns: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """GEOquery's pData, and tables copied from GEO, write `stage: IIA` in each cell. Keep the values.

    GEO does not keep a key in one column for every sample, so each key also gets a column of its own.
    """
    keyed: dict[str, list[str]] = {}
    columns, shifted = list(columns), {}
    for j, cells in enumerate(columns):
        if not all(_KEYED.match(cell) or is_missing(cell) for cell in cells):
            continue
        pairs = {i: _key_and_value(cell) for i, cell in enumerate(cells) if _KEYED.match(cell)}
        keys, channel = Counter(key for key, _ in pairs.values()), " ch2" * ("ch2" in header[j])
        if len(keys) == 1 and j > 0:
            columns[j] = [pairs[i][1] if i in pairs else "" for i in range(len(cells))]
        elif keys and "characteristics" in header[j].lower():
            shifted[j] = keys.most_common(1)[0][0] + channel
        else:
            continue
        for i, (key, value) in pairs.items():
            own = keyed.setdefault(key + channel, [""] * len(cells))
            own[i] = own[i] or value
    columns = [keyed[shifted[j]] if j in shifted else cells for j, cells in enumerate(columns)]
    added = {key: cells for key, cells in keyed.items() if fold(key) not in map(fold, header)}
    return [*header, *added], [*columns, *added.values()]


def _key_and_value(text: str) -> tuple[str, str]:
    # A key may hold colons too, as `status (0:alive): 1` does.
    parts = re.split(r": (?![^(]*\))|:$", text, maxsplit=1)
    key, value = parts if len(parts) > 1 else text.partition(":")[::2]
    return key.strip(), value.strip()


def _describe(sample: dict[str, str], field: str, text: str) -> None:
    """Characteristics go under their own keys: GEO does not keep them in the same row for every sample."""
    heading, _, channel = field.lower().removeprefix("!sample_").partition("_ch")
    if heading not in ("title", "source_name", "description", "characteristics") or not text.strip():
        return
    pairs = [(heading, text)]
    if heading == "characteristics" and ":" in text:
        parts = [part for part in text.split(";") if part.strip()]
        parts = parts if all(": " in part for part in parts) else [text]
        pairs = list(map(_key_and_value, parts))
    for key, value in pairs:
        key += " ch2" * (channel == "2")
        while key in sample or key == "sample":
            key += " 2"
        sample[key] = value.strip()
