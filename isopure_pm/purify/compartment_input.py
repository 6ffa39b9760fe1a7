"""The arguments of `fit` that only a model with compartments takes."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from isopure_pm.data.cell_types import read_cell_types
from isopure_pm.errors import InputError
from isopure_pm.purify.recording import Run
from isopure_pm.purify.spec import ModelSpec, as_read
from isopure_pm.purify.tissue.lineage import meant_by


@dataclass(frozen=True)
class CompartmentInput:
    """`isopure_pm.fit` describes these."""

    cell_types: Any = None
    cell_type_column: str | None = None
    cancer_lineage: str | None = None

    def check(self, spec: ModelSpec) -> None:
        """Find a mistake before any file is read."""
        given = [name.replace("_", "-") for name, value in vars(self).items() if value is not None]
        if given and spec.prepare is as_read:
            raise InputError(
                f"The model {spec.name} has no compartments, so it cannot use --{given[0]}. "
                "Leave that out, or use --model tissue."
            )
        if self.cell_types is None and self.cell_type_column is not None:
            raise InputError("--cell-type-column names a column of --cell-types. Give both, or neither.")
        if self.cell_types is None and self.cancer_lineage is not None:
            meant_by(self.cancer_lineage)

    def read(self, genes: pd.Index, run: Run) -> dict[str, Any]:
        """The options for the model's `prepare`, which the run records."""
        options: dict[str, Any] = {}
        if self.cancer_lineage is not None:
            options["cancer_lineage"] = run.settings["cancer_lineage"] = self.cancer_lineage
        if self.cell_types is not None:
            types = options["cell_types"] = read_cell_types(self.cell_types, genes, self.cell_type_column)
            run.settings["cell_types"] = list(types.profiles.columns)
            run.checksums["cell_types"] = types.checksum
            run.note(*types.notes)
        return options
