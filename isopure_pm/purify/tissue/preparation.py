"""From the data as read to the data that the tissue model is declared on."""

from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.tissue.bridge import bridged
from isopure_pm.purify.tissue.compartments import with_atlas


def prepare(data: ModelData, preparation: Preparation) -> ModelData:
    if preparation.reference is not None:
        return data
    atlas = preparation.options.get("atlas") or shipped_atlas()
    data = bridged(with_atlas(data, atlas, preparation.note), preparation.note)
    if not len(data.panel) + len(data.compartments):
        raise InputError(
            "With no normals, and no known markers of immune and stromal cells among the genes, nothing "
            "tells cancer from the rest. Give normals, or name the genes by symbol, Ensembl ID or Entrez ID."
        )
    return data
