"""Purities that the user already knows."""

import logging
from collections.abc import Iterable
from typing import Any

import pandas as pd

from isopure_pm.data.names import count, fold, listing, words
from isopure_pm.data.samples.table import find_column, numbers, read_sample_table
from isopure_pm.errors import InputError

log = logging.getLogger(__name__)


def read_purity(
    source: Any, samples: Iterable[object], *, column: str | None = None, option: str = "--purity-column"
) -> pd.Series:
    """A fraction for each of `samples`, NaN where it is unknown.

    Args:
        source: A table, a Series or a dict of fractions or percentages; or ESTIMATE's score file.
        samples: The tumours' names.
        column: The heading of the purities, where it does not hold the word.
        option: The flag that names `column`, for messages.

    Returns:
        Purities by sample. `attrs["column"]` is the heading that was used, and `attrs["of_rna"]`
        whether they are said to be shares of RNA.

    Examples:
        >>> read_purity({"a": "60%"}, ["a", "b"]).tolist()
        [0.6, nan]
    """
    wanted = [str(sample) for sample in samples]
    table = read_sample_table(source, samples=wanted)
    cells = find_column(table, column or _purity_heading(table, option))
    where = f"{table.attrs['source']}, column {cells.name!r}"
    signed = cells.str.endswith("%").fillna(False).astype(bool)
    bare = cells.str.rstrip("% \u00a0")
    bare.attrs = cells.attrs
    values = numbers(bare)
    # A row of totals, or another study's samples, must not decide the unit.
    ours = values.index.isin(wanted)
    values, signed = values[ours], signed[ours]
    in_percent = signed | _are_percentages(values[~signed].dropna(), str(cells.name))
    fractions = values.where(~in_percent, values / 100)
    if len(outside := values[(fractions < 0) | (fractions > 1)]):
        raise InputError(
            f"{where}: the purity of {outside.index[0]!r} is {outside.iloc[0]:g}. Give fractions from 0 to 1 "
            "or percentages from 0 to 100, not a mix, and leave unknown purities empty."
        )
    if fractions.isna().all():
        raise InputError(f"{where}: no purity is given for any of {listing(wanted, 3)}. Fill some in.")
    purity = fractions.reindex(pd.Index(wanted, name="sample")).rename("purity")
    # In a purity.tsv of ours, that column is the share of RNA.
    is_ours = cells.name == "purity" and "misfit" in table
    purity.attrs = {"column": str(cells.name), "of_rna": is_ours or says_rna(cells.name)}
    if len(unknown := purity.index[purity.isna()]):
        unused = f" Its rows {listing(table.index[~ours])} match no tumour." if not ours.all() else ""
        log.info(
            "%s: no purity for %s (%s).%s", where, count(len(unknown), "tumour"), listing(unknown), unused
        )
    return purity


def says_rna(heading: object) -> bool:
    """Purities from slides and from DNA are of cells, so only a heading that says RNA is taken for RNA."""
    return bool({"rna", "mrna"} & set(words(str(heading))))


def _purity_heading(table: pd.DataFrame, option: str) -> str:
    headings = [str(heading) for heading in table.columns]
    named = [heading for heading in headings if fold(heading) == "purity"]
    named = named or [heading for heading in headings if "purity" in fold(heading)] or headings
    if len(named) != 1 and len(set(map(fold, named))) != 1:
        raise InputError(
            f"{table.attrs['source']}: cannot tell which column holds the purity: it has "
            f"{listing(named, 20) or 'only IDs'}. Call one 'purity', or name it with {option}."
        )
    return named[0]


def _are_percentages(values: pd.Series, heading: str) -> bool:
    """1.2 beside 0.8 is a mistake, not a percentage, unless the heading says so."""
    if not (values > 1).any():
        return False
    if "%" in heading or "percent" in fold(heading):
        return True
    return bool(values.max() > 5 and not values.between(0, 1, inclusive="neither").any())
