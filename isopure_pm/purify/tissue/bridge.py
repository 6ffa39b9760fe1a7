"""Put a panel from another study, or in other units, on the tumours' platform."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_steady_genes

# Counts and TPM lie 1 apart. Tumours and their own normals lie up to 0.15 apart, as their RNA decays alike.
_OTHER_LENGTH_BIAS = 0.3
_OTHER_KIND = 0.5
_MOST_TUMORS = 200


def bridged(data: ModelData, note: Callable[[str], None]) -> ModelData:
    """`gene_table`'s `panel_shift` keeps the log of what each gene of the panel was multiplied by."""
    table = data.gene_table
    if table is None or not has_steady_genes(table) or not len(data.panel):
        return data
    tumors = Platform.of(data.tumors[:: -(-len(data.tumors) // _MOST_TUMORS)], table).typical()
    normals = Platform.of(data.panel, table).typical()
    # One sample's RNA can have decayed, so a few must differ by more.
    allowed = _OTHER_LENGTH_BIAS * (1 + 1 / min(len(data.tumors), 4 * len(data.panel)))
    if (
        abs(tumors.length_bias - normals.length_bias) < allowed
        and abs(tumors.single_cell - normals.single_cell) < _OTHER_KIND
    ):
        return data
    shift = np.log(tumors.unit(table) / normals.unit(table))[0] - (tumors.steady_level - normals.steady_level)
    note(
        "The normals are in other units than the tumours, or from another study, so they were put on the "
        "tumours' scale by the genes that are steady in all tissues."
    )
    return replace(data, panel=data.panel * np.exp(shift), gene_table=table.assign(panel_shift=shift))
