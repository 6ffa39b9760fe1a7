"""The list of the files that we wrote in a folder. Nothing else there is ours to touch."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from isopure_pm.errors import InputError
from isopure_pm.storage.checksum import read_json
from isopure_pm.storage.tables import write_json

MANIFEST = "isopure-pm-files.json"
FORMAT_VERSION = 1


def our_files(folder: Path) -> set[str]:
    """The listed files that are still there, as relative paths."""
    path = folder / MANIFEST
    if not path.exists():
        return set()
    try:
        manifest = read_json(path)
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} was written by a newer isopure-pm. Upgrade, or choose another folder."
            )
        return {name for name in manifest["files"] if is_inside(folder, name) and (folder / name).is_file()}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, so the old result cannot be told from your own files. "
            "Choose another folder, or delete the old result and this file."
        ) from error


def write_manifest(stage: Path, names: Iterable[str]) -> None:
    write_json({"format_version": FORMAT_VERSION, "files": sorted(names)}, stage / MANIFEST, checksum=True)


def files_under(folder: Path) -> set[str]:
    """Every file in a folder and below, as relative paths."""
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def is_inside(folder: Path, name: str) -> bool:
    """A result may come from anyone, so its list must not lead out of the folder."""
    parts = PurePosixPath(name).parts
    return ".." not in parts and (folder / name).parent.resolve().is_relative_to(folder.resolve())
