"""From the data as read to the data that the tissue model is declared on."""

from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.tissue.bridge import bridged
from isopure_pm.purify.tissue.cell_types import with_cell_types
from isopure_pm.purify.tissue.compartments import with_atlas
from isopure_pm.purify.tissue.lineage import without_lineage


def prepare(data: ModelData, preparation: Preparation) -> ModelData:
    if preparation.reference is not None:
        return data
    data = bridged(_with_compartments(data, preparation), preparation.note)
    if (lineage := preparation.options.get("cancer_lineage")) is not None:
        data = without_lineage(data, lineage, preparation.note)
    if not len(data.panel) + len(data.compartments):
        raise InputError(
            "With no normals, and no known markers of immune and stromal cells among the genes, nothing "
            "tells cancer from the rest. Name the genes by symbol, Ensembl ID or Entrez ID with a map of the "
            "IDs, and give the whole table. Or give normals, with --model robust."
        )
    return data


def _with_compartments(data: ModelData, preparation: Preparation) -> ModelData:
    atlas, types = preparation.options.get("atlas") or shipped_atlas(), preparation.options.get("cell_types")
    data = with_atlas(data, atlas, preparation.note)
    if types is None:
        return data
    if not len(data.compartments):
        preparation.note(
            "Too few of the genes are known markers, so there are only your types, and no cell_purity."
        )
    data, preparation.prepared["cell_types"] = with_cell_types(data, types, preparation.note)
    return data
