"""Names as text: tidying them, guarding them from spreadsheets, and quoting them in messages."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u200b\ufeff]")
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_ALIGNMENT = re.compile(r"(.+)\.(?:bam|sam|cram)", re.I)
_ALIGNER_ENDING = re.compile(
    r"[._-]?(?:(?-i:Aligned)|(?<!un)(?<!re)(?:aligned|sorted)|accepted_hits)[\w.]*$", re.I
)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    """Undo `guard`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def tidy(cell: object) -> str:
    """A cell as text, without surrounding spaces or invisible characters."""
    if not isinstance(cell, str):
        if pd.isna(cell) is True:
            return ""
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).strip()


def fold(text: object) -> str:
    """Lower-case letters and digits only, so that `OS months` and `os_months` compare equal."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(text)).casefold())


def words(text: str) -> list[str]:
    """The lower-case words of a name, split at punctuation and at camel case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.findall(r"[^\W_]+", spaced.casefold())


def is_alignment_path(name: str) -> bool:
    """Whether this is a BAM file's path, which is how featureCounts names a sample."""
    return _ALIGNMENT.fullmatch(name) is not None


def without_alignment_path(name: str) -> str:
    """`S1` for `run/S1.sorted.bam` and for STAR's `S1/Aligned.out.bam`."""
    if not (match := _ALIGNMENT.fullmatch(name)):
        return name
    *folders, file = re.split(r"[/\\]+", match[1])
    return _ALIGNER_ENDING.sub("", file) or (folders[-1] if folders else "") or file


def short_names(names: list[str]) -> list[str]:
    """Samples' names without BAM paths: the file's name, or else the folder that tells them apart."""
    choices = [[without_alignment_path(name) for name in names]]
    paths = [re.split(r"[/\\]+", name)[-2::-1] for name in names if is_alignment_path(name)]
    if len(paths) == len(names):
        choices += map(list, zip(*paths, strict=False))
    return next((choice for choice in choices if len(set(choice)) == len(names)), names)


def listing(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, quoted, for a message."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:limit])
    return shown + (f" and {len(texts) - limit:,} more" if len(texts) > limit else "")


def count(number: int, noun: str) -> str:
    """`1 gene`, `2,000 genes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
