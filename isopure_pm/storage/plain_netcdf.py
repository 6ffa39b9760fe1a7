"""netCDF-4 groups of plain arrays, straight through h5py.

xarray and h5netcdf take several milliseconds a variable, which for a fit's 150 is a third of one `apply`.
"""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import xarray as xr

from isopure_pm.runtime import spill

_DIMS = "dimension_names"
"""The root's attribute with each variable's dims, which are slow to look up through their scales."""
_NO_LABELS = "This is a netCDF dimension but not a netCDF variable.{:10d}"


def is_plain(group: xr.Dataset) -> bool:
    """Whether it has only numbers and text, with no attributes and no coordinates but its dims' labels."""
    return not group.attrs and all(
        not variable.attrs
        and "/" not in str(name)
        and (name in group.coords) == (name in group.dims) == (variable.dims == (name,))
        and (variable.dtype.kind in "biufU" or all(isinstance(each, str) for each in variable.values.flat))
        for name, variable in group.variables.items()
    )


def write_plain(file: Any, groups: dict[str, xr.Dataset], attrs: dict[str, Any]) -> None:
    dims = {key: {name: each.dims for name, each in group.variables.items()} for key, group in groups.items()}
    numbers = itertools.count()
    with h5py.File(file, "w", track_order=True) as root:
        root.attrs.update(attrs | {_DIMS: json.dumps(dims)})
        for key, group in groups.items():
            _write_group(root.create_group(key, track_order=True), group, numbers)


def read_plain(file: Any) -> tuple[dict[str, xr.Dataset], dict[str, Any]] | None:
    """None unless `write_plain` wrote the file. Large arrays stay in it, as read-only views."""
    with h5py.File(file, "r") as root:
        if _DIMS not in (attrs := dict(root.attrs)):
            return None
        groups = {
            key: xr.Dataset({name: (dims, _values(root[key][name], file)) for name, dims in group.items()})
            for key, group in json.loads(attrs[_DIMS]).items()
        }
    return groups, attrs


def _write_group(node: h5py.Group, group: xr.Dataset, numbers: Iterator[int]) -> None:
    scales = {}
    for dim, size in group.sizes.items():
        labelled = dim in group.coords
        scale = (
            _store(node, dim, group.variables[dim].values)
            if labelled
            else node.create_dataset(dim, (size,), ">f4")
        )
        scale.make_scale(dim if labelled else _NO_LABELS.format(size))
        scale.attrs["_Netcdf4Dimid"], scales[dim] = np.int32(next(numbers)), scale
    for name in group.data_vars:
        stored = _store(node, name, group.variables[name].values)
        for axis, dim in zip(stored.dims, group.variables[name].dims, strict=True):
            axis.attach_scale(scales[dim])


def _store(node: h5py.Group, name: Any, values: np.ndarray) -> h5py.Dataset:
    if values.dtype.kind in "UO":
        return node.create_dataset(name, data=values.astype(object), dtype=h5py.string_dtype())
    stored = node.create_dataset(name, data=values.astype(np.int8) if values.dtype == bool else values)
    if values.dtype == bool:
        stored.attrs["dtype"] = "bool"
    return stored


def _values(stored: h5py.Dataset, file: Any) -> np.ndarray:
    if stored.dtype.kind == "O":
        return np.asarray(stored.asstr()[()]).astype(str)
    if "dtype" in stored.attrs:
        return np.asarray(stored[()], bool)
    if spill.is_large(stored.size):
        return spill.mapped(file, stored.id.get_offset(), stored.shape, stored.dtype)
    return np.asarray(stored[()])
