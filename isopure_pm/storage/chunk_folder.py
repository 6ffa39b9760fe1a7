"""Finished chunks of tumours on disk, for a run that lost its cluster to resume from."""

import logging
import os
from pathlib import Path

from isopure_pm.errors import InputError
from isopure_pm.purify.chunks import Solved
from isopure_pm.storage.netcdf import read_groups, write_groups
from isopure_pm.storage.staging import CHECKPOINT, checkpoint_folder

logger = logging.getLogger(__name__)

FORMAT, VERSION = "isopure-pm chunk", 1


class ChunkFolder:
    """They lie within the folder that the result is meant for, and go once it is saved there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def is_empty(self) -> bool:
        return not any((self._folder / CHECKPOINT).glob("chunk-*.nc"))

    def load(self, key: str) -> Solved | None:
        if not (path := self._folder / CHECKPOINT / f"chunk-{key}.nc").is_file():
            return None
        try:
            groups, _ = read_groups(path, FORMAT, VERSION)
        except InputError:
            logger.warning("A finished chunk is damaged, so its tumours are solved again.")
            return None
        return groups["step1"], groups["step2"]

    def save(self, key: str, solved: Solved) -> None:
        path = checkpoint_folder(self._folder) / f"chunk-{key}.nc"
        partial = path.with_suffix(f".{os.getpid()}.partial")
        write_groups(partial, FORMAT, VERSION, dict(zip(("step1", "step2"), solved, strict=True)), {})
        partial.replace(path)
