"""Refuse quickly what will not fit."""

from isopure_pm.errors import InputError
from isopure_pm.runtime import spill
from isopure_pm.runtime.memory import usable_memory

MAX_GENES = 500_000
MAX_SAMPLES = 50_000
# Peak memory, in float64 copies of the matrix, on top of the interpreter and its libraries.
FIT_COPIES = 11
READ_COPIES = 5
BASE_BYTES = 1e9
DISK_BYTES = 80
"""For each value of a large cohort, at the peak: the solution while it is saved, fit.nc and the tables."""


def check_size(
    n_genes: int, n_samples: int, *, name: str = "The input", copies: float = FIT_COPIES, beside: int = 0
) -> None:
    """Raise unless the matrix is within the limits and `copies` float64 copies of it fit in memory.

    Args:
        n_genes: The matrix's genes.
        n_samples: Its samples.
        name: What messages call it.
        copies: How many copies the work holds at its peak; by default, a fit's.
        beside: The bytes of anything else that stays in memory meanwhile.

    Raises:
        InputError: The matrix is too large.

    Examples:
        >>> check_size(2_000, 60)
    """
    if n_genes > MAX_GENES or n_samples > MAX_SAMPLES:
        raise InputError(
            f"{name}: {n_genes:,} genes × {n_samples:,} samples is past the limit of {MAX_GENES:,} genes and "
            f"{MAX_SAMPLES:,} samples. Sum the rows to genes, or split the samples."
        )
    needed, usable = 8 * copies * n_genes * n_samples + beside + BASE_BYTES, usable_memory()
    if needed > usable:
        raise InputError(
            f"{name}: {n_genes:,} genes × {n_samples:,} samples need about {needed / 1e9:.1f} GB of memory, "
            f"and {usable / 1e9:.1f} GB is free. Keep fewer genes; or give the default model a text or "
            "Parquet table, which it keeps on disk; or fit some of the tumours, and purify the rest with "
            "`isopure-pm apply`."
        )


def copies_to_fit() -> float:
    """A model that works in chunks has only to get the table read."""
    return READ_COPIES if spill.may_spill() else FIT_COPIES


def check_fit_size(n_genes: int, n_samples: int, *, name: str = "The input", beside: int = 0) -> None:
    """`check_size` for tumours about to be purified. One that is kept on disk needs room there."""
    if not spill.spills(n_genes * n_samples):
        check_size(n_genes, n_samples, name=name, beside=beside)
        return
    check_size(n_genes, n_samples, name=name, copies=0)
    spill.require_space(DISK_BYTES * n_genes * n_samples)


def check_shape(n_rows: int, n_columns: int, *, name: str, copies: float) -> None:
    """`check_size` for a table whose orientation is not known yet."""
    check_size(max(n_rows, n_columns), min(n_rows, n_columns), name=name, copies=copies)
