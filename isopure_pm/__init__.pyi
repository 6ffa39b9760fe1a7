from . import report as report
from .api.benchmark import benchmark
from .api.differential import differential
from .api.discovery import discover
from .api.fit import Fit, fit, load
from .api.transformer import Purifier
from .data.simulate import simulate
from .errors import InputError
from .purify.variants import Variant

__version__: str
__all__ = [
    "Fit",
    "InputError",
    "Purifier",
    "Variant",
    "benchmark",
    "differential",
    "discover",
    "fit",
    "load",
    "simulate",
]
