"""Barcodes such as TCGA-05-4244-01A-01R-1107-07, which name the patient and the type of sample.

TARGET's have the same parts. CPTAC's and GTEx's name only the patient.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

# R turns the hyphens into dots, Firehose writes lower case, and TCGAbiolinks puts the measure first.
_BARCODE = re.compile(
    r"(?P<patient>TCGA-\w\w-\w{4}|TARGET-\d\d-\w{6})(?:-(?P<code>\d\d)(?P<rest>[A-Z]?(?:-.*)?))?"
)
_WITHOUT_TYPE = re.compile(r"(?P<patient>C3[LN]-\d{5}|GTEX-\w{4,5})(?P<rest>-.*)?")
_SEPARATOR = re.compile(r"[._ ]")


@dataclass(frozen=True)
class Barcode:
    patient: str
    code: int | None  # 1 is a primary tumour, 6 a metastasis, 11 normal tissue
    rest: str  # vial, portion, plate and centre

    @property
    def is_normal(self) -> bool | None:
        """None where the barcode does not say."""
        if self.patient.startswith("GTEX"):
            return True
        return None if self.code is None else 10 <= self.code <= 19


def barcode(name: str) -> Barcode | None:
    """The parts of a sample's or patient's name, if it is a barcode."""
    text = re.sub(r"^[A-Z_]+_(?=TCGA|TARGET)", "", name.upper())
    text = _SEPARATOR.sub("-", text)
    if match := _BARCODE.fullmatch(text):
        return Barcode(match["patient"], int(match["code"]) if match["code"] else None, match["rest"] or "")
    if match := _WITHOUT_TYPE.fullmatch(text):
        return Barcode(match["patient"], None, match["rest"] or "")
    return None


def barcodes(names: Iterable[str]) -> dict[str, Barcode]:
    """The names that are barcodes, with their parts."""
    return {name: parts for name in names if (parts := barcode(name))}


def are_barcodes(names: list[str]) -> bool:
    """Whether most of these names are barcodes."""
    some = names[:: max(1, len(names) // 200)]
    return 2 * sum(barcode(name) is not None for name in some) > len(some)


def by_patient(names: Iterable[str]) -> dict[str, dict[str, Barcode]]:
    """Each patient's barcodes, led by the one that stands for the patient.

    That is a tumour before a normal, a primary before a recurrence or metastasis, the first vial (later
    ones may be FFPE) and, as in Firehose, the analyte H before R before T, and then the last aliquot.
    """
    ordered = sorted(barcodes(names).items(), key=lambda item: (item[1].rest, item[0]), reverse=True)
    ordered.sort(key=lambda item: _preference(item[1]))
    patients: dict[str, dict[str, Barcode]] = defaultdict(dict)
    for name, parts in ordered:
        patients[parts.patient][name] = parts
    return dict(patients)


def _preference(parts: Barcode) -> tuple[bool, bool, int, str, int]:
    vial = parts.rest if parts.code is None else parts.rest[:1]
    analyte = re.match(r"[A-Z]?-\d\d([HRT])", parts.rest)
    rank = "HRT".index(analyte[1]) if analyte else 3
    return bool(parts.is_normal), parts.code not in (None, 1, 3, 9), parts.code or 0, vial, rank


def rows_by_barcode(rows: Iterable[str], samples: Iterable[str]) -> dict[str, str]:
    """The row that describes each sample: that of its type of tissue, or else of its patient.

    What is known of a patient is known of the cancer, so beside tumours a normal gets no patient's row.
    """
    patients, wanted = by_patient(rows), barcodes(samples)
    only_normals = all(parts.is_normal for parts in wanted.values())
    found = {}
    for sample, parts in wanted.items():
        own = patients.get(parts.patient, {})
        if parts.code is None:
            fitting = [
                row
                for row, its in own.items()
                if (its.is_normal == parts.is_normal or not its.is_normal)
                and (not parts.rest or its.rest in ("", parts.rest))
            ]
        else:
            fitting = [row for row, its in own.items() if its.code == parts.code]
            fitting.sort(key=lambda row: (own[row].rest != parts.rest, own[row].rest[:1] != parts.rest[:1]))
            if only_normals or not parts.is_normal:
                fitting += [row for row, its in own.items() if its.code is None]
        if fitting:
            found[sample] = fitting[0]
    return found
