"""Which of the normals is each tumour's own patient's."""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Ints
from isopure_pm.data.samples.patients import patient_column, patients_of

COLUMN = "own_normal"


def own_normals(tumors: pd.Index, normals: pd.Index, sheet: pd.DataFrame | None) -> Ints:
    """Each tumour's own normal, as its place in `normals`, or −1. Of a patient's several, the first serves.

    The sheet's column `own_normal` names it. Failing that, a normal with the tumour's name or patient is it.
    """
    names = pd.Index([str(name) for name in normals], dtype=object)
    patients = patients_of([*tumors, *normals], sheet).to_numpy()
    first = {patient: place for place, patient in reversed(list(enumerate(patients[len(tumors) :])))}
    places = np.array([first.get(patient, -1) for patient in patients[: len(tumors)]], dtype=int)
    if sheet is None or COLUMN not in sheet:
        return places
    named = names.get_indexer(sheet[COLUMN].reindex(tumors).astype(object))
    return np.where(named >= 0, named, places)


def tumor_rows(sheet: pd.DataFrame, tumors: pd.Index, normals: pd.Index) -> pd.DataFrame:
    """The sheet without the normals' rows. What those said of pairs is kept in the column `own_normal`."""
    rows = sheet.reindex(tumors)
    if patient_column(sheet) is None or COLUMN in sheet:
        return rows
    places = own_normals(tumors, normals, sheet)
    if np.array_equal(places, own_normals(tumors, normals, rows)):
        return rows
    return rows.assign(**{COLUMN: [normals[place] if place >= 0 else None for place in places]})
