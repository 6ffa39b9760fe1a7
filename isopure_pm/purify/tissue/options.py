"""The arguments of `fit` that only the tissue model takes."""

from typing import Any

from isopure_pm.errors import InputError
from isopure_pm.purify.spec import ModelSpec
from isopure_pm.purify.tissue.lineage import meant_by


def tissue_options(
    spec: ModelSpec, cell_types: Any, cell_type_column: str | None, cancer_lineage: str | None
) -> dict[str, Any]:
    """Those that were given, for the model's `prepare`. A mistake is found before any file is read."""
    given = {"cell_types": cell_types, "cell_type_column": cell_type_column, "cancer_lineage": cancer_lineage}
    given = {name: value for name, value in given.items() if value is not None}
    if unknown := [name for name in given if name not in spec.options]:
        raise InputError(
            f"The model {spec.name} has no compartments, so it cannot use --{unknown[0].replace('_', '-')}. "
            "Leave that out, or --model."
        )
    if cell_types is None and cell_type_column is not None:
        raise InputError("--cell-type-column names a column of --cell-types. Give both, or neither.")
    if cell_types is None and cancer_lineage is not None:
        meant_by(cancer_lineage)
    return given
