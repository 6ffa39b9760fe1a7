"""A result as tables, records and pages by file name, and the versioned envelope of a signature.json."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from isopure_pm import __version__
from isopure_pm.errors import InputError
from isopure_pm.qc.verdicts import Screening
from isopure_pm.storage.checksum import read_json
from isopure_pm.storage.staging import recover, staged_folder
from isopure_pm.storage.tables import write_json, write_table

Files = dict[str, pd.DataFrame | dict[str, Any] | str]
"""By file name: a table, a JSON record or a text."""
FILE_NAME = "signature.json"
FORMAT_VERSION = 2
Content = TypeVar("Content")


def write_files(files: Files, folder: str | Path, *, overwrite: bool = False) -> None:
    """Write a result folder, all or nothing."""
    with staged_folder(folder, overwrite=overwrite) as stage:
        fill_stage(files, stage)


def fill_stage(files: Files, stage: Path) -> None:
    for name, content in files.items():
        if isinstance(content, pd.DataFrame):
            write_table(content, stage / name, index=content.index.name is not None)
        elif isinstance(content, str):
            (stage / name).write_text(content, encoding="utf-8")
        else:
            write_json(content, stage / name, checksum=name == FILE_NAME)


def with_checks(files: Files, summary: dict[str, Any], screening: Screening) -> Files:
    """Add checks.tsv and summary.json, and mark every table of a result that is in doubt."""
    marked = {
        name: screening.annotate(content, by_sample=False) if isinstance(content, pd.DataFrame) else content
        for name, content in files.items()
    }
    return marked | {"checks.tsv": screening.table(), "summary.json": summary | screening.summary()}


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
