"""Gene IDs: the form they are matched by, and the rows that are not genes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

import pandas as pd

from isopure_pm.data.names import tidy
from isopure_pm.data.vocabulary import is_missing

_ENSEMBL = re.compile(r"ENS[A-Z]*\d{6}")
_ENSEMBL_VERSION = re.compile(r"^(ENS[A-Z]*\d+)\.\d+(?:_\d+)?(?=_PAR_Y$|$)")
# pandas writes the Entrez ID 7157 as 7157.0 once one is missing, and R writes 100000 as 1e+05.
_WHOLE_NUMBER = re.compile(r"\d+\.0+|\d(\.\d+)?[eE]\+0?\d")
_PROBE_EXTRAS = re.compile(r"^X(?=\d+_|\d{7})|_PM(?=_)|^([NX][MR]_\d+)\.\d+$")
_REAL_SYMBOLS = {"na", "nan", "nd", "unk"}
_SPREADSHEET_ERRORS = {"#name?", "#ref!", "#value!"}
_JOINED = re.compile(r"\s*\|\s*|(?<=^ENSG\d{11})(?:\.\d+)?[_: ](?!PAR_Y)|[_: ](?=ENSG\d)")
_SUMMARY = re.compile(
    r"_{0,2}(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|(grand |column )?(totals?|sum|mean|average)( \w+)?:?",
    re.IGNORECASE,
)
_MONTHS = {"MAR": 3, "SEP": 9, "OCT": 10, "DEC": 12}
_STEMS = {3: ("MARCH", "MARC", "MARCHF", "MTARC"), 9: ("SEPT", "SEP", "SEPTIN"), 10: ("OCT",), 12: ("DEC",)}
_DATES = (
    re.compile(r"(?P<day>\d\d?)[-. ]+(?P<month>[A-Z]{3})(-\d+)?"),
    re.compile(r"(?P<month>[A-Z]{3})[- ](?P<day>\d\d?)"),
    re.compile(r"\d{4}-(?P<month>\d\d)-(?P<day>\d\d)( 00:00:00)?"),
)


def gene_keys(ids: Iterable[object]) -> pd.Index:
    """IDs in the form they are matched by: without surrounding spaces, letter case or Ensembl version.

    Args:
        ids: Gene IDs as a file spells them.

    Returns:
        A key for each ID, in order. `match_genes` also matches across kinds of ID.

    Examples:
        >>> list(gene_keys([" tp53", "ENSG00000141510.18", 7157.0]))
        ['TP53', 'ENSG00000141510', '7157']
    """
    return pd.Index([_key(gene if isinstance(gene, str) else tidy(gene)) for gene in ids], dtype=object)


@lru_cache(maxsize=2**17)  # orientation and matching ask for the same IDs many times
def _key(gene: str) -> str:
    return _ENSEMBL_VERSION.sub(r"\1", spelling(gene).upper())


def probe_key(gene: str) -> str:
    """A key that is also without R's X before a digit, the PM of Affymetrix's plates, or RefSeq's version."""
    return _PROBE_EXTRAS.sub(r"\1", _key(gene))


def spelling(gene: object) -> str:
    """An ID as results show it: as given, but for spaces and a whole number written as a float."""
    text = tidy(gene)
    if _WHOLE_NUMBER.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return text


def id_parts(key: str) -> dict[str, str]:
    """The `ensembl`, `entrez` and `symbol` in a key, which may join several, as `TP53|7157` does."""
    parts: dict[str, str] = {}
    for part in [key] if key.isalnum() else map(_key, _JOINED.split(key)):
        if part.strip("?-"):
            kind = "entrez" if part.isdecimal() else "ensembl" if _ENSEMBL.match(part) else "symbol"
            parts.setdefault(kind, part)
    return parts


def has_no_id(gene: str) -> bool:
    return gene.lower() in _SPREADSHEET_ERRORS or (is_missing(gene) and gene.lower() not in _REAL_SYMBOLS)


def is_summary_row(gene: str) -> bool:
    """Whether this is one of HTSeq's or STAR's tallies, or a spreadsheet's total."""
    return _SUMMARY.fullmatch(gene) is not None


def symbols_behind_date(gene: str) -> list[str]:
    """The symbols that a spreadsheet turns into this date; none if it is no such date."""
    for pattern in _DATES:
        if match := pattern.fullmatch(gene.upper()):
            month = int(match["month"]) if match["month"].isdigit() else _MONTHS.get(match["month"], 0)
            return [f"{stem}{int(match['day'])}" for stem in _STEMS.get(month, ())]
    return []


def restore_dates(genes: list[str], known: Collection[str]) -> dict[str, str]:
    """The symbol for each date that can stand for only one of the `known` keys."""
    dates = Counter(gene for gene in genes if symbols_behind_date(gene))
    taken = set(gene_keys(genes)) if dates else set()
    restored = {}
    for date in dates:
        symbols = [symbol for symbol in symbols_behind_date(date) if symbol in known and symbol not in taken]
        # Two rows called 1-Mar are most likely MARC1 and MARCH1, in an order that cannot be told.
        shared = dates[date] > 1 and symbols_behind_date(date)[0] in ("MARCH1", "MARCH2")
        if len(symbols) == 1 and not shared:
            restored[date] = symbols[0]
    return restored
