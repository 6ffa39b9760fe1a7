"""Biomarker discovery: cross every way of building a signature, and validate the best one."""

from importlib import import_module
from typing import Any

from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.grid import FULL, QUICK, Grid
from isopure_pm.discovery.interface import Predictor, Ranking, Selector, Training, linear_score
from isopure_pm.discovery.settings import DiscoverySettings

__all__ = [
    "FULL",
    "QUICK",
    "Biomarker",
    "Discovery",
    "DiscoverySettings",
    "Grid",
    "Predictor",
    "Ranking",
    "Selector",
    "Training",
    "discover",
    "linear_score",
    "load_signature",
]

# These are built on this package, so they live above it, and are imported on first use.
_HOMES = {
    "Discovery": "api.discovery",
    "discover": "api.discovery",
    "load_signature": "storage.discovery",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"isopure_pm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
