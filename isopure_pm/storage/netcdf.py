"""Labelled arrays in a netCDF file that knows its format, its version, and whether it is whole.

Groups of plain arrays go straight through h5py. xarray takes five times as long over a fit's 160 variables,
which one patient's `apply` would feel, and it cannot leave a large array in its file.

HDF5 is always given an open file. Given a path, it wants locks, and crashes if the disk is full.
"""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.runtime import spill
from isopure_pm.storage.checksum import append_checksum, verify_checksum
from isopure_pm.storage.unchecked_netcdf import can_be_parsed, digest_of_values

Groups = dict[str, xr.Dataset]
_DIMS = "dimension_names"
"""The root's attribute with each variable's dims, which are slow to look up through their scales."""
_NO_LABELS = "This is a netCDF dimension but not a netCDF variable.{:10d}"


def write_groups(path: Path, kind: str, version: int, groups: Groups, facts: dict[str, Any]) -> None:
    attrs = {"format": kind, "format_version": version, "facts": json.dumps(facts)}
    if all(map(is_plain, groups.values())):
        _write_plain(path, groups, attrs)
    else:
        # In memory, because h5netcdf crashes on a full disk even through an open file.
        tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **groups})
        path.write_bytes(tree.to_netcdf(engine="h5netcdf"))
    append_checksum(path)


def read_groups(path: Path, kind: str, newest: int) -> tuple[Groups, dict[str, Any]]:
    with path.open("rb") as file:
        try:
            verified = verify_checksum(file)
            if not (verified or can_be_parsed(file)):
                raise ValueError("HDF5 cannot get through it")
            with h5py.File(file, "r") as root:
                _check_format(path, attrs := dict(root.attrs), kind, newest)
                groups = _read_plain(root, file) if verified and _DIMS in attrs else None
            if groups is None:
                file.seek(0)
                with xr.open_datatree(
                    file, engine="h5netcdf", decode_times=False, decode_timedelta=False
                ) as tree:
                    groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
            if not verified and digest_of_values(groups, attrs["facts"]) != attrs.get("sha256"):
                raise ValueError("its values do not match their checksum")
            return groups, json.loads(attrs["facts"])
        except (InputError, ChildProcessError, ImportError, MemoryError):
            raise
        except Exception as error:
            # A damaged file can fail anywhere in three libraries, each with errors of its own.
            raise InputError(
                f"{path} is damaged or incomplete. Restore it from a copy, or run the command that made it "
                "again."
            ) from error


def write_h5ad(cells: Any, path: Path) -> None:
    """As `AnnData.write_h5ad`, but through an open file."""
    import anndata

    cells.strings_to_categoricals()
    with _new_hdf5(path) as root:
        anndata.io.write_elem(root, "/", cells)
        if cells.raw is None:
            root.pop("raw", None)  # a null, which older readers do not know


def is_plain(group: xr.Dataset) -> bool:
    """Whether it has only numbers and text, with no attributes and no coordinates but its dims' labels."""
    return not group.attrs and all(
        not variable.attrs
        and "/" not in str(name)
        and (name in group.coords) == (name in group.dims) == (variable.dims == (name,))
        and (variable.dtype.kind in "biufU" or all(isinstance(each, str) for each in variable.values.flat))
        for name, variable in group.variables.items()
    )


def _check_format(path: Path, attrs: dict[Any, Any], kind: str, newest: int) -> None:
    if attrs.get("format") != kind:
        raise InputError(f"{path} is not an {kind}.")
    if (version := np.asarray(attrs["format_version"]).item()) > newest:
        raise InputError(
            f"{path} has format version {version}, and this isopure-pm reads up to {newest}. Upgrade "
            "isopure-pm to open it."
        )


@contextmanager
def _new_hdf5(path: Path) -> Iterator[h5py.File]:
    try:
        with path.open("wb+") as file, h5py.File(file, "w", track_order=True) as root:
            yield root
    except SystemError as error:
        # h5py goes on calling the file after a write has failed, and Python objects to each such call.
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        raise cause or error from None


def _write_plain(path: Path, groups: Groups, attrs: dict[str, Any]) -> None:
    dims = {key: {name: each.dims for name, each in group.variables.items()} for key, group in groups.items()}
    numbers = itertools.count()
    with _new_hdf5(path) as root:
        root.attrs.update(attrs | {_DIMS: json.dumps(dims)})
        for key, group in groups.items():
            _write_group(root.create_group(key, track_order=True), group, numbers)


def _write_group(node: h5py.Group, group: xr.Dataset, numbers: Iterator[int]) -> None:
    scales = {}
    for dim, size in group.sizes.items():
        if dim in group.coords:
            scales[dim] = _store(node, dim, group.variables[dim].values)
            scales[dim].make_scale(dim)
        else:
            scales[dim] = node.create_dataset(dim, (size,), ">f4")
            scales[dim].make_scale(_NO_LABELS.format(size))
        scales[dim].attrs["_Netcdf4Dimid"] = np.int32(next(numbers))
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


def _read_plain(root: h5py.File, file: BinaryIO) -> Groups:
    """Large arrays stay in the file, as read-only views."""
    return {
        key: xr.Dataset({name: (dims, _values(root[key][name], file)) for name, dims in group.items()})
        for key, group in json.loads(root.attrs[_DIMS]).items()
    }


def _values(stored: h5py.Dataset, file: BinaryIO) -> np.ndarray:
    if stored.dtype.kind == "O":
        return np.asarray(stored.asstr()[()]).astype(str)
    if "dtype" in stored.attrs:
        return np.asarray(stored[()], bool)
    if spill.is_large(stored.size):
        return spill.mapped(file, stored.id.get_offset(), stored.shape, stored.dtype)
    return np.asarray(stored[()])
