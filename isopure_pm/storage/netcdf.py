"""Labelled arrays in a netCDF file that knows its format, its version, and whether it is whole."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.storage.checksum import check_seal, seal_file
from isopure_pm.storage.hdf5_output import hdf5_output
from isopure_pm.storage.hdf5_trial import can_be_parsed
from isopure_pm.storage.plain_netcdf import is_plain, read_plain, write_plain

_BLOCK_VALUES = 2**17


def write_groups(
    path: Path, kind: str, version: int, groups: dict[str, xr.Dataset], facts: dict[str, Any]
) -> None:
    text = json.dumps(facts)
    attrs = {"format": kind, "format_version": version, "facts": text, "sha256": _digest(groups, text)}
    with hdf5_output(path) as output:
        if all(map(is_plain, groups.values())):
            write_plain(output, groups, attrs)
        else:
            tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **groups})
            tree.to_netcdf(output, engine="h5netcdf")
    seal_file(path)


def read_groups(path: Path, kind: str, newest: int) -> tuple[dict[str, xr.Dataset], dict[str, Any]]:
    # Given a path, xarray and HDF5 can hand back a handle that they kept on a file since replaced.
    with path.open("rb") as file:
        try:
            sealed = check_seal(file)
            if not (sealed or can_be_parsed(file)):
                raise ValueError("HDF5 cannot get through it")
            if sealed and (plain := read_plain(file)):
                _check_format(path, plain[1], kind, newest)
                return plain[0], json.loads(plain[1]["facts"])
            file.seek(0)
            with xr.open_datatree(
                file, engine="h5netcdf", decode_times=False, decode_timedelta=False
            ) as tree:
                attrs = dict(tree.attrs)
                _check_format(path, attrs, kind, newest)
                groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
            # The seal covers the bytes. This covers the values, and outlasts a tool that repacks the file.
            if not sealed and _digest(groups, attrs["facts"]) != attrs["sha256"]:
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


def _check_format(path: Path, attrs: dict[Any, Any], kind: str, newest: int) -> None:
    if attrs.get("format") != kind:
        raise InputError(f"{path} is not an {kind}.")
    if attrs["format_version"] > newest:
        raise InputError(
            f"{path} has format version {attrs['format_version']}, and this isopure-pm reads up to "
            f"{newest}. Upgrade isopure-pm to open it."
        )


def _digest(groups: dict[str, xr.Dataset], text: str) -> str:
    digest = hashlib.sha256(text.encode())
    for group in sorted(groups):
        for name in sorted(groups[group].variables, key=str):
            values = groups[group][name].values
            digest.update(f"{group}/{name}{values.shape}".encode())
            if values.dtype.kind in "biuf":
                flags = ["external_loop", "buffered", "zerosize_ok"]
                for block in np.nditer(values, flags, order="C", buffersize=_BLOCK_VALUES):  # type: ignore
                    digest.update(np.ascontiguousarray(block, dtype="<f8").data)
            else:
                digest.update(json.dumps(values.tolist()).encode())
    return digest.hexdigest()
