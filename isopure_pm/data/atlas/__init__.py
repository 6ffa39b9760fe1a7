"""What ships with the package about genes in tumours. docs/methods.md describes it."""

from isopure_pm.data.atlas.table import COMPARTMENTS, Atlas, shipped_atlas

__all__ = ["COMPARTMENTS", "Atlas", "shipped_atlas"]
