"""The folder of a discovery."""

from pathlib import Path

from isopure_pm.discovery.result import DiscoveryState
from isopure_pm.storage.discovery.biomarker import biomarker_text
from isopure_pm.storage.envelope import FILE_NAME
from isopure_pm.storage.file_set import Files, fill_stage, with_checks
from isopure_pm.storage.staging import staged_folder

PURIFICATION_FOLDER = "purification"
_TABLES = {
    "models.tsv": "models",
    "signature.tsv": "genes",
    "stability.tsv": "stability",
    "validation.tsv": "validation",
    "controls.tsv": "controls",
    "unscored.tsv": "unscored",
    "sides.tsv": "sides",
}
FILES = (*_TABLES, "summary.json", "checks.tsv", FILE_NAME)


def save_discovery(result: DiscoveryState, folder: str | Path, *, overwrite: bool, page: str | None) -> None:
    """Write the tables, the signature, any purification and any report, all or nothing."""
    files: Files = {name: getattr(result, attribute) for name, attribute in _TABLES.items()}
    files = with_checks(files, result.summary, result.screening) | {
        FILE_NAME: biomarker_text(result.signature)
    }
    with staged_folder(folder, overwrite=overwrite) as stage:
        fill_stage(files if page is None else files | {"report.html": page}, stage)
        if save := getattr(result.purification, "save", None):
            save(stage / PURIFICATION_FOLDER)
