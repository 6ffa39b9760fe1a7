"""What `fit` or `apply` was told, as one object."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from isopure_pm.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `isopure_pm.fit`, which describes them. `apply` takes some. No file is read yet."""

    tumors: Any
    normals: Any = None
    no_normals: bool = False
    model: Any = None
    input_scale: str = "linear"
    gene_map: Any = None
    purity: Any = None
    purity_column: str | None = None
    estimates: Any = None
    estimates_column: str | None = None
    genes: Any = None
    cell_types: Any = None
    cell_type_column: str | None = None
    cancer_lineage: str | None = None
    origins: Any = None
    sample_sheet: Any = None
    normal_column: str | None = None
    normal_value: str | None = None
    solver: str = "tuned"
    seed: int = 0
    restarts: int = 1
    ignore_checks: bool = False
    intervals: bool = True
    scheduler: Any = None
    work_folder: Any = None

    def __post_init__(self) -> None:
        if self.solver not in ("tuned", "general") or self.restarts < 1 or self.seed < 0:
            raise InputError(
                "`solver` must be tuned or general, `restarts` at least 1, and `seed` not negative."
            )
        if self.cell_types is None and self.cell_type_column is not None:
            raise InputError("--cell-type-column names a column of --cell-types. Give both, or neither.")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a function's arguments that are settings."""
        return {each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
