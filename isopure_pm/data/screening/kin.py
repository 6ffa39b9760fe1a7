"""The samples that a split must not part: those of one patient, and copies of one tumour."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from isopure_pm.data import find_copies, patients_of


def kin_groups(profiles: pd.DataFrame, patient_names: pd.Series | None = None) -> pd.Series:
    """A number for each sample, shared by its kin. Without `patient_names`, barcodes name the patients."""
    samples = profiles.columns
    names = patients_of(samples) if patient_names is None else patient_names.loc[samples]
    patient, original = pd.factorize(names)[0], pd.factorize(find_copies(profiles.fillna(0)))[0]
    size = len(samples)
    links = coo_array((np.ones(size), (patient, size + original)), shape=(2 * size, 2 * size))
    return pd.Series(pd.factorize(connected_components(links, directed=False)[1][patient])[0], samples)
