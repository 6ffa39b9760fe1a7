"""A cohort too large for memory: a core of its tumours gives what all share, and the rest is `apply`."""

from dataclasses import replace

import numpy as np
import xarray as xr

from isopure_pm.arrays import Ints
from isopure_pm.model.data import ModelData
from isopure_pm.runtime import spill

CORE_TUMORS, CORE_CELLS = 200, 10_000_000
"""The core has at least this many tumours, and more while they stay within so many values."""
CERTIFIED_CELLS = 4_000_000


def core_of(data: ModelData) -> ModelData:
    """Evenly over the order of a number that each tumour has, so that the file's order plays no part.

    Known purities set the scale for all, so those tumours get up to half of the places.
    """
    size = min(max(CORE_TUMORS, CORE_CELLS // len(data.genes)), len(data.tumors))
    order = np.argsort(data.tumors.max(axis=1) / data.tumors.sum(axis=1), kind="stable")
    known = _spread(order[~np.isnan(data.known_purity[order])], size // 2)
    return data.subset(np.sort([*known, *_spread(order[~np.isin(order, known)], size - known.size)]))


def with_tumors_of(prepared: ModelData, whole: ModelData) -> ModelData:
    """All the tumours, with the panel and compartments that the core was solved with."""
    own = ("tumors", "known_purity", "scale", "sample_table")
    return replace(prepared, **{name: getattr(whole, name) for name in own})


def certified_rows(data: ModelData) -> Ints | None:
    """The tumours that the declaration is evaluated on; None for all of them."""
    if not spill.is_mapped(data.tumors):
        return None
    return _spread(np.arange(len(data.tumors)), max(CERTIFIED_CELLS // len(data.genes), 1))


def on_rows(step: xr.Dataset, rows: Ints) -> xr.Dataset:
    """`step.isel(sample=rows)`, with what is on disk staying there."""
    large = {name: values for name, values in step.items() if spill.is_mapped(values.values)}
    taken = {name: (values.dims, spill.take_rows(values.values, rows)) for name, values in large.items()}
    return step.drop_vars(list(large)).isel(sample=rows).assign(taken)


def _spread(order: Ints, count: int) -> Ints:
    return order[np.linspace(0, order.size - 1, min(count, order.size)).round().astype(int)]
