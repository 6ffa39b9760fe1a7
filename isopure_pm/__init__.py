"""Purify bulk tumour expression profiles (ISOpure, Quon et al. 2013) with PyMC."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from isopure_pm.errors import InputError

if TYPE_CHECKING:
    from isopure_pm.api.discovery import discover
    from isopure_pm.api.fit import Fit
    from isopure_pm.api.transformer import Purifier
    from isopure_pm.data.simulate import simulate
    from isopure_pm.purify.fitting import fit
    from isopure_pm.purify.registry import Variant
    from isopure_pm.storage.result_folder import load

__version__ = version("isopure-pm")
__all__ = ["Fit", "InputError", "Purifier", "Variant", "__version__", "discover", "fit", "load", "simulate"]

# Imported on first use, so that `--help` and input errors need not wait for pandas or PyMC.
_HOMES = {
    "Fit": "api.fit",
    "Purifier": "api.transformer",
    "Variant": "purify.registry",
    "discover": "api.discovery",
    "fit": "purify.fitting",
    "load": "storage.result_folder",
    "simulate": "data.simulate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
