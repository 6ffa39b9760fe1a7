"""How people and portals write missing values and categories. Every reader uses these words."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

import pandas as pd

# All words here are in the form that `category_key` gives.
_MISSING = frozenset(
    {"na", "n/a", "n.a", "nan", "null", "<na>", "#n/a", "'--", "nd", "unk", "unknown", "missing", "pending"}
    | {f"not {word}" for word in ("available", "applicable", "reported", "evaluated", "known", "staged")}
    | {"not assessed", "not allowed to collect", "discrepancy"}
)
YES = frozenset({"1", "true", "t", "yes", "y"})
NO = frozenset({"0", "false", "f", "no", "n"})
POSITIVE = frozenset({"positive", "pos", "+"})
NEGATIVE = frozenset({"negative", "neg", "-"})
# "Not determined" in one table, and "newly diagnosed" in another.
MISSING_OR_CLASS = "nd"

_DASHES = str.maketrans("\u2212\u2013\u2014", "---")
_JOINED_WORDS = re.compile(r"(?<=[^\W\d])[-_](?=[^\W\d])")
# Three zeros may be thousands, except in a code.
_WHOLE_NUMBER = re.compile(r"^(?:([+-]?\d+)[.,](?!000$)0+|([012])[.,]000)$")


def category_key(cell: object) -> str:
    """The form in which typed categories are compared: blind to case, spacing and 1 against 1.0."""
    return _category_key(str(cell))


@lru_cache(maxsize=2**12)
def _category_key(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_DASHES).split())
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return _WHOLE_NUMBER.sub(r"\1\2", _JOINED_WORDS.sub(" ", text.rstrip(".")))


def is_missing(text: str) -> bool:
    """Whether a cell says that it has no value."""
    if text[-1:].isdigit():  # most cells, and the quickest to tell
        return False
    key = category_key(text)
    return key in _MISSING or not key.strip("-.?")


def missing_cells(cells: Iterable[str], classes: Collection[str] = ()) -> set[str]:
    """Those of a column's cells that have no value. `-` beside `+` has one, as do the `classes` keys."""
    keys = {cell: category_key(cell) for cell in set(cells)}
    signed = any(key == "+" or re.fullmatch(r"[123]?\++", key) for key in keys.values())
    kept = {*classes, "-"} if signed else classes
    return {cell for cell, key in keys.items() if key not in kept and is_missing(cell)}


def categories(column: pd.Series, classes: Collection[str] = ()) -> pd.Series:
    """Each cell's `category_key`, with NA for the missing ones. `classes` are keys that are not missing."""
    texts = column.astype(object).map(str, na_action="ignore").astype(object)
    missing = missing_cells(texts.dropna(), classes)
    return texts.mask(texts.isin(missing)).map(category_key, na_action="ignore").astype(object)
