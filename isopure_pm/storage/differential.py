"""The folder of a test for differential expression."""

from os import PathLike
from pathlib import Path

import pandas as pd

from isopure_pm.data.names import guard
from isopure_pm.differential.result import DifferentialState
from isopure_pm.storage.file_set import Files, write_files

FILES = ("differential.tsv", "groups.tsv", "group_composition.tsv", "checks.tsv", "summary.json")
"""Those of every kind of label."""


def save_differential(
    result: DifferentialState, folder: str | PathLike[str], *, overwrite: bool, page: str | None
) -> None:
    """Write the tables, the ranked lists and any report, all or nothing."""
    contents = (result.table, result.samples, result.composition, result.screening.table(), result.summary)
    files: Files = dict(zip(FILES, contents, strict=True))
    if result.contrasts:
        files["contrasts.tsv"] = _stacked(result, "table")
        files["composition_contrasts.tsv"] = _stacked(result, "composition")
        # By number, because a group's name may not be fit for a file's.
        for number, each in enumerate(result.contrasts.values(), 1):
            files[f"ranked_{number}.rnk"] = _ranked(each)
    else:
        files["ranked.rnk"] = _ranked(result)
    write_files(files if page is None else files | {"report.html": page}, Path(folder), overwrite=overwrite)


def _stacked(result: DifferentialState, table: str) -> pd.DataFrame:
    parts = {
        (number, *groups): getattr(each, table)
        for number, (groups, each) in enumerate(result.contrasts.items(), 1)
    }
    names = ["contrast", "group", "against"]
    return pd.concat(parts, names=names).reset_index(names)


def _ranked(result: DifferentialState) -> str:
    """Enrichment tools read two bare columns: no header, and no quotes around a name."""
    return "".join(f"{guard(' '.join(str(gene).split()))}\t{t:.8g}\n" for gene, t in result.ranking.items())
