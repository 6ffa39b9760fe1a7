"""Finished splits on disk, for an interrupted run to resume from."""

import io
import json
import logging
import os
from pathlib import Path

import numpy as np

from isopure_pm.discovery.checkpoints import analysis_keys
from isopure_pm.discovery.evaluation import Job, SplitResult
from isopure_pm.storage.seal import SEAL_BYTES, BrokenSeal, check_seal, seal_file

logger = logging.getLogger(__name__)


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
        except BrokenSeal:
            logger.warning("The checkpoint of split %d is damaged, so that split runs again.", split + 1)
            return False
        return True

    def load(self, analysis: int, split: int) -> SplitResult:
        content = self._path(analysis, split).read_bytes()
        if not check_seal(io.BytesIO(content)):
            raise BrokenSeal("its checksum is missing")
        with np.load(io.BytesIO(content[:-SEAL_BYTES]), allow_pickle=False) as saved:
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
        seal_file(partial)
        partial.replace(path)
