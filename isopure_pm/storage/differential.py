"""The folder of a test for differential expression."""

from os import PathLike
from pathlib import Path

from isopure_pm.data.names import guard
from isopure_pm.differential.result import DifferentialState
from isopure_pm.storage.file_set import Files, write_files

FILES = (
    "differential.tsv",
    "ranked.rnk",
    "groups.tsv",
    "group_composition.tsv",
    "checks.tsv",
    "summary.json",
)


def save_differential(
    result: DifferentialState, folder: str | PathLike[str], *, overwrite: bool, page: str | None
) -> None:
    """Write the tables, the ranked list and any report, all or nothing."""
    # Enrichment tools read two bare columns: no header, and no quotes around a name.
    ranked = "".join(f"{guard(' '.join(str(gene).split()))}\t{t:.8g}\n" for gene, t in result.ranking.items())
    contents = (
        result.table,
        ranked,
        result.samples,
        result.composition,
        result.screening.table(),
        result.summary,
    )
    files: Files = dict(zip(FILES, contents, strict=True))
    write_files(files if page is None else files | {"report.html": page}, Path(folder), overwrite=overwrite)
