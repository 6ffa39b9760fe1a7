"""cBioPortal's studies: patients and their samples in two tables, and codes such as `1:DECEASED`."""

import re
from collections.abc import Collection
from pathlib import Path

from isopure_pm.data.tables.files import Location, read_cells

_CODED = re.compile(r"([01]) ?: ?\D.*")
_PAIR = re.compile(r"(?<=clinical_)(data_)?(patient|sample)")


def is_expression_header(header: Collection[str]) -> bool:
    """Whether these headings are those of a study's data_mrna_… file."""
    return "Hugo_Symbol" in header or "Entrez_Gene_Id" in header


def coded_events(texts: Collection[str]) -> dict[str, bool] | None:
    """Whether each text is an event, if all are coded. The digit decides: `0:ALIVE OR DEAD TUMOR FREE`."""
    codes = {text: _CODED.fullmatch(text) for text in texts}
    return {text: code[1] == "1" for text, code in codes.items() if code} if all(codes.values()) else None


def with_other_table(
    header: list[str], columns: list[list[str]], path: Path
) -> tuple[list[str], list[list[str]]]:
    """Join data_clinical_patient.txt and data_clinical_sample.txt, given either, into a row a sample."""
    if "PATIENT_ID" not in header or not (match := _PAIR.search(path.name)):
        return header, columns
    other_kind = "sample" if match[2] == "patient" else "patient"
    other = path.with_name(path.name[: match.start(2)] + other_kind + path.name[match.end(2) :])
    cells = read_cells(Location(other)) if other.is_file() else None
    if cells is None or "PATIENT_ID" not in (cells.header or ()):
        return header, columns
    given = dict(zip(header, columns, strict=True))
    beside = {heading: cells.text(j) for j, heading in enumerate(cells.header or ())}
    samples, patients = (beside, given) if other_kind == "sample" else (given, beside)
    row_of = {patient: i for i, patient in enumerate(patients["PATIENT_ID"])}
    # A patient without a listed sample keeps a row, under the patient's own ID.
    alone = sorted(row_of.keys() - set(samples["PATIENT_ID"]))
    joined = {
        heading: own + (alone if heading in ("PATIENT_ID", "SAMPLE_ID") else [""] * len(alone))
        for heading, own in samples.items()
    }
    for heading, own in patients.items():
        joined.setdefault(heading, [own[row_of[p]] if p in row_of else "" for p in joined["PATIENT_ID"]])
    return list(joined), list(joined.values())
