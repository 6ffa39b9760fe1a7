"""Add `cell_purity` to step 1, where its calibration holds."""

import numpy as np
import xarray as xr

from isopure_pm.data.atlas import COMPARTMENTS, shipped_atlas
from isopure_pm.inference.tissue.cell_purity import cell_purity
from isopure_pm.inference.tissue.step1 import TissueStep1
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import by_kind


def with_cell_purity(data: ModelData, step1: xr.Dataset) -> xr.Dataset:
    """The fit keeps the constants, so that a later atlas does not change what `apply` gives."""
    table = data.gene_table
    if table is None or "cell_weight" not in table or not set(COMPARTMENTS) <= set(data.compartments):
        return step1
    if "calibration" not in step1:
        step1 = step1.assign(calibration=shipped_atlas().calibration_array)
    parts, platform = by_kind(data, step1["theta"].values), TissueStep1.from_dataset(step1).platform
    cells, reach = cell_purity(data, parts, platform, step1["calibration"].to_series().to_dict())
    found = {"cell_purity": cells, "cell_lower": cells - reach, "cell_upper": cells + reach}
    return step1.assign({name: ("sample", np.clip(values, 0, 1)) for name, values in found.items()})
