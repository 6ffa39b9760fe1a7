"""A result as tables, records and pages by file name, and the one way to write them."""

from pathlib import Path
from typing import Any

import pandas as pd

from isopure_pm.data.screening.findings import Screening
from isopure_pm.storage.envelope import FILE_NAME
from isopure_pm.storage.staging import staged_folder
from isopure_pm.storage.tables import write_json, write_table

Files = dict[str, pd.DataFrame | dict[str, Any] | str]
"""By file name: a table, a JSON record or a text."""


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
            write_json(content, stage / name, seal=name == FILE_NAME)


def with_checks(files: Files, summary: dict[str, Any], screening: Screening) -> Files:
    """Add checks.tsv and summary.json, and mark every table of a result that is in doubt."""
    marked = {
        name: screening.annotate(content, by_sample=False) if isinstance(content, pd.DataFrame) else content
        for name, content in files.items()
    }
    return marked | {"checks.tsv": screening.table(), "summary.json": summary | screening.summary()}
