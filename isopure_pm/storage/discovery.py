"""The folder of a discovery, its biomarker as one JSON file, and the splits of an unfinished run."""

import io
import json
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.discovery.biomarker import Biomarker
from isopure_pm.discovery.evaluation import Job, SplitResult
from isopure_pm.discovery.grid import Model, load_method
from isopure_pm.discovery.interface import Predictor, checked_scores, plain_state
from isopure_pm.discovery.predictors import PREDICTORS
from isopure_pm.discovery.preprocessing import Normaliser
from isopure_pm.discovery.result import DiscoveryState
from isopure_pm.discovery.scheduling import analysis_keys
from isopure_pm.errors import InputError
from isopure_pm.qc.profiles import TrainingRecord
from isopure_pm.stats.tmm import Tmm
from isopure_pm.storage.checksum import (
    CHECKSUM_BYTES,
    ChecksumError,
    append_checksum,
    verify_checksum,
    with_checksum,
)
from isopure_pm.storage.file_set import FILE_NAME, Envelope, Files, fill_stage, with_checks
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
_ENVELOPE = Envelope("isopure-pm biomarker", "discover")
_PLAIN_FIELDS = ("positive", "negative", "genes", "lengths", "from_counts", "purified")
logger = logging.getLogger(__name__)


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


def biomarker_text(signature: Biomarker) -> str:
    """Without indentation, as a forest's state is long."""
    tmm = signature.normaliser.tmm
    content = {
        "model": signature.model._asdict(),
        **{name: getattr(signature, name) for name in _PLAIN_FIELDS},
        "trained_on": None if signature.trained_on is None else signature.trained_on.to_record(),
        "purified_by": signature.purified_by,
        "tmm_divisor": None if tmm is None else tmm.divisor,
        "prior_share": signature.normaliser.prior_share,
        "state": {name: array.tolist() for name, array in signature.state.items()},
        "background": signature.background.to_dict(),
    }
    return with_checksum(json.dumps(_ENVELOPE.wrap(content)).encode()).decode()


def load_signature(folder: str | Path, *, predictor: Predictor | str | Path | None = None) -> Biomarker:
    """Read a saved biomarker.

    Args:
        folder: what `discover` wrote, or its signature.json.
        predictor: your own, or its file, if that won. No code is stored with a signature.

    Returns:
        The biomarker, ready to `predict`.

    Examples:
        >>> import tempfile
        >>> from isopure_pm import discovery, simulate
        >>> cohort = simulate(40, 4, 300, signal=2)
        >>> grid = discovery.Grid("cpm", 0, "limma", sizes=10, predictors="svm", splits=2)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     discovery.discover(cohort.tumors, cohort.clinical, "label", grid=grid, jobs=1).save(folder)
        ...     load_signature(folder).positive
        'case'
    """
    own = load_method(predictor, Predictor) if isinstance(predictor, str | Path) else predictor
    return _ENVELOPE.open(folder, lambda content, path: _from_content(content, own, path))


def _from_content(content: dict[str, Any], own: Predictor | None, path: Path) -> Biomarker:
    model = Model(**content["model"])
    predictor = own if own is not None and own.name == model.predictor else PREDICTORS.get(model.predictor)
    if predictor is None:
        raise InputError(f"{path}: uses your predictor {model.predictor!r}. Name its file with --predictor.")
    background = pd.Series(content["background"], dtype=float)
    tmm = None if model.input == "rpkm" else Tmm(background.to_numpy(), float(content["tmm_divisor"]))
    signature = Biomarker(
        model=model,
        background=background,
        normaliser=Normaliser(model.input, tmm, float(content["prior_share"])),
        predictor=predictor,
        trained_on=TrainingRecord.from_record(content["trained_on"]) if content.get("trained_on") else None,
        purified_by=content.get("purified_by"),
        state=plain_state(content["state"]),
        **{name: content[name] for name in _PLAIN_FIELDS},
    )
    # Scoring its own background shows that the parts still fit each other.
    checked_scores(predictor, signature.state, background.loc[signature.genes].to_numpy()[None])
    return signature


class SplitFolder:
    def __init__(self, folder: Path, job: Job) -> None:
        self.folder, self.keys = folder, analysis_keys(job)
        folder.mkdir(parents=True, exist_ok=True)

    def _path(self, analysis: int, split: int) -> Path:
        return self.folder / f"{self.keys[analysis]}-{split}.npz"

    def has(self, analysis: int, split: int) -> bool:
        """Whether the split is there and whole. A damaged file counts as missing, and is computed again."""
        if not self._path(analysis, split).exists():
            return False
        try:
            self.load(analysis, split)
        except ChecksumError:
            logger.warning("The checkpoint of split %d is damaged, so that split runs again.", split + 1)
            return False
        return True

    def load(self, analysis: int, split: int) -> SplitResult:
        content = self._path(analysis, split).read_bytes()
        if not verify_checksum(io.BytesIO(content)):
            raise ChecksumError("its checksum is missing")
        with np.load(io.BytesIO(content[:-CHECKSUM_BYTES]), allow_pickle=False) as saved:
            text = json.loads(saved["text"].tobytes())
            return SplitResult(
                saved["metrics"], text["problems"], saved["genes"], saved["set_sizes"], text["seconds"]
            )

    def save(self, analysis: int, split: int, result: SplitResult) -> None:
        path = self._path(analysis, split)
        text = np.frombuffer(
            json.dumps({"problems": result.problems, "seconds": result.seconds}).encode(), np.uint8
        )
        partial = path.with_suffix(f".{os.getpid()}.partial")
        with partial.open("wb") as file:
            np.savez_compressed(
                file, metrics=result.metrics, genes=result.genes, set_sizes=result.set_sizes, text=text
            )
        append_checksum(partial)
        partial.replace(path)
