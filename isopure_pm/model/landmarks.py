"""`MarkerGenes`, under the name that users' model files know it by."""

from isopure_pm.model.tissue.markers import MarkerGenes as Landmarks

__all__ = ["Landmarks"]
