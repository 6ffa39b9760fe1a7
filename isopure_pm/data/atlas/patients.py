"""The TCGA patients that the atlas is fitted to. Agreement with their DNA is no independent test of it."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

from isopure_pm.data.sources.tcga import barcode

PATIENTS_FILE = Path(__file__).with_name("patients.txt")
"""Their `patient_digests`, which scripts/fit_atlas.py writes."""


def patient_digests(samples: Iterable[object]) -> list[str]:
    """A short hash of the patient, for each sample whose name is a barcode."""
    parts = filter(None, (barcode(str(name)) for name in samples))
    return [sha256(each.patient.encode()).hexdigest()[:10] for each in parts]


def count_in_atlas(samples: Iterable[object]) -> int:
    """How many of these samples are known by their barcodes to be of those patients."""
    return sum(digest in _shipped() for digest in patient_digests(samples))


@cache
def _shipped() -> frozenset[str]:
    return frozenset(PATIENTS_FILE.read_text().split())
