"""One TCGA-like study, and the checks that any source's files of it must pass."""

import numpy as np
import pandas as pd

from tests.data.forms import NORMALS, TUMORS

PATIENTS = [f"TCGA-ZZ-900{number}" for number in range(6)]
DAYS = [310, 1200, 45, 800, 2100, 97]
DEAD = [True, False, True, False, False, True]
STAGES = ["IA", "IB", "IIA", "IV", "IIIA", "I"]
DEATH = [days if dead else None for days, dead in zip(DAYS, DEAD, strict=True)]
FOLLOW_UP = [None if dead else days for days, dead in zip(DAYS, DEAD, strict=True)]


def both(tumor="-01A", normal="-11A"):
    """Tumours and normals in one table, under barcodes with these endings."""
    names = [patient + tumor for patient in PATIENTS] + [patient + normal for patient in PATIENTS[:4]]
    return TUMORS.join(NORMALS).set_axis(names, axis=1)


def clinical(**columns):
    return pd.DataFrame(
        {heading: pd.Series(cells, range(6), dtype=object) for heading, cells in columns.items()}
    )


def status(dead, alive):
    return [dead if died else alive for died in DEAD]


def check_cohort(cohort):
    np.testing.assert_allclose(cohort.tumors.sort_index(axis=1), TUMORS, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(cohort.normals.sort_index(axis=1), NORMALS, rtol=1e-9, atol=1e-9)


def check_outcomes(outcomes):
    assert (list(outcomes.time), list(outcomes.event)) == (DAYS, DEAD)
    if outcomes.has_stage:
        assert list(outcomes.patients["substage"]) == STAGES
