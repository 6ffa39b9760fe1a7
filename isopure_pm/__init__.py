"""Purify bulk tumour expression profiles (ISOpure, Quon et al. 2013) with PyMC."""

import warnings
from importlib import import_module
from importlib.metadata import version

import lazy_loader

from isopure_pm.runtime import caches as _caches

_caches.redirect_unwritable_caches()

# __init__.pyi lists the public names. Each is imported on first use, so that `--help` waits for no pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("report")  # `iso.report` works, but its names have their own page in the reference
# A subpackage's first import binds its name here, and this one's would hide the function `differential`.
import_module(f"{__name__}.differential")
globals().pop("differential", None)
__version__ = version("isopure-pm")

# ArviZ 0.23 gives this notice once a day, on import: by us, PyMC, nutpie, a model file or a worker.
warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
