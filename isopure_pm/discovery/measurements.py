"""The matrices that a run reads: expression, and RPKM from gene lengths or from a matrix of its own."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from isopure_pm.data import match_genes, numbers, read_expression, read_sample_table
from isopure_pm.discovery.settings import Values
from isopure_pm.errors import InputError
from isopure_pm.qc.provenance import profiles_of


class Purification(Protocol):
    """What `purify(tumors)` returns. An `isopure_pm.Fit` is one."""

    @property
    def cancer_profiles(self) -> pd.DataFrame: ...

    def apply(self, new_tumors: pd.DataFrame, /) -> "Purification": ...


def is_fit(purification: Purification) -> bool:
    """A `Fit` has checks, and knows which genes it determined. A user's own purification need not."""
    return hasattr(purification, "checks_ignored")


def purify_new(purification: Purification, tumors: pd.DataFrame, ignore_checks: bool) -> pd.DataFrame:
    ignoring = {"ignore_checks": True} if ignore_checks and is_fit(purification) else {}
    return profiles_of(purification.apply(tumors, **ignoring))


@dataclass(frozen=True)
class Measurements:
    """Genes × samples on the linear scale. Genes without a length or an RPKM row hold NaN there."""

    values: pd.DataFrame
    is_counts: bool
    lengths: pd.Series | None = None
    given_rpkm: pd.DataFrame | None = None
    purified: bool = False

    def of_samples(self, samples: pd.Index) -> "Measurements":
        if self.given_rpkm is not None and (absent := samples.difference(self.given_rpkm.columns)).size:
            raise InputError(
                f"The RPKM matrix lacks sample {absent[0]!r}. Give it the same samples as the counts."
            )
        rpkm = None if self.given_rpkm is None else self.given_rpkm[samples]
        return replace(self, values=self.values[samples], given_rpkm=rpkm)

    def with_purified(self, profiles: pd.DataFrame) -> "Measurements":
        values = profiles[self.values.columns].sort_index()
        lengths = None if self.lengths is None else rows_for(self.lengths, values.index)
        return replace(self, values=values, lengths=lengths, purified=True)

    @property
    def rpkm(self) -> pd.DataFrame | None:
        if self.lengths is None:
            return self.given_rpkm
        return (1e9 * self.values / self.values.sum()).div(self.lengths, axis=0)


def name_of(source: Any, default: str) -> str:
    return str(source) if isinstance(source, str | Path) else default


def rows_for(table: Any, genes: pd.Index) -> Any:
    """A table's rows for `genes`, under whatever kind of ID; NaN where it has none."""
    return table.reset_index(drop=True).reindex(match_genes(genes, table.index)).set_axis(genes)


def as_counts(matrix: pd.DataFrame, values: Values) -> tuple[pd.DataFrame, bool]:
    """Whole numbers are counts unless `values` says otherwise; estimated counts are rounded."""
    if values not in ("auto", "counts", "other"):
        raise InputError(f"values must be auto, counts or other, not {values!r}.")
    rounded = matrix.round()
    if values == "counts" or (values == "auto" and np.allclose(matrix, rounded, rtol=1e-9, atol=1e-6)):
        return rounded, True
    return matrix, False


def add_rpkm(measurements: Measurements, gene_lengths: Any, rpkm: Any) -> Measurements:
    genes = measurements.values.index
    if gene_lengths is not None and rpkm is not None:
        raise InputError("Give gene lengths or an RPKM matrix, not both.")
    if gene_lengths is not None:
        if not measurements.is_counts:
            raise InputError(
                "Gene lengths turn counts into RPKM, but these values are not whole numbers. Leave the "
                "lengths out, or pass --values counts if the values are estimated counts."
            )
        return replace(measurements, lengths=_read_lengths(gene_lengths, genes))
    if rpkm is not None:
        matrix = rows_for(read_expression(rpkm, samples=measurements.values.columns), genes)
        _check_overlap(matrix.iloc[:, 0], name_of(rpkm, "The RPKM matrix"))
        return replace(measurements, given_rpkm=matrix)
    return measurements


def _read_lengths(source: Any, genes: pd.Index) -> pd.Series:
    table = read_sample_table(
        source.to_frame("length") if isinstance(source, pd.Series) else source, samples=genes
    )
    name = table.attrs["source"]
    named = [column for column in table if re.search("length|^len$|^width$", str(column).strip().lower())]
    plain = [column for column in named if str(column).strip().lower() == "length"]
    candidates = plain or named or list(table.columns)
    if len(candidates) != 1:
        raise InputError(f"{name}: name one column 'length'. The columns are {', '.join(map(str, table))}.")
    lengths = rows_for(numbers(table[candidates[0]]), genes).astype(float)
    if (impossible := lengths[(lengths <= 0) | np.isinf(lengths)]).size:
        raise InputError(
            f"{name}: gene {impossible.index[0]!r} has length {impossible.iloc[0]:g}. Correct it."
        )
    _check_overlap(lengths, name)
    if lengths.median() < 20:
        raise InputError(
            f"{name}: the median length is {lengths.median():g}. Give lengths in bases, not kilobases."
        )
    return lengths


def _check_overlap(column: pd.Series, name: str) -> None:
    if column.isna().mean() > 0.5:
        raise InputError(
            f"{name}: has only {column.notna().sum():,} of the matrix's {len(column):,} genes, and lacks "
            f"{column.index[column.isna()][0]!r}. Use the same kind of gene ID in both."
        )
