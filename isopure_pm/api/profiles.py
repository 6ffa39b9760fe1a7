"""Profiles from a fit's folder, with the model and the checks that belong to them."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from isopure_pm.data import read_expression
from isopure_pm.data.names import unguard
from isopure_pm.qc.profiles import screen_cohort
from isopure_pm.qc.provenance import stamped_like, with_undetermined
from isopure_pm.qc.verdicts import Screening
from isopure_pm.storage.result_folder import load

_TABLE = "cancer_profiles.tsv"


def of_saved_fit(source: Any, *, for_training: bool = False) -> pd.DataFrame | None:
    """The cancer profiles, if `source` is a fit's folder, its fit.nc or its cancer_profiles.tsv.

    Those `for_training` name their undetermined genes too, which takes a pass over the fit.
    """
    if not isinstance(source, str | PathLike):
        return None
    path = Path(source).resolve()
    folder = path.parent if path.name in (_TABLE, "fit.nc") else path
    if not (folder / "fit.nc").is_file():
        return read_expression(path / _TABLE) if (path / _TABLE).is_file() else None
    fit = load(folder, posterior=False)
    profiles = with_undetermined(fit) if for_training else fit.cancer_profiles
    if path.name != _TABLE:
        return profiles
    # Its owner may have cut the table down, so it is read; but the reader refuses failed and empty samples.
    if not screen_cohort(profiles).failed:
        return stamped_like(read_expression(path), profiles)
    samples = pd.read_csv(path, sep="\t", nrows=0).columns.map(unguard)
    genes = pd.read_csv(path, sep="\t", usecols=[0], dtype=str, na_filter=False).iloc[:, 0].map(unguard)
    return profiles.loc[profiles.index.astype(str).isin(genes), profiles.columns.isin(samples)]


def checks_beside(table: Path) -> Screening:
    """The checks of the fit whose purity.tsv this is. A table from elsewhere has none."""
    if table.name != "purity.tsv" or not table.with_name("fit.nc").is_file():
        return Screening()
    fit = load(table.parent, posterior=False)
    return Screening.of(fit.record.checks, ignored=fit.checks_ignored)


def profiles_or_source(source: Any, *, for_training: bool = False) -> Any:
    """A saved fit's cancer profiles; anything else as it is."""
    profiles = of_saved_fit(source, for_training=for_training)
    return source if profiles is None else profiles
