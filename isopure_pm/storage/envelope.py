"""signature.json: one versioned envelope around either kind of signature."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from isopure_pm import __version__
from isopure_pm.errors import InputError
from isopure_pm.storage.seal import read_json
from isopure_pm.storage.staging import recover

FILE_NAME = "signature.json"
FORMAT_VERSION = 2
Content = TypeVar("Content")


@dataclass(frozen=True)
class Envelope:
    format: str
    command: str
    """The command that writes this kind."""

    def wrap(self, content: dict[str, Any]) -> dict[str, Any]:
        head = {"format": self.format, "format_version": FORMAT_VERSION, "isopure_pm_version": __version__}
        return head | content

    def open(self, source: str | Path, build: Callable[[dict[str, Any], Path], Content]) -> Content:
        """`build(record, path)` for a folder or its signature.json; whatever fails in it counts as damage."""
        path, remedy = Path(source), f"Give the folder that `isopure-pm {self.command}` wrote."
        if path.is_dir():
            recover(path)
            path /= FILE_NAME
        if not path.is_file():
            raise InputError(f"{path}: no such file. {remedy}")
        try:
            record = read_json(path)
            # Version 1 of a biomarker had other keys for the two.
            keys = ("kind", "format") if "kind" in record else ("format", "format_version")
            kind, version = map(record.get, keys)
            if kind != self.format:
                raise InputError(f"{path} is not a signature of this kind. {remedy}")
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has a newer format, version {version}, and this isopure-pm reads up to "
                    f"{FORMAT_VERSION}. Upgrade isopure-pm."
                )
            return build(record, path)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is damaged: {cause}. Restore it, or train again.") from None
