"""The folder of a benchmark."""

from pathlib import Path

from isopure_pm.benchmarking.runner import BenchmarkResult
from isopure_pm.storage.file_set import Files, write_files

_TABLES = ("scores", "differences", "purities", "data_sets")
FILES = (*(f"{name}.tsv" for name in _TABLES), "report.html")


def save_trials(trials: BenchmarkResult, folder: Path, *, overwrite: bool, page: str) -> None:
    """Write the tables and the page, all or nothing."""
    files: Files = {f"{name}.tsv": getattr(trials, name) for name in _TABLES}
    write_files(files | {"report.html": page}, folder, overwrite=overwrite)
