"""Plots, as functions that return figures, and the HTML pages made of them.

Each function listed here returns a matplotlib `Figure` and, but for `plot_predictive`, takes a `Fit`.
"""

from importlib import import_module
from typing import Any

import lazy_loader

# __init__.pyi lists the functions. All is imported on first use, so that no command waits for matplotlib.
_function, _, _FUNCTIONS = lazy_loader.attach_stub(__name__, __file__)
_MODULES = {"comparison_plots": "comparison", "discovery_plots": "discovery", "survival_plots": "survival"}
__all__ = [*_FUNCTIONS, *_MODULES]


def __getattr__(name: str) -> Any:
    return import_module(f"{__name__}.{_MODULES[name]}") if name in _MODULES else _function(name)


def __dir__() -> list[str]:
    return __all__
